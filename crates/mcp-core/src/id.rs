// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Request ids, which are also the shape of progress tokens.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// A string or an integer. The string `"7"` and the number `7` are different ids.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub(crate) enum Id {
    Integer(i128),
    Text(String),
}

impl Id {
    /// Reads the JSON text itself, so that no integer is rounded on the way.
    fn parse(json: &str) -> Option<Self> {
        if json.starts_with('"') {
            serde_json::from_str(json).ok().map(Self::Text)
        } else {
            json.parse().ok().map(Self::Integer)
        }
    }

    pub(crate) fn from_value(value: &Value) -> Option<Self> {
        Self::parse(&value.to_string())
    }

    pub(crate) fn from_raw(raw: Option<&RawValue>) -> Option<Self> {
        Self::parse(raw?.get())
    }
}
