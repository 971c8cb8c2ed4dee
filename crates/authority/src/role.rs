// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Roles: named sets of a service's tools, prompts and resources.

mod check;
mod declared;

use std::collections::BTreeMap;

pub(crate) use self::check::check_role_name;
pub use self::check::{check_announced_roles, check_roles, check_roles_against, check_tool_names};
pub use self::declared::{DeclaredRole, DeclaredRoles, NarrowedRole};
use crate::condition::joined;
use crate::{Conditions, Limit, Pattern, PatternError, Patterns, escape};

/// The built-in role that covers everything a service offers. It is granted, never declared.
pub const ALL: &str = "all";

/// What a pattern is matched against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Tool names, as the service itself spells them.
    Tools,
    /// Prompt names.
    Prompts,
    /// Resource URIs.
    Resources,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    /// The family's key in a role.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
        }
    }
}

/// A service's roles, ready to match.
#[derive(Clone, Debug, Default)]
pub struct Roles(BTreeMap<String, Role>);

#[derive(Clone, Debug, Default)]
pub(crate) struct Role {
    tools: Patterns,
    prompts: Patterns,
    resources: Patterns,
    except: Patterns,
    pub(crate) entities: Option<Vec<String>>,
    pub(crate) when: Option<Conditions>,
    pub(crate) limit: Option<Limit>,
}

impl Roles {
    /// Parses every pattern. It cannot fail on roles that pass [`check_roles`]. A role whose `when`
    /// or `limit` does not pass covers nothing.
    pub fn new(declared: &DeclaredRoles) -> Result<Self, PatternError> {
        let roles = declared.iter().map(|(name, role)| Ok((name.clone(), Role::new(role)?)));
        roles.collect::<Result<_, _>>().map(Self)
    }

    /// What a role with `except`, `entities`, `when` or `limit` covers, in plain words that need no list of the
    /// service's tools: "`send` at most 10 times an hour". `None` for any other role.
    #[doc(hidden)]
    pub fn describe(&self, role: &str) -> Option<String> {
        let role = self.get(role)?;
        let listed = |patterns: &Patterns| {
            let quoted = patterns.iter().map(|pattern| format!("`{}`", escape(pattern.as_str())));
            joined(&Vec::from_iter(quoted), "and")
        };
        let except = Some(listed(&role.except)).filter(|except| !except.is_empty());
        let except = except.map(|except| format!("except {except}"));
        let entities =
            role.entities.as_ref().map(|list| format!("on [{}]", escape(&list.join(", "))));
        let narrowing = Vec::from_iter(except.into_iter().chain(entities).chain(role.terms()));
        (!narrowing.is_empty()).then(|| format!("{} {}", listed(&role.tools), narrowing.join(", ")))
    }

    /// The `entities` of a role that has them, as written.
    #[doc(hidden)]
    pub fn entities(&self, role: &str) -> Option<&[String]> {
        self.get(role)?.entities.as_deref()
    }

    /// Whether a role has `when`.
    #[doc(hidden)]
    pub fn has_conditions(&self, role: &str) -> bool {
        self.get(role).is_some_and(|role| role.when.is_some())
    }

    pub(crate) fn get(&self, role: &str) -> Option<&Role> {
        self.0.get(role)
    }
}

impl Role {
    pub(crate) fn new(declared: &DeclaredRole) -> Result<Self, PatternError> {
        let when = declared.when().cloned().map(Conditions::new).transpose();
        let (Ok(when), Ok(limit)) = (when, declared.limit().map(str::parse).transpose()) else {
            return Ok(Self::default());
        };
        Ok(Self {
            tools: Patterns::new(declared.patterns(Family::Tools))?,
            prompts: Patterns::new(declared.patterns(Family::Prompts))?,
            resources: Patterns::new(declared.patterns(Family::Resources))?,
            except: Patterns::new(declared.except())?,
            entities: declared.entities().map(<[_]>::to_vec),
            when,
            limit,
        })
    }

    pub(crate) fn patterns(&self, family: Family) -> &Patterns {
        match family {
            Family::Tools => &self.tools,
            Family::Prompts => &self.prompts,
            Family::Resources => &self.resources,
        }
    }

    /// The pattern of `except` that leaves `tool` out. One that cannot answer does.
    pub(crate) fn exception_for(&self, tool: &str) -> Option<&Pattern> {
        self.except.iter().find(|pattern| pattern.try_match(tool).unwrap_or(true))
    }

    /// Whether it could cover a call of `tool`.
    pub(crate) fn covers_tool(&self, tool: &str) -> bool {
        self.tools.find(tool).is_some() && self.exception_for(tool).is_none()
    }

    /// Its `when` and its `limit` in plain words, if it has either.
    pub(crate) fn terms(&self) -> Option<String> {
        match (&self.when, self.limit) {
            (Some(when), Some(limit)) => Some(format!("{when}, {limit}")),
            (Some(when), None) => Some(when.to_string()),
            (None, limit) => limit.map(|limit| limit.to_string()),
        }
    }
}
