// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A secret reaches its tool, and nothing else.

use std::fs;

use serde_json::json;

use crate::harness::{Home, Output};

const CANARY: &str = "canary";
const FILE: &str = r#"
services:
  s:
    kind: process
    env: {REFERRED: "${env:FROM_OUTSIDE}"}
    redact: {"*": [password]}
    tools:
      use:
        argv: [sh, -c, 'echo "$STORED $REFERRED $1 $2" > seen', sh, "{password}", "{pin}"]
        params: &params {password: {type: string}, pin: {type: string, writeOnly: true}}
      leak:
        argv: [sh, -c, 'echo "$STORED $REFERRED $1 $2" >&2; exit 1', sh, "{password}", "{pin}"]
        params: *params
service_accounts:
  free: {grants: {s: [all]}}
  gated: {grants: {s: ["all:approval"]}}
"#;

#[test]
fn a_canary_is_in_no_byte_of_the_data_folder_the_logs_or_any_output() {
    let home = Home::with(FILE).env("FROM_OUTSIDE", "canary-env").env("HOUSEKEY_LOG", "trace");
    let secret = json!({"password": "canary-password", "pin": "canary-pin"});
    let token = home.json(&["token", "issue", "free"])["token"].as_str().unwrap().to_owned();
    let assert_clean = |place: &str, text: &str| {
        assert!(!text.contains(CANARY) && !text.contains(&token), "{place} holds a secret: {text}");
    };
    let check = |output: Output| assert_clean("the output", &format!("{output:?}"));

    // While a server runs, the write-ahead log stays on disk to be searched too.
    let mut session = home.serve("free", &[]);
    check(home.run_with_input(&["secret", "set", "s", "STORED"], "canary-stored\n").succeeds());
    check(home.call("free", "s_use", secret.clone()).succeeds());
    let seen = fs::read_to_string(home.path("seen")).unwrap();
    assert_eq!(seen, "canary-stored canary-env canary-password canary-pin\n");

    session.call("s_leak", secret.clone());
    session.call("s_use", json!({"password": "canary-password", "pin": ["canary-pin"]}));
    session.call("s_use", json!({"password": "--canary-password", "pin": "canary-pin"}));
    session.call("s_unknown", secret.clone());
    check(home.call("gated", "s_use", secret.clone()).exits(1));
    let arguments = secret.to_string();
    let id = home.pending_approval();
    for args in [
        &["approvals"][..],
        &["explain", "--as", "gated", "s_use", &arguments],
        &["audit", "--verbose"],
        &["diff"],
        &["export"],
        &["status"],
        &["token", "list"],
        &["tools"],
    ] {
        check(home.run(args).succeeds());
        check(home.run(&[args, &["--json"]].concat()).succeeds());
    }
    check(home.run(&["approve", &id]).succeeds());
    check(home.call("gated", "s_use", secret).succeeds());

    let check_folder = || {
        for entry in fs::read_dir(home.data_dir()).unwrap() {
            let path = entry.unwrap().path();
            let bytes = fs::read(&path).unwrap();
            assert_clean(
                path.to_str().unwrap(),
                &String::from_utf8_lossy(&bytes).replace('\0', ""),
            );
        }
    };
    check_folder();
    check(session.process.finish().succeeds());
    check_folder();
    assert!(home.audit(&["--tool", "s_leak"])[0]["result"].to_string().contains("[redacted]"));
}

#[test]
fn secrets_are_listed_by_name_and_deleted() {
    let home = Home::with(FILE);
    home.run_with_input(&["secret", "set", "s", "STORED"], CANARY).succeeds();
    assert_eq!(home.json(&["secret", "list", "s"]), json!(["STORED"]));
    home.run(&["secret", "delete", "s", "STORED"]).succeeds();
    assert_eq!(home.json(&["secret", "list", "s"]), json!([]));
    home.run_with_input(&["secret", "set", "nowhere", "STORED"], CANARY).exits(1).says("nowhere");
}

