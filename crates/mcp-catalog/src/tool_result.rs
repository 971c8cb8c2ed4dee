// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a tool call returns.

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::object::set_nested;
use crate::{Content, Error, Object};

/// The outcome of a tool that ran, successful or not.
///
/// It serialises to, and deserialises from, the result of `tools/call`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Object")]
pub struct ToolResult {
    content: Vec<Content>,
    other_fields: Object,
}

impl ToolResult {
    /// A success made of these blocks.
    pub fn new(content: impl IntoIterator<Item = Content>) -> Self {
        Self { content: content.into_iter().collect(), other_fields: Object::new() }
    }

    /// A success of one text block.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new([Content::text(text)])
    }

    /// A failure, told to the model so that it can correct itself.
    pub fn error(text: impl Into<String>) -> Self {
        Self::text(text).with_field("isError", true)
    }

    /// A success with structured content, repeated as text for clients that read only that.
    pub fn structured(value: Value) -> Self {
        Self::text(value.to_string()).with_field("structuredContent", value)
    }

    /// Adds a block.
    #[must_use]
    pub fn with_content(mut self, block: Content) -> Self {
        self.content.push(block);
        self
    }

    /// Sets one key of `_meta`.
    #[must_use]
    pub fn with_meta(mut self, key: &str, value: impl Into<Value>) -> Self {
        set_nested(&mut self.other_fields, "_meta", key, value.into());
        self
    }

    /// Sets any field but `content` by its name on the wire.
    #[must_use]
    pub fn with_field(mut self, key: &str, value: impl Into<Value>) -> Self {
        if key != "content" {
            self.other_fields.insert(key.to_owned(), value.into());
        }
        self
    }

    /// The blocks.
    pub fn content(&self) -> &[Content] {
        &self.content
    }

    /// Whether the tool failed.
    pub fn is_error(&self) -> bool {
        self.field("isError").and_then(Value::as_bool).unwrap_or_default()
    }

    /// The structured content.
    pub fn structured_content(&self) -> Option<&Value> {
        self.field("structuredContent")
    }

    /// One key of `_meta`.
    pub fn meta(&self, key: &str) -> Option<&Value> {
        self.field("_meta")?.get(key)
    }

    /// Any field but `content`, by its name on the wire.
    pub fn field(&self, key: &str) -> Option<&Value> {
        self.other_fields.get(key)
    }

    /// Every field but `content`, by its name on the wire.
    pub fn other_fields(&self) -> &Object {
        &self.other_fields
    }

    /// The text blocks, joined by line breaks.
    pub fn to_text(&self) -> String {
        self.content.iter().filter_map(Content::as_text).collect::<Vec<_>>().join("\n")
    }

    /// The blocks, and every other field by its name on the wire.
    pub fn into_parts(self) -> (Vec<Content>, Object) {
        (self.content, self.other_fields)
    }

    /// The same after `notice`, with its structured content as text.
    ///
    /// Clients discard structured content that breaks the output schema, and a success without any,
    /// together with the rest of the result. Only an error gets through.
    pub(crate) fn into_unstructured_error(mut self, notice: String) -> Self {
        if let Some(value) = self.other_fields.remove("structuredContent") {
            let repeats = |text| serde_json::from_str::<Value>(text).is_ok_and(|it| it == value);
            let text = value.to_string();
            // A text that is much longer is not worth the memory that parsing it could take.
            let texts = self.content.iter().filter_map(Content::as_text);
            if !texts.filter(|it| it.len() / 8 <= text.len()).any(repeats) {
                self.content.push(Content::text(text));
            }
        }
        self.content.insert(0, Content::text(notice));
        self.with_field("isError", true)
    }
}

impl TryFrom<Object> for ToolResult {
    type Error = Error;

    fn try_from(mut fields: Object) -> Result<Self, Error> {
        let malformed = || Error::invalid_params("`content` must be a list of objects");
        let blocks = match fields.remove("content") {
            Some(Value::Array(blocks)) => blocks,
            // Servers that return only structured content leave it out.
            None | Some(Value::Null) => Vec::new(),
            Some(_) => return Err(malformed()),
        };
        let content = blocks.into_iter().map(|block| match block {
            Value::Object(block) => Content::try_from(block),
            _ => Err(malformed()),
        });
        Ok(Self { content: content.collect::<Result<_, _>>()?, other_fields: fields })
    }
}

impl From<ToolResult> for Value {
    fn from(mut result: ToolResult) -> Self {
        result.other_fields.insert("content".to_owned(), result.content.into());
        Self::Object(result.other_fields)
    }
}

impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("content", &self.content)?;
        for (key, value) in &self.other_fields {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}
