// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Parsers of what the owner types. An error says what was expected, and the caller adds where.

use std::str::FromStr;
use std::time::Duration;

use hub_api::Time;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// `90`, `1.5s`, `15m`, `12h`, `7d` or `2w`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parse = || {
        let (number, unit) = split_unit(text);
        let seconds = match unit {
            "ms" => 0.001,
            "" | "s" => 1.0,
            "m" | "min" => 60.0,
            "h" => 3600.0,
            "d" => 86_400.0,
            "w" => 604_800.0,
            _ => return None,
        };
        // Bounded, so that adding it to a clock's reading cannot overflow.
        let span = Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds).ok()?;
        (span.as_secs() <= u32::MAX.into()).then_some(span)
    };
    parse().ok_or_else(|| "expected a duration such as 90s, 15m, 12h or 7d".to_owned())
}

/// A span before now, a time with its offset, or a date or time in the machine's zone.
pub fn point_in_time(text: &str) -> Result<Time, String> {
    let ago = || duration(text).ok().map(|span| Time::now().minus(span));
    let local = || {
        let zoned = text.parse::<DateTime>().ok()?.to_zoned(TimeZone::system()).ok()?;
        zoned.timestamp().to_string().parse().ok()
    };
    let parsed = text.parse().ok().or_else(local).or_else(ago);
    parsed.ok_or_else(|| {
        "expected a span such as 2h or 7d, or a time such as 2026-01-31T08:00".into()
    })
}

/// `4096`, `64KiB` or `2MiB`, and above zero.
pub fn size(text: &str) -> Result<usize, String> {
    let parse = || {
        let (number, unit) = split_unit(text);
        let shift = match unit.to_ascii_lowercase().as_str() {
            "" | "b" => 0,
            "k" | "kib" => 10,
            "m" | "mib" => 20,
            "g" | "gib" => 30,
            _ => return None,
        };
        count::<usize>(number).ok()?.checked_mul(1 << shift)
    };
    parse().ok_or_else(|| "expected a size such as 4096, 64KiB or 2MiB".to_owned())
}

/// A whole number above zero.
pub fn count<T: FromStr + Default + PartialOrd>(text: &str) -> Result<T, String> {
    let number = text.trim().parse().ok().filter(|number| *number > T::default());
    number.ok_or_else(|| "expected a whole number above zero".to_owned())
}

fn split_unit(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    (number.trim_end(), unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_scale_and_nonsense_is_refused() {
        let millis = ["0", "1.5", "250ms", "2 m", "7d"].map(|t| duration(t).unwrap().as_millis());
        assert_eq!(millis, [0, 1500, 250, 120_000, 604_800_000]);
        for text in ["", "-1", "d", "1y", "inf", "1e9", "99999999999999w"] {
            assert!(duration(text).is_err(), "{text}");
        }
        assert_eq!(["7", "2KiB", "1m"].map(size), [Ok(7), Ok(2048), Ok(1 << 20)]);
        for text in ["0", "1.5k", "1TiB", "99999999999999999g"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
