// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which types a schema allows at one place in a value.
//!
//! The answer may hold types that the schema refuses. Whatever is not understood allows them all,
//! text included, and so is never a reason to convert.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::Object;

/// How many subschemas and listed values are looked at for one call.
const MAX_STEPS: usize = 1_000_000;
/// How many subschemas may lead to one place. A `$ref` may lead to itself.
const MAX_NESTING: usize = 256;

/// A set of JSON types. An integer is a number.
#[derive(Clone, Copy)]
pub(super) struct Types(u8);

/// One step of the way from the arguments to a value in them.
#[derive(Clone, Copy)]
pub(super) enum Step<'v> {
    /// An object, and one of its keys.
    Field(&'v Object, &'v str),
    Item(usize),
}

pub(super) struct Search<'s> {
    root: &'s Value,
    steps_left: usize,
    nesting: usize,
}

impl Types {
    pub(super) const STRING: Self = Self(1);
    const NUMBER: Self = Self(2);
    const BOOLEAN: Self = Self(4);
    const ARRAY: Self = Self(8);
    const OBJECT: Self = Self(16);
    const NULL: Self = Self(32);
    const NONE: Self = Self(0);
    const ALL: Self = Self(u8::MAX);

    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::STRING,
            Value::Number(_) => Self::NUMBER,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
            Value::Null => Self::NULL,
        }
    }

    pub(super) fn has(self, one: Self) -> bool {
        self.0 & one.0 != 0
    }

    /// Reads the value of the keyword `type`.
    fn named(name: &Value) -> Self {
        if let Value::Array(names) = name {
            return names.iter().map(Self::named).fold(Self::NONE, Self::or);
        }
        match name.as_str() {
            Some("string") => Self::STRING,
            Some("integer" | "number") => Self::NUMBER,
            Some("boolean") => Self::BOOLEAN,
            Some("array") => Self::ARRAY,
            Some("object") => Self::OBJECT,
            Some("null") => Self::NULL,
            _ => Self::ALL,
        }
    }

    fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<'s> Search<'s> {
    pub(super) fn new(root: &'s Value) -> Self {
        Self { root, steps_left: MAX_STEPS, nesting: 0 }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps_left == 0
    }

    pub(super) fn types_at(&mut self, path: &[Step<'_>]) -> Types {
        self.allowed(self.root, path, false)
    }

    /// What `schema` allows at the end of `path`. `is_branch` says that it is one of several
    /// alternatives, which allows nothing if the object at hand is plainly another's.
    fn allowed(&mut self, schema: &'s Value, path: &[Step<'_>], is_branch: bool) -> Types {
        if schema == false {
            return Types::NONE;
        }
        if !self.spend(1) || self.nesting >= MAX_NESTING {
            return Types::ALL;
        }
        if is_branch
            && let Some(Step::Field(fields, _)) = path.first()
            && self.rules_out(schema, fields)
        {
            return Types::NONE;
        }
        self.nesting += 1;
        let mut types = self.allowed_by_own_keywords(schema, path);
        for part in self.referred_to(schema).into_iter().chain(list(schema, "allOf")) {
            types = types.and(self.allowed(part, path, is_branch));
        }
        for branches in [list(schema, "anyOf"), list(schema, "oneOf")] {
            if !branches.is_empty() {
                types = types.and(self.allowed_by_any(branches.iter(), path, true));
            }
        }
        self.nesting -= 1;
        types
    }

    fn allowed_by_any(
        &mut self,
        schemas: impl Iterator<Item = &'s Value>,
        path: &[Step<'_>],
        is_branch: bool,
    ) -> Types {
        let mut types = Types::NONE;
        for schema in schemas {
            if !self.spend(1) {
                return Types::ALL;
            }
            types = types.or(self.allowed(schema, path, is_branch));
        }
        types
    }

    fn allowed_by_own_keywords(&mut self, schema: &'s Value, path: &[Step<'_>]) -> Types {
        let mut own = schema.get("type").map_or(Types::ALL, Types::named);
        if let Some(values) = self.listed_values(schema) {
            own = own.and(values.iter().map(Types::of).fold(Types::NONE, Types::or));
        }
        match path.split_first() {
            None => own,
            Some((Step::Field(_, key), rest)) if own.has(Types::OBJECT) => {
                if let Some(named) = schema.get("properties").and_then(|all| all.get(key)) {
                    return self.allowed(named, rest, false);
                }
                let Some(other) = schema.get("additionalProperties") else { return Types::ALL };
                // The patterns are not evaluated: any of them may be the one that applies.
                let patterned = schema.get("patternProperties").and_then(Value::as_object);
                let patterned = patterned.into_iter().flat_map(Object::values);
                self.allowed_by_any(patterned.chain([other]), rest, false)
            }
            Some((Step::Item(index), rest)) if own.has(Types::ARRAY) => {
                item_schema(schema, *index).map_or(Types::ALL, |it| self.allowed(it, rest, false))
            }
            Some(_) => Types::NONE,
        }
    }

    /// Whether `fields` lack a key that `schema` requires, or have another tag than it asks for.
    fn rules_out(&mut self, schema: &'s Value, fields: &Object) -> bool {
        let required = list(schema, "required");
        let properties = schema.get("properties").and_then(Value::as_object);
        if !self.spend(required.len() + properties.map_or(0, Object::len)) {
            return false;
        }
        let has_other_tag = |(key, property): (&String, &'s Value)| {
            let Some(tag) = fields.get(key).filter(|tag| tag.is_string()) else { return false };
            let tags = self.listed_values(property);
            tags.is_some_and(|tags| tags.iter().all(|known| known.is_string() && known != tag))
        };
        required.iter().filter_map(Value::as_str).any(|key| !fields.contains_key(key))
            || properties.into_iter().flatten().any(has_other_tag)
    }

    fn listed_values(&mut self, schema: &'s Value) -> Option<&'s [Value]> {
        let values = match schema.get("const") {
            Some(only) => std::slice::from_ref(only),
            None => schema.get("enum")?.as_array()?,
        };
        self.spend(values.len()).then_some(values)
    }

    fn referred_to(&mut self, schema: &Value) -> Option<&'s Value> {
        let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
        self.spend(pointer.len() / 16).then_some(())?;
        self.root.pointer(&percent_decode_str(pointer).decode_utf8().ok()?)
    }

    fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        !self.is_spent()
    }
}

fn list<'s>(schema: &'s Value, keyword: &str) -> &'s [Value] {
    schema.get(keyword).and_then(Value::as_array).map(Vec::as_slice).unwrap_or_default()
}

/// Before 2020-12, a list under `items` did what `prefixItems` does.
fn item_schema(schema: &Value, index: usize) -> Option<&Value> {
    match schema.get("items") {
        Some(Value::Array(positional)) => positional.get(index).or(schema.get("additionalItems")),
        other => list(schema, "prefixItems").get(index).or(other),
    }
}
