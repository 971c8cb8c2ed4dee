// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The limits of a tunnel.

use std::time::Duration;

/// The limits of a tunnel, at either end. Start from the default and set the fields.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TunnelLimits {
    /// How long a tunnel has to register once its socket is open: 10 s.
    pub register_wait: Duration,
    /// How large its registration may be: 256 KiB.
    pub max_register_bytes: usize,
    /// How many sockets of one service may be waiting to register: 8.
    pub max_unregistered: usize,
    /// How long a link may be silent before it counts as lost, with three pings in that time: 30 s.
    pub silence: Duration,
    /// The longest pause before the hub is dialled again: 15 s.
    pub longest_pause: Duration,
}

impl Default for TunnelLimits {
    fn default() -> Self {
        Self {
            register_wait: Duration::from_secs(10),
            max_register_bytes: 256 << 10,
            max_unregistered: 8,
            silence: Duration::from_secs(30),
            longest_pause: Duration::from_secs(15),
        }
    }
}
