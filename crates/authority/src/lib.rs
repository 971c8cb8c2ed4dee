// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod decide;
mod escape;
mod grant;
mod pattern;
mod problem;
mod redact;
mod risk;
mod role;
mod slug;

pub use decide::{Coverage, Decision, Facts, Reason, Verdict, decide};
pub use escape::{escape, escape_json, escape_lines};
pub use grant::{Grant, GrantError, Mode, check_grants};
pub use pattern::{Pattern, PatternError, Patterns, check_patterns};
pub use problem::{Problem, Severity, nearest};
pub use redact::{DeclaredRedactions, MASKED, Mask, Redactions, Secrets, check_redactions};
pub use risk::Risk;
pub use role::{ALL, DeclaredRole, DeclaredRoles, Family, Roles, check_roles};
pub use slug::{check_account_slug, check_service_slug, is_reserved};
