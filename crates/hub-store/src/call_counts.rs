// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the metrics read: the calls that every process has added to the trail, and what waits.

use std::sync::Arc;

use hub_api::{Outcome, Result};

use crate::Store;
use crate::transaction::{Db, variant};

/// How many entries one read looks at.
const STEP: i64 = 10_000;

/// One call.
#[derive(Clone, Debug)]
pub struct CountedCall {
    /// Absent for an unknown tool.
    pub service: Option<String>,
    /// How it ended. For a client's own tool that was let through, it is `allowed`.
    pub outcome: Outcome,
    /// Absent for a client's own tool.
    pub duration_ms: Option<u32>,
}

/// The calls in one stretch of the trail.
#[derive(Clone, Debug)]
pub struct CountedCalls {
    /// In no order.
    pub calls: Vec<CountedCall>,
    /// The id of the last entry in the stretch.
    pub last_id: i64,
}

impl Store {
    /// The id of the trail's newest entry, or 0.
    pub fn newest_entry_id(&self) -> Result<i64> {
        self.read(|db| db.newest_entry_id())
    }

    /// The calls in the next stretch of entries after `id`, which ends at `newest` or before it.
    ///
    /// Each call is in one stretch only: that of its final entry, the one with a duration. A client
    /// may never say how its own tool ended, so that is counted when it is allowed, and not again.
    pub async fn calls_after(self: &Arc<Self>, id: i64, newest: i64) -> Result<CountedCalls> {
        let sql = "SELECT service, outcome, duration_ms FROM audit
                   WHERE id > $1 AND id <= $2 AND account IS NOT NULL
                     AND (outcome = 'allowed' OR duration_ms IS NOT NULL)
                     AND NOT EXISTS (SELECT 1 FROM audit AS earlier
                                     WHERE earlier.id = audit.finishes
                                       AND earlier.outcome = 'allowed')";
        let last_id = newest.min(id.saturating_add(STEP));
        self.scan(move |db| {
            let calls = db.all(sql, [id, last_id], |row| {
                let outcome = variant(row, 1)?;
                Ok(CountedCall { service: row.get(0)?, outcome, duration_ms: row.get(2)? })
            })?;
            Ok(CountedCalls { calls, last_id })
        })
        .await
    }

    /// How many approvals wait for the owner.
    pub async fn count_waiting_approvals(self: &Arc<Self>) -> Result<u32> {
        let sql = "SELECT count(*) FROM approvals WHERE status = 'pending' AND expires_at > $1";
        self.scan(move |db| db.one(sql, [db.now.unix_millis()], |row| row.get(0))).await
    }
}

impl Db<'_> {
    pub(crate) fn newest_entry_id(&self) -> Result<i64> {
        self.one("SELECT coalesce(max(id), 0) FROM audit", [], |row| row.get(0))
    }
}
