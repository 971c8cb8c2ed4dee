// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod adapt;
mod arguments;
mod density;
mod feed;
mod handshake;
pub mod headers;
mod host;
mod id;
mod lines;
mod lists;
mod message;
mod method;
mod methods;
mod own_methods;
mod params;
mod questions;
mod reply;
mod request;
mod request_meta;
mod revision;
mod server;
mod session;
mod signer;
mod span;
mod tasks;
mod work;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use message::Message;
pub use own_methods::MethodTaken;
pub use reply::{Reply, code};
pub use revision::Revision;
pub use server::{Caller, Server, ServerBuilder};
pub use session::{Outbox, Session};
pub use tasks::{Task, Tasks};
pub use work::Work;

/// Keys of `_meta` that 2026-07-28 defines.
pub mod meta {
    /// The revision of a request.
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    /// What the client of a request can answer.
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    /// The client's name and version, unverified.
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    /// The lowest log level that a request wants.
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    /// The server's name and version, on each result.
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    /// The id of the `subscriptions/listen` request that a message belongs to.
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
}

/// For Housekey's own crates only. Any release may change or remove what is here.
#[doc(hidden)]
pub mod internal {
    pub use crate::density::{PARSED_BYTES, TooDense, check_density};
    pub use crate::lines::{Line, Lines};
    pub use crate::message::{excess_bytes, is_about_task, is_costly};
    pub use crate::reply::withhold;
    pub use crate::span::set_transport;
    pub use crate::tasks::EXTENSION as TASKS_EXTENSION;
    pub use crate::work::work_from;
}

/// No state here is left half-changed by a panic, so poisoning means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
