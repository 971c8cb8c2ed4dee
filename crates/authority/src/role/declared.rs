// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A role as it is written.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::Family;
use crate::condition::UNDER;

/// A service's roles by name, as written and not yet checked.
pub type DeclaredRoles = BTreeMap<String, DeclaredRole>;

/// One role as written. It serialises the same way, but compares by meaning: a bare list equals
/// `{tools: …}`, and an empty family equals none.
#[derive(Clone, Debug, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum DeclaredRole {
    /// A bare list: tools only.
    Tools(Vec<String>),
    /// Lists by family. An unknown family is kept, for [`check_roles`](crate::check_roles) to report.
    Families(BTreeMap<String, Vec<String>>),
    /// Lists by family, with any of `except`, `entities`, `when` and `limit`.
    Narrowed(NarrowedRole),
}

/// A role that covers less than its patterns match. It is made by deserialising a [`DeclaredRole`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NarrowedRole {
    #[serde(flatten)]
    pub(crate) families: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) except: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) entities: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) when: Option<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) limit: Option<String>,
}

impl DeclaredRole {
    /// The patterns of one family.
    pub fn patterns(&self, family: Family) -> &[String] {
        match self {
            Self::Tools(patterns) if family == Family::Tools => patterns,
            Self::Tools(_) => &[],
            Self::Families(families) | Self::Narrowed(NarrowedRole { families, .. }) => {
                families.get(family.as_str()).map_or(&[], Vec::as_slice)
            }
        }
    }

    /// The patterns of the tools that it leaves out.
    pub fn except(&self) -> &[String] {
        self.narrowed().map_or(&[], |role| &role.except)
    }

    /// Which of a house's entities it covers. `None` is all of them, and an empty list none.
    pub fn entities(&self) -> Option<&[String]> {
        self.narrowed()?.entities.as_deref()
    }

    /// What it asks of a call's arguments.
    pub fn when(&self) -> Option<&Map<String, Value>> {
        self.narrowed()?.when.as_ref()
    }

    /// How often it covers a call.
    pub fn limit(&self) -> Option<&str> {
        self.narrowed()?.limit.as_deref()
    }

    /// Each folder of its `under` tests, so that the planner can make them absolute.
    #[doc(hidden)]
    pub fn folders_mut(&mut self) -> Vec<&mut String> {
        let Self::Narrowed(NarrowedRole { when: Some(when), .. }) = self else { return Vec::new() };
        let mut folders = Vec::new();
        for written in when.values_mut().filter_map(|tests| tests.get_mut(UNDER)) {
            let items = match written {
                Value::Array(items) => items.as_mut_slice(),
                alone => std::slice::from_mut(alone),
            };
            for item in items {
                if let Value::String(folder) = item {
                    folders.push(folder);
                }
            }
        }
        folders
    }

    fn narrowed(&self) -> Option<&NarrowedRole> {
        match self {
            Self::Narrowed(role) => Some(role),
            _ => None,
        }
    }

    /// A null is refused like any other wrong type: taken as absent, it would widen the role.
    fn from_json(written: Value) -> Option<Self> {
        fn take<T: for<'a> Deserialize<'a>>(
            fields: &mut Map<String, Value>,
            key: &str,
        ) -> serde_json::Result<Option<T>> {
            fields.remove(key).map(serde_json::from_value).transpose()
        }
        let Value::Object(mut fields) = written else {
            return serde_json::from_value(written).ok().map(Self::Tools);
        };
        let except: Vec<String> = take(&mut fields, "except").ok()?.unwrap_or_default();
        let (when, limit) = (take(&mut fields, "when").ok()?, take(&mut fields, "limit").ok()?);
        let entities = take(&mut fields, "entities").ok()?;
        let families = serde_json::from_value(fields.into()).ok()?;
        if except.is_empty() && entities.is_none() && when.is_none() && limit.is_none() {
            return Some(Self::Families(families));
        }
        Some(Self::Narrowed(NarrowedRole { families, except, entities, when, limit }))
    }
}

impl<'de> Deserialize<'de> for DeclaredRole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(Value::deserialize(deserializer)?).ok_or_else(|| {
            D::Error::custom(
                "a role is a list of patterns, or a mapping of such lists; \
                 its `when` is a mapping, and its `limit` is text",
            )
        })
    }
}

impl PartialEq for DeclaredRole {
    fn eq(&self, other: &Self) -> bool {
        Family::ALL.into_iter().all(|family| self.patterns(family) == other.patterns(family))
            && self.entities() == other.entities()
            && (self.except(), self.when(), self.limit())
                == (other.except(), other.when(), other.limit())
    }
}
