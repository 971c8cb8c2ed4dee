// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Records of the calls that the protocol core refuses before they are dispatched.

use hub_api::Outcome;
use mcp_catalog::{ErrorKind, Refusal};

use super::dispatch::{masked_name, unaudited};
use super::judge::Cause;
use super::resolve::{Found, resolve};
use crate::backend::Recorder;
use crate::base::Caller;
use crate::call::Core;

pub(super) async fn record(core: &Core, refusal: Refusal<'_>, caller: &Caller) {
    let _permit = core.in_flight.enter(caller);
    let mut record = match Recorder::open(&core.shared, caller, "").await {
        Ok(record) => record,
        Err(error) => return drop(unaudited(error)),
    };
    let entry = &mut record.entry;
    entry.outcome = match refusal.error.kind() {
        ErrorKind::UnknownTool => Outcome::Denied,
        ErrorKind::Internal => Outcome::Unavailable,
        _ => Outcome::Invalid,
    };
    let resolved = match resolve(core, caller, refusal.name) {
        Ok(resolved) => resolved,
        Err(error) => {
            entry.tool = masked_name(core, refusal.name).into();
            entry.detail = Some(error.to_string());
            return;
        }
    };
    let mut masking = core.masking(&resolved.snapshot);
    let Found::Tool(target) = &resolved.found else {
        // With no tool there is no telling what to mask, so the arguments are left out.
        entry.tool = masked_name(core, refusal.name).into();
        let service = resolved.snapshot.service_of(caller, refusal.name);
        entry.service = service.map(|service| service.slug().clone());
        entry.detail = Some(match resolved.why_held_back(caller, refusal.name) {
            _ if entry.outcome != Outcome::Denied => masking.text(refusal.error.message()),
            Some(why) => why,
            None => Cause::NoSuchTool.to_string(),
        });
        return;
    };

    target.name_in(entry);
    let mask = &target.offered.argument_mask;
    if target.service.declared.log_bodies {
        let schema = target.offered.exposed.input_schema();
        let masked = match refusal.arguments.as_object() {
            Some(fields) if schema.check(refusal.arguments).is_ok() => {
                masking.bounded_arguments(fields, mask)
            }
            _ => masking.unchecked_arguments(refusal.arguments, mask),
        };
        record.set_arguments(masked);
    }
    record.entry.detail = if resolved.held_tool(caller).is_some() {
        // The core and the schema name fields, and never repeat their values.
        Some(masking.text(refusal.error.message()))
    } else {
        Some(Cause::NotGranted.to_string())
    };
}
