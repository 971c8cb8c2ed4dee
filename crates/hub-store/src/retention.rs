// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Deleting the records that have grown old, without trusting the clock more than it deserves.
//!
//! A clock that jumps ahead makes every record look old. So records are aged by a *believed* time.
//! It follows the clock in small steps, and takes over a large step only after the hub has been
//! used on several more days without the clock going back.

use std::sync::Arc;
use std::time::Duration;

use hub_api::{Outcome, PRUNING, Result, Time};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::transaction::{Db, json, to_json};
use crate::{Entry, Store};

/// How many of the oldest entries one transaction looks at, so that pruning delays no call.
const PRUNE_STEP: i64 = 1000;

const DAY: i64 = 24 * 60 * 60 * 1000;
/// On how many different days the clock must stay ahead before a jump is believed.
const DAYS_OF_DOUBT: u32 = 7;
/// The largest jump that the owner confirms by setting the retention.
const OWNER_CONFIRMS: i64 = 31 * DAY;

/// What the store has seen of the clock. Times are milliseconds since the Unix epoch.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Belief {
    /// The clock's last reading.
    seen: i64,
    /// What records are aged by. It never goes back.
    believed: i64,
    /// The time if the first jump that is still in doubt was real.
    doubted: Option<i64>,
    /// On how many more days the clock has been read since that jump.
    days_in_doubt: u32,
    /// Set once the clock has been far behind.
    set_back: Option<SetBack>,
}

/// Entries that were written while the clock was behind look older than they are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct SetBack {
    first_id: i64,
    /// They are aged from this time instead.
    believed: i64,
}

impl Store {
    /// For how many days records are kept.
    pub fn audit_days(&self) -> Result<u32> {
        self.read(|db| db.audit_days())
    }

    /// The owner sets for how many days records are kept. Older ones are deleted at once.
    pub async fn set_audit_days(self: &Arc<Self>, days: u32) -> Result<()> {
        self.write(move |db| {
            // Before the record, whose own time must not count as evidence.
            let (mut belief, now) = (db.belief()?, db.now.unix_millis());
            if belief.believed - now > OWNER_CONFIRMS {
                // A store that began under a clock that was far ahead would never be pruned.
                belief = Belief::starting_at(now);
            } else if now - belief.believed <= OWNER_CONFIRMS {
                belief.believed = belief.believed.max(now);
            }
            db.put_belief(&belief)?;
            db.execute("UPDATE counters SET count = $1 WHERE name = 'audit_days'", [days])?;
            db.record_change("audit_retention", &json!({"days": days}))
        })
        .await?;
        while self.write(|db| db.prune_records(Duration::ZERO)).await? {}
        Ok(())
    }
}

