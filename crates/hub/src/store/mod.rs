// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The store: one SQLite database that several processes share.
//!
//! All SQL is in this module, and outside `schema` it keeps to what PostgreSQL reads too. Queries
//! are methods of [`Db`], a file to a table; callers compose them inside one transaction.

mod approvals;
mod audit;
mod beacon;
pub(crate) mod files;
mod proposals;
mod rules;
mod schema;
mod secrets;
mod state;
mod tokens;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior};

use self::beacon::Beacon;
use self::schema::Durability;
pub(crate) use self::secrets::SealedSecret;
pub(crate) use self::state::{ROLES, StoredService};
use crate::sync::lock;
use crate::{Error, Result, Time};

const DATABASE: &str = "housekey.db";
const BEACON: &str = "housekey.epoch";

#[derive(Debug)]
pub(crate) struct Store {
    path: PathBuf,
    wait: Duration,
    /// Apart from the writer, so that reading never waits for another process's lock.
    reader: Mutex<Connection>,
    writer: Mutex<Connection>,
    beacon: Beacon,
}

impl Store {
    /// Opens or creates the store in `folder`. A write gives up after `wait` for the lock.
    pub(crate) fn open(folder: &Path, wait: Duration) -> Result<Self> {
        let path = folder.join(DATABASE);
        files::prepare_folder(folder).map_err(Error::file(folder))?;
        files::ensure_exists(&path).map_err(Error::file(&path))?;
        let beacon = folder.join(BEACON);
        let beacon = Beacon::open(&beacon).map_err(Error::file(&beacon))?;

        let connect = || {
            let mut writer = schema::connect(&path, wait, Durability::PowerLoss)?;
            schema::migrate(&mut writer, &beacon, wait)?;
            Ok((schema::connect(&path, wait, Durability::Crash)?, writer))
        };
        let (reader, writer) = connect().map_err(|error| match error {
            Error::Store(cause) => Error::Store(format!("`{}`: {cause}", path.display())),
            other => other,
        })?;
        Ok(Self { path, wait, reader: Mutex::new(reader), writer: Mutex::new(writer), beacon })
    }

    /// Whether nothing that a decision reads has changed since `epoch`.
    pub(crate) fn is_at(&self, epoch: i64) -> Result<bool> {
        Ok(self.beacon.read() == Some(epoch) || self.read(|db| db.epoch())? == epoch)
    }

    /// Reads from one consistent view. Never waits for a writer, so async code may call it for
    /// a few rows; [`Self::scan`] is for more.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Db<'_>) -> Result<T>) -> Result<T> {
        transact(&mut lock(&self.reader), TransactionBehavior::Deferred, work)
    }

    /// Reads off the runtime, on a connection of its own, so that no call waits for it.
    pub(crate) async fn scan<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.unblock(|store| {
            transact(&mut store.connection()?.0, TransactionBehavior::Deferred, work)
        })
        .await
    }

    /// Writes in one transaction, which an error rolls back. For rows that no snapshot holds.
    pub(crate) async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.unblock(|store| {
            transact(&mut lock(&store.writer), TransactionBehavior::Immediate, work)
        })
        .await
    }

    /// Like [`Self::write`], and makes every process reload its snapshot before its next call.
    pub(crate) async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Db<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(self);
        self.write(move |db| {
            db.version()?;
            let value = work(db)?;
            let epoch = db.advance_epoch()?;
            store.beacon.write(epoch).map_err(Error::file(&store.path.with_file_name(BEACON)))?;
            Ok(value)
        })
        .await
    }

    /// Another connection, whose commits survive a crash but cost no `fsync`.
    pub(crate) fn connection(&self) -> Result<Link> {
        schema::connect(&self.path, self.wait, Durability::Crash).map(Link)
    }

    /// Like [`Self::connection`], for a thread that must not block: it fails rather than wait for
    /// the lock, and leaves checkpoints to the others.
    pub(crate) fn hasty_connection(&self) -> Result<Link> {
        let link = self.connection()?;
        schema::never_block(&link.0)?;
        Ok(link)
    }

    async fn unblock<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(self);
        let done = tokio::task::spawn_blocking(move || work(&store)).await;
        done.map_err(|error| Error::Store(error.to_string()))?
    }
}

/// A connection of its holder's own.
#[derive(Debug)]
pub(crate) struct Link(Connection);

impl Link {
    pub(crate) fn write<T>(&mut self, work: impl FnOnce(&Db<'_>) -> Result<T>) -> Result<T> {
        transact(&mut self.0, TransactionBehavior::Immediate, work)
    }
}

fn transact<T>(
    connection: &mut Connection,
    behavior: TransactionBehavior,
    work: impl FnOnce(&Db<'_>) -> Result<T>,
) -> Result<T> {
    let transaction = connection.transaction_with_behavior(behavior)?;
    let value = work(&Db(&transaction))?;
    transaction.commit()?;
    Ok(value)
}

/// An open transaction.
#[derive(Debug)]
pub(crate) struct Db<'a>(&'a Connection);

// SQLite numbers `$1`, `$2`, ... by first appearance, so each statement uses them in order.
impl Db<'_> {
    pub(crate) fn epoch(&self) -> Result<i64> {
        self.counter("epoch")
    }

    fn advance_epoch(&self) -> Result<i64> {
        self.advance("epoch")
    }

    fn counter(&self, name: &str) -> Result<i64> {
        self.one("SELECT count FROM counters WHERE name = $1", [name], |row| row.get(0))
    }

    fn advance(&self, counter: &str) -> Result<i64> {
        self.execute("UPDATE counters SET count = count + 1 WHERE name = $1", [counter])?;
        self.counter(counter)
    }

    /// Returns how many rows changed.
    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.0.prepare_cached(sql)?.execute(params)?)
    }

    fn one<T>(&self, sql: &str, params: impl Params, read: impl ReadRow<T>) -> Result<T> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read)?)
    }

    fn first<T>(&self, sql: &str, params: impl Params, read: impl ReadRow<T>) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl ReadRow<T>) -> Result<Vec<T>> {
        Ok(self.0.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}

trait ReadRow<T>: FnMut(&Row<'_>) -> rusqlite::Result<T> {}
impl<T, F: FnMut(&Row<'_>) -> rusqlite::Result<T>> ReadRow<T> for F {}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Store(error.to_string()))
}

/// Reads a column of JSON.
fn json<T: serde::de::DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    let text: Option<String> = row.get(column)?;
    serde_json::from_str(text.as_deref().unwrap_or("null"))
        .map_err(|error| malformed(column, error))
}

/// Reads a column that holds the name of an enum's variant.
fn variant<T: serde::de::DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into())
        .map_err(|error| malformed(column, error))
}

fn malformed(column: usize, error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
}

fn time(row: &Row<'_>, column: usize) -> rusqlite::Result<Time> {
    row.get(column).map(Time::from_unix_millis)
}

fn optional_time(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<Time>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Time::from_unix_millis))
}
