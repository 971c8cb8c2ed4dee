// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub's end of a tunnel: a service dials the hub over a WebSocket, and the hub is its MCP client.

pub(crate) mod roles;
pub(crate) mod session;
