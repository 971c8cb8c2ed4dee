// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Capability ids, `scope.domain.action`, and the patterns that select them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub(crate) const HOUSE_SCOPE: &str = "house";
pub(crate) const MCP_SCOPE_PREFIX: &str = "mcp_";
pub(crate) const UNKNOWN: &str = "unknown";

/// What a tool can do, as `scope.domain.action`. Ids sort by their segments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CapabilityId([String; 3]);

/// A dotted id whose segments may be `*`. A shorter one covers all under it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CapabilityPattern(Vec<String>);

/// The first segment of a command's id. It is never one that the house or an MCP server has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope(String);

/// Why a text is not an id, a pattern or a scope.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CapabilityError {
    /// Nothing stands between two dots, or at one end.
    #[error("`{0}` has an empty segment")]
    EmptySegment(String),
    /// An id has three segments.
    #[error("`{0}` is not `scope.domain.action`")]
    NotThreeSegments(String),
    /// Commands would pass for the house's tools or an MCP server's.
    #[error("the scope `{0}` is reserved for the house and for MCP servers")]
    ReservedScope(String),
}

/// Sorts `items` into groups keyed by `scope.domain`. Within a group they are in order of their
/// ids, and those with the same id stay in the order given.
pub fn group_by_domain<T>(
    items: impl IntoIterator<Item = T>,
    capability: impl Fn(&T) -> CapabilityId,
) -> BTreeMap<String, Vec<T>> {
    let mut items: Vec<_> = items.into_iter().map(|item| (capability(&item), item)).collect();
    items.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut groups = BTreeMap::<_, Vec<T>>::new();
    for (id, item) in items {
        groups.entry(id.group()).or_default().push(item);
    }
    groups
}

impl CapabilityId {
    /// Trims and lower-cases each segment, turns its dots and spaces into `_`, and calls an empty
    /// one `unknown`.
    pub fn new(scope: &str, domain: &str, action: &str) -> Self {
        Self([scope, domain, action].map(segment))
    }

    /// Where it acts: `house`, `homelab`, `mcp_tasks`.
    pub fn scope(&self) -> &str {
        &self.0[0]
    }

    /// What it acts on: `lock`, `docker`.
    pub fn domain(&self) -> &str {
        &self.0[1]
    }

    /// What it does: `unlock`, `restart`.
    pub fn action(&self) -> &str {
        &self.0[2]
    }

    /// `scope.domain`.
    pub fn group(&self) -> String {
        format!("{}.{}", self.scope(), self.domain())
    }
}

impl FromStr for CapabilityId {
    type Err = CapabilityError;

    fn from_str(text: &str) -> Result<Self, CapabilityError> {
        let segments = segments(text)?.try_into();
        segments.map(Self).map_err(|_| CapabilityError::NotThreeSegments(text.to_owned()))
    }
}

impl fmt::Display for CapabilityId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0.join("."))
    }
}

impl Serialize for CapabilityId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for CapabilityId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl CapabilityPattern {
    /// Whether `id` is under this pattern. A pattern of more than three segments covers nothing.
    pub fn covers(&self, id: &CapabilityId) -> bool {
        self.0.len() <= id.0.len()
            && self.0.iter().zip(&id.0).all(|(wanted, found)| wanted == "*" || wanted == found)
    }
}

impl FromStr for CapabilityPattern {
    type Err = CapabilityError;

    fn from_str(text: &str) -> Result<Self, CapabilityError> {
        segments(text).map(Self)
    }
}

impl fmt::Display for CapabilityPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0.join("."))
    }
}

impl Scope {
    /// The scope as it stands in an id.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Scope {
    /// `homelab`.
    fn default() -> Self {
        Self("homelab".to_owned())
    }
}

impl FromStr for Scope {
    type Err = CapabilityError;

    fn from_str(text: &str) -> Result<Self, CapabilityError> {
        let scope = segment(text);
        if scope == HOUSE_SCOPE || scope.starts_with(MCP_SCOPE_PREFIX) {
            return Err(CapabilityError::ReservedScope(text.to_owned()));
        }
        Ok(Self(scope))
    }
}

pub(crate) fn segment(text: &str) -> String {
    match text.trim() {
        "" => UNKNOWN.to_owned(),
        text => text.to_lowercase().replace(|c: char| c == '.' || c.is_whitespace(), "_"),
    }
}

fn segments(text: &str) -> Result<Vec<String>, CapabilityError> {
    if text.split('.').any(|part| part.trim().is_empty()) {
        return Err(CapabilityError::EmptySegment(text.to_owned()));
    }
    Ok(text.split('.').map(segment).collect())
}
