// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The chain over the audit trail.
//!
//! Each entry has a *link*: a keyed hash of its id, its columns and the link before it. So a changed
//! entry no longer fits its link, and a deleted one leaves a hole in the ids. The holes that retention
//! makes, and the newest entry, are in a sealed note: see [`Ends`].

mod ends;
#[cfg(test)]
mod tests;
mod verify;
mod walk;

use std::iter;

use hub_api::{Error, Result};
use ring::hmac;
use rusqlite::types::ValueRef;

use self::ends::Ends;
use crate::Keys;
use crate::transaction::Db;

/// The columns of an entry that its link covers. A new one goes at the end: a null adds nothing to a
/// link, so older links still fit.
macro_rules! columns {
    () => {
        "time, account, service, tool, capability, outcome, duration_ms, arguments, result,
         approval, detail, hidden, finishes, token"
    };
}
pub(crate) use columns;

/// An entry's values, in the order of [`columns`].
pub(crate) type Columns<'a> = [ValueRef<'a>; 14];

/// A keyed hash. It is all zeros before the first entry.
type Link = [u8; 32];

/// The keys that the chain is made with.
#[derive(Clone, Debug)]
pub(crate) struct ChainKeys {
    links: hmac::Key,
    ends: hmac::Key,
}

/// An entry's place in the chain.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    id: i64,
    link: Link,
}

impl ChainKeys {
    pub(crate) fn of(keys: &Keys) -> Self {
        let key = |purpose| hmac::Key::new(hmac::HMAC_SHA256, &keys.derive(purpose));
        Self { links: key("audit links"), ends: key("audit ends") }
    }

    fn link(&self, previous: &Link, id: i64, columns: &Columns<'_>) -> Link {
        let mut bytes = Vec::with_capacity(256);
        bytes.extend(previous);
        bytes.extend(id.to_le_bytes());
        // Each value has its column, its type and its length, so no two entries give the same bytes.
        for (column, value) in (0..).zip(columns) {
            let (kind, number, content) = match *value {
                ValueRef::Null => continue,
                ValueRef::Integer(number) => (b'i', number.to_le_bytes(), &[][..]),
                ValueRef::Real(number) => (b'r', number.to_le_bytes(), &[][..]),
                ValueRef::Text(text) => (b't', (text.len() as u64).to_le_bytes(), text),
                ValueRef::Blob(blob) => (b'b', (blob.len() as u64).to_le_bytes(), blob),
            };
            bytes.extend([column, kind]);
            bytes.extend(number);
            bytes.extend_from_slice(content);
        }
        let mut link = Link::default();
        link.copy_from_slice(hmac::sign(&self.links, &bytes).as_ref());
        link
    }
}

impl Db<'_> {
    /// Adds an entry to the trail, and returns its id.
    pub(crate) fn append(&self, columns: Columns<'_>) -> Result<i64> {
        let previous = self.last_place()?;
        let no_id = || Error::Store("the audit trail has no id left".to_owned());
        let id = previous.id.checked_add(1).ok_or_else(no_id)?;
        let link = self.chain_keys.link(&previous.link, id, &columns);

        let sql = concat!(
            "INSERT INTO audit (id, link, ",
            columns!(),
            ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)"
        );
        let values = [ValueRef::Integer(id), ValueRef::Blob(&link)].into_iter().chain(columns);
        let mut insert = self.connection.prepare_cached(sql)?;
        // A cached statement starts with every parameter null.
        for (number, value) in (1_usize..).zip(values).filter(|(_, value)| *value != ValueRef::Null)
        {
            insert.raw_bind_parameter(number, value)?;
        }
        insert.raw_execute()?;
        self.appended.set(Some(Place { id, link }));
        Ok(id)
    }

    /// The link of the entry `id`, if it is there. One that has no link gives all zeros.
    fn link_of(&self, id: i64) -> Result<Option<Link>> {
        let sql = "SELECT link FROM audit WHERE id = $1";
        self.first(sql, [id], |row| Ok(read_link(row.get_ref(0)?).unwrap_or_default()))
    }

    /// The newest entry's place.
    fn last_place(&self) -> Result<Place> {
        if let Some(place) = self.appended.get() {
            return Ok(place);
        }
        let sql = "SELECT id, link FROM audit ORDER BY id DESC LIMIT 1";
        let last = self.first(sql, [], |row| {
            Ok(Place { id: row.get(0)?, link: read_link(row.get_ref(1)?).unwrap_or_default() })
        })?;
        Ok(last.unwrap_or_default())
    }
}

/// The values of a row that has the [`columns`] from `first` on.
pub(crate) fn read_columns<'a>(
    row: &'a rusqlite::Row<'_>,
    first: usize,
) -> rusqlite::Result<Columns<'a>> {
    let mut columns: Columns<'_> = [ValueRef::Null; _];
    for (index, value) in iter::zip(first.., &mut columns) {
        *value = row.get_ref(index)?;
    }
    Ok(columns)
}

fn read_link(value: ValueRef<'_>) -> Option<Link> {
    value.as_blob().ok()?.try_into().ok()
}
