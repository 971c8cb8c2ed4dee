// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod acting;
mod activity;
mod approvals;
mod audit;
mod audit_log;
mod backup;
mod call_counts;
mod chain;
mod contents;
mod credentials;
mod decisions;
mod epoch_file;
pub mod files;
mod guesses;
mod held_files;
mod identity;
mod keys;
mod listings;
mod observations;
mod pins;
mod proposals;
mod questions;
mod record_filter;
mod records;
mod restarts;
mod retention;
mod rules;
mod schema;
mod secrets;
mod sessions;
mod sign_ins;
mod state;
mod store;
mod token_uses;
mod tokens;
mod tool_uses;
mod transaction;
mod turns;
mod waiters;
mod webhook;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use acting::{acting_token, acting_with};
pub use activity::{Tally, Use};
pub use audit::Entry;
pub use audit_log::{AuditLog, StartedId};
pub use backup::back_up;
pub use call_counts::{CountedCall, CountedCalls};
pub use contents::{Contents, OpenedSecret};
pub use credentials::{Credentials, ServiceSecrets};
pub use decisions::Always;
pub use guesses::{Guess, Throttled};
pub use held_files::HeldFile;
pub use keys::{Keys, random_id};
pub use listings::Listing;
pub use observations::{RoleHolders, TunnelRoles};
pub use pins::{INSTRUCTIONS, Seen, Untrusted};
pub use proposals::{StoredProposal, proposed_name};
pub use questions::Question;
pub use sign_ins::{SaveReason, oauth_settings};
pub use state::{RecordedChange, StoredService};
pub use store::Store;
pub use tokens::{Holder, TOKEN_LENGTH, TOKEN_PREFIX, hash_token};
pub use tool_uses::{LastUse, ToolUseKey};
pub use turns::Allowance;

/// Locks a mutex even if a holder panicked: one failed call must not stop the others.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
