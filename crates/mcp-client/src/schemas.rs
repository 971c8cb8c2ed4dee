// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeping the schemas of a long list of tools in little memory.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use mcp_catalog::{Object, Schema, SpecError, ToolSpec};
use serde_json::Value;

/// Reads the tools of one list. Equal schemas are kept once, and none is kept compiled until it is used.
#[derive(Debug, Default)]
pub struct Schemas(HashSet<ByJson>);

#[derive(Debug)]
struct ByJson(Schema);

impl Schemas {
    /// Reads an entry of `tools/list`.
    ///
    /// # Errors
    ///
    /// If it is no tool, or one of its schemas does not compile.
    pub fn read_tool(&mut self, fields: Object) -> Result<ToolSpec, SpecError> {
        ToolSpec::from_fields(fields, |json| {
            if !self.0.contains(&json) {
                Schema::new(json.clone())?;
            }
            self.share(json)
        })
    }

    /// Like [`Self::read_tool`], for an entry whose schemas have compiled before.
    ///
    /// # Errors
    ///
    /// If it is no tool.
    pub fn read_known_tool(&mut self, fields: Object) -> Result<ToolSpec, SpecError> {
        ToolSpec::from_fields(fields, |json| self.share(json))
    }

    fn share(&mut self, json: Value) -> Result<Schema, SpecError> {
        if let Some(ByJson(schema)) = self.0.get(&json) {
            return Ok(schema.clone());
        }
        let schema = Schema::deferred(json)?;
        self.0.insert(ByJson(schema.clone()));
        Ok(schema)
    }
}

impl Borrow<Value> for ByJson {
    fn borrow(&self) -> &Value {
        self.0.json()
    }
}

impl Hash for ByJson {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.json().hash(state);
    }
}

impl PartialEq for ByJson {
    fn eq(&self, other: &Self) -> bool {
        self.0.json() == other.0.json()
    }
}

impl Eq for ByJson {}

#[cfg(all(test, feature = "validation"))]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn equal_schemas_are_one_and_a_broken_one_is_refused_every_time() {
        let mut schemas = Schemas::default();
        let mut read = |kind: &str| {
            let schema = json!({"type": "object", "properties": {"a": {"type": kind}}});
            let fields = serde_json::from_value(json!({"name": "tool", "inputSchema": schema}));
            schemas.read_tool(fields.unwrap()).map(|tool| tool.input_schema().clone())
        };
        let [first, second, other] = ["string", "string", "integer"].map(|it| read(it).unwrap());
        assert!(std::ptr::eq(first.json(), second.json()));
        assert!(second.check(&json!({"a": 1})).is_err() && other.check(&json!({"a": 1})).is_ok());
        assert!(read("no such type").is_err() && read("no such type").is_err());
    }
}
