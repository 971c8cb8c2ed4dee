// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

#[macro_use]
mod macros;

mod access;
mod activity;
mod approval;
mod audit;
mod chain;
mod error;
mod holdings;
mod hook;
mod inspect;
mod proposal;
pub mod request;
mod role_change;
mod session;
mod state;
mod status;
mod time;
mod token;
mod tool_change;
mod webhook;
pub mod wire;

pub use access::{AccessChange, AccessChangeFields, RoleWarning, SandboxProblem, Shift};
pub use activity::{
    AccountActivity, Activity, AuditCount, AuditNames, Day, DayActivity, Questions, SavingRule,
    ToolActivity, UnusedGrant, Wait,
};
pub use approval::{
    APPROVAL_KEPT, AddedRule, Approval, ApprovalFields, ApprovalObstacle, ApprovalStatus, Decided,
    DecidedFields, LearnedRule, LearnedRuleFields,
};
pub use audit::{
    ACCESS_CHANGED, Asked, AuditQuery, OWNER_SERVICE, Outcome, PRUNING, Record, RecordFields,
    RecordKind, TOOLS_CHANGED,
};
pub use chain::{FAULT_FOUND, Fault, FaultKind, GivenHead, Head, Verified};
pub use error::{Error, Result};
pub use holdings::{AccessOverview, Gap, GrantInfo, Holdings, ItemInfo};
pub use hook::{HookEvent, HookSetting, HookStage};
pub use inspect::{Explanation, ExplanationFields, ToolInfo, ToolInfoFields};
pub use proposal::{Proposal, ProposalFields};
pub use role_change::{RoleChange, RoleChangeFields};
pub use session::{Session, SessionEnd};
pub use state::{Applied, AppliedFields, StoredState, StoredStateFields};
pub use status::{Health, Restarted, ServiceStatus, ServiceStatusFields};
pub use time::Time;
pub use token::{IssuedToken, IssuedTokenFields, Token, TokenFields};
pub use tool_change::{ToolChange, ToolChangeFields};
pub use webhook::{WebhookFormat, WebhookInfo, WebhookInfoFields, WebhookTest};
