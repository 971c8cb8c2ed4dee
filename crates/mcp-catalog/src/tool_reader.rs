// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeping a long list of tools in little memory.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;

use crate::{Object, Schema, SpecError, ToolSpec};

/// Reads the tools of one list. What they have in common is kept once, and no schema is kept compiled
/// until it is used.
#[derive(Debug, Default)]
pub struct ToolReader {
    schemas: HashSet<ByJson>,
    other_fields: HashSet<Arc<Object>>,
    /// The schemas of an earlier list, which may not have compiled.
    earlier: HashSet<ByJson>,
}

#[derive(Debug)]
struct ByJson(Schema);

impl ToolReader {
    /// A reader whose tools also share their schemas with these, so that a list which is read again takes
    /// little more memory.
    pub fn after<'a>(earlier: impl Iterator<Item = &'a ToolSpec>) -> Self {
        let schemas = earlier.flat_map(|tool| [Some(tool.input_schema()), tool.output_schema()]);
        Self { earlier: schemas.flatten().cloned().map(ByJson).collect(), ..Self::default() }
    }

    /// Reads an entry of `tools/list`.
    ///
    /// # Errors
    ///
    /// If it is no tool, or one of its schemas does not compile.
    pub fn read(&mut self, fields: Object) -> Result<ToolSpec, SpecError> {
        let tool = ToolSpec::from_fields(fields, |json| {
            if !self.schemas.contains(&json) {
                Schema::new(json.clone())?;
            }
            self.share_schema(json)
        })?;
        Ok(self.share_other_fields(tool))
    }

    /// Like [`Self::read`], for an entry whose schemas have compiled before.
    ///
    /// # Errors
    ///
    /// If it is no tool.
    pub fn read_known(&mut self, fields: Object) -> Result<ToolSpec, SpecError> {
        let tool = ToolSpec::from_fields(fields, |json| self.share_schema(json))?;
        Ok(self.share_other_fields(tool))
    }

    fn share_schema(&mut self, json: Value) -> Result<Schema, SpecError> {
        if let Some(ByJson(schema)) = self.schemas.get(&json) {
            return Ok(schema.clone());
        }
        let schema = match self.earlier.get(&json) {
            Some(ByJson(schema)) => schema.clone(),
            None => Schema::deferred(json)?,
        };
        self.schemas.insert(ByJson(schema.clone()));
        Ok(schema)
    }

    fn share_other_fields(&mut self, mut tool: ToolSpec) -> ToolSpec {
        if let Some(equal) = self.other_fields.get(&tool.other_fields) {
            tool.other_fields = equal.clone();
        } else {
            self.other_fields.insert(tool.other_fields.clone());
        }
        tool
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
        let mut reader = ToolReader::default();
        let mut read = |kind: &str| {
            let schema = json!({"type": "object", "properties": {"a": {"type": kind}}});
            let fields = serde_json::from_value(json!({"name": "tool", "inputSchema": schema}));
            reader.read(fields.unwrap()).map(|tool| tool.input_schema().clone())
        };
        let [first, second, other] = ["string", "string", "integer"].map(|it| read(it).unwrap());
        assert!(std::ptr::eq(first.json(), second.json()));
        assert!(second.check(&json!({"a": 1})).is_err() && other.check(&json!({"a": 1})).is_ok());
        assert!(read("no such type").is_err() && read("no such type").is_err());
    }

    #[test]
    fn a_schema_of_an_earlier_list_is_shared_only_if_it_compiles() {
        let entry = |kind: &str| {
            let schema = json!({"type": "object", "properties": {"a": {"type": kind}}});
            serde_json::from_value(json!({"name": "tool", "inputSchema": schema})).unwrap()
        };
        let [good, broken] = ["string", "no such type"]
            .map(|it| ToolReader::default().read_known(entry(it)).unwrap());
        let mut reader = ToolReader::after([&good, &broken].into_iter());
        let again = reader.read(entry("string")).unwrap();
        assert!(std::ptr::eq(again.input_schema().json(), good.input_schema().json()));
        assert!(reader.read(entry("no such type")).is_err());
    }

    #[test]
    fn tools_that_share_their_hints_keep_their_own_descriptions_and_changes() {
        let entry = |description: &str| {
            json!({"name": "tool", "description": description, "inputSchema": {"type": "object"},
                   "annotations": {"readOnlyHint": true}})
        };
        let mut reader = ToolReader::default();
        let [first, second] = ["one", "two"]
            .map(|text| reader.read(serde_json::from_value(entry(text)).unwrap()).unwrap());
        assert!(Arc::ptr_eq(&first.other_fields, &second.other_fields));
        let changed = first.with_hint(crate::Hint::ReadOnly, false);
        assert_eq!(changed.field("description"), Some(&json!("one")));
        assert_eq!(json!(second), entry("two"));
    }
}
