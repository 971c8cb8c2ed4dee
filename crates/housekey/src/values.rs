// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Parsers of option values. clap puts the option and the value in front of each error.

use std::str::FromStr;
use std::time::Duration;

/// `90`, `1.5s`, `15m`, `12h`, `7d` or `2w`. A bare number is seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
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

/// `4096`, `64KiB` or `2MiB`, and more than nothing.
pub(crate) fn size(text: &str) -> Result<usize, String> {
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
pub(crate) fn count<T: FromStr + Default + PartialOrd>(text: &str) -> Result<T, String> {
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
