// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The transport, through its public interface.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "test helpers fail by panicking")]

mod guards;
mod limits;
mod sessions;
mod shares;
mod sockets;
mod stateless;
mod streams;
mod support;
mod tasks;
