// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Copies the start of a JSON value, so that a record of a large message costs little memory.

use std::io;

use authority::Secrets;
use mcp_catalog::{Content, Object};
use serde::Serialize;
use serde_json::{Value, json};

/// Copies values in the order in which they are written, until its bytes are spent.
pub(super) struct Excerpt<'a> {
    bytes_left: usize,
    is_cut: bool,
    /// These are masked in a text before it is cut, since half a secret would not be found.
    secrets: [Option<&'a Secrets>; 3],
}

impl<'a> Excerpt<'a> {
    pub(super) fn new(bytes: usize, secrets: [Option<&'a Secrets>; 3]) -> Self {
        Self { bytes_left: bytes, is_cut: false, secrets }
    }

    /// One that leaves nothing out.
    pub(super) fn whole() -> Self {
        Self::new(usize::MAX, [None; 3])
    }

    /// Whether anything has been left out.
    pub(super) fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub(super) fn of(&mut self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.of_text(text).into(),
            Value::Array(items) => {
                items.iter().map_while(|item| self.has_room().then(|| self.of(item))).collect()
            }
            Value::Object(fields) => self.of_object(fields).into(),
            Value::Number(number) if number.as_str().len() > self.bytes_left => {
                self.of_text(number.as_str()).into()
            }
            Value::Number(number) => {
                self.bytes_left -= number.as_str().len();
                value.clone()
            }
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }

    pub(super) fn of_object(&mut self, fields: &Object) -> Object {
        let copy = |(key, field): (&String, &Value)| {
            self.has_room().then(|| (self.of_text(key), self.of(field)))
        };
        fields.iter().map_while(copy).collect()
    }

    /// A block of a result, with its size in place of any binary content. `None` if nothing is left.
    pub(super) fn of_block(&mut self, block: &Content) -> Option<Value> {
        self.has_room().then(|| match block.as_fields() {
            Some(fields) => self.without_binary(fields, "data"),
            None => json!({"type": "text", "text": self.of_text(block.as_text().unwrap_or(""))}),
        })
    }

    pub(super) fn of_text(&mut self, text: &str) -> String {
        if let Some(left) = self.bytes_left.checked_sub(text.len()) {
            self.bytes_left = left;
            return text.to_owned();
        }
        let mut start = text.to_owned();
        for secrets in self.secrets.into_iter().flatten().filter(|secrets| !secrets.is_empty()) {
            start = secrets.mask_text(&start).into_owned();
        }
        start.truncate(start.floor_char_boundary(self.bytes_left));
        (self.bytes_left, self.is_cut) = (0, true);
        start
    }

    fn without_binary(&mut self, fields: &Object, binary_key: &str) -> Value {
        let copy = |(key, field): (&String, &Value)| {
            let copy = self.has_room().then(|| match field {
                Value::String(base64) if key == binary_key => {
                    format!("[{} bytes]", base64.trim_end_matches('=').len() * 3 / 4).into()
                }
                Value::Object(resource) if key == "resource" => {
                    self.without_binary(resource, "blob")
                }
                other => self.of(other),
            });
            Some((self.of_text(key), copy?))
        };
        Value::Object(fields.iter().map_while(copy).collect())
    }

    /// Spends the comma before one more item or field.
    fn has_room(&mut self) -> bool {
        self.is_cut |= self.bytes_left == 0;
        self.bytes_left = self.bytes_left.saturating_sub(1);
        !self.is_cut
    }
}

/// How many bytes `value` has as JSON.
pub(super) fn json_size(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    // Neither the counter nor a JSON value can fail.
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}
