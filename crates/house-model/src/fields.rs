// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading an admin tool's arguments key by key, so that an error names its key.

use authority::Problem;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The arguments not yet read. A `null` counts as absent.
pub(crate) struct Fields(Map<String, Value>);

impl Fields {
    pub(crate) fn new(mut args: Map<String, Value>) -> Self {
        args.retain(|_, value| !value.is_null());
        Self(args)
    }

    pub(crate) fn optional<T: DeserializeOwned>(
        &mut self,
        key: &str,
    ) -> Result<Option<T>, Problem> {
        let value = self.0.remove(key).map(serde_json::from_value);
        value.transpose().map_err(|error| wrong_type(&error).at([key]))
    }

    pub(crate) fn or_default<T: DeserializeOwned + Default>(
        &mut self,
        key: &str,
    ) -> Result<T, Problem> {
        Ok(self.optional(key)?.unwrap_or_default())
    }

    pub(crate) fn required<T: DeserializeOwned>(&mut self, key: &str) -> Result<T, Problem> {
        self.optional(key)?.ok_or_else(|| missing(key))
    }

    /// What is left, all of which must be among `known`.
    pub(crate) fn finish(self, known: &[&str]) -> Result<Map<String, Value>, Problem> {
        match self.0.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(unknown(key, known)),
            None => Ok(self.0),
        }
    }
}

pub(crate) fn missing(key: &str) -> Problem {
    Problem::error(format!("`{key}` is required")).at([key])
}

pub(crate) fn unknown(key: &str, known: &[&str]) -> Problem {
    Problem::error(format!("unknown key `{key}`")).suggest(key, known.iter().copied()).at([key])
}

/// serde's message without the offending value, which may be a secret.
pub(crate) fn wrong_type(error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if message.starts_with("invalid") => {
            Problem::error(format!("expected {expected}"))
        }
        _ => Problem::error(message),
    }
}

/// The fields of a value that serialises as an object.
pub(crate) fn object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}