#[test]
fn a_secret_in_the_wrong_place_is_not_repeated() {
    let home = Home::with(FILE);
    let check = |output: Output| assert!(!format!("{output:?}").contains(CANARY), "{output:?}");
    check(home.run(&["secret", "set", "s", "NAME", "canary"]).exits(2).says("stdin"));
    check(home.run(&["secret", "set", "s", "NAME=canary"]).exits(2).says("stdin"));
    check(home.run(&["call", "--as", "free", "s_use", r#"{"pin": canary}"#]).exits(2));
    home.run(&["secret", "set", "s", "NAME"]).exits(2).says("empty");

    home.write("housekey.yaml", "services: {h: {kind: house, url: 'http://h.example', entities: ['light.*'], token: canary}}");
    for args in [&["diff"][..], &["diff", "--json"]] {
        let output = home.run(args).says("token");
        assert_ne!(output.code, Some(0));
        check(output);
    }
    let literals = r#"
services:
  p: {kind: proxy, endpoint: "https://user:canary@p.example/mcp?key=canary"}
  q: {kind: stdio, command: [server], env: {KEY: canary, OTHER: "${env:OTHER}"}}"#;
    home.write("housekey.yaml", literals);
    check(home.run(&["diff"]).succeeds().prints("p.example/mcp").prints("${env:OTHER}"));
}

const CREDENTIALS_IN_SETTINGS: &str = r#"
services:
  web: {kind: proxy, endpoint: "http://u:canary@p.example/mcp"}
  local:
    kind: stdio
    command: [server, --token, canary, "--db=postgres://u:canary@db.example/app", "${env:MORE}"]
    env: {KEY: canary}
  box:
    kind: process
    tools:
      fetch: {argv: [sh, -c, "API_KEY=canary fetch-it; echo done"]}
"#;

#[test]
fn a_plan_hides_credentials_in_settings_and_still_shows_their_change() {
    let home = Home::empty();
    home.write("housekey.yaml", CREDENTIALS_IN_SETTINGS);
    let created = home.run(&["apply", "--yes"]).succeeds();
    home.write("housekey.yaml", CREDENTIALS_IN_SETTINGS.replace(CANARY, "canary2"));
    let changed = home.run(&["diff"]).succeeds();
    for output in [&created, &changed] {
        assert!(!format!("{output:?}").contains(CANARY), "{output:?}");
    }
    created
        .prints(
            r#""--token", "(hidden)", "--db=postgres://(hidden)@db.example/app", "${env:MORE}""#,
        )
        .prints("API_KEY=(hidden) fetch-it; echo done");
    changed
        .prints(
            r#"~ endpoint = "http://(hidden)@p.example/mcp" -> "http://(hidden)@p.example/mcp""#,
        )
        .prints("~ command = ")
        .prints("~ env.KEY = (hidden) -> (hidden)")
        .prints("~ tools.fetch.argv = ");

    assert_eq!(home.run(&["export"]).succeeds().stdout.matches(CANARY).count(), 5);
    assert_eq!(home.json(&["diff"])["steps"].to_string().matches("canary2").count(), 5);
}

#[test]
fn the_audit_trail_hides_credentials_in_settings() {
    let home = Home::with(CREDENTIALS_IN_SETTINGS);
    home.apply(&CREDENTIALS_IN_SETTINGS.replace(CANARY, "canary2"));
    for tool in ["service_create", "service_update"] {
        let records = json!(home.audit(&["--tool", tool])).to_string();
        assert!(!records.contains(CANARY), "{records}");
        for shown in [
            "http://[redacted]@p.example/mcp",
            r#""--token","[redacted]","--db=postgres://[redacted]@db.example/app","${env:MORE}""#,
            "API_KEY=[redacted] fetch-it; echo done",
        ] {
            assert!(records.contains(shown), "{shown} is not in {records}");
        }
    }
    let listing = home.run(&["audit", "--verbose"]).succeeds();
    assert!(!listing.stdout.contains(CANARY), "{}", listing.stdout);
}
