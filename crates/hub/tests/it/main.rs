// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub through its public API, on a real store and real child processes.

#![cfg(unix)]
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod access;
mod activity;
mod admin;
mod approvals;
mod audit;
mod conditions;
mod dispatch;
mod expiry;
mod explain;
mod fixture;
mod holdings;
mod house;
mod house_codes;
mod list_changes;
mod masking;
mod queue;
mod reasons;
mod released;
mod rules;
mod secrets;
mod standings;
mod store;
mod trail;
mod upstreams;
