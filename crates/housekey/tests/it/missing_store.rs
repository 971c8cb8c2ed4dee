// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A mistyped `--data-dir` or `--key-file`, and a lost key.

use std::fs;

use serde_json::json;

use crate::harness::{Home, WORKSHOP};

const NEED_A_STORE: &[&str] = &[
    "accept shop",
    "approvals",
    "approvals --all",
    "approve abc",
    "audit",
    "audit retention",
    "backup copy.db",
    "call --as reader shop_say",
    "connect cursor --as reader",
    "dismiss shop wish",
    "explain --as reader shop_say",
    "export",
    "login shop",
    "logout shop",
    "reject abc",
    "rules",
    "rules add reader shop ls",
    "rules revoke abc",
    "secret delete shop KEY",
    "secret list shop",
    "secret set shop KEY",
    "serve --as reader",
    "status",
    "token issue reader",
    "token issue --monitor",
    "token list",
    "token revoke abc",
    "tools",
    "tools --proposed",
    "webhook",
    "webhook delete",
    "webhook test",
];

const MAY_COME_FIRST: &[&str] = &[
    "apply --yes",
    "audit retention 30",
    "init -f other.yaml",
    "token issue --owner",
    "tools -f housekey.yaml",
    "webhook set https://ntfy.example/topic",
];

fn words<'a>(option: &'a str, command: &'a str) -> Vec<&'a str> {
    [option].into_iter().chain(command.split(' ')).collect()
}

#[test]
fn without_a_store_a_command_says_so_and_creates_nothing() {
    let home = Home::empty();
    fs::create_dir(home.path("empty")).unwrap();
    for command in NEED_A_STORE {
        for (option, folder) in
            [("--data-dir=typo/data", "typo/data"), ("--data-dir=empty", "empty")]
        {
            let output = home.run_with_input(&words(option, command), "value");
            output.exits(1).says(&format!("there is no store in `{folder}`"));
        }
        assert_eq!(home.entries(""), ["empty"], "{command}");
        assert_eq!(fs::read_dir(home.path("empty")).unwrap().count(), 0, "{command}");
    }
}

#[test]
fn no_command_makes_the_key_that_a_mistyped_option_names() {
    let home = Home::with(WORKSHOP);
    for command in [NEED_A_STORE, MAY_COME_FIRST, &["diff", "serve --listen 0"]].concat() {
        let output = home.run_with_input(&words("--key-file=typo.key", command), "value");
        output.exits(1).says("there is no key at `typo.key`").says("--new-key");
        assert_eq!(home.entries("typo"), [""; 0], "{command}");
    }
}

#[test]
fn a_command_that_creates_the_store_says_so_once() {
    for command in MAY_COME_FIRST {
        let home = Home::empty();
        home.write("housekey.yaml", WORKSHOP);
        home.run(&words("--json", command)).succeeds().says("Created a store");
        assert!(!home.run(&["apply", "--yes"]).succeeds().stderr.contains("Created"));
    }
    let home = Home::empty();
    home.run(&["apply", "--yes"]).exits(2);
    assert_eq!(home.entries(""), [""; 0]);
}

#[test]
fn a_first_diff_shows_the_plan_of_the_first_apply_and_leaves_nothing() {
    let scratch = Home::empty();
    let home = Home::empty().env("TMPDIR", scratch.path("").to_str().unwrap());
    home.write("housekey.yaml", WORKSHOP);
    let diff = home.run(&["--json", "--key-file=key", "diff"]).succeeds().says("no store").json();
    assert_eq!((home.entries(""), scratch.entries("")), (vec!["housekey.yaml".into()], vec![]));
    let applied = home.json(&["apply", "--yes"]);
    assert_eq!((&diff["steps"], &diff["access"]), (&applied["steps"], &applied["access"]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_first_diff_sees_a_sandbox_that_would_expose_the_store() {
    let home = Home::empty();
    let service = "{kind: process, root: ., sandbox: {write: [.]}, tools: {a: {argv: [ls]}}}";
    home.write("housekey.yaml", format!("services: {{box: {service}}}"));
    home.run(&["diff"]).exits(1).says("move the data folder");
    assert!(!home.data_dir().exists());
}

#[test]
fn a_lost_key_is_replaced_only_on_request_and_aloud() {
    let home = Home::with(WORKSHOP);
    let set = || home.run_with_input(&["secret", "set", "shop", "KEY"], "some-value").succeeds();
    let call = || home.call("reader", "shop_say", json!({"text": "hi"}));
    let key = home.path("data/housekey.key");
    set();

    fs::remove_file(&key).unwrap();
    call().exits(1).says("there is no key");
    home.run(&["status", "--new-key"]).succeeds().says("a new one was made").prints("KEY");
    let made = fs::read(&key).unwrap();
    home.run(&["status", "--new-key"]).succeeds();
    assert_eq!(fs::read(&key).unwrap(), made);
    set();
    call().succeeds();

    fs::remove_file(&key).unwrap();
    set().says("a new one was made");
    call().succeeds();
    home.run(&["status", "--new-key", "--data-dir=typo"]).exits(1).says("there is no store");
}
