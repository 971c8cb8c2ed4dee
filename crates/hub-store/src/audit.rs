// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The audit trail: its entries, and reading it. No entry is ever changed.

use std::sync::Arc;

use hub_api::{AuditQuery, OWNER_SERVICE, Outcome, Record, RecordFields, Result, Time};
use rusqlite::params;
use serde::Serialize;
use serde_json::json;

use crate::transaction::{Db, json, time, variant};
use crate::{Store, ToolUseKey};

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

impl Store {
    /// The first `limit` matches after `query.after`, or else the last ones; oldest first.
    pub async fn records(self: &Arc<Self>, query: AuditQuery, limit: u32) -> Result<Vec<Record>> {
        self.scan(move |db| db.records(&query, limit)).await
    }
}

impl Db<'_> {
    /// Records one of the owner's changes, in the change's own transaction.
    pub(crate) fn record_change(&self, tool: &str, arguments: &impl Serialize) -> Result<()> {
        self.record_change_as_text(tool, json!(arguments).to_string())
    }

    /// The same, with the arguments as JSON text.
    pub(crate) fn record_change_as_text(&self, tool: &str, arguments: String) -> Result<()> {
        let entry =
            Entry { arguments: Some(arguments), ..Entry::by_owner(tool, Outcome::Ok, self.now) };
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
        let sql =
            "INSERT INTO audit (time, account, service, tool, capability, outcome, duration_ms,
                                      arguments, approval, detail, hidden, finishes)
                   SELECT time, account, service, tool, capability, $1, min(max($2 - time, 0), $3),
                          arguments, approval, detail, hidden, id
                   FROM audit WHERE id = $4";
        self.execute(sql, params![outcome.as_str(), self.now.unix_millis(), u32::MAX, record])
            .map(drop)
    }

    /// The same for the final entry of a call, which is shown in place of the entry `finishes`.
    pub(crate) fn insert_entry(&self, entry: &Entry, finishes: Option<i64>) -> Result<i64> {
        self.execute(
            "INSERT INTO audit (time, account, service, tool, capability, outcome, duration_ms,
                                arguments, result, approval, detail, hidden, finishes)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
            params![
                entry.time.unix_millis(),
                entry.account.as_deref(),
                entry.service.as_deref(),
                &*entry.tool,
                entry.capability.as_deref(),
                entry.outcome.as_str(),
                entry.duration_ms,
                entry.arguments,
                entry.result,
                entry.approval,
                entry.detail,
                (!entry.hidden.is_empty()).then(|| json!(entry.hidden).to_string()),
                finishes,
            ],
        )?;
        // `RETURNING` would be portable, but SQLite builds a temporary table for it on every row.
        Ok(self.connection.last_insert_rowid())
    }

    fn records(&self, query: &AuditQuery, limit: u32) -> Result<Vec<Record>> {
        let order = if query.after.is_some() { "ASC" } else { "DESC" };
        let sql = format!(
            "SELECT id, time, account, service, tool, capability, outcome, duration_ms, arguments,
                    result, approval, detail, hidden
             FROM audit
             WHERE id > $1 AND id < $2 AND time >= $3 AND time < $4
               AND ($5 IS NULL OR account = $5) AND ($6 IS NULL OR service = $6)
               AND ($7 IS NULL OR tool = $7 OR tool = service || '_' || $7)
               AND ($8 IS NULL OR outcome = $8)
               AND (outcome NOT IN ('started', 'allowed')
                    OR NOT EXISTS (SELECT 1 FROM audit AS later WHERE later.finishes = audit.id))
             ORDER BY id {order} LIMIT $9"
        );
        let params = params![
            query.after.unwrap_or(0),
            query.before.unwrap_or(i64::MAX),
            query.since.map_or(i64::MIN, Time::unix_millis),
            query.until.map_or(i64::MAX, Time::unix_millis),
            query.account,
            query.service,
            query.tool,
            query.outcome.map(|outcome| outcome.as_str()),
            limit,
        ];
        let mut records = self.all(&sql, params, |row| {
            Ok(Record::from(RecordFields {
                id: row.get(0)?,
                time: time(row, 1)?,
                account: row.get(2)?,
                service: row.get(3)?,
                tool: row.get(4)?,
                capability: row.get(5)?,
                outcome: variant(row, 6)?,
                duration_ms: row.get(7)?,
                arguments: json(row, 8)?,
                result: json(row, 9)?,
                approval: row.get(10)?,
                detail: row.get(11)?,
                hidden: json::<Option<_>>(row, 12)?.unwrap_or_default(),
            }))
        })?;
        records.sort_by_key(|record| record.id);
        Ok(records)
    }
}
