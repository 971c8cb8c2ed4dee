// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A request's `params`, read in the same pass as its envelope.

use std::borrow::Cow;

use mcp_catalog::{Error, LogLevel, Object};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::id::Id;
use crate::{Revision, meta};

/// The keys of every tool call have fields of their own, so that a call builds no map for them.
#[derive(Debug, Default)]
pub(crate) struct Params {
    pub(crate) name: Value,
    pub(crate) arguments: Value,
    pub(crate) meta: Meta,
    pub(crate) rest: Object,
}

/// What the server itself reads of `_meta`. The rest stays text until a handler asks for it.
#[derive(Debug, Default)]
pub(crate) struct Meta {
    pub(crate) json: Option<Box<str>>,
    pub(crate) version: Option<Version>,
    pub(crate) capabilities: Capabilities,
    pub(crate) log_level: Option<Result<LogLevel, Error>>,
    pub(crate) progress_token: Option<Id>,
}

#[derive(Debug)]
pub(crate) enum Version {
    Known(Revision),
    Unknown(String),
    NotText,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) enum Capabilities {
    #[default]
    Missing,
    Empty,
    Declared,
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

impl Meta {
    fn parse(json: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Keys<'a> {
            #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
            version: Option<&'a RawValue>,
            #[serde(borrow, rename = "io.modelcontextprotocol/clientCapabilities")]
            capabilities: Option<&'a RawValue>,
            #[serde(borrow, rename = "io.modelcontextprotocol/logLevel")]
            log_level: Option<&'a RawValue>,
            #[serde(borrow, rename = "progressToken")]
            progress_token: Option<&'a RawValue>,
        }

        if !json.starts_with('{') {
            return Err(serde::de::Error::custom("`_meta` must be an object"));
        }
        let keys: Keys<'_> = serde_json::from_str(json)?;
        let unknown_level = |_| Error::invalid_params(format!("`{}` is no level", meta::LOG_LEVEL));
        Ok(Self {
            json: Some(json.into()),
            version: keys.version.map(Version::parse),
            capabilities: match keys.capabilities.map(RawValue::get) {
                Some("{}") => Capabilities::Empty,
                Some(object) if object.starts_with('{') => Capabilities::Declared,
                _ => Capabilities::Missing,
            },
            log_level: keys.log_level.map(|raw| LogLevel::deserialize(raw).map_err(unknown_level)),
            progress_token: Id::from_raw(keys.progress_token),
        })
    }
}

impl Version {
    fn parse(raw: &RawValue) -> Self {
        let Ok(Text(date)) = Text::deserialize(raw) else { return Self::NotText };
        Revision::parse(&date).map_or_else(|| Self::Unknown(date.into_owned()), Self::Known)
    }

    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::Known(revision) => revision.as_str(),
            Self::Unknown(date) => date,
            Self::NotText => "",
        }
    }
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
                "_meta" => {
                    if let Some(raw) = map.next_value::<Option<&RawValue>>()? {
                        params.meta = Meta::parse(raw.get()).map_err(serde::de::Error::custom)?;
                    }
                }
                _ => drop(params.rest.insert(key.into_owned(), map.next_value()?)),
            }
        }
        Ok(params)
    }
}
