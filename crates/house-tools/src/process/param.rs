// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a parameter's schema says, beyond what a validator reads.

use serde_json::Value;

pub(super) const GUARD: &str = "guard";

/// The root that a path must stay inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guard {
    /// The service's `root`.
    Project,
    /// The home folder of the user who runs the commands.
    User,
}

impl Guard {
    pub(super) fn from_json(name: &Value) -> Option<Self> {
        match name.as_str()? {
            "project" => Some(Self::Project),
            "user" => Some(Self::User),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Param<'a>(pub(super) &'a Value);

impl<'a> Param<'a> {
    /// The schema to advertise, which has no `guard`. An empty declaration is a string.
    pub(super) fn schema(self) -> Value {
        let mut schema = match self.0 {
            Value::Null => serde_json::json!({"type": "string"}),
            schema => schema.clone(),
        };
        for place in ["", "/items"] {
            if let Some(Value::Object(keywords)) = schema.pointer_mut(place) {
                keywords.remove(GUARD);
            }
        }
        schema
    }

    /// Whether it is too simple to be wrong, which spares a large file most of its compiling.
    pub(super) fn is_plain(self) -> bool {
        self.0.as_object().into_iter().flatten().all(|(key, value)| match key.as_str() {
            "type" => matches!(value.as_str(), Some("string" | "integer" | "number" | "boolean")),
            "description" | GUARD => value.is_string(),
            _ => false,
        })
    }

    pub(super) fn default(self) -> Option<&'a Value> {
        self.0.get("default")
    }

    pub(super) fn guard(self) -> Option<Guard> {
        Guard::from_json(self.keyword(GUARD)?)
    }

    pub(super) fn choices(self) -> Option<&'a [Value]> {
        let listed = self.keyword("enum").and_then(Value::as_array).map(Vec::as_slice);
        listed.or_else(|| self.keyword("const").map(std::slice::from_ref))
    }

    /// Whether the owner wrote `value` down, as a choice or as the default.
    pub(super) fn is_owners(self, value: &Value) -> bool {
        let defaults = self.default().map(elements);
        self.choices().into_iter().chain(defaults).any(|values| values.contains(value))
    }

    pub(super) fn is_array(self) -> bool {
        self.0.get("type").is_some_and(|types| elements(types).iter().any(|name| name == "array"))
    }

    /// Whether each value, or each element of it, is of one of these types.
    pub(super) fn is_only(self, allowed: &[&str]) -> bool {
        let schema = if self.is_array() { self.0.get("items") } else { Some(self.0) };
        let types = schema.and_then(|schema| schema.get("type")).map(elements);
        types.is_some_and(|types| {
            types.iter().all(|name| name == "null" || allowed.iter().any(|allowed| name == allowed))
        })
    }

    /// A keyword of the parameter, or of its elements.
    fn keyword(self, name: &str) -> Option<&'a Value> {
        self.0.get(name).or_else(|| self.0.get("items")?.get(name))
    }
}

/// The elements of an array, or any other value alone.
pub(super) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
