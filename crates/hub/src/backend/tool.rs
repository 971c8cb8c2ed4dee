// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service's tools, as its backend gives them.

use std::sync::Arc;

use authority::Risk;
use house_tools::{CapabilityId, Row};
use mcp_catalog::ToolSpec;

use super::OfHouse;

/// One tool of a service. Cloning is cheap.
#[derive(Clone, Debug)]
pub(crate) struct Tool {
    /// Under the service's own name for it. An attached `Group` hides it until it is looked for.
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) outline: Arc<Outline>,
}

/// What the allowlist shows of a tool. It needs no schema, so `diff` can afford thousands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outline {
    pub(crate) name: String,
    pub(crate) capability: CapabilityId,
    /// The highest of any call. A call that is not `Read` is recorded before it runs.
    pub(crate) risk: Risk,
    pub(crate) asks: Asks,
    /// What it can act on, such as entities.
    pub(crate) targets: Vec<String>,
    pub(crate) house: Option<OfHouse>,
}

/// When a tool asks even under an allow grant. For display: [`Assessment`](super::Assessment) is what decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Asks {
    Never,
    /// Completes "asks when ...".
    When(String),
    Always,
}

impl Tool {
    pub(crate) fn new(spec: impl Into<Arc<ToolSpec>>, outline: Outline) -> Self {
        Self { spec: spec.into(), outline: Arc::new(outline) }
    }
}

impl From<&Row> for Outline {
    fn from(row: &Row) -> Self {
        Self {
            name: row.name().to_owned(),
            capability: row.capability(),
            risk: row.risk(),
            asks: Asks::Never,
            targets: Vec::new(),
            house: None,
        }
    }
}
