// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading the audit trail.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use hub_api::{AuditCount, AuditQuery, Day, Record, RecordFields, Result};

use crate::Store;
use crate::transaction::{Db, json, time, variant};

impl Store {
    /// The first `limit` matches after `query.after`, or else the last ones; oldest first.
    pub async fn records(self: &Arc<Self>, query: AuditQuery, limit: u32) -> Result<Vec<Record>> {
        self.scan(move |db| db.records(&query, limit as usize)).await
    }

    /// How many records match, in all and on each of `days`.
    pub async fn count_records(
        self: &Arc<Self>,
        query: AuditQuery,
        days: Vec<Day>,
    ) -> Result<AuditCount> {
        self.scan(move |db| {
            let mut count = AuditCount { total: 0, by_day: vec![0; days.len()] };
            db.each_match(&query, |_, time| {
                count.total += 1;
                if let Some(day) = Day::find(&days, time).and_then(|it| count.by_day.get_mut(it)) {
                    *day += 1;
                }
                ControlFlow::Continue(())
            })?;
            Ok(count)
        })
        .await
    }

    /// The accounts and the services that records name.
    pub async fn recorded_names(self: &Arc<Self>) -> Result<[BTreeSet<String>; 2]> {
        self.scan(|db| {
            let sql = "SELECT DISTINCT account, service FROM audit";
            let pairs: Vec<(Option<String>, Option<String>)> =
                db.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let (accounts, services): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            Ok([accounts, services].map(|names| names.into_iter().flatten().collect()))
        })
        .await
    }
}

impl Db<'_> {
    fn records(&self, query: &AuditQuery, limit: usize) -> Result<Vec<Record>> {
        let mut ids = Vec::new();
        self.each_match(query, |id, _| {
            ids.push(id);
            if ids.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        ids.truncate(limit);
        ids.sort_unstable();
        let mut records = ids.into_iter().map(|id| self.record(id)).collect::<Result<Vec<_>>>()?;
        self.add_what_was_asked(&mut records)?;
        Ok(records)
    }

    /// The entry with this id, which must exist.
    pub(crate) fn record(&self, id: i64) -> Result<Record> {
        let sql =
            "SELECT id, time, account, service, tool, capability, outcome, duration_ms, arguments,
                    result, approval, detail, hidden, token,
                    (SELECT label FROM token_details WHERE token_details.id = audit.token)
             FROM audit WHERE id = $1";
        self.one(sql, [id], |row| {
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
                asked: None,
            }))
        })
    }
}
