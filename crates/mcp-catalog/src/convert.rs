// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reads text as the JSON that it spells, where a schema has no use for text.
//!
//! Some clients send `"10"` for an integer and `"[\"a\"]"` for an array.

mod types;

use serde_json::Value;

use self::types::{Search, Step, Types};
use crate::Object;
use crate::schema::is_deeper_than;

/// Converted arguments stay well within what JSON parsers read, though text may hold further text.
const MAX_DEPTH: usize = 64;
/// The memory that all of a call's converted text may take once it is parsed.
const MAX_PARSED_BYTES: usize = 32 << 20;

/// `value` with each such text converted, or `None` if it has none. What is over a limit stays text.
pub(crate) fn convert_text(schema: &Value, value: &Value) -> Option<Value> {
    let mut conversion = Conversion { search: Search::new(schema), bytes_left: MAX_PARSED_BYTES };
    conversion.value(value, &mut Vec::new())
}

struct Conversion<'s> {
    search: Search<'s>,
    bytes_left: usize,
}

impl Conversion<'_> {
    fn value<'v>(&mut self, value: &'v Value, path: &mut Vec<Step<'v>>) -> Option<Value> {
        match value {
            _ if path.len() >= MAX_DEPTH || self.search.is_spent() => None,
            Value::String(text) => self.text(text, path),
            Value::Array(items) => self.array(items, path),
            Value::Object(fields) => self.object(fields, path),
            _ => None,
        }
    }

    fn text(&mut self, text: &str, path: &[Step<'_>]) -> Option<Value> {
        let allowed = self.search.types_at(path);
        if allowed.has(Types::STRING) {
            return None;
        }
        self.bytes_left = self.bytes_left.checked_sub(parsed_bytes(text))?;
        if has_private_key(text) {
            return None;
        }
        let parsed = serde_json::from_str(text).ok()?;
        if !allowed.has(Types::of(&parsed)) || is_deeper_than(&parsed, MAX_DEPTH - path.len()) {
            return None;
        }
        Some(self.value(&parsed, &mut path.to_vec()).unwrap_or(parsed))
    }

    fn array<'v>(&mut self, items: &'v [Value], path: &mut Vec<Step<'v>>) -> Option<Value> {
        let mut converted = Vec::new();
        for (index, item) in items.iter().enumerate() {
            converted.push(self.child(item, Step::Item(index), path));
        }
        converted.iter().any(Option::is_some).then(|| {
            let pairs = items.iter().zip(converted);
            pairs.map(|(old, new)| new.unwrap_or_else(|| old.clone())).collect()
        })
    }

    fn object<'v>(&mut self, fields: &'v Object, path: &mut Vec<Step<'v>>) -> Option<Value> {
        let mut converted = Vec::new();
        for (key, field) in fields {
            converted.push(self.child(field, Step::Field(fields, key), path));
        }
        converted.iter().any(Option::is_some).then(|| {
            let pairs = fields.iter().zip(converted);
            pairs.map(|((key, old), new)| (key, new.unwrap_or_else(|| old.clone()))).collect()
        })
    }

    fn child<'v>(
        &mut self,
        child: &'v Value,
        step: Step<'v>,
        path: &mut Vec<Step<'v>>,
    ) -> Option<Value> {
        path.push(step);
        let converted = self.value(child, path);
        path.pop();
        converted
    }
}

/// Whether `text` may hold a key under which the JSON reader takes a string for a number, or for
/// more JSON. What that would build is neither what the text spells nor within the limits.
fn has_private_key(text: &str) -> bool {
    text.split('"').filter(|piece| piece.starts_with(['$', '\\'])).any(|piece| {
        serde_json::from_str::<String>(&format!("\"{piece}\""))
            .is_ok_and(|key| key.starts_with("$serde_json::private::"))
    })
}

/// Roughly the most that `text` can take once it is parsed.
fn parsed_bytes(text: &str) -> usize {
    let cost = |byte| match byte {
        b'{' => 704,
        b'[' | b',' => 128,
        _ => 1,
    };
    text.bytes().map(cost).fold(0, usize::saturating_add)
}
