// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Everything that a server knows about one tool.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::convert::convert_text;
use crate::object::set_nested;
use crate::{Error, Mismatch, Object, Schema};

type Normalizer = Arc<dyn Fn(&mut Object) + Send + Sync>;

/// A tool's name, description, hints, schemas and argument normaliser.
///
/// It serialises to, and deserialises from, an entry of `tools/list`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Object")]
pub struct ToolSpec {
    name: String,
    input: Schema,
    output: Option<Schema>,
    normalizer: Option<Normalizer>,
    pub(crate) is_lenient: bool,
    /// Apart from the other fields, which many tools of a list have in common.
    description: Option<Arc<Value>>,
    /// Shared, so that a copy under another name costs little.
    pub(crate) other_fields: Arc<Object>,
    attachments: Vec<Arc<dyn Any + Send + Sync>>,
}

/// What a tool says about its own behaviour. A hint from a server that you do not run is a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint {
    /// It changes nothing.
    ReadOnly,
    /// It may delete or overwrite.
    Destructive,
    /// Repeating a call has no further effect.
    Idempotent,
    /// It reaches things outside the host.
    OpenWorld,
}

/// Why a tool, a schema or a list of tools cannot be served.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpecError {
    /// The name is absent or empty.
    #[error("a tool needs a name")]
    Unnamed,
    /// The schema does not compile.
    #[error("invalid schema: {0}")]
    Schema(String),
    /// The named tool's input schema does not describe an object.
    #[error(r#"the input schema of `{0}` needs `"type": "object"`"#)]
    InputNotObject(String),
    /// Two tools have this name.
    #[error("two tools are named `{0}`")]
    Duplicate(String),
}

impl ToolSpec {
    /// A tool whose arguments must fit `input_schema`, after its defaults are filled in.
    ///
    /// # Errors
    ///
    /// If the name is empty, or the schema does not compile or does not describe an object.
    pub fn new(name: impl Into<String>, input_schema: Value) -> Result<Self, SpecError> {
        Self::from_schema(name, Schema::new(input_schema)?)
    }

    /// Like [`ToolSpec::new`], for tools that share a schema that is compiled already.
    ///
    /// # Errors
    ///
    /// If the name is empty or the schema does not describe an object.
    pub fn from_schema(name: impl Into<String>, input: Schema) -> Result<Self, SpecError> {
        let name = name.into();
        if name.is_empty() {
            return Err(SpecError::Unnamed);
        }
        if input.json().get("type").and_then(Value::as_str) != Some("object") {
            return Err(SpecError::InputNotObject(name));
        }
        Ok(Self {
            name,
            input,
            output: None,
            normalizer: None,
            is_lenient: false,
            description: None,
            other_fields: Arc::default(),
            attachments: Vec::new(),
        })
    }

    /// Reads an entry of `tools/list`, and has `schema` make its schemas.
    pub(crate) fn from_fields(
        mut fields: Object,
        mut schema: impl FnMut(Value) -> Result<Schema, SpecError>,
    ) -> Result<Self, SpecError> {
        let Some(Value::String(name)) = fields.remove("name") else {
            return Err(SpecError::Unnamed);
        };
        let Some(input) = fields.remove("inputSchema") else {
            return Err(SpecError::InputNotObject(name));
        };
        let output = fields.remove("outputSchema").filter(|schema| !schema.is_null());
        let output = output.map(&mut schema).transpose()?;
        let description = fields.remove("description").map(Arc::new);
        let bare = Self::from_schema(name, schema(input)?)?;
        Ok(Self { output, description, other_fields: fields.into(), ..bare })
    }

    /// The same tool under another name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    text_setters!(with_title => "title", with_description => "description");

    /// States a hint.
    #[must_use]
    pub fn with_hint(mut self, hint: Hint, value: bool) -> Self {
        set_nested(Arc::make_mut(&mut self.other_fields), "annotations", hint.key(), value.into());
        self
    }

    /// Promises that every successful result has structured content that fits `schema`.
    #[must_use]
    pub fn with_output_schema(self, schema: Schema) -> Self {
        Self { output: Some(schema), ..self }
    }

    /// Replaces the filling in of defaults. The normaliser runs before validation, so it may see
    /// any JSON, and what it leaves must fit the schema.
    #[must_use]
    pub fn with_normalizer(self, normalize: impl Fn(&mut Object) + Send + Sync + 'static) -> Self {
        Self { normalizer: Some(Arc::new(normalize)), ..self }
    }

