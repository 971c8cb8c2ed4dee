// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Connections and migrations: all that is particular to SQLite.

use std::path::Path;
use std::time::{Duration, Instant};

use hub_api::{Error, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::epoch_file::EpochFile;
use crate::transaction::{Context, transact};

/// Migration `n` takes a store from version `n - 1` to `n`. A released one is never edited.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
];

/// The first version whose audit trail is a chain.
const FIRST_WITH_CHAIN: usize = 4;

/// What a commit survives.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Durability {
    /// The death of the process. Costs no `fsync`.
    Crash,
    /// Loss of power too.
    PowerLoss,
}

pub(crate) fn connect(path: &Path, wait: Duration, durability: Durability) -> Result<Connection> {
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

/// The connection in `kept`, which is made when it is first needed. Each costs a reading of the schema.
pub(crate) fn connected(
    kept: &mut Option<Connection>,
    connect: impl FnOnce() -> Result<Connection>,
) -> Result<&mut Connection> {
    match kept {
        Some(connection) => Ok(connection),
        None => Ok(kept.insert(connect()?)),
    }
}

/// Makes a connection fail rather than wait for the lock, and leave checkpoints to the others.
pub(crate) fn never_block(connection: &Connection) -> Result<()> {
    connection.busy_timeout(Duration::ZERO)?;
    never_copy_log_unasked(connection)
}

/// Keeps a commit from going on to copy a long log into the database.
pub(crate) fn never_copy_log_unasked(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch("PRAGMA wal_autocheckpoint = 0")?)
}

/// How many pages SQLite's log has.
pub(crate) fn log_pages(connection: &Connection) -> Result<i64> {
    Ok(connection.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))?)
}

/// Copies the log into the database, as far as no reader needs the old pages, and holds up nobody.
/// Returns how many of its pages are copied now.
pub(crate) fn copy_log(connection: &Connection) -> Result<i64> {
    Ok(connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |row| row.get(2))?)
}

/// Copies the rest while every writer waits, so that the next commit starts the log anew. It soon gives
/// up if a reader is in the way. Afterwards the connection waits for locks for `wait` again.
pub(crate) fn restart_log(connection: &Connection, wait: Duration) -> Result<()> {
    connection.busy_timeout(Duration::from_millis(50))?;
    let restarted = connection.query_row("PRAGMA wal_checkpoint(RESTART)", [], |_| Ok(()));
    connection.busy_timeout(wait)?;
    Ok(restarted?)
}

/// Empties the log, unless another connection is using it.
pub(crate) fn checkpoint(connection: &Connection) -> Result<()> {
    Ok(connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
}

/// Brings the store to this build's version. One that is there already is not written to.
pub(crate) fn migrate(
    connection: &mut Connection,
    epoch_file: &EpochFile,
    wait: Duration,
    context: &Context,
) -> Result<()> {
    let is_current = version(connection)? == MIGRATIONS.len();
    use_wal(connection, wait)?;
    if is_current {
        return Ok(());
    }
    transact(connection, TransactionBehavior::Immediate, context, |db| {
        // Another process may have migrated while this one waited for the lock.
        let found = version(db.connection)?;
        for migration in MIGRATIONS.iter().skip(found) {
            db.connection.execute_batch(migration)?;
        }
        db.connection.execute_batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))?;
        db.begin_following_clock()?;
        if found < FIRST_WITH_CHAIN {
            db.begin_chain()?;
        }
        // A process of an earlier release reloads on this, and so finds that it must stop.
        epoch_file.write(db.advance_epoch()?)
    })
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

/// The store's schema version, or an error if it is newer than this build knows.
pub(crate) fn version(connection: &Connection) -> Result<usize> {
    let found: u32 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    let known = MIGRATIONS.len() as u32;
    if found > known {
        return Err(Error::NewerStore { found, known });
    }
    Ok(found as usize)
}
