// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The rule that is learned from an approved call of a tool.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::condition::{ANY, Address, UNDER, name};
use crate::{Conditions, DeclaredRole, Family, NarrowedRole, Paths, Problem};

/// Beside a path, these hold what is written to it, which is never the same twice.
const FILE_CONTENTS: [&str; 2] = ["content", "edits"];

/// Lets some calls of one tool run without asking. It displays in plain words: the tool, and
/// then its [`Conditions`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolRule {
    tool: String,
    when: Conditions,
}

impl ToolRule {
    /// The rule to offer for a call. `shown` is the copy of `arguments` that the owner sees.
    ///
    /// An absolute path keeps its folder and a URL its host. What is masked in `shown` is free, so
    /// the rule holds no secret. Any other value is kept exactly, and no other argument may be
    /// added. `None` if `when` has no way to name one of the arguments.
    pub fn learn(
        tool: &str,
        arguments: &Map<String, Value>,
        shown: &Map<String, Value>,
        paths: &Paths<'_>,
    ) -> Option<Self> {
        let mut when = Map::new();
        learn_fields("", arguments, shown, paths, &mut when)?;
        if arguments.values().filter_map(Value::as_str).any(is_absolute_path) {
            for key in FILE_CONTENTS.into_iter().filter(|key| arguments.contains_key(*key)) {
                when.retain(|named, _| named.split('.').next() != Some(key));
                when.insert(key.to_owned(), ANY.into());
            }
        }
        let rule = Self { tool: tool.to_owned(), when: Conditions::new(when).ok()? };
        rule.covers(tool, arguments, paths).then_some(rule)
    }

    /// The service's own name for the tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments that it ties down, and that [`Self::freeing`] can therefore free.
    pub fn tied_arguments(&self) -> impl Iterator<Item = &str> {
        self.when.required_keys()
    }

    /// The same rule, with any value for `argument`.
    ///
    /// # Errors
    ///
    /// If the rule does not name that argument.
    pub fn freeing(self, argument: &str) -> Result<Self, Problem> {
        let mut when = self.when.declared().clone();
        let inside = format!("{argument}.");
        when.retain(|key, _| key != argument && !key.starts_with(&inside));
        let unknown = || {
            let keys: Vec<_> = self.when.keys().map(name).collect();
            let problem = Problem::error(format!("the call has no argument `{argument}`"));
            let problem = problem.help(format!("it has {}", keys.join(", ")));
            problem.suggest(argument, self.when.keys())
        };
        if when.len() == self.when.declared().len() {
            return Err(unknown());
        }
        when.insert(argument.to_owned(), ANY.into());
        let when = Conditions::new(when).map_err(|_| unknown())?;
        Ok(Self { when, ..self })
    }

    /// The rule for the same tool with any arguments.
    #[must_use]
    pub fn widened(self) -> Self {
        match Conditions::new(Map::from_iter([("*".to_owned(), ANY.into())])) {
            Ok(when) => Self { when, ..self },
            Err(_) => self,
        }
    }

    /// A role that covers the same calls.
    pub fn to_role(&self) -> DeclaredRole {
        let is_literal = self.tool.chars().all(|c| c.is_alphanumeric() || "._-:/".contains(c));
        let pattern = if is_literal { self.tool.clone() } else { regex_syntax::escape(&self.tool) };
        DeclaredRole::Narrowed(NarrowedRole {
            families: [(Family::Tools.as_str().to_owned(), vec![pattern])].into(),
            except: Vec::new(),
            when: Some(self.when.declared().clone()),
            limit: None,
        })
    }

    pub(crate) fn covers(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        paths: &Paths<'_>,
    ) -> bool {
        self.tool == tool && self.when.check(arguments, paths).is_ok()
    }
}

impl fmt::Display for ToolRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", name(&self.tool), self.when)
    }
}

fn learn_fields(
    prefix: &str,
    fields: &Map<String, Value>,
    shown: &Map<String, Value>,
    paths: &Paths<'_>,
    when: &mut Map<String, Value>,
) -> Option<()> {
    for (key, value) in fields {
        // In `when`, a `*` would stand for every other argument.
        let shown = shown.get(key).filter(|_| !key.contains('*'))?;
        let key = format!("{prefix}{key}");
        match (value, shown) {
            _ if value == shown => drop(when.insert(key, tests_for(value, paths))),
            (Value::Object(inner), Value::Object(shown)) => {
                learn_fields(&format!("{key}."), inner, shown, paths, when)?;
            }
            _ => drop(when.insert(key, ANY.into())),
        }
    }
    Some(())
}

fn tests_for(value: &Value, paths: &Paths<'_>) -> Value {
    let wider = match value.as_str() {
        Some(path) if is_absolute_path(path) => {
            paths.folder_to_learn(path).map(|folder| json!({UNDER: [folder]}))
        }
        Some(url) => Address::of(url).map(|address| json!({"host": [address.to_string()]})),
        None => None,
    };
    // An odd spelling fails the wider test, and `https://*.example.org` must not become a wildcard.
    let holds = |tests: &Value| {
        let alone = |value: &Value| Map::from_iter([("value".to_owned(), value.clone())]);
        Conditions::new(alone(tests)).is_ok_and(|when| when.check(&alone(value), paths).is_ok())
    };
    wider.filter(holds).unwrap_or_else(|| json!({"enum": [value]}))
}

/// Whether `text` is one path and no more. `/bin/rm -r /tmp/x` is a command.
fn is_absolute_path(text: &str) -> bool {
    let is_syntax = |c: char| c.is_control() || ";|$<>`*".contains(c);
    (text.starts_with('/') || Path::new(text).is_absolute())
        && !text.contains(is_syntax)
        && !text.contains(" /")
        && !text.contains("&&")
        && !text.split(' ').skip(1).any(|word| word.len() > 1 && word.starts_with('-'))
}
