// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod budget;
mod channel;
mod endpoint;
mod exchange;
mod identify;
mod load;
mod origin;
mod request;
mod response;
mod routes;
mod sessions;
mod transport;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use endpoint::Endpoint;
pub use identify::{Anonymous, Identify};
pub use origin::OriginGuard;
pub use response::{Body, Rejection};
pub use transport::Transport;

/// No state here is left half-changed by a panic, so poisoning means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
