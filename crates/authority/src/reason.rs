// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Why a decision went as it did.

use std::fmt;
use std::sync::Arc;

use crate::{Coverage, Grant, Limit, PatternError, Unmet, escape};

/// One step to a verdict. It displays as a line that is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// A grant covers the name.
    Granted {
        /// The grant.
        grant: Grant,
        /// The role's pattern that matched; `None` for the role `all`.
        pattern: Option<String>,
    },
    /// No grant covers the name.
    NotGranted,
    /// A granted pattern gave no answer, and so granted nothing.
    PatternFailed(PatternError),
    /// Only an approval grant covers a prompt or resource, and those cannot wait.
    CannotAsk,
    /// The URI has a `..` segment.
    ParentSegment,
    /// The call is critical, and the tool is not listed as unattended.
    Critical,
    /// The call is critical, but the tool is listed as unattended.
    Unattended {
        /// The entry that lists it.
        pattern: String,
    },
    /// How far rules cover the shell line.
    Line(Coverage),
    /// The file's rules cover the line, but they do not count under an approval grant.
    DeclaredRulesNeedAllow,
    /// The service trusts its sandbox with the line, but not under an approval grant.
    TrustNeedsAllow,
    /// A granted role matches the tool, but its `except` leaves it out.
    Excepted {
        /// The grant.
        grant: Grant,
        /// The pattern of `except` that matched, or could not answer.
        pattern: String,
    },
    /// A granted role matches the tool, but its `entities` have none that the tool works on.
    NoEntity {
        /// The grant.
        grant: Grant,
    },
    /// A granted role covers the tool, but the call names an entity that its `entities` leave out.
    OtherEntity {
        /// The grant.
        grant: Grant,
    },
    /// The arguments meet the conditions of the role that covers the tool.
    ConditionsMet {
        /// The conditions, in words.
        conditions: Arc<str>,
    },
    /// A granted role covers the tool, but not with these arguments.
    ConditionsUnmet {
        /// The grant.
        grant: Grant,
        /// What is wrong with them.
        unmet: Unmet,
    },
    /// The role that covers the call has a `limit`, which is not reached yet.
    Counted(Limit),
    /// A granted role would cover the call, but its `limit` is reached.
    Spent {
        /// The grant.
        grant: Grant,
        /// Its role's limit.
        limit: Limit,
        /// Completes "the next turn is ...".
        next_turn: String,
    },
    /// A granted role has conditions or a limit, and the call that they depend on is not known.
    CallUnknown {
        /// The grant.
        grant: Grant,
    },
    /// A rule that the owner agreed to covers a call that would otherwise ask.
    Learned {
        /// The rule, in words.
        rule: String,
    },
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Granted { grant, pattern: None } => {
                &format!("the grant `{grant}` covers everything on the service")
            }
            Self::Granted { grant, pattern: Some(pattern) } => {
                &format!("the grant `{grant}` matches it with the pattern `{pattern}`")
            }
            Self::NotGranted => "no grant covers it",
            Self::PatternFailed(error) => &error.to_string(),
            Self::CannotAsk => "prompts and resources cannot wait for approval",
            Self::ParentSegment => "the URI has a `..` segment",
            Self::Critical => "the call is critical, and `unattended` does not list the tool",
            Self::Unattended { pattern } => {
                &format!("the call is critical, but `unattended` lists `{pattern}`")
            }
            Self::Line(Coverage::Learned { rules }) => {
                &format!("learned rules cover the line: `{}`", rules.join("`, `"))
            }
            Self::Line(Coverage::Declared { rules }) if rules.is_empty() => {
                "the line runs in a trusted sandbox, with no network"
            }
            Self::TrustNeedsAllow => "`trust_sandbox` counts only under an allow grant",
            Self::Line(Coverage::Declared { rules }) => {
                &format!("rules cover the line: `{}`", rules.join("`, `"))
            }
            Self::Line(Coverage::Uncovered { reason }) => {
                &format!("the line is not covered: {reason}")
            }
            Self::DeclaredRulesNeedAllow => "the file's rules count only under an allow grant",
            Self::Excepted { grant, pattern } => {
                &format!("the grant `{grant}` leaves it out with `except: {pattern}`")
            }
            Self::NoEntity { grant } => {
                &format!("the grant `{grant}` covers no entity that the tool works on")
            }
            Self::OtherEntity { grant } => {
                &format!("the grant `{grant}` does not cover every entity of the call")
            }
            Self::ConditionsMet { conditions } => {
                &format!("the call meets the role's conditions: {conditions}")
            }
            Self::ConditionsUnmet { grant, unmet } => {
                &format!("the grant `{grant}` covers it only {unmet}")
            }
            Self::Counted(limit) => &format!("the role covers calls {limit}, and has a turn left"),
            Self::Spent { grant, limit, next_turn } => {
                &format!("the grant `{grant}` covers it {limit}, and the next turn is {next_turn}")
            }
            Self::CallUnknown { grant } => {
                &format!("the grant `{grant}` depends on the call, which is not known")
            }
            Self::Learned { rule } => &format!("a learned rule covers the call: {rule}"),
        };
        f.write_str(&escape(text))
    }
}
