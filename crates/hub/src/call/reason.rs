// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The reason in the record of a call that a service did not run.
//!
//! A service's own words may quote the arguments in any form, such as a path with its links followed.
//! Where bodies are not logged, they are therefore replaced and not searched for values.

use hub_api::Outcome;
use mcp_catalog::ToolResult;
use mcp_registry::ErrorCode;
use serde_json::Value;

use super::resolve::Target;
use crate::backend::{Masking, WITHDRAWN};

/// Enough for a sentence or two. The record's result has the rest.
const MAX_CHARS: usize = 500;

/// Why the service answered with `result` in place of running the call.
pub(super) fn of_result(
    target: &Target,
    masking: &Masking,
    result: &ToolResult,
    outcome: Outcome,
) -> String {
    let message = result.to_text();
    if message == WITHDRAWN {
        return message;
    }
    if may_quote(target) {
        return format!("{:.MAX_CHARS$}", masking.text(&message));
    }
    let reason = match ErrorCode::of(result) {
        Some(ErrorCode::Busy) => "too many calls were waiting for the tool",
        Some(ErrorCode::PathDenied) => "a path is not one that the tool may use",
        _ => of_outcome(outcome),
    };
    naming_arguments(reason, &message, target)
}

/// The same for a service that answered with an error.
pub(super) fn of_error(
    target: &Target,
    masking: &Masking,
    message: &str,
    outcome: Outcome,
) -> Option<String> {
    match outcome {
        _ if may_quote(target) => Some(masking.text(message)),
        Outcome::Invalid | Outcome::Error => {
            Some(naming_arguments(of_outcome(outcome), message, target))
        }
        _ => None,
    }
}

fn may_quote(target: &Target) -> bool {
    target.service.declared.log_bodies && target.offered.result_mask.is_empty()
}

fn of_outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Invalid => "the service refused the arguments",
        Outcome::Unavailable => "the service could not be reached, or had no room for the call",
        _ => "the service answered with an error",
    }
}

/// Adds those of the tool's own parameters that `message` names.
fn naming_arguments(reason: &str, message: &str, target: &Target) -> String {
    let parameters = target.input_schema().get("properties").and_then(Value::as_object);
    let quoted = parameters.into_iter().flatten().map(|(name, _)| format!("`{name}`"));
    let named: Vec<_> = quoted.filter(|name| message.contains(name)).take(5).collect();
    if named.is_empty() { reason.to_owned() } else { format!("{reason}: {}", named.join(", ")) }
}
