// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A hook with `--hub`.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Client, answer_of, claude, event, laptop, outcomes};
use crate::harness::Home;

#[test]
fn a_hook_reaches_a_running_hub_with_its_accounts_token() {
    let home = laptop();
    let server = home.listen(&["--approval-wait=0"]);
    let options = vec![format!("--hub={}", server.url), "--as=free".to_owned()];
    let desk = Home::empty().env("HOUSEKEY_TOKEN", &home.token("coder"));
    let client = Client { options: options.clone(), ..claude(&desk, "") };
    let in_project = |tool, input| event(&home.path("src/app"), tool, input);

    client.send(&in_project("Bash", json!({"command": "git status"}))).passes();
    symlink("/etc", home.path("src/app/out")).unwrap();
    client.send(&in_project("Read", json!({"file_path": "out/hosts"}))).refuses("under");

    // The hook's own wait counts, and not the hub's.
    let mut make = in_project("Bash", json!({"command": "make"}));
    std::thread::scope(|scope| {
        let held = scope.spawn(|| {
            desk.run_with_input(&client.arguments("--approval-wait=60"), &make.to_string())
        });
        home.run(&["approve", &home.pending_approval()]).succeeds();
        answer_of(held.join().unwrap()).passes();
    });
    make["hook_event_name"] = json!("PostToolUse");
    client.send(&make).passes();
    assert_eq!(outcomes(&home), ["allowed", "denied", "approved", "ok"]);
    assert!(!desk.data_dir().exists());
    let token = &home.json(&["token", "list"])[0];
    let mut calls = home.audit(&["--account=coder"]);
    calls.retain(|record| record["outcome"] != "approved");
    assert!(calls.iter().all(|record| record["token"] == token["id"]), "{calls:?}");
    assert!(token["last_used_at"].is_string());

    let owner = Home::empty().env("HOUSEKEY_TOKEN", &home.token("--owner"));
    Client { options, ..claude(&owner, "") }.runs("ls").refuses("refused the request");
    drop(server);
    client.runs("ls").refuses("the call was not run");
}

#[test]
fn in_a_folder_that_the_hub_cannot_see_only_the_files_rules_count() {
    let home = laptop();
    home.run(&["rules", "add", "coder", "laptop", "wc"]).succeeds();
    let run = |line| {
        claude(&home, "coder").send(&event(
            &home.path("src/unseen"),
            "Bash",
            json!({"command": line}),
        ))
    };
    run("cat a").passes();
    run("wc a").asks("cannot see");
    run("cat *").asks("no telling");
}
