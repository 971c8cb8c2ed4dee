// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The stretch of time that `history` is asked about.

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Span as Length, Timestamp, ToSpan, Zoned};
use mcp_catalog::Object;
use serde_json::Value;

use super::filter::shown;

const DEFAULT_LENGTH: SignedDuration = SignedDuration::from_hours(24);
/// A week, and the hour that the end of summer time adds to one.
const MAX_LENGTH: SignedDuration = SignedDuration::from_hours(7 * 24 + 1);
pub(super) const FORMS: &str = "`8h` or `2d` (that long ago), `22:00`, `yesterday 22:00`, \
    `2026-12-24` or `2026-12-24 18:30`";

/// In the house's time zone, and never in the future.
#[derive(Debug)]
pub(super) struct Span {
    pub(super) since: Zoned,
    pub(super) until: Zoned,
    /// Whether a longer one was asked for.
    pub(super) is_cut: bool,
}

enum Moment {
    At(Zoned),
    /// A time of day, with no date.
    Daily(Time),
}

impl Span {
    /// A time of day is the last such time. As `until`, it is the first such time after `since`.
    pub(super) fn new(arguments: &Object, now: &Zoned) -> Result<Self, String> {
        let read = |key| match arguments.get(key).and_then(Value::as_str).map(str::trim) {
            None | Some("") => Ok(None),
            Some(text) => Moment::parse(text, now).map(Some).ok_or_else(|| {
                format!("`{key}` is `{}`, which is not a time; write {FORMS}", shown(text))
            }),
        };
        let (since, until) = Self::ends(read("since")?, read("until")?, now)
            .map_err(|_| "the time is out of range".to_owned())?;
        if since >= until {
            let [since, until] = [since, until].map(|end| end.strftime("%F %T %Z").to_string());
            return Err(format!("`since` is {since}, which is not before {until}"));
        }
        let is_cut = since.duration_until(&until) > MAX_LENGTH;
        let since = if is_cut { until.saturating_sub(7.days()) } else { since };
        // Whole seconds come back from Home Assistant as they were sent.
        Ok(Self {
            since: since.with().subsec_nanosecond(0).build().unwrap_or(since),
            until,
            is_cut,
        })
    }

    fn ends(
        since: Option<Moment>,
        until: Option<Moment>,
        now: &Zoned,
    ) -> Result<(Zoned, Zoned), jiff::Error> {
        let latest = match &until {
            Some(Moment::At(until)) => until.min(now),
            _ => now,
        };
        let since = match since {
            Some(Moment::At(since)) => Some(since),
            Some(Moment::Daily(time)) => Some(last(time, latest)?),
            None => None,
        };
        let until = match (&until, &since) {
            (Some(Moment::Daily(time)), Some(since)) => next(*time, since)?.min(now.clone()),
            (Some(Moment::Daily(time)), None) => last(*time, now)?,
            _ => latest.clone(),
        };
        Ok((since.unwrap_or_else(|| until.saturating_sub(DEFAULT_LENGTH)), until))
    }
}

impl Moment {
    fn parse(text: &str, now: &Zoned) -> Option<Self> {
        let zone = now.time_zone().clone();
        let lower = text.to_lowercase();
        let (first, rest) = lower.split_once(' ').unwrap_or((&lower, "00:00"));
        let day = match first {
            "now" if first == lower => return Some(Self::At(now.clone())),
            "today" => Some(now.date()),
            "yesterday" => now.date().yesterday().ok(),
            _ => None,
        };
        if let Some(day) = day {
            return day.to_datetime(time_of_day(rest.trim())?).to_zoned(zone).ok().map(Self::At);
        }
        if let Some(time) = time_of_day(text) {
            return Some(Self::Daily(time));
        }
        if let Ok(timestamp) = text.parse::<Timestamp>() {
            return Some(Self::At(timestamp.to_zoned(zone)));
        }
        if let Ok(local) = text.parse::<DateTime>() {
            return local.to_zoned(zone).ok().map(Self::At);
        }
        now.checked_sub(lower.parse::<Length>().ok()?.abs()).ok().map(Self::At)
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    ["%H:%M", "%H:%M:%S"].iter().find_map(|format| Time::strptime(format, text).ok())
}

fn last(time: Time, before: &Zoned) -> Result<Zoned, jiff::Error> {
    let day = if time < before.time() { before.date() } else { before.date().yesterday()? };
    day.to_datetime(time).to_zoned(before.time_zone().clone())
}

fn next(time: Time, after: &Zoned) -> Result<Zoned, jiff::Error> {
    let day = if time > after.time() { after.date() } else { after.date().tomorrow()? };
    day.to_datetime(time).to_zoned(after.time_zone().clone())
}
