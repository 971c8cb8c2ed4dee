// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Stands in for `validator.rs` when the feature `validation` is off, as in a small client.

use serde_json::Value;

pub(crate) struct Validator;

impl Validator {
    pub(crate) fn new(json: &Value) -> Result<Self, String> {
        match json {
            Value::Object(_) | Value::Bool(_) => Ok(Self),
            _ => Err("it is neither an object nor a boolean".to_owned()),
        }
    }

    /// Refuses, so that a server which is built this way by mistake runs nothing unchecked.
    pub(crate) fn check(&self, _: &Value) -> Result<(), String> {
        Err("nothing can be checked without the feature `validation` of mcp-catalog".to_owned())
    }
}
