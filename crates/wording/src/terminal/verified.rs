// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What `audit verify` says.

use hub_api::{Fault, FaultKind, GivenHead, Verified};

use super::{detail, style};
use crate::{count, time};

/// The verdict, each fault, what was not checked, and the head.
pub fn verified(report: &Verified) -> String {
    let checked = match report.checked {
        1 => "1 entry".to_owned(),
        many => format!("{many} entries"),
    };
    let verdict = if report.intact {
        format!("{} Checked {checked}.", style::good("The trail is intact."))
    } else {
        format!("{} Checked {checked}.", style::bad("The trail is not intact."))
    };
    let mut lines = vec![verdict];
    for fault in &report.faults {
        lines.push(detail("fault", style::plain(fault_in_words(fault))));
    }
    if report.more_faults > 0 {
        lines.push(detail("and", count(report.more_faults as usize, "more fault")));
    }
    lines.extend(report.given_head.map(|head| match head {
        GivenHead::Found => detail("your head", "is in the trail"),
        GivenHead::Pruned => detail(
            "your head",
            style::bad("cannot be compared, because retention has deleted its entry"),
        ),
        _ => {
            detail("your head", style::bad("is not in the trail, which was cut back or rewritten"))
        }
    }));
    lines.extend(report.began_at.map(|at| detail("began", time::local(at))));
    if report.unchained > 0 {
        let text = format!("{} from before the chain began", report.unchained);
        lines.push(detail("unchecked", style::caution(text)));
    }
    if let Some((before, last)) = report.pruned_before.zip(report.last_pruned) {
        let text = format!("entries from before {}, up to entry {last}", time::local(before));
        lines.push(detail("pruned", text));
    }
    lines.extend(report.head.as_ref().map(|head| detail("head", style::accent(head))));
    lines.push(style::dim(CANNOT_SHOW).to_string());
    let advice = if report.head.is_some() { KEEP_THE_HEAD } else { NO_HEAD_YET };
    lines.push(style::dim(advice).to_string());
    lines.join("\n")
}

const CANNOT_SHOW: &str =
    "This cannot show that an older copy was put back, or a change by someone who has the key.";
const KEEP_THE_HEAD: &str =
    "To find those too, keep the head on another machine, and pass it to a later check as --head.";
const NO_HEAD_YET: &str = "There is no head to keep until the next record is written.";

fn fault_in_words(fault: &Fault) -> String {
    let Fault { first, last, .. } = fault;
    let entries = if first == last {
        format!("entry {first} was")
    } else {
        format!("entries {first} to {last} were")
    };
    let what = match fault.kind {
        FaultKind::Changed => format!("{entries} changed, or written with another key"),
        FaultKind::Missing => format!("{entries} deleted, and not by retention"),
        FaultKind::Added => format!("{entries} added"),
        _ => format!(
            "at entry {last}, the note of the chain's ends was gone, changed or from another key"
        ),
    };
    match fault.found_at {
        Some(at) => format!("{what} (found {})", time::local(at)),
        None => what,
    }
}
