// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The owner's tools: the only way that state changes.
//!
//! Each topic's module lists its tools in `tools()`. The command line and `/mcp/housekey` reach
//! them through the same catalog.

mod access;
mod approvals;
mod audit;
mod catalog;
mod client;
mod credentials;
mod holdings;
mod house_check;
mod inspect;
mod listings;
mod login;
mod proposals;
mod role_check;
mod roles;
mod sandbox_check;
mod state;
mod status;
mod tool_changes;
mod unused_grants;
mod webhook;

pub use self::access::access_change;
pub(crate) use self::catalog::AdminCatalog;
use self::catalog::AdminTool;
pub use self::client::Admin;
pub(crate) use self::client::remote_failure;

fn tools() -> Vec<AdminTool> {
    let topics = [
        state::tools,
        inspect::tools,
        status::tools,
        approvals::tools,
        audit::tools,
        holdings::tools,
        listings::tools,
        login::tools,
        credentials::tools,
        proposals::tools,
        roles::tools,
        role_check::tools,
        sandbox_check::tools,
        tool_changes::tools,
        webhook::tools,
    ];
    topics.into_iter().flat_map(|tools| tools()).collect()
}
