// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Times for people. JSON has RFC 3339 instead.

use hub_api::Time;

use crate::calendar::Calendar;
use crate::count;

/// The date and time in the machine's zone.
pub fn local(time: Time) -> String {
    Calendar::system().format(time, "%Y-%m-%d %H:%M:%S")
}

/// "3 minutes ago", "in 90 days".
pub fn relative(time: Time) -> String {
    let ahead = (time.unix_millis() - Time::now().unix_millis()) / 1000;
    let seconds = ahead.unsigned_abs() as usize;
    let (unit, noun) = match seconds {
        0..2 => return "just now".to_owned(),
        2..90 => (1, "second"),
        90..5400 => (60, "minute"),
        5400..129_600 => (3600, "hour"),
        _ => (86_400, "day"),
    };
    let span = count((seconds + unit / 2) / unit, noun);
    if ahead > 0 { format!("in {span}") } else { format!("{span} ago") }
}

/// "never", "in 7 days" or "expired 2 hours ago".
pub fn expiry(time: Option<Time>) -> String {
    match time {
        None => "never".to_owned(),
        Some(time) if time <= Time::now() => format!("expired {}", relative(time)),
        Some(time) => relative(time),
    }
}
