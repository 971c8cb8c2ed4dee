// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The mistakes in declared roles.

use serde_json::Value;

use super::{ALL, DeclaredRole, DeclaredRoles, Family, NarrowedRole, Role};
use crate::{Conditions, Limit, Pattern, Problem, check_patterns};

const MAX_ROLE_NAME: usize = 64;
const KEYS: [&str; 7] = ["tools", "prompts", "resources", "except", "entities", "when", "limit"];

/// Checks declared roles: their names, patterns, conditions and limits. Paths start at the role's
/// name.
pub fn check_roles(roles: &DeclaredRoles) -> Vec<Problem> {
    roles
        .iter()
        .flat_map(|(name, role)| check_role(name, role).into_iter().map(move |p| p.under([name])))
        .collect()
}

/// The errors in the roles that a tunnel announces. Those are lists of patterns and no more: the
/// owner sees a change in them as patterns gained and lost.
pub fn check_announced_roles(roles: &DeclaredRoles) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, role) in roles {
        let found = match role {
            _ if role.entities().is_some() => {
                vec![Problem::error("only the roles of a house have `entities`").at(["entities"])]
            }
            DeclaredRole::Narrowed(_) => {
                vec![Problem::error("a tunnel's role may not have `except`, `when` or `limit`")]
            }
            _ => check_role(name, role),
        };
        problems.extend(found.into_iter().filter(Problem::is_error).map(|p| p.under([name])));
    }
    problems
}

/// Warns of what in `roles` does not fit the service's `tools`: each a name, and its input schema if
/// that is known. Paths start at the role's name.
pub fn check_roles_against(
    roles: &DeclaredRoles,
    tools: &[(&str, Option<&Value>)],
) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, declared) in roles {
        let DeclaredRole::Narrowed(_) = declared else { continue };
        let Ok(role) = Role::new(declared) else { continue };
        let mut found = Vec::new();
        for (key, patterns) in [("tools", &role.tools), ("except", &role.except)] {
            for (index, pattern) in patterns.iter().enumerate() {
                found.extend(check_matches(pattern, tools).map(|it| it.at([key]).at([index])));
            }
        }
        if let Some(when) = &role.when {
            let covered = tools.iter().filter(|(tool, _)| role.covers_tool(tool));
            let schemas: Option<Vec<_>> =
                covered.map(|(tool, schema)| Some((*tool, (*schema)?))).collect();
            let of_when = check_arguments(when, &schemas.unwrap_or_default());
            found.extend(of_when.into_iter().map(|problem| problem.under(["when"])));
        }
        problems.extend(found.into_iter().map(|problem| problem.under([name])));
    }
    problems
}

/// Warns of the patterns that match none of `tools`, in the roles that [`check_roles_against`] passes
/// over because nothing narrows them. Paths start at the role's name.
pub fn check_tool_names(roles: &DeclaredRoles, tools: &[(&str, Option<&Value>)]) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, declared) in roles {
        let key = match declared {
            DeclaredRole::Tools(_) => None,
            DeclaredRole::Families(_) => Some("tools"),
            DeclaredRole::Narrowed(_) => continue,
        };
        let Ok(role) = Role::new(declared) else { continue };
        for (index, pattern) in role.tools.iter().enumerate() {
            problems
                .extend(check_matches(pattern, tools).map(|it| it.at([name]).at(key).at([index])));
        }
    }
    problems
}

fn check_matches(pattern: &Pattern, tools: &[(&str, Option<&Value>)]) -> Option<Problem> {
    let names = || tools.iter().map(|(tool, _)| *tool);
    if names().any(|tool| pattern.matches(tool)) {
        return None;
    }
    let pattern = pattern.as_str();
    let problem = Problem::warning(format!("`{pattern}` matches no tool"));
    Some(match pattern.split_once('_').filter(|(_, rest)| names().any(|tool| tool == *rest)) {
        Some((_, own_name)) => {
            problem.help(format!("write `{own_name}`, without the service's slug"))
        }
        None => problem.suggest(pattern, names()),
    })
}

