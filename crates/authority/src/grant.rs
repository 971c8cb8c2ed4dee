// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Grants: a role that an account holds on a service.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::role::{Role, check_role_name};
use crate::{ALL, DeclaredRole, DeclaredRoles, Family, Problem};

/// A role and how it is held, written `role` or `role:approval`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Grant {
    /// The role's name. [`check_grants`] says whether it is valid and declared.
    pub role: String,
    /// Whether calls under it ask first.
    pub mode: Mode,
}

/// Whether calls under a grant ask first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// They run.
    Allow,
    /// Each waits for the owner.
    Approval,
}

/// A grant with a suffix other than `:approval`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is not a grant: the only suffix is `:approval`", crate::escape(.0))]
pub struct GrantError(String);

impl FromStr for Grant {
    type Err = GrantError;

    fn from_str(text: &str) -> Result<Self, GrantError> {
        match text.split_once(':') {
            None => Ok(Self { role: text.to_owned(), mode: Mode::Allow }),
            Some((role, "approval")) => Ok(Self { role: role.to_owned(), mode: Mode::Approval }),
            Some(_) => Err(GrantError(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Grant {
    type Error = GrantError;

    fn try_from(text: String) -> Result<Self, GrantError> {
        text.parse()
    }
}

impl From<Grant> for String {
    fn from(grant: Grant) -> Self {
        grant.to_string()
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mode {
            Mode::Allow => f.write_str(&self.role),
            Mode::Approval => write!(f, "{}:approval", self.role),
        }
    }
}

/// Checks what one account holds on the service `slug`. Paths are indexes into `grants`.
///
/// `declared` is `None` for a service that announces its own roles. There a role that cannot be
/// vouched for is a warning; elsewhere an undeclared one is an error.
pub fn check_grants(
    slug: &str,
    grants: &[Grant],
    declared: Option<&DeclaredRoles>,
) -> Vec<Problem> {
    let allows_all = grants.iter().any(|grant| grant.role == ALL && grant.mode == Mode::Allow);
    let mut modes = BTreeMap::new();
    let mut problems = Vec::new();
    for (index, grant) in grants.iter().enumerate() {
        let Grant { role, mode } = grant;
        match modes.insert(role, mode) {
            Some(earlier) if earlier == mode => continue,
            Some(_) => {
                let problem = Problem::error(format!("the role `{role}` is granted in both modes"));
                let help = format!("keep either `{role}` or `{role}:approval`");
                problems.push(problem.help(help).at([index]));
                continue;
            }
            None => {}
        }
        problems.extend(check_granted_role(slug, grant, declared).err().map(|p| p.at([index])));
        if allows_all && *mode == Mode::Approval && role != ALL {
            let message = format!("`{grant}` gates nothing, because `all` allows everything");
            let help = "allow only the roles that need no asking, and add `all:approval`";
            problems.push(Problem::warning(message).help(help).at([index]));
        } else if allows_all
            && let Some(DeclaredRole::Narrowed(_)) = declared.and_then(|roles| roles.get(role))
        {
            let message = format!("`{grant}` narrows nothing, because `all` allows everything");
            let help = "grants add up; take `all` away, or write `all:approval`";
            problems.push(Problem::warning(message).help(help).at([index]));
        } else if let Some(declared) = declared {
            problems.extend(check_not_bypassed(grant, grants, declared).map(|it| it.at([index])));
        }
    }
    problems
}

/// Warns if `grant` has conditions or a limit for a tool that another grant allows outright. The tools
/// are not known here, so each pattern stands in for the names that it matches.
fn check_not_bypassed(
    grant: &Grant,
    grants: &[Grant],
    declared: &DeclaredRoles,
) -> Option<Problem> {
    let has_terms = |role: &&DeclaredRole| role.when().is_some() || role.limit().is_some();
    let narrowed = declared.get(&grant.role).filter(has_terms)?;
    for other in grants.iter().filter(|other| other.mode == Mode::Allow) {
        let plain = declared.get(&other.role).filter(|role| !has_terms(role));
        let Some(Ok(plain)) = plain.map(Role::new) else { continue };
        if let Some(tool) = narrowed.patterns(Family::Tools).iter().find(|it| plain.covers_tool(it))
        {
            let message =
                format!("`{grant}` does not narrow `{tool}`, because `{other}` allows it");
            let help = format!("grants add up; put `{tool}` in the `except` of `{other}`");
            return Some(Problem::warning(message).help(help));
        }
    }
    None
}

fn check_granted_role(
    slug: &str,
    grant: &Grant,
    declared: Option<&DeclaredRoles>,
) -> Result<(), Problem> {
    let name = grant.role.as_str();
    check_role_name(name)?;
    if name == ALL {
        return Ok(());
    }
    let Some(declared) = declared else {
        return Err(Problem::warning(format!("the role `{name}` is not declared for `{slug}`"))
            .help(
                "a tunnel brings its roles when it connects; without this one nothing is granted",
            ));
    };
    let Some(role) = declared.get(name) else {
        return Err(Problem::error(format!("the service `{slug}` declares no role `{name}`"))
            .help("declare it under the service's `roles`, or grant `all`")
            .suggest(name, declared.keys().map(String::as_str).chain([ALL])));
    };
    let has = |family| !role.patterns(family).is_empty();
    if grant.mode == Mode::Approval && (has(Family::Prompts) || has(Family::Resources)) {
        return Err(Problem::warning(format!("`{grant}` grants no prompts or resources"))
            .help("only tools can wait for approval; put the rest in a role that is allowed"));
    }
    Ok(())
}
