// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A request's `_meta`. Every stateless request has one, so it is read in one pass and becomes a
//! map only if a handler asks for it.

use mcp_catalog::{Error, LogLevel, Object};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::id::Id;
use crate::params::Text;
use crate::{Revision, meta};

#[derive(Debug, Default)]
pub(crate) struct Meta {
    pub(crate) version: Option<Version>,
    pub(crate) capabilities: Capabilities,
    pub(crate) progress_token: Option<Id>,
    client_info: Option<Box<RawValue>>,
    rest: Object,
}

#[derive(Debug)]
pub(crate) enum Version {
    Known(Revision),
    Unknown(String),
    NotText,
}

#[derive(Debug, Default)]
pub(crate) enum Capabilities {
    #[default]
    Missing,
    Empty,
    Declared(Box<RawValue>),
}

impl Meta {
    /// The version of a stateless request, or the required key that it lacks.
    pub(crate) fn required(&self) -> Result<&Version, Error> {
        let key = match (&self.version, &self.capabilities) {
            (None | Some(Version::NotText), _) => meta::PROTOCOL_VERSION,
            (_, Capabilities::Missing) => meta::CLIENT_CAPABILITIES,
            (Some(version), _) => return Ok(version),
        };
        Err(Error::invalid_params(format!("`params._meta` needs `{key}`")))
    }

    pub(crate) fn log_level(&self) -> Result<Option<LogLevel>, Error> {
        let level = self.rest.get(meta::LOG_LEVEL).map_or(Ok(None), Deserialize::deserialize);
        level.map_err(|_| Error::invalid_params(format!("`{}` is no level", meta::LOG_LEVEL)))
    }

    /// A key that has no field of its own, if it is text.
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.rest.get(key)?.as_str()
    }

    pub(crate) fn to_object(&self) -> Object {
        let parse = |raw: &RawValue| Value::deserialize(raw).ok();
        let capabilities = match &self.capabilities {
            Capabilities::Missing => None,
            Capabilities::Empty => Some(Object::new().into()),
            Capabilities::Declared(raw) => parse(raw),
        };
        let known = [
            (meta::PROTOCOL_VERSION, self.version.as_ref().map(|version| version.as_str().into())),
            (meta::CLIENT_CAPABILITIES, capabilities),
            (meta::CLIENT_INFO, self.client_info.as_deref().and_then(parse)),
        ];
        let mut all = self.rest.clone();
        for (key, value) in known {
            all.extend(value.map(|value| (key.to_owned(), value)));
        }
        all
    }
}

impl Version {
    fn parse(raw: &RawValue) -> Self {
        // Nearly always it is a known date without escapes, which need not be parsed again.
        if let Some(known) = Revision::parse(raw.get().trim_matches('"')) {
            return Self::Known(known);
        }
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

impl Capabilities {
    fn parse(raw: &RawValue) -> Self {
        match raw.get() {
            "{}" => Self::Empty,
            object if object.starts_with('{') => Self::Declared(raw.to_owned()),
            _ => Self::Missing,
        }
    }
}

impl<'de> Deserialize<'de> for Meta {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(MetaVisitor)
    }
}

struct MetaVisitor;

impl<'de> Visitor<'de> for MetaVisitor {
    type Value = Meta;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object as `_meta`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Meta, A::Error> {
        let mut read = Meta::default();
        while let Some(Text(key)) = map.next_key()? {
            match &*key {
                meta::PROTOCOL_VERSION => read.version = Some(Version::parse(map.next_value()?)),
                meta::CLIENT_CAPABILITIES => {
                    read.capabilities = Capabilities::parse(map.next_value()?)
                }
                meta::CLIENT_INFO => read.client_info = map.next_value()?,
                _ => drop(read.rest.insert(key.into_owned(), map.next_value()?)),
            }
        }
        read.progress_token = read.rest.get("progressToken").and_then(Id::from_value);
        Ok(read)
    }
}
