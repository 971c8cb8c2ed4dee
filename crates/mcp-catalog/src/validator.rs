// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Compiles a schema and checks values against it, with `jsonschema`.

use std::fmt;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use crate::metered::{Budget, Metered};

/// Enough for a model to correct itself, whatever the size of the input.
const MAX_PROBLEMS: usize = 5;
const MAX_PROBLEM_CHARS: usize = 400;

pub(crate) struct Validator(jsonschema::Validator<Metered>);

impl Validator {
    pub(crate) fn new(json: &Value) -> Result<Self, String> {
        // Cargo merges features, so a host can switch `jsonschema`'s fetching on for us too.
        let validator = jsonschema::options_for::<Metered>().offline().build(json);
        validator.map(Self).map_err(|error| locate(&error, &error))
    }

    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        match Budget::to_check(value).run(value, |value| self.0.is_valid(value)) {
            Ok(true) => Ok(()),
            Ok(false) => Err(self.explain(value)),
            Err(_) => Err("value takes too many steps to check against the schema".into()),
        }
    }

    /// Says as much as the budget allows: the first few problems, the first one, or only its place.
    fn explain(&self, value: &Value) -> String {
        let (validator, budget) = (&self.0, Budget::to_explain(value));
        let describe = |error: ValidationError<'_>| {
            let error = of_meant_branch(&error).unwrap_or(&error);
            locate(error, error.masked())
        };
        if let Ok(errors) = budget.run(value, |value| validator.iter_errors(value)) {
            return errors.take(MAX_PROBLEMS).map(describe).collect::<Vec<_>>().join("; ");
        }
        let blamed = match budget.run(value, |value| validator.validate(value).err()) {
            Ok(Some(error)) => return describe(error),
            Ok(None) => None,
            Err(spent) => spent.first_blamed,
        };
        let path = blamed.and_then(|blamed| path_to(blamed, value)).unwrap_or_default();
        at_path(&path.join("."), "value does not fit its schema")
    }
}

/// If only one branch of a failed `anyOf` is for the value's type, what is wrong under that one.
fn of_meant_branch<'e>(error: &'e ValidationError<'_>) -> Option<&'e ValidationError<'static>> {
    let ValidationErrorKind::AnyOf { context } = error.kind() else { return None };
    let is_other_type = |inner: &ValidationError<'_>| {
        matches!(inner.kind(), ValidationErrorKind::Type { .. })
            && inner.instance_path() == error.instance_path()
    };
    let mut meant = context.iter().filter(|branch| !branch.iter().any(is_other_type));
    meant.next().filter(|_| meant.next().is_none())?.first()
}

/// Puts the dotted path of the field at fault in front of `problem`.
fn locate(error: &ValidationError<'_>, problem: impl fmt::Display) -> String {
    let path = error.instance_path().as_str().trim_start_matches('/');
    let path = path.replace('/', ".").replace("~1", "/").replace("~0", "~");
    at_path(&path, &problem.to_string())
}

fn at_path(path: &str, problem: &str) -> String {
    if path.is_empty() {
        format!("{problem:.MAX_PROBLEM_CHARS$}")
    } else {
        format!("`{path:.MAX_PROBLEM_CHARS$}`: {problem:.MAX_PROBLEM_CHARS$}")
    }
}

/// The keys and indexes that lead from `value` to the part of it at the address `target`.
fn path_to(target: *const Value, value: &Value) -> Option<Vec<String>> {
    let through = |step: &dyn fmt::Display, child| {
        let mut path = path_to(target, child)?;
        path.insert(0, step.to_string());
        Some(path)
    };
    match value {
        _ if std::ptr::eq(target, value) => Some(Vec::new()),
        Value::Object(fields) => fields.iter().find_map(|(key, child)| through(key, child)),
        Value::Array(items) => {
            items.iter().zip(0..).find_map(|(item, index)| through(&index, item))
        }
        _ => None,
    }
}
