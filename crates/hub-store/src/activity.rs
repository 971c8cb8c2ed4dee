// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Sums the audit trail up as it is read, so that its length costs time but no memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::Arc;

use hub_api::{AccountActivity, Activity, Day, DayActivity, Result, Time, ToolActivity};
use rusqlite::Row;

use crate::record_filter::{IS_DECISION, IS_RECORD, IS_REFUSAL};
use crate::transaction::{Db, text, time};
use crate::{Question, Store};

const LISTED_TOOLS: usize = 50;
const LISTED_REFUSALS: usize = 10;

/// An agent can make up any number of names. Beyond so many, a refusal starts no new count.
const MAX_NAMES: usize = 10_000;

/// How many prompts and resources are told apart.
const MAX_TARGETS: usize = 10_000;

/// What the trail says, for the hub to compare with the grants.
#[derive(Debug)]
pub struct Tally {
    /// Without unused grants or a rule.
    pub activity: Activity,
    /// From the whole trail.
    pub uses: Vec<Use>,
    /// The latest questions since the time that was given, newest first.
    pub questions: Vec<Question>,
}

/// Something that an account has used at least once.
#[derive(Debug)]
pub struct Use {
    /// The account.
    pub account: String,
    /// The service.
    pub service: String,
    /// A tool's exposed name, or a method such as `prompts/get`.
    pub tool: String,
    /// For such a method: the prompt or the URI, unless there were too many to keep.
    pub target: Option<String>,
}

#[derive(Clone, Copy, Default)]
struct Count {
    calls: u64,
    refusals: u64,
    last_refusal: Option<i64>,
}

#[derive(Default)]
struct Counts {
    trail_since: Option<Time>,
    by_day: Vec<Count>,
    by_account: BTreeMap<String, Count>,
    /// By the account, a space and the tool. No account has a space.
    by_tool: HashMap<String, Count>,
    has_dropped_names: bool,
    uses: HashMap<String, Use>,
    targets: usize,
    /// Kept to look a row up without allocating.
    key: String,
}

impl Store {
    /// Sums up the calls and questions from `since` on.
    pub async fn tally(self: &Arc<Self>, since: Time, days: Vec<Day>) -> Result<Tally> {
        self.scan(move |db| db.tally(since, days)).await
    }
}

