// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Bad input and broken clients, against the `echo` example in a process of its own.
//!
//! Each case gets a fresh server. Afterwards that server must still answer, have said nothing that
//! the case did not expect, and exit cleanly. So silence is proved by order, never by waiting.

#![cfg(target_os = "linux")]
#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a failed step fails the test"
)]

/// Makes each case a test in the handshake era, in the stateless one, and over sockets.
macro_rules! cases {
    ($(fn $name:ident($client:ident) $body:block)*) => {$(
        mod $name {
            use $crate::client::{Channel, Client};
            use $crate::wire::Era;

            #[test]
            fn handshake() {
                Client::run(Era::Handshake, Channel::Pipes, super::$name);
            }

            #[test]
            fn stateless() {
                Client::run(Era::Stateless, Channel::Pipes, super::$name);
            }

            #[test]
            fn sockets() {
                Client::run(Era::Stateless, Channel::Sockets, super::$name);
            }
        }

        fn $name($client: &mut $crate::client::Client) $body
    )*};
}

mod client;
mod framing;
mod lifecycle;
mod memory;
mod program;
mod requests;
mod wire;
