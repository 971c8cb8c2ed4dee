// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The `audit` table.

use std::time::Duration;

use hub_api::RecordFields;
use rusqlite::params;

use super::{Db, json, time, variant};
use crate::audit::Entry;
use crate::{AuditQuery, Record, Result, Time};

/// How many of the oldest records one transaction looks at, so that pruning delays no call.
const PRUNE_STEP: usize = 1000;

impl Db<'_> {
    /// Returns the record's id.
    pub(crate) fn insert_record(&self, entry: &Entry) -> Result<i64> {
        self.execute(
            "INSERT INTO audit (time, account, service, tool, capability, outcome, duration_ms,
                                arguments, result, approval, detail)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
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
            ],
        )?;
        // `RETURNING` would be portable, but SQLite builds a temporary table for it on every row.
        Ok(self.0.last_insert_rowid())
    }

    pub(crate) fn delete_record(&self, id: i64) -> Result<()> {
        self.execute("DELETE FROM audit WHERE id = $1", [id]).map(drop)
    }

    /// The first `limit` matches after `query.after`, or else the last ones; oldest first.
    pub(crate) fn records(&self, query: &AuditQuery, limit: u32) -> Result<Vec<Record>> {
        let order = if query.after.is_some() { "ASC" } else { "DESC" };
        let sql = format!(
            "SELECT id, time, account, service, tool, capability, outcome, duration_ms, arguments,
                    result, approval, detail
             FROM audit
             WHERE id > $1 AND id < $2 AND time >= $3 AND time < $4
               AND ($5 IS NULL OR account = $5) AND ($6 IS NULL OR service = $6)
               AND ($7 IS NULL OR tool = $7 OR tool = service || '_' || $7)
               AND ($8 IS NULL OR outcome = $8)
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
            }))
        })?;
        records.sort_by_key(|record| record.id);
        Ok(records)
    }

    pub(crate) fn audit_days(&self) -> Result<u32> {
        Ok(self.counter("audit_days")?.try_into().unwrap_or(u32::MAX))
    }

    pub(crate) fn set_audit_days(&self, days: u32) -> Result<()> {
        self.execute("UPDATE counters SET count = $1 WHERE name = 'audit_days'", [days]).map(drop)
    }

    /// Deletes some records that are too old, and returns whether there may be more.
    pub(crate) fn prune_records(&self, now: Time) -> Result<bool> {
        let cutoff = now.minus(Duration::from_hours(24 * u64::from(self.audit_days()?)));
        let deleted = self.execute(
            "DELETE FROM audit
             WHERE time < $1 AND id IN (SELECT id FROM audit ORDER BY id LIMIT $2)",
            [cutoff.unix_millis(), PRUNE_STEP as i64],
        )?;
        Ok(deleted > 0)
    }
}
