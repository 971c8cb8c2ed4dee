// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod call;
mod condition;
mod decide;
mod escape;
mod grant;
mod limit;
mod pattern;
mod problem;
mod reason;
mod redact;
mod risk;
mod role;
mod selection;
mod slug;
mod terms;
mod tool_rule;

pub use call::Call;
pub use condition::{Paths, Unmet};
pub use decide::{Budget, Coverage, Decision, Facts, Verdict, decide, decide_call};
pub use escape::{escape, escape_json, escape_lines};
pub use grant::{Grant, GrantError, Mode, check_grants};
pub use limit::Limit;
pub use pattern::{Pattern, PatternError, Patterns, check_patterns};
pub use problem::{Problem, Severity, nearest};
pub use reason::Reason;
pub use redact::{DeclaredRedactions, MASKED, Mask, Redactions, Secrets, check_redactions};
pub use risk::Risk;
pub use role::{ALL, DeclaredRole, DeclaredRoles, Family, NarrowedRole, Roles, check_roles};
pub use slug::{check_account_slug, check_service_slug, is_reserved};
pub use tool_rule::ToolRule;

// For Housekey's own crates only.
#[doc(hidden)]
pub use self::{
    condition::Conditions,
    role::{check_announced_roles, check_roles_against, check_tool_names},
    selection::Selection,
    terms::Terms,
};

/// Small helpers that Housekey's other crates share.
#[doc(hidden)]
pub mod internal {
    pub use crate::condition::{joined, without_dots};
    pub use crate::pattern::Glob;
}
