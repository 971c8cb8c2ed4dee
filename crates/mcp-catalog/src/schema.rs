// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! JSON Schemas, compiled once and never fetched.

use std::fmt;
use std::sync::{Arc, OnceLock};

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::metered::{Budget, Metered};
use crate::{Object, SpecError};

/// Enough for a model to correct itself, whatever the size of the input.
const MAX_PROBLEMS: usize = 5;
const MAX_PROBLEM_CHARS: usize = 400;
/// The compiler recurses, and a schema may come from another server.
const MAX_DEPTH: usize = 100;

/// A compiled JSON Schema. Without `$schema` the dialect is 2020-12. Cloning is cheap.
#[derive(Clone)]
pub struct Schema(Arc<Compiled>);

struct Compiled {
    json: Value,
    validator: OnceLock<Result<Validator<Metered>, SpecError>>,
    has_defaults: bool,
}

/// How a value fails a [`Schema`]. It names fields, and never repeats their values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(String);

impl Schema {
    /// Compiles `json`.
    ///
    /// # Errors
    ///
    /// If it is no schema, is in an unknown dialect, or has a `$ref` to anything outside itself.
    pub fn new(json: Value) -> Result<Self, SpecError> {
        let schema = Self::deferred(json)?;
        schema.validator().map_err(SpecError::clone)?;
        Ok(schema)
    }

    /// Like [`Self::new`], but `json` is compiled when it first checks a value, which saves time and
    /// memory if it may never do so. If it does not compile then, no value fits it.
    ///
    /// # Errors
    ///
    /// If it is nested too deeply.
    pub fn deferred(json: Value) -> Result<Self, SpecError> {
        if is_deeper_than(&json, MAX_DEPTH) {
            return Err(SpecError::Schema(format!("it is nested over {MAX_DEPTH} deep")));
        }
        let (has_defaults, validator) = (has_defaults(&json), OnceLock::new());
        Ok(Self(Arc::new(Compiled { json, validator, has_defaults })))
    }

    /// The schema as it was given.
    pub fn json(&self) -> &Value {
        &self.0.json
    }

    /// Checks `value`, with an effort that its size bounds whatever the schema. A program that is
    /// built with `panic = "abort"` has no such bound.
    ///
    /// # Errors
    ///
    /// With the first few places where it does not fit, or if the effort does not settle it.
    pub fn check(&self, value: &Value) -> Result<(), Mismatch> {
        let validator = self.validator().map_err(|error| Mismatch(error.to_string()))?;
        match Budget::to_check(value).run(value, |value| validator.is_valid(value)) {
            Ok(true) => Ok(()),
            Ok(false) => Err(Mismatch(Self::explain(validator, value))),
            Err(_) => {
                Err(Mismatch("value takes too many steps to check against the schema".into()))
            }
        }
    }

    fn validator(&self) -> Result<&Validator<Metered>, &SpecError> {
        // Cargo merges features, so a host can switch `jsonschema`'s fetching on for us too.
        let compile = || {
            let validator = jsonschema::options_for::<Metered>().offline().build(self.json());
            validator.map_err(|error| SpecError::Schema(locate(&error, &error)))
        };
        self.0.validator.get_or_init(compile).as_ref()
    }

    /// Says as much as the budget allows: the first few problems, the first one, or only its place.
    fn explain(validator: &Validator<Metered>, value: &Value) -> String {
        let budget = Budget::to_explain(value);
        let describe = |error: ValidationError<'_>| locate(&error, error.masked());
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

    /// Gives each absent property its `default`, also inside the objects and arrays that are present.
    pub fn fill_defaults(&self, fields: &mut Object) {
        if self.0.has_defaults {
            self.fill_object(self.json(), fields);
        }
    }

    fn fill_object(&self, schema: &Value, fields: &mut Object) {
        let properties = self.keyword(schema, "properties").and_then(Value::as_object);
        for (name, property) in properties.into_iter().flatten() {
            match (fields.get_mut(name), self.keyword(property, "default")) {
                (Some(value), _) => self.fill_value(property, value),
                (None, Some(default)) => drop(fields.insert(name.clone(), default.clone())),
                (None, None) => {}
            }
        }
    }

    fn fill_value(&self, schema: &Value, value: &mut Value) {
        match (value, self.keyword(schema, "items")) {
            (Value::Object(fields), _) => self.fill_object(schema, fields),
            (Value::Array(items), Some(schema)) => {
                items.iter_mut().for_each(|item| self.fill_value(schema, item));
            }
            _ => {}
        }
    }

    /// A keyword of `schema`, or of the local definition that it refers to.
    fn keyword<'a>(&'a self, schema: &'a Value, keyword: &str) -> Option<&'a Value> {
        schema.get(keyword).or_else(|| {
            let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
            self.json().pointer(pointer)?.get(keyword)
        })
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Schema({})", self.json())
    }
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

pub(crate) fn is_deeper_than(json: &Value, depth: usize) -> bool {
    let is_deep = |child| depth == 0 || is_deeper_than(child, depth - 1);
    match json {
        Value::Object(fields) => fields.values().any(is_deep),
        Value::Array(items) => items.iter().any(is_deep),
        _ => false,
    }
}

fn has_defaults(json: &Value) -> bool {
    let fields = json.as_object();
    fields.is_some_and(|fields| fields.contains_key("default") || fields.values().any(has_defaults))
}
