// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `housekey` binary, run as its users run it: real processes on a real store.

#![cfg(unix)]
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test's helper may panic"
)]

mod harness;
mod shell;

mod afternoon;
mod apply;
mod approvals;
mod audit;
mod backup;
mod budgets;
mod calls;
#[cfg(target_os = "linux")]
mod coding;
#[cfg(target_os = "linux")]
mod confined;
mod connect;
mod console;
mod crowding;
mod docs;
mod durability;
mod hooks;
mod http;
mod init;
mod login;
mod metrics;
mod missing_store;
mod noise;
#[cfg(target_os = "linux")]
mod orphans;
mod properties;
mod proposals;
mod reach;
mod releases;
mod remote;
mod secrets;
mod serve;
mod status;
mod tokens;
mod trust;
mod tunnels;
mod upstreams;
mod usage;
mod verify;
mod watch;
mod webhook;
