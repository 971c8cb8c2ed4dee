// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]
#![cfg_attr(not(feature = "oauth"), expect(dead_code, reason = "only the features use it"))]

mod client;
mod connection;
mod error;
mod handshake;
#[cfg_attr(not(feature = "http"), path = "without_http.rs")]
mod http;
mod incoming;
mod listing;
mod noise;
#[cfg(feature = "oauth")]
pub mod oauth;
mod options;
mod outbox;
mod repair;
mod request;
mod round;
mod router;
mod secrets;
mod span;
mod stdio;
mod task;
mod transport;
mod turn;
mod watch;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use mcp_core::Revision;

pub use self::client::Client;
pub use self::error::{Error, ErrorKind};
pub use self::handshake::ServerInfo;
#[cfg(feature = "tls")]
pub use self::http::Trust;
#[cfg(feature = "http")]
pub use self::http::{Challenge, Endpoint};
pub use self::listing::{Listing, Skipped};
pub use self::options::{Limits, Options};
pub use self::request::Request;
pub use self::round::{Asked, Round};
pub use self::stdio::{Program, Running};
pub use self::task::Task;
pub use self::transport::Transport;
pub use self::watch::Subscription;

/// For Housekey's own crates only. Any release may change or remove what is here.
#[doc(hidden)]
pub mod internal {
    pub use crate::client::{list_tools_with, signs_of_life};
    #[cfg(feature = "tls")]
    pub use crate::http::trust::tls_config;
    #[cfg(feature = "http")]
    pub use crate::http::{client::post, failure::Failure, net::is_loopback};
    pub use crate::listing::AsSent;
    pub use crate::noise::{Noise, is_result};
    #[cfg(feature = "oauth")]
    pub use crate::oauth::internal::{
        Remedy, can_use, is_short_lived, with_advice, with_client_id, with_scope_filter,
        withheld_scopes,
    };
    pub use crate::turn::Turn;
}

/// No lock here is held while a user's code runs, so a poisoned one holds nothing half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
