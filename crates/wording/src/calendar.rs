// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Days in one time zone. A day may have 23 or 25 hours, and need not start at midnight.

use hub_api::{Day, Time};
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan};

/// Ten years.
const MAX_DAYS: usize = 3653;

/// The days of one zone.
#[derive(Clone, Debug)]
pub struct Calendar(TimeZone);

impl Calendar {
    /// The machine's.
    pub fn system() -> Self {
        Self(TimeZone::system())
    }

    /// That of a zone such as `Europe/Berlin`, if this machine knows it.
    pub fn named(zone: &str) -> Option<Self> {
        TimeZone::get(zone).ok().map(Self)
    }

    /// One that is always so many minutes ahead of UTC.
    pub fn fixed(minutes: i32) -> Option<Self> {
        Offset::from_seconds(minutes.checked_mul(60)?).ok().map(TimeZone::fixed).map(Self)
    }

    /// The zone's name, or else its offset at `now`.
    pub fn zone(&self, now: Time) -> String {
        let offset = || format!("UTC{}", self.0.to_offset(timestamp(now)));
        self.0.iana_name().map_or_else(offset, str::to_owned)
    }

    /// The day `2026-01-31`.
    pub fn day(&self, date: &str) -> Result<Day, String> {
        let day = date.parse().ok().and_then(|date| self.day_at(date));
        day.ok_or_else(|| "expected a date such as 2026-01-31".to_owned())
    }

    /// The day that holds `time`.
    pub fn day_of(&self, time: Time) -> Option<Day> {
        self.day_at(self.date_of(time))
    }

    /// The last `count` days, up to the one that holds `now`.
    pub fn last_days(&self, count: usize, now: Time) -> Vec<Day> {
        let dates = self.date_of(now).series((-1).day()).take(count.min(MAX_DAYS));
        let mut days: Vec<_> = dates.filter_map(|date| self.day_at(date)).collect();
        days.reverse();
        days
    }

    /// The days from the one that holds `since` to the one that holds `now`: ten years' at most.
    pub fn days_since(&self, since: Time, now: Time) -> Vec<Day> {
        let apart = (self.date_of(now) - self.date_of(since)).get_days();
        self.last_days(usize::try_from(apart + 1).unwrap_or(0), now)
    }

    /// `time` as `strftime` spells it.
    pub fn format(&self, time: Time, format: &str) -> String {
        timestamp(time).to_zoned(self.0.clone()).strftime(format).to_string()
    }

    fn date_of(&self, time: Time) -> Date {
        self.0.to_datetime(timestamp(time)).date()
    }

    fn day_at(&self, date: Date) -> Option<Day> {
        let start = |date: Date| {
            let first = date.to_zoned(self.0.clone()).ok()?;
            Some(Time::from_unix_millis(first.timestamp().as_millisecond()))
        };
        Some(Day {
            date: date.to_string(),
            start: start(date)?,
            end: start(date.tomorrow().ok()?)?,
        })
    }
}

fn timestamp(time: Time) -> Timestamp {
    Timestamp::from_millisecond(time.unix_millis()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_follow_each_other_across_a_change_of_the_clocks() {
        for (zone, now, hours) in [
            ("CET-1CEST,M3.5.0,M10.5.0/3", "2026-03-30T12:00:00Z", [24, 23, 24]),
            ("CET-1CEST,M3.5.0,M10.5.0/3", "2026-10-26T12:00:00Z", [24, 25, 24]),
            // Here the day starts at one o'clock.
            ("CST5CDT,M3.2.0/0,M11.1.0/1", "2026-03-09T12:00:00Z", [24, 23, 24]),
        ] {
            let calendar = Calendar(TimeZone::posix(zone).unwrap());
            let now = now.parse().unwrap();
            let days = calendar.last_days(3, now);
            let length = |day: &Day| (day.end.unix_millis() - day.start.unix_millis()) / 3_600_000;
            assert_eq!(Vec::from_iter(days.iter().map(length)), hours);
            assert!(days.windows(2).all(|pair| pair[0].end == pair[1].start));
            assert_eq!(calendar.days_since(days[0].start, now), days);
            assert_eq!(calendar.day_of(days[1].end).as_ref(), Some(&days[2]));
        }
    }

    #[test]
    fn odd_dates_and_spans_are_refused_or_bounded() {
        let (calendar, now) =
            (Calendar::fixed(345).unwrap(), "2026-03-30T12:00:00Z".parse().unwrap());
        assert_eq!(calendar.zone(now), "UTC+05:45");
        assert!(
            ["2026-02-30", "9999-12-31", "yesterday"].iter().all(|it| calendar.day(it).is_err())
        );
        assert_eq!(calendar.days_since(Time::from_unix_millis(0), now).len(), MAX_DAYS);
        assert!(calendar.days_since(Time::from_unix_millis(1 << 42), now).is_empty());
        assert!(Calendar::fixed(i32::MAX).is_none() && Calendar::named("../etc/passwd").is_none());
    }
}
