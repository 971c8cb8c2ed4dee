// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Masking the copies of arguments and results that are stored or shown.

mod secrets;
mod write_only;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use self::secrets::Secrets;
use crate::{Pattern, PatternError, Problem};

/// What stands in place of a hidden value.
pub const MASKED: &str = "[redacted]";

/// `redact` or `redact_results` as written: tool patterns, each with the paths that it hides.
pub type DeclaredRedactions = BTreeMap<String, Vec<String>>;

/// A service's `redact` or `redact_results`, ready to match.
#[derive(Clone, Debug, Default)]
pub struct Redactions(Vec<(Pattern, Vec<String>)>);

impl Redactions {
    /// Parses every key. It cannot fail on a mapping that passes [`check_redactions`].
    pub fn new(declared: &DeclaredRedactions) -> Result<Self, PatternError> {
        let entries = declared.iter().map(|(key, paths)| Ok((Pattern::new(key)?, paths.clone())));
        entries.collect::<Result<_, _>>().map(Self)
    }

    /// What to hide for `tool`: the paths of every key that matches it, or that cannot tell.
    pub fn mask(&self, tool: &str) -> Mask {
        let matching = self.0.iter().filter(|(key, _)| key.try_match(tool).unwrap_or(true));
        Mask { paths: matching.flat_map(|(_, paths)| paths).cloned().collect(), schema: None }
    }
}

/// What to hide in one tool's arguments, or in its results. Build it once for each tool.
#[derive(Clone, Debug, Default)]
pub struct Mask {
    paths: Vec<String>,
    /// Kept only if it marks something `writeOnly`.
    schema: Option<Value>,
}

impl Mask {
    /// Also hides `path`: keys joined by dots, followed through each element of any array.
    #[must_use]
    pub fn with_path(mut self, path: impl Into<String>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Also hides whatever `schema` marks `writeOnly`.
    #[must_use]
    pub fn with_schema(mut self, schema: &Value) -> Self {
        self.schema = write_only::appears_in(schema).then(|| schema.clone());
        self
    }

    /// Whether it hides nothing.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.schema.is_none()
    }

    /// Masks `value` in place.
    ///
    /// Returns what it hid, since a tool's output or error may well repeat an argument.
    pub fn apply(&self, value: &mut Value) -> Secrets {
        let mut hidden = Vec::new();
        for path in &self.paths {
            hide_path(value, path, &mut hidden);
        }
        if let Some(schema) = &self.schema {
            write_only::hide_marked(value, schema, &mut hidden);
        }
        Secrets::new(hidden)
    }

    /// Masks an MCP tool result in place.
    ///
    /// Paths start at `structuredContent`. The content blocks go altogether, because they can
    /// repeat a value in any form. An empty mask changes nothing.
    pub fn apply_to_result(&self, result: &mut Value) {
        if self.is_empty() {
            return;
        }
        if let Some(content) = result.get_mut("content") {
            *content = json!([]);
        }
        if let Some(structured) = result.get_mut("structuredContent") {
            self.apply(structured).mask_json(result);
        }
    }
}

fn hide_path(value: &mut Value, path: &str, hidden: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| hide_path(item, path, hidden)),
        // A key may hold dots itself, so every way to read the path is followed.
        Value::Object(fields) => {
            for (key, field) in fields {
                let Some(rest) = path.strip_prefix(key.as_str()) else { continue };
                if rest.is_empty() {
                    hide(field, hidden);
                } else if let Some(rest) = rest.strip_prefix('.') {
                    hide_path(field, rest, hidden);
                }
            }
        }
        _ => {}
    }
}

fn hide(value: &mut Value, hidden: &mut Vec<String>) {
    let mut pending = vec![std::mem::replace(value, MASKED.into())];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => hidden.push(text),
            Value::Number(number) => hidden.push(number.to_string()),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.into_iter().map(|(_, field)| field)),
            Value::Null | Value::Bool(_) => {}
        }
    }
}

/// Checks `redact` or `redact_results`. Paths start at the tool pattern.
pub fn check_redactions(declared: &DeclaredRedactions) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (key, paths) in declared {
        problems.extend(Pattern::new(key).err().map(|error| Problem::from(error).at([key])));
        for (index, path) in paths.iter().enumerate() {
            let problem = if path.trim().is_empty() {
                Problem::error("a redaction path is empty")
            } else if path.split('.').any(str::is_empty) {
                Problem::error(format!("the redaction path `{path}` has an empty key"))
            } else if path.contains(['*', '[']) || path.starts_with("$.") {
                Problem::warning(format!("the redaction path `{path}` is read literally"))
            } else {
                continue;
            };
            let help = "join keys with dots, as in `auth.token`; arrays on the way need no index";
            problems.push(problem.help(help).at([key]).at([index]));
        }
    }
    problems
}