impl Db<'_> {
    fn tally(&self, since: Time, days: Vec<Day>) -> Result<Tally> {
        let mut counts = self.count_calls(since, &days, HashMap::new())?;
        if counts.has_dropped_names {
            // A tool whose count began late has missed the refusals before that.
            counts.by_tool.values_mut().for_each(|count| *count = Count::default());
            counts = self.count_calls(since, &days, counts.by_tool)?;
        }
        let questions = self.tally_questions(since)?;
        for account in questions.by_account.keys() {
            counts.by_account.entry(account.clone()).or_default();
        }
        let mut accounts = Vec::new();
        for (account, Count { calls, refusals, .. }) in counts.by_account {
            let questions = questions.by_account.get(&account).copied().unwrap_or(0);
            accounts.push(AccountActivity { account, calls, refusals, questions });
        }
        accounts.sort_by_key(|account| Reverse(account.calls));
        let of_day = |(day, Count { calls, refusals, .. }): (Day, _)| DayActivity {
            date: day.date,
            calls,
            refusals,
        };
        let activity = Activity {
            since,
            trail_since: counts.trail_since,
            calls: accounts.iter().map(|account| account.calls).sum(),
            refusals: accounts.iter().map(|account| account.refusals).sum(),
            days: days.into_iter().zip(counts.by_day).map(of_day).collect(),
            accounts,
            tools: self.leading(&counts.by_tool, LISTED_TOOLS, |count| count.calls)?,
            refused: self.leading(&counts.by_tool, LISTED_REFUSALS, |count| count.refusals)?,
            questions: questions.figures,
            unused_grants: Vec::new(),
            suggested_rule: None,
        };
        Ok(Tally {
            activity,
            uses: counts.uses.into_values().collect(),
            questions: questions.recent,
        })
    }

    fn count_calls(
        &self,
        since: Time,
        days: &[Day],
        by_tool: HashMap<String, Count>,
    ) -> Result<Counts> {
        let sql = format!(
            "SELECT id, time, account, service, tool, {IS_REFUSAL}, approval IS NOT NULL,
                    CASE WHEN tool IN ('prompts/get', 'resources/read', 'completion/complete')
                         THEN detail END,
                    account IS NOT NULL AND NOT {IS_DECISION}, outcome = 'unavailable'
             FROM audit WHERE {IS_RECORD} ORDER BY id"
        );
        let by_day = vec![Count::default(); days.len()];
        let mut counts = Counts { by_day, by_tool, ..Counts::default() };
        self.each(&sql, [], |row| {
            let (time, is_call) = (time(row, 1)?, row.get(8)?);
            counts.trail_since = Some(counts.trail_since.map_or(time, |oldest| oldest.min(time)));
            if is_call {
                let (is_refusal, has_asked): (bool, bool) = (row.get(5)?, row.get(6)?);
                // It would have needed its grant, had the service been up. Its name may be made up.
                let met_outage = row.get::<_, bool>(9)? && counts.uses.len() < MAX_NAMES;
                if !is_refusal || has_asked || met_outage {
                    counts.note_use(row);
                }
                if time >= since {
                    let refusal = is_refusal.then_some(row.get(0)?);
                    counts.note_call(text(row, 2), text(row, 4), Day::find(days, time), refusal);
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(counts)
    }

    /// The `most` tools with the highest `figure`.
    fn leading(
        &self,
        by_tool: &HashMap<String, Count>,
        most: usize,
        figure: fn(&Count) -> u64,
    ) -> Result<Vec<ToolActivity>> {
        let mut tools: Vec<_> = by_tool.iter().filter(|(_, count)| figure(count) > 0).collect();
        tools.sort_by_key(|(key, count)| (Reverse(figure(count)), *key));
        let describe = |(key, count): (&String, &Count)| {
            let (account, tool) = key.split_once(' ').unwrap_or_default();
            let last_refusal = count.last_refusal.map(|id| self.record(id)).transpose()?;
            Ok(ToolActivity {
                account: account.to_owned(),
                tool: tool.to_owned(),
                calls: count.calls,
                refusals: count.refusals,
                last_reason: last_refusal.and_then(|record| record.detail),
            })
        };
        tools.into_iter().take(most).map(describe).collect()
    }
}

impl Counts {
    /// `refusal` is the record's id if the call was refused.
    fn note_call(&mut self, account: &str, tool: &str, day: Option<usize>, refusal: Option<i64>) {
        if !self.by_account.contains_key(account) {
            self.by_account.insert(account.to_owned(), Count::default());
        }
        self.set_key(&[account, tool]);
        if !self.by_tool.contains_key(&self.key) {
            if refusal.is_none() || self.by_tool.len() < MAX_NAMES {
                self.by_tool.insert(self.key.clone(), Count::default());
            } else {
                self.has_dropped_names = true;
            }
        }
        let of_day = day.and_then(|day| self.by_day.get_mut(day));
        let counts = [of_day, self.by_account.get_mut(account), self.by_tool.get_mut(&self.key)];
        for count in counts.into_iter().flatten() {
            count.calls += 1;
            count.refusals += u64::from(refusal.is_some());
            count.last_refusal = refusal.or(count.last_refusal);
        }
    }

    fn note_use(&mut self, row: &Row<'_>) {
        let [account, service, tool, target] = [2, 3, 4, 7].map(|column| text(row, column));
        let target = Some(target).filter(|it| !it.is_empty() && self.targets < MAX_TARGETS);
        self.set_key(&[account, service, tool, target.unwrap_or_default()]);
        if self.uses.contains_key(&self.key) {
            return;
        }
        self.targets += usize::from(target.is_some());
        let [account, service, tool] = [account, service, tool].map(str::to_owned);
        let target = target.map(str::to_owned);
        self.uses.insert(self.key.clone(), Use { account, service, tool, target });
    }

    fn set_key(&mut self, parts: &[&str]) {
        self.key.clear();
        for part in parts {
            self.key.push_str(part);
            self.key.push(' ');
        }
        self.key.pop();
    }
}
