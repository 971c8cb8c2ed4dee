// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod child;
mod dial;
mod disconnect;
mod last_heard;
mod limits;
mod socket;

pub use dial::{TunnelConfig, TunnelEvent, offer};
pub use disconnect::Disconnect;
pub use limits::TunnelLimits;
pub use socket::Socket;

/// The hub's route for tunnels.
pub const PATH: &str = "/connect";

/// The method of a tunnel's first message.
pub const REGISTER: &str = "hub/register";
