// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A request's `params`, read in the same pass as its envelope.

use std::borrow::Cow;

use mcp_catalog::{Error, Object};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::arguments::Unread;
use crate::request_meta::Meta;

/// The keys of every tool call have fields of their own, so that a call builds no map for them.
#[derive(Debug, Default)]
pub(crate) struct Params {
    pub(crate) name: Value,
    pub(crate) arguments: Value,
    /// Takes the place of `arguments`.
    pub(crate) unread: Option<Unread>,
    pub(crate) meta: Meta,
    pub(crate) rest: Object,
}

impl Params {
    pub(crate) fn name(&self) -> Result<&str, Error> {
        self.name.as_str().ok_or_else(|| not_text("name"))
    }

    pub(crate) fn text(&self, key: &str) -> Result<&str, Error> {
        self.rest.get(key).and_then(Value::as_str).ok_or_else(|| not_text(key))
    }

    /// Removes a parameter. Clients send null for what they mean to leave out.
    pub(crate) fn take(&mut self, key: &str) -> Option<Value> {
        self.rest.remove(key).filter(|value| !value.is_null())
    }

    pub(crate) fn take_text(&mut self, key: &str) -> Result<Option<String>, Error> {
        match self.take(key) {
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(not_text(key)),
            None => Ok(None),
        }
    }
}

pub(crate) fn not_text(key: &str) -> Error {
    Error::invalid_params(format!("`params.{key}` must be a string"))
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub(crate) Cow<'a, str>);

impl<'de> Deserialize<'de> for Params {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ParamsVisitor)
    }
}

struct ParamsVisitor;

impl<'de> Visitor<'de> for ParamsVisitor {
    type Value = Params;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Params, A::Error> {
        let mut params = Params::default();
        while let Some(Text(key)) = map.next_key()? {
            match &*key {
                "name" => params.name = map.next_value()?,
                "arguments" => params.arguments = map.next_value()?,
                "_meta" => params.meta = map.next_value::<Option<_>>()?.unwrap_or_default(),
                _ => drop(params.rest.insert(key.into_owned(), map.next_value()?)),
            }
        }
        Ok(params)
    }
}