impl Db<'_> {
    /// Deletes some entries that are too old, records that, and returns whether there may be more.
    ///
    /// `measured` is how long ago this process last called it, by a timer that no date affects.
    pub(crate) fn prune_records(&self, measured: Duration) -> Result<bool> {
        let (now, kept) = (self.now.unix_millis(), i64::from(self.audit_days()?) * DAY);
        // So a clock that is a little wrong shortens the retention by a tenth at most.
        let small_step = DAY.min(kept / 10);
        let measured = i64::try_from(measured.as_millis()).unwrap_or(0);

        let mut belief = self.belief()?;
        belief.follow(now, small_step + measured);
        if now < belief.believed - small_step {
            let sql = "SELECT id FROM audit WHERE time >= $1 ORDER BY id DESC LIMIT 1";
            let last_right =
                self.first(sql, [belief.believed - small_step], |row| row.get::<_, i64>(0))?;
            let first_id =
                belief.set_back.map_or(last_right.unwrap_or(0), |earlier| earlier.first_id);
            belief.set_back = Some(SetBack { first_id, believed: belief.believed });
        }
        let cutoff = belief.believed.min(now) - kept;
        belief.set_back.take_if(|set_back| set_back.believed < cutoff);
        self.put_belief(&belief)?;

        // The newest entry stays in any case, or ids would start again. Entries from the future are
        // passed over, or they would hold up those behind them.
        let old = self.all(
            "SELECT id FROM audit
             WHERE time < $1 AND id < $2 AND id < (SELECT max(id) FROM audit)
               AND id IN (SELECT id FROM audit WHERE time <= $3 ORDER BY id LIMIT $4)
             ORDER BY id",
            [
                cutoff,
                belief.set_back.map_or(i64::MAX, |set_back| set_back.first_id),
                now,
                PRUNE_STEP,
            ],
            |row| row.get(0),
        )?;
        if !old.is_empty() {
            let before = Time::from_unix_millis(cutoff);
            self.cut_from_chain(&old, before)?;
            let arguments = json!({"entries": old.len(), "before": before});
            let entry = Entry::by_owner(PRUNING, Outcome::Ok, self.now);
            self.insert_record(&Entry { arguments: Some(arguments.to_string()), ..entry })?;
        }
        Ok(!old.is_empty())
    }

    /// Starts from the newest record, in a store that has not noted the clock yet.
    pub(crate) fn begin_following_clock(&self) -> Result<()> {
        self.put_belief(&self.belief()?)
    }

    fn audit_days(&self) -> Result<u32> {
        Ok(self.counter("audit_days")?.try_into().unwrap_or(u32::MAX))
    }

    fn belief(&self) -> Result<Belief> {
        if let Some(belief) = self.first("SELECT belief FROM clock", [], |row| json(row, 0))? {
            return Ok(belief);
        }
        let newest =
            self.first("SELECT time FROM audit ORDER BY id DESC LIMIT 1", [], |row| row.get(0))?;
        let now = self.now.unix_millis();
        Ok(Belief::starting_at(newest.map_or(now, |newest: i64| newest.min(now))))
    }

    fn put_belief(&self, belief: &Belief) -> Result<()> {
        self.execute("DELETE FROM clock", [])?;
        self.execute("INSERT INTO clock (belief) VALUES ($1)", [to_json(belief)?]).map(drop)
    }
}

impl Belief {
    fn starting_at(time: i64) -> Self {
        Self { seen: time, believed: time, doubted: None, days_in_doubt: 0, set_back: None }
    }

    /// Takes in a reading of the clock. A step of up to `plausible` is believed at once.
    fn follow(&mut self, now: i64, plausible: i64) {
        let step = now - self.seen;
        let step = if (0..=plausible).contains(&step) { step } else { 0 };
        let is_new_day = now / DAY > self.seen / DAY;
        self.seen = now;
        self.believed = self.believed.max(now.min(self.believed + step));

        match self.doubted.map(|doubted| doubted + step) {
            _ if now <= self.believed => self.doubted = None,
            Some(doubted) if doubted <= now => {
                self.days_in_doubt += u32::from(is_new_day);
                self.doubted = Some(doubted);
                if self.days_in_doubt >= DAYS_OF_DOUBT {
                    self.believed = self.believed.max(doubted);
                    (self.doubted, self.days_in_doubt) = (Some(now), 0);
                }
            }
            // A new jump, or one that has been partly taken back.
            _ => (self.doubted, self.days_in_doubt) = (Some(now), 0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_is_far_ahead_for_under_a_week_is_never_believed() {
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..500 {
            let mut real = 20_000 * DAY;
            let mut belief = Belief::starting_at(real);
            for _ in 0..20 {
                for error in [random.i64(30..500) * DAY, 0] {
                    for _ in 0..random.usize(1..6) {
                        real += random.i64(0..DAY);
                        belief.follow(real + error, DAY);
                        assert!(belief.believed <= real, "{belief:?} at {real}");
                    }
                }
            }
        }
    }

    #[test]
    fn a_hub_that_is_used_once_a_week_is_at_most_two_rounds_of_doubt_behind() {
        let mut belief = Belief::starting_at(0);
        for week in 1..100 {
            belief.follow(week * 7 * DAY, DAY);
            assert!(belief.seen - belief.believed <= 2 * 7 * 7 * DAY, "{belief:?}");
        }
    }
}
