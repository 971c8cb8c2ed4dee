// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What every other layer may use.

mod caller;
mod clock;
mod config;
pub(crate) mod names;
pub(crate) mod network;
mod secrets;
mod shared;

pub use self::caller::Caller;
pub(crate) use self::caller::{HOOK, Hook};
pub use self::clock::Clock;
pub use self::config::Config;
pub(crate) use self::secrets::{KnownSecret, KnownSecrets};
pub(crate) use self::shared::Shared;

/// An error of the hub's own, as a client is told it.
pub(crate) fn internal(error: impl ToString) -> mcp_catalog::Error {
    mcp_catalog::Error::internal(error.to_string())
}
