// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An open transaction, and the helpers that every query uses.
//!
//! Queries are methods of [`Db`], in the file of their topic. Outside `schema` they keep to the SQL
//! that PostgreSQL reads too.

use std::cell::Cell;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use hub_api::{Error, Result, Time};
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior};

use crate::chain::{ChainKeys, Place};

/// What every transaction on one store is given.
pub(crate) struct Context {
    pub(crate) now: Box<dyn Fn() -> Time + Send + Sync>,
    pub(crate) chain_keys: ChainKeys,
}

/// An open transaction.
#[derive(Debug)]
pub(crate) struct Db<'a> {
    pub(crate) connection: &'a Connection,
    /// When the transaction began, after any wait for the lock.
    pub(crate) now: Time,
    /// The id of the owner's token, if the transaction serves a request that came with one.
    pub(crate) token: Option<&'a Arc<str>>,
    pub(crate) chain_keys: &'a ChainKeys,
    /// The newest entry that it has added to the audit trail.
    pub(crate) appended: &'a Cell<Option<Place>>,
    /// Set if a later transaction is sure to add an entry, and so can note where the chain ends.
    pub(crate) end_can_wait: &'a Cell<bool>,
}

/// Runs `work` in one transaction, which an error rolls back.
pub(crate) fn transact<T>(
    connection: &mut Connection,
    behavior: TransactionBehavior,
    context: &Context,
    work: impl FnOnce(&Db<'_>) -> Result<T>,
) -> Result<T> {
    // rusqlite's own transaction would parse these statements anew for every call.
    let begin =
        if matches!(behavior, TransactionBehavior::Deferred) { "BEGIN" } else { "BEGIN IMMEDIATE" };
    connection.prepare_cached(begin)?.execute([])?;
    let _rollback = RollbackUnlessEnded(connection);
    let db = Db {
        connection,
        now: (context.now)(),
        token: None,
        chain_keys: &context.chain_keys,
        appended: &Cell::default(),
        end_can_wait: &Cell::default(),
    };
    let value = work(&db)?;
    if db.appended.get().is_some() && !db.end_can_wait.get() {
        db.note_end()?;
    }
    db.execute("COMMIT", [])?;
    Ok(value)
}

struct RollbackUnlessEnded<'a>(&'a Connection);

impl Drop for RollbackUnlessEnded<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}

// SQLite numbers `$1`, `$2`, ... by first appearance, so each statement uses them in order.
impl Db<'_> {
    pub(crate) fn epoch(&self) -> Result<i64> {
        self.counter("epoch")
    }

    pub(crate) fn advance_epoch(&self) -> Result<i64> {
        self.advance("epoch")
    }

    pub(crate) fn counter(&self, name: &str) -> Result<i64> {
        self.one("SELECT count FROM counters WHERE name = $1", [name], |row| row.get(0))
    }

    pub(crate) fn advance(&self, counter: &str) -> Result<i64> {
        self.execute("UPDATE counters SET count = count + 1 WHERE name = $1", [counter])?;
        self.counter(counter)
    }

    /// Returns how many rows changed.
    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    pub(crate) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl ReadRow<T>,
    ) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, read)?)
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl ReadRow<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl ReadRow<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<Result<_, _>>()?)
    }

    /// Reads rows one at a time, until `visit` has had enough.
    pub(crate) fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()?
            && visit(row)?.is_continue()
        {}
        Ok(())
    }
}

pub(crate) trait ReadRow<T>: FnMut(&Row<'_>) -> rusqlite::Result<T> {}
impl<T, F: FnMut(&Row<'_>) -> rusqlite::Result<T>> ReadRow<T> for F {}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Store(error.to_string()))
}

/// A column's text without a copy. Null is empty.
pub(crate) fn text<'a>(row: &'a Row<'_>, column: usize) -> &'a str {
    row.get_ref(column).ok().and_then(|value| value.as_str().ok()).unwrap_or_default()
}

/// Reads a column of JSON.
pub(crate) fn json<T: serde::de::DeserializeOwned>(
    row: &Row<'_>,
    column: usize,
) -> rusqlite::Result<T> {
    let text: Option<String> = row.get(column)?;
    serde_json::from_str(text.as_deref().unwrap_or("null"))
        .map_err(|error| malformed(column, error))
}

/// Reads a column that holds the name of an enum's variant.
pub(crate) fn variant<T: serde::de::DeserializeOwned>(
    row: &Row<'_>,
    column: usize,
) -> rusqlite::Result<T> {
    serde_json::from_value(row.get::<_, String>(column)?.into())
        .map_err(|error| malformed(column, error))
}

fn malformed(column: usize, error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
}

pub(crate) fn time(row: &Row<'_>, column: usize) -> rusqlite::Result<Time> {
    row.get(column).map(Time::from_unix_millis)
}

pub(crate) fn optional_time(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<Time>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Time::from_unix_millis))
}
