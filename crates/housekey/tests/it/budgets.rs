// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A role's `limit` across processes.

use serde_json::json;

use crate::harness::{Home, WORKSHOP, column};

#[test]
fn of_24_processes_that_race_for_5_turns_5_run() {
    let limited = WORKSHOP.replace("reader: [say]", "reader: {tools: [make], limit: 5/hour}");
    let home = Home::with(&limited);
    let calls: Vec<_> = (0..24)
        .map(|n| {
            let arguments = json!({"name": format!("made-{n}")}).to_string();
            home.start(&["call", "--as", "reader", "shop_make", &arguments])
        })
        .collect();
    let outputs: Vec<_> = calls.into_iter().map(|call| call.finish()).collect();

    assert_eq!(home.entries("made-").len(), 5);
    let refused = outputs.iter().filter(|it| it.code != Some(0));
    let told =
        refused.filter(|it| [&it.stdout, &it.stderr].iter().any(|x| x.contains("next turn")));
    assert_eq!(told.count(), 19);
    let records = home.audit(&["--account", "reader"]);
    let mut outcomes = column(&records, "outcome");
    outcomes.sort_unstable();
    assert_eq!(outcomes, [["denied"; 19].as_slice(), &["ok"; 5]].concat());
}
