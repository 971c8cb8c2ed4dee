// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Audit records, one to a line.

use hub_api::{Outcome, Record};

use super::{detail, hidden_details, style, table, value_details};
use crate::activity::wait;
use crate::{Shown, time};

/// With `is_verbose`, each is followed by its whole arguments and result.
pub fn records(records: &[Record], is_verbose: bool) -> String {
    let rows = records.iter().map(|record| {
        let has_arguments = !is_verbose && !record.call_arguments().is_null();
        let arguments = has_arguments.then(|| Shown::json(&record.main_arguments()).cut(80));
        let duration = record.duration_ms.map(|ms| format!("{ms} ms"));
        [
            style::dim(time::local(record.time)),
            record.account.as_ref().map_or(style::dim(record.actor()), style::plain),
            style::exact(&Shown::name(&record.tool).cut(64)).bold(),
            outcome(record.outcome),
            style::dim(duration.unwrap_or_default()),
            style::exact(&arguments.unwrap_or_default()),
        ]
    });
    let mut lines = Vec::new();
    for (line, record) in table(rows).into_iter().zip(records) {
        lines.push(line);
        lines.extend(hidden_details(record.call_hidden()));
        if is_verbose {
            lines.extend(details(record));
        } else if let Some(why) = record.detail.as_ref().filter(|_| record.outcome.is_refusal()) {
            lines.push(detail("reason", style::exact(&Shown::sentence(why).cut(160))));
        }
    }
    lines.join("\n")
}

fn outcome(outcome: Outcome) -> style::Styled {
    match outcome {
        Outcome::Ok | Outcome::Approved | Outcome::Allowed => style::good(outcome),
        Outcome::Error | Outcome::Denied | Outcome::Invalid | Outcome::Rejected => {
            style::bad(outcome)
        }
        _ => style::caution(outcome),
    }
}

fn details(record: &Record) -> Vec<String> {
    let mut lines = Vec::new();
    let token = Vec::from_iter(record.token.iter().chain(&record.token_label).cloned()).join(" ");
    let texts = [
        ("capability", &record.capability),
        ("token", &Some(token).filter(|token| !token.is_empty())),
        ("approval", &record.approval),
        ("asked", &record.asked.as_ref().and_then(|asked| asked.detail.clone())),
        ("waited", &record.waited_ms().map(wait)),
        ("detail", &record.detail),
    ];
    for (label, text) in texts {
        lines.extend(text.as_ref().map(|text| detail(label, style::quoting(text))));
    }
    for (label, value) in [("arguments", record.call_arguments()), ("result", &record.result)] {
        if !value.is_null() {
            lines.extend(value_details(label, value));
        }
    }
    lines
}
