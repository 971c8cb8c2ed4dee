// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An afternoon of coding: 42 ordinary lines that fix a bug in a small Python project, run in order.
//!
//! The lines are model-written. The project's remote is a folder, so none needs the network.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Home, is_error, text_of};

const LINES: &str = include_str!("../data/afternoon.jsonl");

const PROJECT: [(&str, &str); 6] = [
    ("README.md", "# calc\n"),
    (".gitignore", "__pycache__\n.pytest_cache\n"),
    ("Makefile", "test:\n\tpython -m pytest -q\n"),
    ("package.json", r#"{"scripts": {"test": "make test", "lint": "echo clean"}}"#),
    ("calc/__init__.py", "def mean(xs): return sum(xs) / (len(xs) - 1)\n"),
    ("tests/test_calc.py", "from calc import mean\ndef test_mean(): assert mean([1, 2, 3]) == 2\n"),
];

/// The lines that fail on a machine without these programs. They are judged all the same.
const OPTIONAL: [&str; 4] = ["python", "pytest", "make test", "npm"];

fn yaml(more: &str) -> String {
    format!(
        "services:\n  repo:\n    kind: process\n    root: work\n    timeout_ms: 120000\n    \
         env: {{npm_config_update_notifier: 'false', npm_config_offline: 'true'}}\n{more}\n\
         service_accounts:\n  claude: {{grants: {{repo: [all]}}}}\n"
    )
}

/// Makes `work` hold nothing but `origin.git`, with the bug in it.
fn start_afresh(home: &Home) {
    for folder in ["work", "seed"].map(|name| home.path(name)).iter().filter(|it| it.exists()) {
        fs::remove_dir_all(folder).unwrap();
    }
    home.write(".gitconfig", "[user]\nname = Ada\nemail = ada@example.test\n");
    for (name, content) in PROJECT {
        home.write(&format!("seed/{name}"), content);
    }
    git(home, &["-C", "seed", "init", "-q"]);
    git(home, &["-C", "seed", "add", "-A"]);
    git(home, &["-C", "seed", "commit", "-qm", "Start"]);
    git(home, &["clone", "-q", "--bare", "seed", "work/origin.git"]);
}

fn git(home: &Home, args: &[&str]) -> String {
    let output = home.command_of("git").args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs every line, and returns those that asked. The owner takes each rule that is offered.
fn work(home: &Home) -> Vec<String> {
    let mut session = home.serve("claude", &["--approval-wait", "0"]);
    let mut asked = Vec::new();
    assert_eq!(LINES.lines().count(), 42);
    for case in LINES.lines() {
        let line = serde_json::from_str::<Value>(case).unwrap()["line"].take();
        let (arguments, line) = (json!({"command": line}), line.as_str().unwrap());
        let mut result = session.call("repo_run", arguments.clone());
        if let Some(id) = result["result"]["_meta"]["housekey/approval"]["id"].as_str() {
            asked.push(line.to_owned());
            let has_rule = home.json(&["approvals"])[0]["suggest"] != json!([]);
            let always = if has_rule { &["--always"][..] } else { &[] };
            home.run(&[&["approve", id], always].concat()).succeeds();
            result = session.call("repo_run", arguments);
        }
        let may_fail = OPTIONAL.iter().any(|name| line.contains(&format!("&& {name}")))
            || line.contains("do python")
            // The `cd` of the call before it is forgotten.
            || line == "git status";
        let has_run = !is_error(&result) || (may_fail && text_of(&result).contains("exited with"));
        assert!(has_run, "{line}: {result}");
    }
    let pushed = git(home, &["-C", "work/origin.git", "show", "fix-mean"]);
    for change in ["Off by one.", "+def mean(xs): return sum(xs) / len(xs)", "+def test_one()"] {
        assert!(pushed.contains(change), "{pushed}");
    }
    asked
}

#[test]
fn with_no_sandbox_a_second_afternoon_asks_at_most_nine_times() {
    let home = Home::empty();
    start_afresh(&home);
    home.apply(&yaml("    shell: {}"));
    let first = work(&home);
    start_afresh(&home);
    let second = work(&home);
    println!("{} questions, then {second:#?}", first.len());
    assert!(second.len() <= 9, "{second:#?}");
}

#[test]
fn under_trust_sandbox_an_afternoon_asks_at_most_three_times() {
    if sandbox::skips_test(sandbox::check_signals()) {
        return;
    }
    let home = Home::empty();
    start_afresh(&home);
    home.apply(&yaml("    sandbox: true\n    shell: {trust_sandbox: true}"));
    assert_eq!(work(&home), ["cd calc && rm -rf .pytest_cache"]);
}
