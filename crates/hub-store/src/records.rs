// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading the audit trail.

use std::sync::Arc;

use hub_api::{AuditQuery, Record, RecordFields, Result, Time};
use rusqlite::params;

use crate::Store;
use crate::transaction::{Db, json, time, variant};

impl Store {
    /// The first `limit` matches after `query.after`, or else the last ones; oldest first.
    pub async fn records(self: &Arc<Self>, query: AuditQuery, limit: u32) -> Result<Vec<Record>> {
        self.scan(move |db| db.records(&query, limit)).await
    }
}

impl Db<'_> {
    fn records(&self, query: &AuditQuery, limit: u32) -> Result<Vec<Record>> {
        let order = if query.after.is_some() { "ASC" } else { "DESC" };
        let sql = format!(
            "SELECT id, time, account, service, tool, capability, outcome, duration_ms, arguments,
                    result, approval, detail, hidden, token,
                    (SELECT label FROM token_details WHERE token_details.id = audit.token)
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
                token: row.get(13)?,
                token_label: row.get(14)?,
            }))
        })?;
        records.sort_by_key(|record| record.id);
        Ok(records)
    }
}
