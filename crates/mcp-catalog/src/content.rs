// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The blocks that results and prompts are made of.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::object::{object, text};
use crate::{Error, Object, Resource, ResourceContents};

/// One block of content: text, an image, audio, a resource or a link to one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Object")]
pub struct Content(Block);

#[derive(Clone, Debug, PartialEq)]
enum Block {
    /// Most blocks are bare text, which needs no map.
    Text(String),
    Fields(Object),
}

impl Content {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Block::Text(text.into()))
    }

    /// An image, from its bytes.
    pub fn image(bytes: impl AsRef<[u8]>, mime_type: &str) -> Self {
        Self::binary("image", bytes.as_ref(), mime_type)
    }

    /// A sound, from its bytes.
    pub fn audio(bytes: impl AsRef<[u8]>, mime_type: &str) -> Self {
        Self::binary("audio", bytes.as_ref(), mime_type)
    }

    /// A resource with its contents.
    pub fn resource(contents: ResourceContents) -> Self {
        Self(Block::Fields(object([("type", "resource".into()), ("resource", contents.into())])))
    }

    /// A resource that the client may read if it wants to.
    pub fn resource_link(resource: Resource) -> Self {
        Self(Block::Fields(resource.with_field("type", "resource_link").into_fields()))
    }

    /// Sets any field by its name on the wire, such as `annotations` or `_meta`.
    #[must_use]
    pub fn with_field(self, key: &str, value: impl Into<Value>) -> Self {
        let mut fields = self.into_fields();
        fields.insert(key.to_owned(), value.into());
        Self(Block::Fields(fields))
    }

    /// The block's `type`, such as `text` or `image`.
    pub fn kind(&self) -> &str {
        match &self.0 {
            Block::Text(_) => "text",
            Block::Fields(fields) => text(fields, "type").unwrap_or_default(),
        }
    }

    /// The text of a text block.
    pub fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Block::Text(text) => Some(text),
            Block::Fields(fields) => text(fields, "text").filter(|_| self.kind() == "text"),
        }
    }

    /// The text of a text block that has no other fields.
    pub fn as_bare_text(&self) -> Option<&str> {
        match &self.0 {
            Block::Text(text) => Some(text),
            Block::Fields(_) => None,
        }
    }

    /// The fields of any block but [bare text](Self::as_bare_text), by their names on the wire.
    pub fn as_fields(&self) -> Option<&Object> {
        match &self.0 {
            Block::Text(_) => None,
            Block::Fields(fields) => Some(fields),
        }
    }

    /// Every field, by its name on the wire.
    pub fn into_fields(self) -> Object {
        match self.0 {
            Block::Text(text) => object([("type", "text".into()), ("text", text.into())]),
            Block::Fields(fields) => fields,
        }
    }

    fn binary(kind: &str, bytes: &[u8], mime_type: &str) -> Self {
        let data = BASE64_STANDARD.encode(bytes);
        let fields = [("type", kind.into()), ("data", data.into()), ("mimeType", mime_type.into())];
        Self(Block::Fields(object(fields)))
    }
}

impl TryFrom<Object> for Content {
    type Error = Error;

    fn try_from(mut fields: Object) -> Result<Self, Error> {
        let Some(kind) = text(&fields, "type") else {
            return Err(Error::invalid_params("a content block needs a `type`"));
        };
        if kind == "text"
            && fields.len() == 2
            && let Some(Value::String(text)) = fields.get_mut("text")
        {
            return Ok(Self::text(std::mem::take(text)));
        }
        Ok(Self(Block::Fields(fields)))
    }
}

impl From<Content> for Value {
    fn from(content: Content) -> Self {
        Self::Object(content.into_fields())
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Block::Fields(fields) => fields.serialize(serializer),
            Block::Text(text) => {
                let mut map = serializer.serialize_map(Some(2))?;
                map.serialize_entry("type", "text")?;
                map.serialize_entry("text", text)?;
                map.end()
            }
        }
    }
}
