// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What decisions read: the store's contents in memory, with each service's backend and tools.

mod health;
mod live;
mod lookout;
mod offer;
mod presence;
mod preview;
mod running;
mod service;
mod sight;
mod snapshot;
mod tokens;
mod trust;

pub(crate) use self::health::ServiceHealth;
pub(crate) use self::live::LiveState;
pub(crate) use self::offer::{OfService, Offer, OfferedTool};
pub(crate) use self::preview::preview_tools;
pub(crate) use self::running::InUse;
pub(crate) use self::service::Service;
pub(crate) use self::sight::narrowed_outlines;
pub(crate) use self::snapshot::{CachedList, Snapshot};
pub(crate) use self::tokens::KnownToken;
use self::trust::Trusted;