    /// Forgives a wrong form, for a host that does not control the client or the tool.
    ///
    /// In arguments that do not fit, a text is read as JSON wherever the schema allows no text and
    /// does allow what it spells: `"10"` for an integer, or `"[1]"` for an array. They are then
    /// normalised and validated again. Arguments that fit are never changed.
    ///
    /// A result that does not fit the output schema still becomes an error, but keeps its content.
    #[must_use]
    pub fn with_leniency(self) -> Self {
        Self { is_lenient: true, ..self }
    }

    /// Sets one key of `_meta`.
    #[must_use]
    pub fn with_meta(mut self, key: &str, value: impl Into<Value>) -> Self {
        set_nested(Arc::make_mut(&mut self.other_fields), "_meta", key, value.into());
        self
    }

    /// Sets a field that has no method of its own, such as `icons`. The name and schemas stay.
    #[must_use]
    pub fn with_field(mut self, key: &str, value: impl Into<Value>) -> Self {
        match key {
            "name" | "inputSchema" | "outputSchema" => {}
            "description" => self.description = Some(Arc::new(value.into())),
            _ => drop(Arc::make_mut(&mut self.other_fields).insert(key.to_owned(), value.into())),
        }
        self
    }

    /// Attaches a value of the host's, replacing any of the same type. It never crosses the wire,
    /// so no other server can supply or read one.
    #[must_use]
    pub fn with_attachment<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.attachments.retain(|attached| !attached.is::<T>());
        self.attachments.push(Arc::new(value));
        self
    }

    /// The attached value of type `T`.
    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.attachments.iter().find_map(|attached| attached.downcast_ref())
    }

    /// The name that clients call.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the tool does, for the model.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()?.as_str()
    }

    /// A hint, if the tool states it.
    pub fn hint(&self, hint: Hint) -> Option<bool> {
        self.field("annotations")?.get(hint.key())?.as_bool()
    }

    /// The schema of the arguments.
    pub fn input_schema(&self) -> &Schema {
        &self.input
    }

    /// The schema of a successful result's structured content.
    pub fn output_schema(&self) -> Option<&Schema> {
        self.output.as_ref()
    }

    /// A field other than the name and the schemas, by its name on the wire.
    pub fn field(&self, key: &str) -> Option<&Value> {
        if key == "description" { self.description.as_deref() } else { self.other_fields.get(key) }
    }

    /// Normalises `arguments` in place, then validates them. Null stands for no arguments.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidArguments`](crate::ErrorKind::InvalidArguments), naming the fields.
    pub fn prepare(&self, arguments: &mut Value) -> Result<(), Error> {
        if arguments.is_null() {
            *arguments = Object::new().into();
        }
        let mut checked = self.normalize_and_check(arguments);
        if checked.is_err()
            && self.is_lenient
            && let Some(converted) = convert_text(self.input.json(), arguments)
        {
            *arguments = converted;
            checked = self.normalize_and_check(arguments);
        }
        checked.map_err(|mismatch| {
            Error::invalid_arguments(format!("invalid arguments for `{}`: {mismatch}", self.name))
        })
    }

    fn normalize_and_check(&self, arguments: &mut Value) -> Result<(), Mismatch> {
        if let Value::Object(fields) = arguments {
            match &self.normalizer {
                Some(normalize) => normalize(fields),
                None => self.input.fill_defaults(fields),
            }
        }
        self.input.check(arguments)
    }
}

impl Hint {
    fn key(self) -> &'static str {
        match self {
            Self::ReadOnly => "readOnlyHint",
            Self::Destructive => "destructiveHint",
            Self::Idempotent => "idempotentHint",
            Self::OpenWorld => "openWorldHint",
        }
    }
}

impl TryFrom<Object> for ToolSpec {
    type Error = SpecError;

    fn try_from(fields: Object) -> Result<Self, SpecError> {
        Self::from_fields(fields, Schema::new)
    }
}

impl Serialize for ToolSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", &self.name)?;
        if let Some(description) = self.description.as_deref() {
            map.serialize_entry("description", description)?;
        }
        for (key, value) in &*self.other_fields {
            map.serialize_entry(key, value)?;
        }
        map.serialize_entry("inputSchema", self.input.json())?;
        if let Some(output) = &self.output {
            map.serialize_entry("outputSchema", output.json())?;
        }
        map.end()
    }
}

impl fmt::Debug for ToolSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ToolSpec").field("name", &self.name).finish_non_exhaustive()
    }
}
