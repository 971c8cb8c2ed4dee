// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

#[macro_use]
mod named_enum;

mod access;
mod admin;
mod approvals;
mod audit;
mod caller;
mod catalog;
mod config;
mod dispatch;
mod error;
mod http;
mod hub;
mod keys;
mod kinds;
mod names;
mod oauth;
mod offer;
mod passthrough;
mod proposals;
mod remote;
mod secrets;
mod service;
mod snapshot;
mod store;
mod sync;
mod time;
mod tokens;
mod tunnel;
mod webhook;

pub use ::tunnel::{TunnelConfig, TunnelEvent, TunnelLimits};
pub use access::{AccessChange, Shift, access_change};
pub use admin::{Admin, Applied, Explanation, Health, ServiceStatus, StoredState, ToolInfo};
pub use approvals::{Approval, ApprovalStatus, Decided, LearnedRule};
pub use audit::{AuditQuery, Outcome, Record};
pub use caller::Caller;
pub use config::Config;
pub use error::{Error, Result};
pub use http::{HttpConfig, Listener};
pub use hub::Hub;
pub use proposals::Proposal;
pub use remote::Remote;
pub use time::Time;
pub use tokens::{IssuedToken, Token};
pub use tunnel::RoleChange;
pub use webhook::{WebhookFormat, WebhookInfo};
