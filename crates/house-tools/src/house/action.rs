// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A call turned into a request that reaches one listed entity and nothing else.

use std::fmt;

use authority::Risk;
use mcp_catalog::Object;
use serde_json::{Value, json};

use super::field::Field;
use super::offer::OfferedService;
use super::script::{VARIABLES, takes_variables};
use super::values::{is_public_file, reaches_further};
use super::{Entity, House, list, wording};
use crate::{CapabilityId, Row};

/// What a call to a house's tool would do to one entity.
#[derive(Clone)]
pub struct Action {
    pub(super) row: Row,
    pub(super) service: String,
    pub(super) before: Entity,
    pub(super) data: Object,
    pub(super) returns_data: bool,
    /// Whether it would not be critical in some other state.
    pub(super) is_critical_by_state: bool,
    pub(super) needs_code: bool,
    /// The owner's code, which is sent beside `data`.
    pub(super) stored_code: Option<String>,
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
        "`{0}` holds a template, a target or media that may be a camera's, which could reach other entities"
    )]
    Reaches(String),
    /// The call has neither entities nor an area, or both.
    #[error("give either `entity_id` or `area`")]
    NoTarget,
    /// The call would act on too many entities.
    #[error("one call can act on {limit} entities at most")]
    TooMany {
        /// How many it may.
        limit: usize,
    },
    /// The area is unknown, or has no entity for the tool. These areas have one.
    #[error("`area` names no area with an entity for this tool; these have one: {}", .0.join(", "))]
    Area(Vec<String>),
    /// Each of the area's entities is left out, for these reasons.
    #[error("nothing was sent, because {}", .0.join("; "))]
    AllSkipped(Vec<String>),
    /// This entity needs a code, and neither the call nor the owner has given one.
    #[error(
        "`{0}` needs a code, so nothing was sent; pass `code`, or have the owner store it as a secret named `{0}`"
    )]
    NeedsCode(String),
    /// The call has a code for this entity, whose code is stored.
    #[error("the owner has stored the code of `{0}`, so nothing was sent; leave `code` out")]
    CodeIsStored(String),
    /// `variables` does not fit a script's inputs.
    #[error("`variables` does not fit the inputs of `{entity_id}`: {problem}")]
    Input {
        /// The script.
        entity_id: String,
        /// What is wrong, and where.
        problem: String,
    },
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
        let entity =
            offer.target(&id).ok_or_else(|| ActionError::Entity("entity_id".to_owned()))?;
        self.action_on(&offer, entity, data)
    }

    pub(super) fn action_on(
        &self,
        offer: &OfferedService<'_>,
        entity: &Entity,
        data: Object,
    ) -> Result<Action, ActionError> {
        if !entity.is_available() {
            return Err(ActionError::Unavailable(entity.id().to_owned()));
        }
        let is_script = takes_variables(offer.domain, offer.service);
        if is_script {
            self.check_variables(entity, data.get(VARIABLES))?;
        }
        for (name, value) in data.iter().filter(|(name, _)| !is_script || *name != VARIABLES) {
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
        let row = offer.row_now(entity, &data);
        Ok(Action {
            is_critical_by_state: row.risk() == Risk::Critical
                && offer.state_condition(entity).is_some(),
            needs_code: self.needs_code(entity, offer.service),
            stored_code: None,
            row,
            service: offer.service.to_owned(),
            before: entity.clone(),
            data,
            returns_data: offer.returns_data(),
        })
    }

    pub(super) fn confine(&self, field: Field<'_>, value: &Value) -> Result<(), ActionError> {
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
        let mut data = self.data.clone();
        data.extend(self.stored_code.as_deref().map(|code| (House::CODE.to_owned(), code.into())));
        json!({
            "type": "call_service",
            "domain": self.before.domain(),
            "service": self.service,
            "target": {"entity_id": self.before.id()},
            "service_data": data,
            "return_response": self.returns_data,
        })
    }

    /// The arguments of a call that would do this alone.
    pub(super) fn arguments(&self) -> Object {
        let mut arguments = self.data.clone();
        arguments.insert("entity_id".to_owned(), self.before.id().into());
        arguments
    }

    /// The entity's state, if that is what makes the action critical.
    pub(super) fn critical_state(&self) -> Option<&str> {
        self.is_critical_by_state.then(|| self.before.state())
    }

    /// Whether it saves a file that needs no login.
    pub(super) fn publishes(&self) -> bool {
        self.data.iter().any(|(name, value)| is_public_file(name, value))
    }
}

/// Leaves out the data, which may hold a code.
impl fmt::Debug for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Action").field("row", &self.row).finish_non_exhaustive()
    }
}
