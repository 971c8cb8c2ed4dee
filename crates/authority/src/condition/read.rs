// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From what stands under `when` to conditions, with advice on the usual slips.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use serde_json::{Map, Number, Value};

use super::address::Domain;
use super::keys::OTHERS;
use super::test::{Test, TextPattern};
use super::{Condition, number};
use crate::Problem;

/// In place of a mapping of tests: anything, or nothing.
pub(crate) const ANY: &str = "any";
pub(crate) const UNDER: &str = "under";

const TESTS: [&str; 8] =
    ["enum", "minimum", "maximum", "matches", UNDER, "host", "email_domain", "optional"];

/// What people write who know other languages, and the test that they mean.
const OTHER_NAMES: [(&[&str], &str); 7] = [
    (&["const", "equals", "eq", "is", "in", "one_of", "oneOf", "values"], "enum"),
    (&["min", "gte", "from", "at_least"], "minimum"),
    (&["max", "lte", "to", "at_most"], "maximum"),
    (&["pattern", "regex", "glob", "like", "prefix", "starts_with"], "matches"),
    (&["folder", "folders", "dir", "inside", "within"], UNDER),
    (&["url", "site", "origin"], "host"),
    (&["email", "mail"], "email_domain"),
];

pub(super) fn conditions(declared: &Map<String, Value>) -> Result<Vec<Condition>, Vec<Problem>> {
    let (mut conditions, mut problems) = (Vec::new(), Vec::new());
    for (key, value) in declared {
        match condition(key, value) {
            Ok(condition) => conditions.push(condition),
            Err(problem) => problems.push(problem.under([key])),
        }
    }
    if problems.is_empty() { Ok(conditions) } else { Err(problems) }
}

fn condition(key: &str, value: &Value) -> Result<Condition, Problem> {
    check_key(key, value)?;
    let mut condition = Condition { key: key.to_owned(), tests: Vec::new(), is_optional: false };
    let written = match value {
        Value::Object(written) if !written.is_empty() => written,
        _ if value == ANY => return Ok(Condition { is_optional: true, ..condition }),
        _ => {
            let help = match value {
                Value::Null | Value::Object(_) => "write `any` to let any value through",
                _ if value == "*" => "write `any` to let any value through",
                _ => "write `{enum: [...]}` for certain values, or `{minimum: 1, maximum: 9}`",
            };
            let problem = Problem::error("expected `any`, or a mapping of tests").help(help);
            return Err(problem.suggest(value.as_str().unwrap_or_default(), [ANY]));
        }
    };

    let (mut minimum, mut maximum) = (None, None);
    for (name, value) in written {
        let mut read = || {
            match name.as_str() {
                "minimum" => minimum = Some(a_number(value)?),
                "maximum" => maximum = Some(a_number(value)?),
                "optional" => condition.is_optional = a_boolean(value)?,
                _ => condition.tests.push(test(key, name, value)?),
            }
            Ok(())
        };
        read().map_err(|problem: Problem| problem.under([name]))?;
    }
    if let (Some(minimum), Some(maximum)) = (&minimum, &maximum)
        && number::compare(minimum, maximum) == Some(Ordering::Greater)
    {
        return Err(Problem::error("`minimum` is above `maximum`").at(["minimum"]));
    }
    if minimum.is_some() || maximum.is_some() {
        condition.tests.push(Test::Range { minimum, maximum });
    }
    Ok(condition)
}

fn check_key(key: &str, value: &Value) -> Result<(), Problem> {
    let parent = key.strip_suffix(OTHERS).filter(|rest| rest.is_empty() || rest.ends_with('.'));
    if parent.is_some() && value != ANY {
        return Err(
            Problem::error("`*` takes only `any`").help("name each argument that has a test")
        );
    }
    if key.split('.').any(str::is_empty) || parent.unwrap_or(key).contains('*') {
        return Err(Problem::error(format!("`{key}` does not name an argument"))
            .help("join keys with dots, as in `message.to`; arrays on the way need no index"));
    }
    Ok(())
}

fn test(key: &str, name: &str, value: &Value) -> Result<Test, Problem> {
    Ok(match name {
        "enum" => Test::Enum(list(value, |value| Ok(value.clone()))?),
        "matches" => Test::Matches(list(value, |value| Ok(TextPattern::new(text(value)?)))?),
        UNDER => Test::Under(list(value, folder)?),
        "host" => Test::Host(list(value, host)?),
        "email_domain" => Test::EmailDomain(list(value, email_domain)?),
        _ => return Err(unknown_test(key, name, value)),
    })
}

fn unknown_test(key: &str, name: &str, value: &Value) -> Problem {
    let problem = Problem::error(format!("unknown test `{name}`"));
    if name == "not" {
        return problem.help("a test says what is allowed; none can say what is not");
    }
    if value.is_object() || value == ANY {
        return problem.help(format!("for a key inside the argument, write `{key}.{name}`"));
    }
    match OTHER_NAMES.iter().find(|(others, _)| others.contains(&name)) {
        Some((_, test)) => problem.help(format!("did you mean `{test}`?")),
        None => {
            problem.help(format!("the tests are `{}`", TESTS.join("`, `"))).suggest(name, TESTS)
        }
    }
}

/// Where a list is wanted, one value may stand alone.
fn list<T>(value: &Value, read: impl Fn(&Value) -> Result<T, Problem>) -> Result<Vec<T>, Problem> {
    match value {
        Value::Array(items) if !items.is_empty() => {
            let items = items.iter().enumerate();
            items.map(|(index, item)| read(item).map_err(|p| p.at([index]))).collect()
        }
        Value::Array(_) | Value::Null => {
            Err(Problem::error("the test lists nothing, so no value could pass"))
        }
        _ => Ok(vec![read(value)?]),
    }
}

fn a_number(value: &Value) -> Result<Number, Problem> {
    let wrong = || Problem::error("expected a number").help("write it with no quotes or unit");
    value.as_number().cloned().ok_or_else(wrong)
}

fn a_boolean(value: &Value) -> Result<bool, Problem> {
    value.as_bool().ok_or_else(|| Problem::error("expected `true` or `false`"))
}

fn text(value: &Value) -> Result<&str, Problem> {
    value.as_str().ok_or_else(|| Problem::error("expected text").help("put it in quotes"))
}

fn folder(value: &Value) -> Result<PathBuf, Problem> {
    let folder = text(value)?;
    if folder.starts_with('$') || folder.contains("/$") {
        return Err(Problem::error(format!("a variable in `{folder}` would not be filled in"))
            .help("write `~/` for your home folder"));
    }
    if folder.contains('*') {
        return Err(Problem::error(format!("`{folder}` is not a plain folder"))
            .help("write the folder itself; everything in it is covered"));
    }
    if !folder.starts_with('/') && !Path::new(folder).is_absolute() {
        return Err(Problem::error(format!("`{folder}` is not an absolute path"))
            .help("on another machine a folder must start with `/`"));
    }
    Ok(folder.into())
}

fn host(value: &Value) -> Result<Domain, Problem> {
    Domain::parse(text(value)?, true).ok_or_else(|| {
        Problem::error("this is not a host").help(
            "write `example.org`, `*.example.org` or `example.org:8443`, with no scheme or path",
        )
    })
}

fn email_domain(value: &Value) -> Result<Domain, Problem> {
    Domain::parse(text(value)?, false).ok_or_else(|| {
        Problem::error("this is not a domain")
            .help("write what follows the `@`, as in `example.org`; list whole addresses in `enum`")
    })
}