fn check_arguments(when: &Conditions, tools: &[(&str, &Value)]) -> Vec<Problem> {
    fn parameters(schema: &Value) -> impl Iterator<Item = &str> {
        let properties = schema.get("properties").and_then(Value::as_object);
        properties.into_iter().flatten().map(|(name, _)| name.as_str())
    }
    let leads_into = |key: &str, parameter: &str| {
        key.strip_prefix(parameter).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let all_parameters = || tools.iter().flat_map(|(_, schema)| parameters(schema));

    let mut problems = Vec::new();
    for key in when.keys().filter(|key| *key != "*" && !tools.is_empty()) {
        if !all_parameters().any(|parameter| leads_into(key, parameter)) {
            let message = format!("none of the role's tools has the argument `{key}`");
            problems.push(Problem::warning(message).suggest(key, all_parameters()).at([key]));
        }
    }
    if !problems.is_empty() {
        return problems;
    }

    for (tool, schema) in tools {
        let is_named = |parameter: &str| when.keys().any(|k| k == "*" || leads_into(k, parameter));
        let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        let unnamed = required.filter_map(Value::as_str).find(|parameter| !is_named(parameter));
        let tool_has = |key: &&str| parameters(schema).any(|parameter| leads_into(key, parameter));
        let never_covered =
            |why| Problem::warning(format!("no call of `{tool}` is covered: {why}"));
        if let Some(key) = when.required_keys().find(|key| !tool_has(key)) {
            let problem = never_covered(format!("it has no argument `{key}`"));
            problems.push(problem.help("give the tool a role of its own").at([key]));
        } else if let Some(parameter) = unnamed {
            let problem = never_covered(format!("it needs `{parameter}`, which is not named"));
            problems.push(problem.help(format!("add a test for it, or else `{parameter}: any`")));
        } else if when.tested_keys().next().is_some()
            && !when.tested_keys().any(|key| tool_has(&key))
        {
            let message =
                format!("`{tool}` has none of the tested arguments, so no test narrows it");
            problems.push(Problem::warning(message).help("give the tool a role of its own"));
        }
    }
    problems
}

fn check_role(name: &str, role: &DeclaredRole) -> Vec<Problem> {
    let mut problems = Vec::from_iter(check_role_name(name).err());
    if name == ALL {
        problems.push(
            Problem::error("the role `all` is built in and cannot be declared")
                .help("grant `all` as it is, or give this role another name"),
        );
    }
    let families = match role {
        DeclaredRole::Tools(patterns) => {
            problems.extend(check_tool_patterns(patterns));
            return problems;
        }
        DeclaredRole::Families(families) => families,
        DeclaredRole::Narrowed(narrowed) => {
            problems.extend(check_narrowing(narrowed));
            if role.patterns(Family::Tools).is_empty() {
                let problem = Problem::warning("the role narrows its tools, but lists none");
                problems.push(problem.help("add `tools: [\"*\"]` to start from all of them"));
            }
            &narrowed.families
        }
    };
    for (family, patterns) in families {
        if !Family::ALL.map(Family::as_str).contains(&family.as_str()) {
            let problem = Problem::error(format!("unknown family `{family}`")).help(
                "a role has `tools`, `prompts` and `resources`, and `except`, `entities`, `when` and `limit`",
            );
            let means_except = ["deny", "exclude", "not", "without"].contains(&family.as_str());
            let typed = if means_except { "except" } else { family };
            problems.push(problem.suggest(typed, KEYS).at([family]));
        }
        let check = if family == "tools" { check_tool_patterns } else { check_patterns };
        problems.extend(check(patterns).into_iter().map(|p| p.under([family])));
    }
    problems
}

fn check_narrowing(role: &NarrowedRole) -> Vec<Problem> {
    let when = role.when.clone().and_then(|when| Conditions::new(when).err());
    let limit = role.limit.as_ref().and_then(|limit| limit.parse::<Limit>().err());
    let mut problems = Vec::new();
    for (key, found) in [
        ("except", check_tool_patterns(&role.except)),
        ("when", when.unwrap_or_default()),
        ("when", role.when.iter().flatten().filter_map(check_text_patterns).collect()),
        ("limit", Vec::from_iter(limit)),
    ] {
        problems.extend(found.into_iter().map(|problem| problem.under([key])));
    }
    problems
}

/// Warns of a `matches` that is surely meant as something else.
fn check_text_patterns((key, tests): (&String, &Value)) -> Option<Problem> {
    let written = tests.get("matches")?;
    let patterns = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    patterns.iter().filter_map(Value::as_str).find_map(|pattern| {
        let (message, help) = match pattern {
            _ if pattern.starts_with('^') => ("is no regular expression", "only `*` is special"),
            _ if pattern.starts_with("*@") => {
                ("matches a list of addresses too", "use `email_domain`")
            }
            _ => return None,
        };
        Some(Problem::warning(format!("`{pattern}` {message}")).help(help).at([key, "matches"]))
    })
}

fn check_tool_patterns(patterns: &[String]) -> Vec<Problem> {
    let mut problems = check_patterns(patterns);
    for (index, pattern) in patterns.iter().enumerate() {
        if let Some(rest) = pattern.strip_prefix('!') {
            let problem = Problem::warning(format!("the `!` in `{pattern}` leaves nothing out"));
            let help = format!("write `except: [\"{rest}\"]` beside the role's `tools`");
            problems.push(problem.help(help).at([index]));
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
