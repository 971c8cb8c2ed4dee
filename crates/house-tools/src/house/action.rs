// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A call turned into a request that reaches one listed entity and nothing else.

use std::fmt;

use authority::Risk;
use mcp_catalog::Object;
use serde_json::{Value, json};

use super::field::{Field, TARGET_KEYS};
use super::{Entity, House, list, wording};
use crate::{CapabilityId, Row};

/// Home Assistant evaluates these in some fields, and a template can read every entity.
const TEMPLATE_OPENERS: &[&str] = &["{{", "{%"];
/// Media ids that Home Assistant resolves to another entity's picture, or signs as its own URL.
const INTERNAL_MEDIA: &[&str] = &["media-source://camera", "media-source://image/", "/api/"];

/// What a call to a house's tool amounts to.
#[derive(Clone)]
pub struct Action {
    row: Row,
    pub(super) service: String,
    pub(super) before: Entity,
    pub(super) data: Object,
    returns_data: bool,
}

/// Why a call cannot be sent. No message repeats a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ActionError {
    /// No listed entity supports this tool.
    #[error("the house has no tool `{0}` at present")]
    UnknownTool(String),
    /// This parameter names an entity that is not listed, has gone, or lacks the service.
    #[error("`{0}` is not one of the entities that this tool offers")]
    Entity(String),
    /// Home Assistant has lost touch with this entity, and would pretend to act on it.
    #[error("`{0}` is unavailable, so nothing was sent")]
    Unavailable(String),
    /// The service has no such field, or this entity would ignore it.
    #[error("`{entity_id}` does not support `{field}`")]
    Unsupported {
        /// The entity.
        entity_id: String,
        /// The field.
        field: String,
    },
    /// This field has a list of options too long for the schema, and the value is not in it.
    #[error("`{0}` is not one of the values that Home Assistant knows, so nothing was sent")]
    Choice(String),
    /// This field holds a template, a target, or media of Home Assistant's own.
    #[error(
        "`{0}` holds a template, a target or a camera's media, which could reach other entities"
    )]
    Reaches(String),
}

impl House {
    /// What calling `tool` would send now.
    ///
    /// Confinement does not rest on the tool's schema, which may be older than the house.
    ///
    /// # Errors
    ///
    /// If the call would reach past its one entity, or Home Assistant would silently ignore it.
    pub fn action(&self, tool: &str, arguments: &Object) -> Result<Action, ActionError> {
        let offer = self.offer(tool).ok_or_else(|| ActionError::UnknownTool(tool.to_owned()))?;
        let mut data = arguments.clone();
        let id = data.remove("entity_id").unwrap_or_default();
        let entity = offer.targets.iter().find(|entity| id == entity.id());
        let entity = *entity.ok_or_else(|| ActionError::Entity("entity_id".to_owned()))?;
        if !entity.is_available() {
            return Err(ActionError::Unavailable(entity.id().to_owned()));
        }
        for (name, value) in &data {
            let mut fields = offer.fields.iter().map(|(field, _)| *field);
            let Some(field) = fields.find(|field| field.name == name && field.applies_to(entity))
            else {
                return Err(ActionError::Unsupported {
                    entity_id: entity.id().to_owned(),
                    field: name.clone(),
                });
            };
            self.confine(field, value)?;
        }
        Ok(Action {
            row: offer.row(entity),
            service: offer.service.to_owned(),
            before: entity.clone(),
            data,
            returns_data: offer.returns_data(),
        })
    }

    fn confine(&self, field: Field<'_>, value: &Value) -> Result<(), ActionError> {
        match field.entity_choices(self) {
            Some(ids) if list(value).iter().all(|id| ids.iter().any(|listed| id == listed)) => {
                Ok(())
            }
            Some(_) => Err(ActionError::Entity(field.name.to_owned())),
            None if reaches_further(value) => Err(ActionError::Reaches(field.name.to_owned())),
            None if !field.offers(value) => Err(ActionError::Choice(field.name.to_owned())),
            None => Ok(()),
        }
    }
}

impl Action {
    /// The entity, as it was when the action was made.
    pub fn entity(&self) -> &Entity {
        &self.before
    }

    /// `house.<domain>.<service>`.
    pub fn capability(&self) -> CapabilityId {
        self.row.capability()
    }

    /// The risk of this service on this entity.
    pub fn risk(&self) -> Risk {
        self.row.risk()
    }

    /// In plain words: "unlock Front Door". The name is the house's text, and is not escaped.
    pub fn summary(&self) -> String {
        wording::phrase(self.before.domain(), &self.service, self.before.name())
    }

    /// The command for Home Assistant's WebSocket API, without its `id`.
    pub fn command(&self) -> Value {
        json!({
            "type": "call_service",
            "domain": self.before.domain(),
            "service": self.service,
            "target": {"entity_id": self.before.id()},
            "service_data": self.data,
            "return_response": self.returns_data,
        })
    }
}

/// Leaves out the data, which may hold a code.
impl fmt::Debug for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Action").field("row", &self.row).finish_non_exhaustive()
    }
}

fn reaches_further(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let media = text.trim().to_lowercase();
            TEMPLATE_OPENERS.iter().any(|opener| text.contains(opener))
                || INTERNAL_MEDIA.iter().any(|start| media.starts_with(start))
                || (media.contains("/api/") && media.contains("_proxy"))
        }
        Value::Array(items) => items.iter().any(reaches_further),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, value)| TARGET_KEYS.contains(&key.as_str()) || reaches_further(value)),
        _ => false,
    }
}
