// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Counting the codes that agents try on a lock or an alarm.
//!
//! The count goes by the entity's id alone, so another account, service or process gains no tries.

use std::sync::Arc;
use std::time::Duration;

use hub_api::{Result, Time};
use rusqlite::params;

use crate::transaction::{Db, time};
use crate::{Store, random_id};

const DAY: Duration = Duration::from_hours(24);
/// How many wrong codes an entity takes, and in how long.
const LIMITS: [(u32, Duration); 2] = [(5, Duration::from_mins(15)), (10, DAY)];

/// A code that counts as wrong until it is forgotten.
#[derive(Clone, Debug)]
pub struct Guess {
    id: String,
    /// What it was tried on.
    pub entity_id: String,
}

/// An entity that has had too many wrong codes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Throttled {
    /// Its id.
    pub entity_id: String,
    /// When it takes another.
    pub until: Time,
}

impl Store {
    /// The first of these entities that takes no code now.
    pub fn throttled(&self, entity_ids: &[String]) -> Result<Option<Throttled>> {
        self.read(|db| db.throttled(entity_ids))
    }

    /// Counts a guess at each of these entities, or at none if one of them takes no code now.
    pub async fn count_guesses(
        self: &Arc<Self>,
        entity_ids: Vec<String>,
    ) -> Result<Result<Vec<Guess>, Throttled>> {
        if entity_ids.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        self.write(move |db| {
            if let Some(throttled) = db.throttled(&entity_ids)? {
                return Ok(Err(throttled));
            }
            db.execute("DELETE FROM guesses WHERE time <= $1", [db.now.minus(DAY).unix_millis()])?;
            let mut guesses = Vec::new();
            for entity_id in entity_ids {
                let id = random_id()?;
                let sql = "INSERT INTO guesses (id, entity, time) VALUES ($1, $2, $3)";
                db.execute(sql, params![id, entity_id, db.now.unix_millis()])?;
                guesses.push(Guess { id, entity_id });
            }
            Ok(Ok(guesses))
        })
        .await
    }

    /// Takes back guesses that were right, or never sent. Earlier wrong ones still count.
    pub async fn forget_guesses(self: &Arc<Self>, guesses: Vec<Guess>) -> Result<()> {
        if guesses.is_empty() {
            return Ok(());
        }
        self.write(move |db| {
            for guess in &guesses {
                db.execute("DELETE FROM guesses WHERE id = $1", [&guess.id])?;
            }
            Ok(())
        })
        .await
    }
}

impl Db<'_> {
    /// With a limit of N, an entity takes a code once its Nth latest has left the window.
    fn throttled(&self, entity_ids: &[String]) -> Result<Option<Throttled>> {
        let sql = "SELECT time FROM guesses WHERE entity = $1 ORDER BY time DESC LIMIT 1 OFFSET $2";
        for entity_id in entity_ids {
            let mut until = self.now;
            for (count, window) in LIMITS {
                let nth = self.first(sql, params![entity_id, count - 1], |row| time(row, 0))?;
                until = nth.map_or(until, |nth| until.max(nth.plus(window)));
            }
            if self.now < until {
                return Ok(Some(Throttled { entity_id: entity_id.clone(), until }));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicI64, Ordering};

    use super::*;

    #[tokio::test]
    async fn an_entity_takes_five_wrong_codes_in_a_while_and_ten_in_a_day() {
        static MINUTE: AtomicI64 = AtomicI64::new(0);
        let at = |minute: i64| Time::from_unix_millis(1_800_000_000_000 + minute * 60_000);
        let folder = tempfile::tempdir().unwrap();
        let now = move || at(MINUTE.load(Ordering::Relaxed));
        let store = Store::open(folder.path(), None, Duration::from_secs(60), now).unwrap();
        let guess = async |ids: &[&str]| {
            store.count_guesses(ids.iter().map(|&id| id.to_owned()).collect()).await.unwrap()
        };
        for (start, until) in [(0, 15), (15, 24 * 60), (24 * 60, 24 * 60 + 15)] {
            MINUTE.store(start, Ordering::Relaxed);
            for _ in 0..5 {
                let right = guess(&["lock.a"]).await.unwrap();
                store.forget_guesses(right).await.unwrap();
                guess(&["lock.a"]).await.unwrap();
            }
            // A call that is refused counts against none of its entities.
            for _ in 0..6 {
                let throttled = guess(&["lock.b", "lock.a"]).await.unwrap_err();
                assert_eq!(throttled, Throttled { entity_id: "lock.a".into(), until: at(until) });
            }
        }
    }
}
