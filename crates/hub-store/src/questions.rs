// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The questions to the owner, as the audit trail has them. An approval's own row lasts only a day.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use hub_api::{Asked, Outcome, Questions, Record, Result, Time, Wait};

use crate::record_filter::{IS_DECISION, question_record};
use crate::transaction::{Db, text, variant};

/// How many of the latest questions a rule is suggested from, and how many rejected ones besides.
const MAX_RECENT: usize = 500;

/// How many entries around a page are searched for the calls of its decisions, until all are found.
const REACHES: [i64; 3] = [1_000, 30_000, i64::MAX];

/// One question, with its call.
#[derive(Debug)]
pub struct Question {
    /// The record of the call that asked, without its result.
    pub call: Record,
    /// The owner's last decision.
    pub decision: Option<Outcome>,
}

/// The questions since some time.
#[derive(Default)]
pub(crate) struct QuestionTally {
    pub(crate) figures: Questions,
    pub(crate) by_account: BTreeMap<String, u64>,
    /// Newest first.
    pub(crate) recent: Vec<Question>,
}

impl Db<'_> {
    /// Gives each decision among `records`, which are in order, the call that it is about.
    pub(crate) fn add_what_was_asked(&self, records: &mut [Record]) -> Result<()> {
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return Ok(()) };
        let (first, last) = (first.id, last.id);
        let decisions = records.iter().filter(|record| is_decision(record));
        let mut calls: HashMap<String, Option<i64>> =
            decisions.filter_map(|record| Some((record.approval.clone()?, None))).collect();
        let sql = format!(
            "SELECT id, approval FROM audit
             WHERE id >= $1 AND id <= $2 AND approval IS NOT NULL AND NOT {IS_DECISION} ORDER BY id"
        );
        for reach in REACHES {
            if calls.values().all(Option::is_some) {
                break;
            }
            self.each(&sql, [first.saturating_sub(reach), last.saturating_add(reach)], |row| {
                if let Some(call) = calls.get_mut(text(row, 1)) {
                    call.get_or_insert(row.get(0)?);
                }
                Ok(ControlFlow::Continue(()))
            })?;
        }
        for record in records.iter_mut().filter(|record| is_decision(record)) {
            if let Some(id) = record.approval.as_ref().and_then(|id| *calls.get(id)?) {
                let Record { time, arguments, detail, hidden, .. } = self.record(id)?;
                record.asked = Some(Asked { time, arguments, detail, hidden });
            }
        }
        Ok(())
    }

    pub(crate) fn tally_questions(&self, since: Time) -> Result<QuestionTally> {
        let sql = format!(
            "SELECT question.approval, account, outcome, answered - asked, call
             FROM (SELECT approval, {record} AS record,
                          min(CASE WHEN NOT {IS_DECISION} THEN id END) AS call,
                          min(time) AS asked, min(CASE WHEN {IS_DECISION} THEN time END) AS answered
                   FROM audit WHERE approval IS NOT NULL GROUP BY approval) AS question
             JOIN audit ON id = record WHERE time >= $1 ORDER BY id DESC",
            record = question_record(),
        );
        let (mut tally, mut waits) = (QuestionTally::default(), Vec::new());
        self.each(&sql, [since.unix_millis()], |row| {
            let figures = &mut tally.figures;
            let (wait, call): (Option<i64>, Option<i64>) = (row.get(3)?, row.get(4)?);
            let decision = wait.map(|_| variant(row, 2)).transpose()?;
            figures.asked += 1;
            match decision {
                None => figures.unanswered += 1,
                Some(Outcome::Approved) => figures.approved += 1,
                Some(Outcome::Rejected) => figures.rejected += 1,
                Some(_) => {}
            }
            *tally.by_account.entry(text(row, 1).to_owned()).or_default() += 1;

            // Without its call, there is no telling when the question was put.
            let Some(call) = call else { return Ok(ControlFlow::Continue(())) };
            if let Some(ms) = wait.map(i64::unsigned_abs) {
                waits.push(ms);
                if figures.longest_wait.as_ref().is_none_or(|longest| longest.ms < ms) {
                    figures.longest_wait = Some(Wait { approval: text(row, 0).to_owned(), ms });
                }
            }
            let room =
                if decision == Some(Outcome::Rejected) { 2 * MAX_RECENT } else { MAX_RECENT };
            if tally.recent.len() < room {
                let mut call = self.record(call)?;
                call.result.take();
                tally.recent.push(Question { call, decision });
            }
            Ok(ControlFlow::Continue(()))
        })?;
        waits.sort_unstable();
        let middle = waits.get(waits.len().saturating_sub(1) / 2).zip(waits.get(waits.len() / 2));
        tally.figures.median_wait_ms = middle.map(|(low, high)| low.midpoint(*high));
        Ok(tally)
    }
}

/// As [`IS_DECISION`].
fn is_decision(record: &Record) -> bool {
    record.approval.is_some()
        && record.duration_ms.is_none()
        && !matches!(record.outcome, Outcome::Started | Outcome::Allowed)
}
