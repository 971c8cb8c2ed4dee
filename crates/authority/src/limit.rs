// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `limit`: how often a role covers a call.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::Problem;

const UNITS: [(&str, u64); 3] = [("minute", 60), ("hour", 3600), ("day", 86_400)];

/// So many calls in any minute, hour or day, written as in `10/hour`. It displays in plain words:
/// "at most 10 times an hour".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    calls: u32,
    unit: &'static str,
    window: Duration,
}

impl Limit {
    /// How many calls fit in the window: at least one.
    pub fn calls(self) -> u32 {
        self.calls
    }

    /// How long a call counts.
    pub fn window(self) -> Duration {
        self.window
    }
}

impl FromStr for Limit {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let wrong = Problem::error(format!("`{text}` is not a limit"))
            .help("write a number of calls and `/minute`, `/hour` or `/day`, as in `10/hour`");
        let Some((calls, written_unit)) = text.split_once('/') else { return Err(wrong) };
        let Ok(calls) = calls.trim().parse() else { return Err(wrong) };
        if calls == 0 {
            return Err(wrong.help("to allow no calls, take the grant away"));
        }
        let written_unit = written_unit.trim();
        match UNITS.into_iter().find(|(unit, _)| *unit == written_unit) {
            Some((unit, seconds)) => Ok(Self { calls, unit, window: Duration::from_secs(seconds) }),
            None => Err(wrong.suggest(written_unit, UNITS.map(|(unit, _)| unit))),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { calls, unit, .. } = self;
        let article = if *unit == "hour" { "an" } else { "a" };
        match calls {
            1 => write!(f, "at most once {article} {unit}"),
            _ => write!(f, "at most {calls} times {article} {unit}"),
        }
    }
}
