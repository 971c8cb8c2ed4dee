// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The decision on one call.

use std::fmt;

use percent_encoding::percent_decode;
use serde::{Deserialize, Serialize};

use crate::{ALL, Family, Grant, Mode, PatternError, Patterns, Roles, escape};

/// Decides a request, given what the account holds on the service that it is for.
///
/// Grants are a union with no deny, and allow beats approval. A pattern that cannot answer matches
/// nothing. The cost depends on the granted roles alone.
pub fn decide(grants: &[Grant], facts: &Facts<'_>) -> Decision {
    if facts.family == Family::Resources && has_parent_segment(facts.name) {
        return Decision { verdict: Verdict::Deny, reasons: vec![Reason::ParentSegment] };
    }
    let mut reasons = Vec::new();
    let mode = [Mode::Allow, Mode::Approval].into_iter().find(|mode| {
        let mut in_mode = grants.iter().filter(|grant| grant.mode == *mode);
        in_mode.any(|grant| covers(grant, facts, &mut reasons))
    });
    let verdict = match mode {
        Some(Mode::Approval) if facts.family != Family::Tools => {
            reasons.push(Reason::CannotAsk);
            Verdict::Deny
        }
        Some(mode) => weigh_call(mode, facts, &mut reasons),
        None => {
            reasons.push(Reason::NotGranted);
            Verdict::Deny
        }
    };
    Decision { verdict, reasons }
}

/// What is known about a request.
#[derive(Clone, Copy, Debug)]
pub struct Facts<'a> {
    roles: &'a Roles,
    family: Family,
    name: &'a str,
    /// Set for a critical call: the tools that may make one without asking.
    unattended: Option<&'a Patterns>,
    coverage: Option<&'a Coverage>,
}

impl<'a> Facts<'a> {
    /// A request for the tool, prompt or resource URI `name` of a service with these `roles`.
    pub fn new(roles: &'a Roles, family: Family, name: &'a str) -> Self {
        Self { roles, family, name, unattended: None, coverage: None }
    }

    /// A call of the tool that its service calls `name`.
    pub fn tool(roles: &'a Roles, name: &'a str) -> Self {
        Self::new(roles, Family::Tools, name)
    }

    /// The call is a critical one on the house, so it asks unless `unattended` lists the tool.
    #[must_use]
    pub fn critical(self, unattended: &'a Patterns) -> Self {
        Self { unattended: Some(unattended), ..self }
    }

    /// The call runs a shell line that rules cover this far.
    #[must_use]
    pub fn shell_line(self, coverage: &'a Coverage) -> Self {
        Self { coverage: Some(coverage), ..self }
    }
}

/// Which prefix rules cover a shell line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The account's learned rules do, with no help from the file's. That counts in both modes.
    Learned {
        /// The rules that were used.
        rules: Vec<String>,
    },
    /// The file's rules do, alone or together with learned ones. That counts under an allow grant.
    Declared {
        /// The rules that were used.
        rules: Vec<String>,
    },
    /// None do.
    Uncovered {
        /// Why not.
        reason: String,
    },
}

/// A verdict and what led to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// What happens to the request.
    pub verdict: Verdict,
    /// The steps to the verdict, in order. Never empty.
    pub reasons: Vec<Reason>,
}

/// What happens to a request, ordered from least to most permissive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It is answered as if the thing did not exist.
    Deny,
    /// It waits for the owner.
    Ask,
    /// It runs.
    Allow,
}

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
}

/// Whether `grant` covers the name. Adds the reason if so, and any pattern that failed.
fn covers(grant: &Grant, facts: &Facts<'_>, reasons: &mut Vec<Reason>) -> bool {
    if grant.role == ALL {
        reasons.push(Reason::Granted { grant: grant.clone(), pattern: None });
        return true;
    }
    let Some(patterns) = facts.roles.patterns(&grant.role, facts.family) else { return false };
    for pattern in patterns.iter() {
        match pattern.try_match(facts.name) {
            Ok(false) => {}
            Ok(true) => {
                let pattern = Some(pattern.as_str().to_owned());
                reasons.push(Reason::Granted { grant: grant.clone(), pattern });
                return true;
            }
            Err(error) => reasons.push(Reason::PatternFailed(error)),
        }
    }
    false
}

/// Applies the facts of this very call to the mode that its tool is granted in.
fn weigh_call(mode: Mode, facts: &Facts<'_>, reasons: &mut Vec<Reason>) -> Verdict {
    let mut asks = mode == Mode::Approval;
    match facts.coverage {
        None => {}
        Some(Coverage::Declared { .. }) if asks => reasons.push(Reason::DeclaredRulesNeedAllow),
        Some(coverage) => {
            asks = matches!(coverage, Coverage::Uncovered { .. });
            reasons.push(Reason::Line(coverage.clone()));
        }
    }
    match facts.unattended.map(|unattended| unattended.find(facts.name)) {
        Some(None) => {
            asks = true;
            reasons.push(Reason::Critical);
        }
        Some(Some(pattern)) if !asks => {
            reasons.push(Reason::Unattended { pattern: pattern.as_str().to_owned() });
        }
        _ => {}
    }
    if asks { Verdict::Ask } else { Verdict::Allow }
}

/// Whether any server could read a `..` segment in `uri`, however often it decodes it.
fn has_parent_segment(uri: &str) -> bool {
    const MAX_DECODINGS: usize = 8;
    let mut bytes = uri.as_bytes().to_vec();
    for _ in 0..MAX_DECODINGS {
        // URL parsers drop tabs and line breaks wherever they stand.
        bytes.retain(|b| !b"\t\r\n".contains(b));
        let is_separator = |b: &u8| b"/\\:;?#".contains(b) || b.is_ascii_control();
        if bytes.split(is_separator).any(|segment| segment.trim_ascii() == b"..") {
            return true;
        }
        let decoded: Vec<u8> = percent_decode(&bytes).collect();
        if decoded == bytes {
            return false;
        }
        bytes = decoded;
    }
    true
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
            Self::Line(Coverage::Declared { rules }) => {
                &format!("rules cover the line: `{}`", rules.join("`, `"))
            }
            Self::Line(Coverage::Uncovered { reason }) => {
                &format!("the line is not covered: {reason}")
            }
            Self::DeclaredRulesNeedAllow => "the file's rules count only under an allow grant",
        };
        f.write_str(&escape(text))
    }
}
