// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What is counted in the audit trail.

use std::collections::BTreeSet;

use authority::{Grant, check_patterns};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AuditQuery, Error, Result, Time};

/// A day in the reader's time zone. The reader gives its bounds, since the hub does not know that zone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Day {
    /// Its name, such as `2026-01-31`.
    pub date: String,
    /// Its first moment.
    #[schemars(with = "String")]
    pub start: Time,
    /// The first moment of the next day.
    #[schemars(with = "String")]
    pub end: Time,
}

impl Day {
    /// Which of `days`, which are in order, holds `time`.
    pub fn find(days: &[Self], time: Time) -> Option<usize> {
        let index = days.partition_point(|day| day.end <= time);
        days.get(index).filter(|day| day.start <= time).map(|_| index)
    }
}

/// How many records match a query.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuditCount {
    /// In all.
    pub total: u64,
    /// On each of the days that were asked for.
    pub by_day: Vec<u64>,
}

/// The accounts and services that records can be chosen by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AuditNames {
    /// The accounts that exist.
    pub accounts: BTreeSet<String>,
    /// Those that only records still name.
    pub deleted_accounts: BTreeSet<String>,
    /// The services that exist, and `housekey`.
    pub services: BTreeSet<String>,
    /// Those that only records still name.
    pub deleted_services: BTreeSet<String>,
}

impl AuditNames {
    /// For a query that found nothing: fails if that is because of a mistake in it.
    pub fn check(&self, query: &AuditQuery) -> Result<()> {
        for (what, typed, present, deleted) in [
            ("account", &query.account, &self.accounts, &self.deleted_accounts),
            ("service", &query.service, &self.services, &self.deleted_services),
        ] {
            let known = || present.union(deleted).map(String::as_str);
            if let Some(typed) = typed.as_deref().filter(|typed| known().all(|it| it != *typed)) {
                return Err(Error::unknown(what, typed, known(), None));
            }
        }
        match check_patterns(query.tool.as_slice()).pop() {
            Some(problem) => Err(Error::Refused(problem.message)),
            None => Ok(()),
        }
    }
}

/// What the agents did in a span of time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Activity {
    /// Where the span starts.
    pub since: Time,
    /// The time of the oldest record in the whole trail.
    pub trail_since: Option<Time>,
    /// How many calls were made, refused ones included.
    pub calls: u64,
    /// How many of them were refused.
    pub refusals: u64,
    /// The days that were asked for.
    pub days: Vec<DayActivity>,
    /// The accounts that called or asked, the busiest first.
    pub accounts: Vec<AccountActivity>,
    /// The tools that were called most, each for one account.
    pub tools: Vec<ToolActivity>,
    /// The same for those that were refused most.
    pub refused: Vec<ToolActivity>,
    /// What the owner was asked.
    pub questions: Questions,
    /// The grants that no call in the whole trail has used.
    pub unused_grants: Vec<UnusedGrant>,
    /// The rule that would have saved most questions, if any would have saved two.
    pub suggested_rule: Option<SavingRule>,
}

/// The calls of one day.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DayActivity {
    /// See [`Day::date`].
    pub date: String,
    /// How many calls.
    pub calls: u64,
    /// How many of them were refused.
    pub refusals: u64,
}

/// The calls of one account.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AccountActivity {
    /// The account, which may have been deleted since.
    pub account: String,
    /// How many calls.
    pub calls: u64,
    /// How many of them were refused.
    pub refusals: u64,
    /// How many questions they put to the owner.
    pub questions: u64,
}

/// One account's calls of one tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolActivity {
    /// The account.
    pub account: String,
    /// The exposed name, or whatever the agent wrote for one.
    pub tool: String,
    /// How many calls.
    pub calls: u64,
    /// How many of them were refused.
    pub refusals: u64,
    /// The reason for the latest refusal.
    pub last_reason: Option<String>,
}

/// The questions to the owner. A call that is repeated while it waits is one question.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Questions {
    /// How many there were.
    pub asked: u64,
    /// How many were approved in the end.
    pub approved: u64,
    /// How many were rejected in the end.
    pub rejected: u64,
    /// How many have no decision.
    pub unanswered: u64,
    /// The median time from a question to the owner's first answer.
    pub median_wait_ms: Option<u64>,
    /// The longest such time.
    pub longest_wait: Option<Wait>,
}

/// How long one question waited for its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wait {
    /// The question's id.
    pub approval: String,
    /// How long it waited, in milliseconds.
    pub ms: u64,
}

/// A grant that has had no use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UnusedGrant {
    /// Who holds it.
    pub account: String,
    /// On which service.
    pub service: String,
    /// The role and its mode.
    pub grant: Grant,
}

/// A rule under which some calls would not have asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavingRule {
    /// Whose it would be.
    pub account: String,
    /// Where it would count.
    pub service: String,
    /// The tool's exposed name.
    pub tool: String,
    /// The rule in words.
    pub rule: String,
    /// For shell lines: each prefix to give to `rules add`.
    pub prefixes: Vec<String>,
    /// For another tool: whether it is the rule of `approve --always --wide`.
    pub wide: bool,
    /// The questions that it would have saved.
    pub approvals: Vec<String>,
    /// How many of those the owner approved. The others have no decision.
    pub approved: u64,
}
