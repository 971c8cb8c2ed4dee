// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! JSON Schemas, compiled once and never fetched.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::validator::Validator;
use crate::{Object, SpecError};

/// The compiler recurses, and a schema may come from another server.
const MAX_DEPTH: usize = 100;

/// A compiled JSON Schema. Without `$schema` the dialect is 2020-12. Cloning is cheap.
#[derive(Clone)]
pub struct Schema(Arc<Compiled>);

struct Compiled {
    json: Value,
    validator: OnceLock<Result<Validator, SpecError>>,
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

    /// For Housekey's own crates. Like [`Self::new`], but `json` is compiled when it first checks a value,
    /// which it may never do. If it does not compile then, no value fits it.
    ///
    /// # Errors
    ///
    /// If it is nested too deeply.
    #[doc(hidden)]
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
    /// Without the feature `validation`, always.
    pub fn check(&self, value: &Value) -> Result<(), Mismatch> {
        let validator = self.validator().map_err(|error| Mismatch(error.to_string()))?;
        validator.check(value).map_err(Mismatch)
    }

    fn validator(&self) -> Result<&Validator, &SpecError> {
        let compile = || Validator::new(self.json()).map_err(SpecError::Schema);
        self.0.validator.get_or_init(compile).as_ref()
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
