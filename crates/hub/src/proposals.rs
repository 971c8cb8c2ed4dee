// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that agents have asked for. A proposal has no command, and no catalog lists it.

use house_model::{Kind, ProcessSettings, Service};
use house_tools::{CapabilityId, Row};

use crate::store::Db;
use crate::{Result, Time};

/// A proposal as it is stored, without what is derived.
#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) account: String,
    pub(crate) service: String,
    pub(crate) name: String,
    pub(crate) reason: String,
    pub(crate) created_at: Time,
}

impl Request {
    pub(crate) fn capability(&self, settings: &ProcessSettings) -> CapabilityId {
        Row::proposal(&self.name, &settings.scope().unwrap_or_default()).capability()
    }
}

/// An agent's words as a name that a tool can have: "Restart Plex!" is `restart_plex`.
pub(crate) fn tool_name(words: &str) -> String {
    let parts = words.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// Whether the service has a tool of the proposed name.
pub(crate) fn is_met(name: &str, settings: &ProcessSettings) -> bool {
    settings.rows().iter().any(|row| tool_name(row.name()) == name)
}

/// Drops the proposals that `service` now has a tool for.
pub(crate) fn drop_met(db: &Db<'_>, service: &Service) -> Result<()> {
    let Kind::Process(settings) = &service.kind else { return Ok(()) };
    for request in db.proposals(Some(&service.slug))? {
        if is_met(&request.name, settings) {
            db.delete_proposals(&service.slug, &request.name)?;
        }
    }
    Ok(())
}
