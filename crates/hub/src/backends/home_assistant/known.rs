// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A house's tools with what they were made from, as they are listed and remembered.

use std::collections::BTreeSet;
use std::sync::Arc;

use authority::{Patterns, Risk};
use house_runner::HouseView;
use house_tools::{House, HouseSettings, HouseTool, Target};
use hub_store::Credentials;
use mcp_catalog::Hint;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reads::search_words;
use crate::backend::{Asks, OfHouse, OnEntity, Outline, Tool};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Known {
    pub(super) tools: Arc<[HouseTool]>,
    pub(super) blueprint: Option<Arc<House>>,
}

impl Known {
    pub(super) fn of(view: &HouseView) -> Option<Self> {
        Some(Self { tools: view.tools.clone()?, blueprint: view.blueprint.clone() })
    }

    /// The first release stored the tools alone.
    pub(super) fn read(stored: &Value) -> Option<Self> {
        if stored.is_array() {
            return Some(Self { tools: Deserialize::deserialize(stored).ok()?, blueprint: None });
        }
        Self::deserialize(stored).ok()
    }

    /// Quicker than `==`, and enough to tell whether a view has changed.
    pub(super) fn is(&self, other: &Self) -> bool {
        let blueprint = |known: &Self| known.blueprint.as_ref().map(Arc::as_ptr);
        Arc::ptr_eq(&self.tools, &other.tools) && blueprint(self) == blueprint(other)
    }

    pub(super) fn outlines(&self, settings: &HouseSettings, secrets: &Credentials) -> Vec<Outline> {
        let critical = self.blueprint.as_ref().map(|house| house.leading_to(&settings.critical));
        let (critical, unattended) = (critical.unwrap_or_default(), unattended(settings));
        self.tools.iter().map(|tool| self.outline(tool, &critical, &unattended, secrets)).collect()
    }

    fn outline(
        &self,
        tool: &HouseTool,
        critical: &BTreeSet<String>,
        unattended: &Patterns,
        secrets: &Credentials,
    ) -> Outline {
        let is_unattended = unattended.find(tool.name()).is_some();
        let on_entity = |target: &Target| {
            let is_listed = target.risk != Risk::Read && critical.contains(&target.entity_id);
            let (risk, asks) = match (target.risk, &target.critical_when) {
                _ if is_listed => (Risk::Critical, Asks::Always),
                (Risk::Critical, _) => (Risk::Critical, Asks::Always),
                (_, Some(when)) => (Risk::Critical, Asks::When(when.clone())),
                (risk, None) => (risk, Asks::Never),
            };
            let has_code = target.risk != Risk::Read && secrets.0.contains_key(&target.entity_id);
            let asks = match if is_unattended && !is_listed { Asks::Never } else { asks } {
                Asks::Never if has_code => {
                    Asks::When(format!("it uses the stored code of {}", target.entity_id))
                }
                asks => asks,
            };
            let is_taken_for_harmless = target.harmless_class.is_some() && !is_listed;
            (target.entity_id.clone(), OnEntity { risk, asks, is_taken_for_harmless })
        };
        let entities = tool.targets().iter().map(on_entity).collect();
        let outline = Outline {
            name: tool.name().to_owned(),
            capability: tool.capability().clone(),
            risk: tool.risk(),
            asks: Asks::Never,
            targets: Vec::new(),
            house: None,
        };
        outline.on(OfHouse { blueprint: self.blueprint.clone(), entities, selection: None })
    }
}

/// `None`, with a warning in the log, if Home Assistant's description makes no valid schema.
pub(crate) fn compile(tool: &HouseTool, outline: Outline) -> Option<Tool> {
    let warn = |error: &_| tracing::warn!(tool = tool.name(), %error, "a house's tool is left out");
    let spec = tool.spec().inspect_err(warn).ok()?.with_attachment(search_words(tool));
    let spec = spec.with_hint(Hint::Destructive, outline.risk == Risk::Critical);
    Some(Tool::new(spec, outline))
}

/// Patterns that do not compile exempt nothing.
pub(super) fn unattended(settings: &HouseSettings) -> Patterns {
    Patterns::new(&settings.unattended).unwrap_or_default()
}
