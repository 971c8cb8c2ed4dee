// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Roles: named sets of a service's tools, prompts and resources.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{PatternError, Patterns, Problem, check_patterns};

/// The built-in role that covers everything a service offers. It is granted, never declared.
pub const ALL: &str = "all";

const MAX_ROLE_NAME: usize = 64;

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

/// A service's roles by name, as written and not yet checked.
pub type DeclaredRoles = BTreeMap<String, DeclaredRole>;

/// One role as written. It serialises the same way, but compares by meaning: a bare list equals
/// `{tools: …}`, and an empty family equals none.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a role is a list of patterns, or a mapping of such lists")]
#[non_exhaustive]
pub enum DeclaredRole {
    /// A bare list: tools only.
    Tools(Vec<String>),
    /// Lists by family. An unknown family is kept, for [`check_roles`] to report.
    Families(BTreeMap<String, Vec<String>>),
}

impl DeclaredRole {
    /// The patterns of one family.
    pub fn patterns(&self, family: Family) -> &[String] {
        match self {
            Self::Tools(patterns) if family == Family::Tools => patterns,
            Self::Tools(_) => &[],
            Self::Families(families) => families.get(family.as_str()).map_or(&[], Vec::as_slice),
        }
    }
}

impl PartialEq for DeclaredRole {
    fn eq(&self, other: &Self) -> bool {
        Family::ALL.into_iter().all(|family| self.patterns(family) == other.patterns(family))
    }
}

/// A service's roles, ready to match.
#[derive(Clone, Debug, Default)]
pub struct Roles(BTreeMap<String, Role>);

#[derive(Clone, Debug)]
struct Role {
    tools: Patterns,
    prompts: Patterns,
    resources: Patterns,
}

impl Roles {
    /// Parses every pattern. It cannot fail on roles that pass [`check_roles`].
    pub fn new(declared: &DeclaredRoles) -> Result<Self, PatternError> {
        let mut roles = BTreeMap::new();
        for (name, role) in declared {
            let role = Role {
                tools: Patterns::new(role.patterns(Family::Tools))?,
                prompts: Patterns::new(role.patterns(Family::Prompts))?,
                resources: Patterns::new(role.patterns(Family::Resources))?,
            };
            roles.insert(name.clone(), role);
        }
        Ok(Self(roles))
    }

    pub(crate) fn patterns(&self, role: &str, family: Family) -> Option<&Patterns> {
        self.0.get(role).map(|role| match family {
            Family::Tools => &role.tools,
            Family::Prompts => &role.prompts,
            Family::Resources => &role.resources,
        })
    }
}

/// Checks declared roles: their names, families and patterns. Paths start at the role's name.
pub fn check_roles(roles: &DeclaredRoles) -> Vec<Problem> {
    roles
        .iter()
        .flat_map(|(name, role)| check_role(name, role).into_iter().map(move |p| p.under([name])))
        .collect()
}

fn check_role(name: &str, role: &DeclaredRole) -> Vec<Problem> {
    let mut problems = Vec::new();
    if let Err(problem) = check_role_name(name) {
        problems.push(problem);
    }
    if name == ALL {
        problems.push(
            Problem::error("the role `all` is built in and cannot be declared")
                .help("grant `all` as it is, or give this role another name"),
        );
    }
    match role {
        DeclaredRole::Tools(patterns) => problems.extend(check_patterns(patterns)),
        DeclaredRole::Families(families) => {
            let known = Family::ALL.map(Family::as_str);
            for (family, patterns) in families {
                if !known.contains(&family.as_str()) {
                    let problem = Problem::error(format!("unknown family `{family}`"))
                        .help("a role has `tools`, `prompts` and `resources`");
                    problems.push(problem.suggest(family, known).at([family]));
                }
                problems.extend(check_patterns(patterns).into_iter().map(|p| p.under([family])));
            }
        }
    }
    problems
}

pub(crate) fn check_role_name(name: &str) -> Result<(), Problem> {
    let is_allowed = |b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    if (1..=MAX_ROLE_NAME).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(Problem::error(format!("`{name}` is not a valid role name"))
        .help(format!("use 1 to {MAX_ROLE_NAME} lowercase letters, digits, `_` and `-`")))
}
