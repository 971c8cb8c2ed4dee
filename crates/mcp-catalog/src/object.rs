// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Wire types that are a JSON object underneath, so that unknown fields survive.

use std::sync::LazyLock;

use serde_json::{Map, Value};

/// A JSON object.
pub type Object = Map<String, Value>;

pub(crate) static EMPTY: LazyLock<Object> = LazyLock::new(Object::new);

pub(crate) fn object<const N: usize>(fields: [(&str, Value); N]) -> Object {
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

pub(crate) fn text<'a>(fields: &'a Object, key: &str) -> Option<&'a str> {
    fields.get(key)?.as_str()
}

pub(crate) fn items<'a>(fields: &'a Object, key: &str) -> &'a [Value] {
    fields.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Appends to the list under `key`, starting one if there is none.
pub(crate) fn push(fields: &mut Object, key: &str, item: Value) {
    match fields.entry(key).or_insert(Value::Null) {
        Value::Array(items) => items.push(item),
        other => *other = Value::Array(vec![item]),
    }
}

/// Sets a field of the object under `outer`, starting one if there is none.
pub(crate) fn set_nested(fields: &mut Object, outer: &str, key: &str, value: Value) {
    match fields.entry(outer).or_insert(Value::Null) {
        Value::Object(inner) => drop(inner.insert(key.to_owned(), value)),
        other => *other = object([(key, value)]).into(),
    }
}

/// Declares a wire type, with the fields that it cannot be read without and their tests.
macro_rules! json_object {
    ($(#[$doc:meta])* $name:ident { $($key:literal: $test:ident),* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "crate::Object")]
        pub struct $name(crate::Object);

        impl $name {
            /// Sets any field by its name on the wire, such as `icons` or `_meta`.
            #[must_use]
            pub fn with_field(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
                self.0.insert(key.to_owned(), value.into());
                self
            }

            /// Every field, by its name on the wire.
            pub fn fields(&self) -> &crate::Object {
                &self.0
            }

            /// Every field, by value.
            pub fn into_fields(self) -> crate::Object {
                self.0
            }
        }

        impl TryFrom<crate::Object> for $name {
            type Error = crate::Error;

            fn try_from(fields: crate::Object) -> Result<Self, crate::Error> {
                $(if !fields.get($key).is_some_and(serde_json::Value::$test) {
                    let problem = concat!("`", $key, "` is missing or of the wrong type");
                    return Err(crate::Error::invalid_params(problem));
                })*
                Ok(Self(fields))
            }
        }

        impl From<$name> for serde_json::Value {
            fn from(value: $name) -> Self {
                Self::Object(value.0)
            }
        }
    };
}

/// Declares builder methods that each set one text field.
macro_rules! text_setters {
    ($($method:ident => $key:literal),* $(,)?) => {
        $(
            #[doc = concat!("Sets `", $key, "`.")]
            #[must_use]
            pub fn $method(self, text: impl Into<String>) -> Self {
                self.with_field($key, text.into())
            }
        )*
    };
}
