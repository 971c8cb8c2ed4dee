// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The audit trail: its entries, and writing them. No entry is ever changed.

use std::sync::Arc;

#[cfg(doc)]
use hub_api::Record;
use hub_api::{OWNER_SERVICE, Outcome, Result, Time};
use rusqlite::types::ValueRef;
use serde::Serialize;
use serde_json::json;

use crate::ToolUseKey;
use crate::chain::{columns, read_columns};
use crate::transaction::Db;

/// SQL for the entry that has the outcome of the row `audit`, if there is one.
macro_rules! outcome_entry {
    () => {
        "(SELECT later.outcome FROM audit AS later
          WHERE later.id BETWEEN audit.id + 1 AND audit.id + 128 AND +later.finishes = audit.id
          UNION ALL
          SELECT later.outcome FROM audit AS later
          WHERE later.finishes = audit.id AND later.id - later.finishes > 128)"
    };
}
pub(crate) use outcome_entry;

/// A record on its way to the store, with its bodies masked and serialised.
#[derive(Clone, Debug)]
pub struct Entry {
    /// See [`Record::time`].
    pub time: Time,
    /// See [`Record::account`].
    pub account: Option<Arc<str>>,
    /// See [`Record::service`].
    pub service: Option<Arc<str>>,
    /// See [`Record::tool`].
    pub tool: Arc<str>,
    /// See [`Record::capability`].
    pub capability: Option<Arc<str>>,
    /// See [`Record::outcome`].
    pub outcome: Outcome,
    /// See [`Record::duration_ms`].
    pub duration_ms: Option<u32>,
    /// See [`Record::arguments`].
    pub arguments: Option<String>,
    /// See [`Record::result`].
    pub result: Option<String>,
    /// See [`Record::approval`].
    pub approval: Option<String>,
    /// See [`Record::detail`].
    pub detail: Option<String>,
    /// See [`Record::hidden`].
    pub hidden: Vec<String>,
    /// See [`hub_api::Record::token`].
    pub token: Option<Arc<str>>,
    /// Set if it allows a client's own tool, whose outcome another process will add.
    pub tool_use: Option<ToolUseKey>,
}

impl Entry {
    /// An entry with nothing else filled in.
    pub fn new(tool: impl Into<Arc<str>>, outcome: Outcome, time: Time) -> Self {
        Self {
            time,
            account: None,
            service: None,
            tool: tool.into(),
            capability: None,
            outcome,
            duration_ms: None,
            arguments: None,
            result: None,
            approval: None,
            detail: None,
            hidden: Vec::new(),
            token: None,
            tool_use: None,
        }
    }

    /// The record of something that the owner did through the admin tool `tool`.
    pub fn by_owner(tool: &str, outcome: Outcome, time: Time) -> Self {
        Self { service: Some(OWNER_SERVICE.into()), ..Self::new(tool, outcome, time) }
    }

    /// About how much memory it holds.
    pub(crate) fn weight(&self) -> usize {
        let texts = [&self.arguments, &self.result, &self.detail];
        size_of::<Self>() + texts.into_iter().flatten().map(String::len).sum::<usize>()
    }
}

impl Db<'_> {
    /// Records one of the owner's changes, in the change's own transaction.
    pub(crate) fn record_change(&self, tool: &str, arguments: &impl Serialize) -> Result<()> {
        self.record_change_as_text(tool, json!(arguments).to_string())
    }

    /// The same, with the arguments as JSON text.
    pub(crate) fn record_change_as_text(&self, tool: &str, arguments: String) -> Result<()> {
        let entry = Entry {
            arguments: Some(arguments),
            token: self.token.cloned(),
            ..Entry::by_owner(tool, Outcome::Ok, self.now)
        };
        self.insert_record(&entry).map(drop)
    }

    /// Returns the record's id.
    pub(crate) fn insert_record(&self, entry: &Entry) -> Result<i64> {
        let record = self.insert_entry(entry, None)?;
        if let Some(tool_use) = &entry.tool_use {
            self.begin_tool_use(record, tool_use)?;
        }
        Ok(record)
    }

    /// Adds a copy of the entry `record` that has an outcome, and is shown in its place.
    pub(crate) fn finish_record(&self, record: i64, outcome: Outcome) -> Result<()> {
        let sql = concat!("SELECT ", columns!(), " FROM audit WHERE id = $1");
        let copied = self.first(sql, [record], |row| {
            let stored = read_columns(row, 0)?;
            let mut columns = stored;
            let [time, _, _, _, _, old_outcome, duration, .., finishes, _] = &mut columns;
            let lasted = self.now.unix_millis().saturating_sub(time.as_i64()?);
            *duration = ValueRef::Integer(lasted.clamp(0, u32::MAX.into()));
            *old_outcome = outcome.as_str().into();
            *finishes = ValueRef::Integer(record);
            Ok(self.check_entry(record, &stored).and_then(|()| self.append(columns)))
        })?;
        copied.transpose().map(drop)
    }

    /// The same for the final entry of a call, which is shown in place of the entry `finishes`.
    pub(crate) fn insert_entry(&self, entry: &Entry, finishes: Option<i64>) -> Result<i64> {
        let number = |number: Option<i64>| number.map_or(ValueRef::Null, ValueRef::Integer);
        let hidden = (!entry.hidden.is_empty()).then(|| json!(entry.hidden).to_string());
        self.append([
            ValueRef::Integer(entry.time.unix_millis()),
            entry.account.as_deref().into(),
            entry.service.as_deref().into(),
            (*entry.tool).into(),
            entry.capability.as_deref().into(),
            entry.outcome.as_str().into(),
            number(entry.duration_ms.map(i64::from)),
            entry.arguments.as_deref().into(),
            entry.result.as_deref().into(),
            entry.approval.as_deref().into(),
            entry.detail.as_deref().into(),
            hidden.as_deref().into(),
            number(finishes),
            entry.token.as_deref().into(),
        ])
    }
}
