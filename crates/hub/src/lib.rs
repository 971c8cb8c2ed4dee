// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod access;
mod admin;
mod audit;
mod caller;
mod catalog;
mod config;
mod dispatch;
mod http;
mod hub;
mod kinds;
mod names;
mod oauth;
mod offer;
mod passthrough;
mod remote;
mod service;
mod snapshot;
mod tunnel;
mod webhook;

pub use ::tunnel::{TunnelConfig, TunnelEvent, TunnelLimits};
pub use access::access_change;
pub use admin::Admin;
pub use caller::Caller;
pub use config::Config;
pub use http::{HttpConfig, Listener};
pub use hub::Hub;
pub use hub_api::{
    AccessChange, Applied, Approval, ApprovalStatus, AuditQuery, Decided, Error, Explanation,
    Health, IssuedToken, LearnedRule, Outcome, Proposal, Record, Result, RoleChange, ServiceStatus,
    Shift, StoredState, Time, Token, ToolInfo, WebhookFormat, WebhookInfo,
};
#[doc(hidden)]
pub use kinds::transport_to;
pub use remote::Remote;
