// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

// The layers, lowest first. Each may use only those before it.
mod base;

mod backend;

mod backends;

mod state;

mod call;

mod admin;

mod hub;

mod serve;

mod remote;

pub use hub_api::{
    AccessChange, Applied, Approval, ApprovalObstacle, ApprovalStatus, AuditQuery, Decided, Error,
    Explanation, Health, IssuedToken, LearnedRule, Outcome, Proposal, Record, Result, RoleChange,
    ServiceStatus, Shift, StoredState, Time, Token, ToolChange, ToolInfo, WebhookFormat,
    WebhookInfo,
};
pub use tunnel::{TunnelConfig, TunnelEvent, TunnelLimits};

pub use self::admin::{Admin, access_change};
#[doc(hidden)]
pub use self::backends::mcp::transport_to;
pub use self::base::{Caller, Clock, Config};
pub use self::hub::Hub;
pub use self::remote::Remote;
pub use self::serve::{HttpConfig, Listener};
