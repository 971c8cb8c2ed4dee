// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Connections and migrations: all that is particular to SQLite.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::Db;
use super::beacon::Beacon;
use crate::{Error, Result};

/// Migration `n` takes a store from version `n - 1` to `n`. A released one is never edited.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

/// What a commit survives.
#[derive(Clone, Copy, Debug)]
pub(super) enum Durability {
    /// The death of the process. Costs no `fsync`.
    Crash,
    /// Loss of power too.
    PowerLoss,
}

pub(super) fn connect(path: &Path, wait: Duration, durability: Durability) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(wait)?;
    connection.set_prepared_statement_cache_capacity(32);
    let synchronous = match durability {
        Durability::Crash => "NORMAL",
        Durability::PowerLoss => "FULL",
    };
    connection.execute_batch(&format!(
        "PRAGMA synchronous = {synchronous}; PRAGMA foreign_keys = ON; PRAGMA cache_size = -512;
         PRAGMA journal_size_limit = 16777216;"
    ))?;
    Ok(connection)
}

pub(super) fn never_block(connection: &Connection) -> Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    Ok(connection.execute_batch("PRAGMA wal_autocheckpoint = 0")?)
}

/// Brings the store to this build's version. One that is there already is not written to.
pub(super) fn migrate(connection: &mut Connection, beacon: &Beacon, wait: Duration) -> Result<()> {
    let is_current = Db(connection).version()? == MIGRATIONS.len();
    use_wal(connection, wait)?;
    if is_current {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have migrated while this one waited for the lock.
    let version = Db(&transaction).version()?;
    for migration in MIGRATIONS.iter().skip(version) {
        transaction.execute_batch(migration)?;
    }
    transaction.execute_batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))?;
    // A process of an earlier release reloads on this, and so finds that it must stop.
    let epoch = Db(&transaction).advance_epoch()?;
    beacon.write(epoch).map_err(|error| Error::Store(error.to_string()))?;
    Ok(transaction.commit()?)
}

/// SQLite does not wait for the lock that changing the journal mode needs, so this does.
fn use_wal(connection: &Connection, wait: Duration) -> Result<()> {
    let started = Instant::now();
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < wait =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            switched => return Ok(switched?),
        }
    }
}

impl Db<'_> {
    /// The store's schema version, or an error if it is newer than this build knows.
    pub(crate) fn version(&self) -> Result<usize> {
        let found: u32 = self.0.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        let known = MIGRATIONS.len() as u32;
        if found > known {
            return Err(Error::NewerStore { found, known });
        }
        Ok(found as usize)
    }
}
