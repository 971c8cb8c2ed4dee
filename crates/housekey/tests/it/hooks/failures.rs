// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whatever goes wrong, the client is told not to run the tool.

use serde_json::json;

use super::{Client, claude, codex, laptop, outcomes, patch_of};
use crate::harness::Home;

#[test]
fn a_missing_store_or_key_refuses_and_is_not_created() {
    let home = Home::empty();
    claude(&home, "coder").runs("git status").refuses("there is no store");
    assert!(!home.data_dir().exists());

    let home = laptop();
    let key = home.data_dir().join("housekey.key");
    std::fs::remove_file(&key).unwrap();
    claude(&home, "coder").runs("git status").refuses("there is no key");
    assert!(!key.exists());
}

#[test]
fn an_account_without_a_native_service_is_refused() {
    let home = laptop();
    claude(&home, "codr").runs("ls").refuses("did you mean `coder`");
    claude(&home, "nobody").runs("ls").refuses("holds no grant on a `native` service");
    let options = vec!["--as=coder".to_owned(), "--service=desk".to_owned()];
    Client { options, ..claude(&home, "") }.runs("ls").refuses("`desk`");

    for (account, words) in [("nobody", "holds no grant"), ("coder", "`desk`")] {
        let records = home.audit(&["--account", account]);
        let [record] = &records[..] else { panic!("{records:?}") };
        assert_eq!((&record["tool"], &record["outcome"]), (&json!("hook"), &json!("denied")));
        let detail = record["detail"].as_str().unwrap();
        assert!(detail.starts_with("`Bash` in `") && detail.contains(words), "{record}");
    }
}

#[test]
fn an_unreadable_event_blocks_in_every_client() {
    let home = laptop();
    let too_long = claude(&home, "free").event("Bash", json!({"command": "l".repeat(2000)}));
    for client in ["claude-code", "codex", "gemini", "cursor", "opencode"] {
        for event in ["", "{", "[]", r#"{"tool_name": "Bash"}"#, &too_long.to_string()] {
            let arguments = ["hook", client, "--as=free", "--limit=hook-event-size=1000"];
            home.run_with_input(&arguments, event).exits(2).says("Housekey: the call was not run");
        }
    }
    claude(&home, "free").uses("Bash", json!({"command": 1})).refuses("command");
}

#[test]
fn a_hook_that_is_stuck_refuses_at_its_deadline() {
    let home = laptop();
    // Its input never ends.
    let stuck = home.start(&["hook", "codex", "--as=coder", "--deadline=1"]);
    stuck.stderr_line("no answer in time");
    stuck.wait().exits(2);

    let store = home.open_store();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut client = claude(&home, "coder");
    client.options.push("--deadline=3".to_owned());
    client.runs("git status").refuses("the call was not run");
    drop(store);
    assert!(!outcomes(&home).contains(&"allowed".to_owned()));
}

#[test]
fn the_wait_for_the_owner_ends_before_the_deadline() {
    let home = laptop();
    let event = claude(&home, "coder").event("Bash", json!({"command": "make"})).to_string();
    let arguments = ["hook", "codex", "--as=coder", "--approval-wait=3600", "--deadline=11"];
    super::answer_of(home.run_with_input(&arguments, &event)).asks("make");
}

#[test]
fn a_use_that_is_no_call_is_on_record_once() {
    let home = laptop();
    let client = codex(&home, "free");
    let files = Vec::from_iter((0..=1000).map(|number| format!("file{number}")));
    let patch = patch_of(&Vec::from_iter(files.iter().map(String::as_str)));
    let mut event = client.event("apply_patch", json!({"command": patch}));
    client.send(&event).refuses("at most 1000 files");

    event["hook_event_name"] = json!("PostToolUse");
    home.run_with_input(&client.arguments("--approval-wait=0"), &event.to_string());
    let records = home.audit(&["--account=free"]);
    let [record] = &records[..] else { panic!("{records:?}") };
    assert_eq!(record["outcome"], "invalid");
    assert!(!record.to_string().contains("file1"), "{record}");
}
