// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The words that `audit summary` and the console's Activity page share.

use hub_api::{Activity, SavingRule};

use crate::Calendar;

/// "4,600".
pub fn figure(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

/// Like [`count`](crate::count), with the thousands set apart: "1 call", "4,600 calls".
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", figure(number), if number == 1 { "" } else { "s" })
}

/// "8 s", "3 min", "1 h 20 min".
pub fn wait(ms: u64) -> String {
    match ms / 1000 {
        0 => "under 1 s".to_owned(),
        seconds @ 1..120 => format!("{seconds} s"),
        seconds @ 120..3600 => format!("{} min", seconds / 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Says how far back the trail goes, and so for how long an unused grant is known to be unused.
pub fn trail_reach(activity: &Activity, calendar: &Calendar) -> String {
    match activity.trail_since {
        Some(time) => format!("The trail reaches back to {}.", calendar.format(time, "%-d %B %Y")),
        None => "The trail is empty.".to_owned(),
    }
}

/// What the rule allows: "commands that start with `docker ps`, for paths in the root".
pub fn rule_words(rule: &SavingRule) -> String {
    if rule.prefixes.is_empty() {
        return rule.rule.clone();
    }
    let prefixes = Vec::from_iter(rule.prefixes.iter().map(|prefix| format!("`{prefix}`")));
    format!("commands that start with {}, for paths in the root", prefixes.join(" or "))
}

/// How the owner gets the rule: a sentence, and the commands that follow it.
pub fn rule_steps(rule: &SavingRule) -> (&'static str, Vec<String>) {
    let SavingRule { account, service, prefixes, wide, .. } = rule;
    if prefixes.is_empty() {
        let command = format!("housekey approve ID --always{}", if *wide { " --wide" } else { "" });
        return ("When it next asks, choose this rule on its card, or run:", vec![command]);
    }
    let add = |prefix: &String| {
        format!("housekey rules add {account} {service} '{}'", prefix.replace('\'', r"'\''"))
    };
    ("To add it, run:", prefixes.iter().map(add).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_and_waits_read_well() {
        assert_eq!([0, 999, 1000, 1_234_567].map(figure), ["0", "999", "1,000", "1,234,567"]);
        let waits = [999, 119_999, 120_000, 4_800_000].map(wait);
        assert_eq!(waits, ["under 1 s", "119 s", "2 min", "1 h 20 min"]);
    }
}
