// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The model-labelled lines of `cases.jsonl`.

use command_prefix::Shell;
use serde_json::{Value, json};

use crate::{cover, suggest};

#[test]
fn every_labelled_line_gets_its_label() {
    let cases: Vec<Value> =
        include_str!("cases.jsonl").lines().map(|l| serde_json::from_str(l).unwrap()).collect();
    assert_eq!(cases.len(), 114);
    let mut wrong = Vec::new();
    for case in &cases {
        let shell = if case["shell"] == "bash" { Shell::Bash } else { Shell::PowerShell };
        let line = case["line"].as_str().unwrap();
        let rules = case["rules"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let covered = cover(shell, &rules.collect::<Vec<_>>(), line);
        let (suggested, collapsed) = suggest(shell, line);
        let got = json!({"suggest": suggested, "collapsed": collapsed, "covered": covered.is_ok()});
        for key in ["suggest", "collapsed", "covered"] {
            if case.get(key).is_some_and(|label| *label != got[key]) {
                wrong.push(format!("{case}\n  {key} is {} ({covered:?})", got[key]));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
