// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading the fields of an event, with errors that name the field.

use serde_json::Value;

use super::{Result, Unreadable};

/// An event, or the tool's input in it.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    object: &'a Value,
    place: &'static str,
}

impl<'a> Fields<'a> {
    pub(super) fn of_event(object: &'a Value) -> Self {
        Self { object, place: "" }
    }

    pub(super) fn of_input(object: &'a Value) -> Self {
        Self { object, place: "tool_input." }
    }

    /// A field that is `null` counts as missing.
    pub(super) fn get(self, key: &str) -> Option<&'a Value> {
        self.object.get(key).filter(|value| !value.is_null())
    }

    pub(super) fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(super) fn value(self, key: &str) -> Result<&'a Value> {
        self.get(key).ok_or_else(|| self.error(key, "is missing"))
    }

    pub(super) fn text(self, key: &str) -> Result<&'a str> {
        self.value(key)?;
        self.optional_text(key)?.ok_or_else(|| self.error(key, "is empty"))
    }

    /// Empty text counts as none, as it does for the clients.
    pub(super) fn optional_text(self, key: &str) -> Result<Option<&'a str>> {
        if !self.object.is_object() {
            return Err(self.error(key, "is not in an object"));
        }
        let Some(value) = self.get(key) else { return Ok(None) };
        let text = value.as_str().ok_or_else(|| self.error(key, "is not text"))?;
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    pub(super) fn texts(self, key: &str) -> Result<Vec<&'a str>> {
        let items = self.value(key)?.as_array();
        let texts = items.and_then(|items| items.iter().map(Value::as_str).collect());
        texts.ok_or_else(|| self.error(key, "is not a list of texts"))
    }

    fn error(self, key: &str, fault: &str) -> Unreadable {
        Unreadable(format!("the event's `{}{key}` {fault}", self.place))
    }
}
