// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Uses of clients' own tools. Each of their events reaches another process, so the store ties them
//! together.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hub_api::{Outcome, Result, Time};
use rusqlite::params;

use crate::Store;
use crate::transaction::{Db, time};

/// How many uses wait for their outcome. An older one stays `allowed`.
const KEPT: u32 = 256;
/// How soon a second event for the same use follows the first.
const SECOND_EVENT_WITHIN: Duration = Duration::from_secs(60);

/// What finds the record of one use again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ToolUseKey {
    /// A keyed hash of what the events of the use have in common.
    pub key: String,
    /// Whether the client will announce the use a second time.
    pub is_announced_again: bool,
}

/// When a service was last used, as of one record of the trail.
#[derive(Clone, Copy, Debug, Default)]
pub struct LastUse {
    /// `None` if no use is on record.
    pub time: Option<Time>,
    /// The last record that was searched. The trail has no index by service.
    searched_to: i64,
}

impl Store {
    /// When an account last used `service`. Only the records that are newer than `known` are searched.
    pub async fn last_use(self: &Arc<Self>, service: String, known: LastUse) -> Result<LastUse> {
        self.scan(move |db| {
            let sql =
                "SELECT time FROM audit WHERE id > $1 AND service = $2 AND account IS NOT NULL
                       ORDER BY id DESC LIMIT 1";
            let found = db.first(sql, params![known.searched_to, service], |row| time(row, 0))?;
            Ok(LastUse { time: found.or(known.time), searched_to: db.newest_entry_id()? })
        })
        .await
    }

    /// Whether the use with this key has just been allowed, and was to be announced again. That is true only once.
    pub async fn claim_second_event(self: &Arc<Self>, key: String) -> Result<bool> {
        let first_event = move |db: &Db<'_>| {
            let sql = "SELECT record FROM tool_uses WHERE key = $1 AND second_event_by > $2";
            db.first(sql, params![key, db.now.unix_millis()], |row| row.get::<_, i64>(0))
        };
        if self.read(&first_event)?.is_none() {
            return Ok(false);
        }
        self.write(move |db| {
            let Some(record) = first_event(db)? else { return Ok(false) };
            db.execute("UPDATE tool_uses SET second_event_by = NULL WHERE record = $1", [record])?;
            Ok(true)
        })
        .await
    }

    /// Adds the outcome of the latest use with this key to the trail, if there is such a use. It may
    /// wait for a writer, so call it off the runtime.
    pub fn finish_tool_use(&self, key: &str, outcome: Outcome) -> Result<()> {
        self.write_without_sync(|db| {
            let sql = "SELECT max(record) FROM tool_uses WHERE key = $1";
            let Some(record) = db.one(sql, [key], |row| row.get::<_, Option<i64>>(0))? else {
                return Ok(());
            };
            db.execute("DELETE FROM tool_uses WHERE record = $1", [record])?;
            db.finish_record(record, outcome)
        })
    }

    /// Notes where a file was that the owner has applied.
    pub async fn note_applied_file(self: &Arc<Self>, path: String) -> Result<()> {
        let sql = "INSERT INTO applied_files (path) VALUES ($1) ON CONFLICT DO NOTHING";
        self.write(move |db| db.execute(sql, [path]).map(drop)).await
    }

    /// Every such file.
    pub fn applied_files(&self) -> Result<Vec<PathBuf>> {
        let path = |row: &rusqlite::Row<'_>| row.get::<_, String>(0).map(PathBuf::from);
        self.read(|db| db.all("SELECT path FROM applied_files", [], path))
    }
}

impl Db<'_> {
    /// Ties a use to the record that allows it.
    pub(crate) fn begin_tool_use(&self, record: i64, tool_use: &ToolUseKey) -> Result<()> {
        let by =
            tool_use.is_announced_again.then(|| self.now.plus(SECOND_EVENT_WITHIN).unix_millis());
        let sql = "INSERT INTO tool_uses (record, key, second_event_by) VALUES ($1, $2, $3)";
        self.execute(sql, params![record, tool_use.key, by])?;
        let sql = "DELETE FROM tool_uses
                   WHERE record <= (SELECT record FROM tool_uses ORDER BY record DESC LIMIT 1 OFFSET $1)";
        self.execute(sql, [KEPT]).map(drop)
    }
}
