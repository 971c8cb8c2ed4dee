// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hub::{Explanation, Health, Outcome, ServiceStatus, ToolInfo};
use mcp_catalog::{Change, ErrorKind, ToolCatalog};
use serde_json::{Value, json};

use crate::fixture::{Fixture, call, eventually};

#[tokio::test]
async fn an_ungranted_tool_answers_like_an_unknown_one() {
    let f = Fixture::new(&["reader"]).await;
    assert_eq!(f.listed().await, ["box_say"]);
    assert_eq!(f.call("box_say", json!({"text": "hi"})).await.unwrap().to_text().trim(), "hi");

    let unknown = f.call("box_nope", json!({"text": "x"})).await.unwrap_err().to_string();
    for arguments in [json!({"text": "x"}), json!({"wrong": 1})] {
        let ungranted = f.call("box_mark", arguments).await.unwrap_err();
        assert_eq!(ungranted.kind(), ErrorKind::UnknownTool);
        assert_eq!(ungranted.to_string(), unknown.replace("nope", "mark"));
    }
    assert!(f.marks().is_empty());
    assert_eq!(
        f.outcomes().await,
        [Outcome::Ok, Outcome::Denied, Outcome::Denied, Outcome::Denied]
    );
}

#[tokio::test]
async fn a_change_in_one_process_binds_the_next_call_in_another() {
    let f = Fixture::new(&[]).await;
    let other = f.other_hub();
    for round in 0..10 {
        let is_granted = round % 2 == 0;
        f.grant(if is_granted { &["all"] } else { &[] }).await;
        assert_eq!(call(&other, "box_say", json!({"text": "x"})).await.is_ok(), is_granted);
    }
}

#[tokio::test]
async fn clients_of_another_process_hear_that_the_list_changed() {
    let f = Fixture::new(&["reader"]).await;
    let other = f.other_hub();
    other.start();
    let heard = Arc::new(AtomicBool::new(false));
    let flag = heard.clone();
    let _listening = other.changes().unwrap().listen(move |change| {
        flag.fetch_or(*change == Change::Tools, Ordering::Relaxed);
    });
    f.grant(&["all"]).await;
    eventually(async || heard.load(Ordering::Relaxed).then_some(())).await;
}

#[tokio::test]
async fn nobody_is_asked_about_a_call_that_could_not_run() {
    let f = Fixture::new(&["all:approval"]).await;
    let invalid = f.call("box_mark", json!({"text": 1})).await.unwrap_err();
    assert_eq!(invalid.kind(), ErrorKind::InvalidArguments);
    assert!(f.call("box_say", json!({"text": "--help"})).await.unwrap().is_error());

    f.update(json!({"env": {"KEY": "${env:HOUSEKEY_TEST_UNSET}"}})).await;
    let down = f.mark("x").await.to_text();
    assert!(down.contains("`box` is down") && down.contains("HOUSEKEY_TEST_UNSET"), "{down}");

    f.admin::<Value>("service_archive", json!({"slug": "box"})).await;
    assert!(f.mark("x").await.to_text().contains("archived"));
    assert!(f.listed().await.is_empty());

    assert!(f.pending().await.is_empty());
    let expected = [Outcome::Invalid, Outcome::Invalid, Outcome::Unavailable, Outcome::Unavailable];
    assert_eq!(f.outcomes().await, expected);
}

#[tokio::test]
async fn a_service_comes_up_when_its_root_appears() {
    let f = Fixture::new(&["all"]).await;
    let status = async || f.admin::<Vec<ServiceStatus>>("status", json!({})).await.remove(0);
    std::fs::remove_dir(f.root()).unwrap();
    let down = status().await;
    assert_eq!((down.status, down.tools), (Health::Down, Some(2)));
    assert!(down.reason.unwrap().contains("root"));

    std::fs::create_dir(f.root()).unwrap();
    assert_eq!(status().await.status, Health::Up);
}

#[tokio::test]
async fn a_name_that_does_not_fit_is_shortened_and_patterns_match_the_original() {
    let f = Fixture::new(&[]).await;
    let (slug, long) = ("s".repeat(50), "t".repeat(60));
    let tools = json!({&long: {"argv": ["echo", "long"]}, "other": {"argv": ["true"]}});
    f.add_process(json!({"slug": slug, "tools": tools, "roles": {"one": [long]}}), &["one"]).await;

    let [name] = <[String; 1]>::try_from(f.listed().await).unwrap();
    assert!(name.len() <= 46);
    assert_eq!(f.call(&name, json!({})).await.unwrap().to_text().trim(), "long");
}

#[tokio::test]
async fn find_tools_and_call_tool_keep_to_the_accounts_own_tools() {
    let f = Fixture::new(&["reader"]).await;
    f.update(json!({"on_demand": true, "keywords": ["parrot"]})).await;
    assert_eq!(f.listed().await, ["call_tool", "find_tools"]);

    let found = f.call("find_tools", json!({"query": "parrot"})).await.unwrap().to_text();
    assert!(found.contains("box_say") && !found.contains("box_mark"), "{found}");
    let through =
        async |name| f.call("call_tool", json!({"name": name, "arguments": {"text": "x"}})).await;
    assert!(!through("box_say").await.unwrap().is_error());
    assert_eq!(through("box_mark").await.unwrap_err().kind(), ErrorKind::UnknownTool);

    let records = f.records().await;
    let seen: Vec<_> =
        records.iter().map(|record| (record.tool.as_str(), record.outcome)).collect();
    assert_eq!(
        seen,
        [("find_tools", Outcome::Ok), ("box_say", Outcome::Ok), ("box_mark", Outcome::Denied)]
    );
}

#[tokio::test]
async fn a_guarded_path_cannot_reach_the_store() {
    let f = Fixture::new(&[]).await;
    let path = json!({"path": {"type": "string", "guard": "project"}});
    let tools = json!({"cat": {"argv": ["cat", "{path}"], "params": path}});
    let above = f.root().parent().unwrap().to_owned();
    f.add_service(
        json!({"slug": "fs", "kind": "process", "root": above, "tools": tools}),
        &["all"],
    )
    .await;
    let result = f.call("fs_cat", json!({"path": "data/housekey.key"})).await.unwrap();
    assert!(result.to_text().contains("PATH_DENIED"), "{result:?}");
}

#[tokio::test]
async fn the_owner_can_read_the_allowlist_and_the_reasons_without_running_anything() {
    let f = Fixture::new(&["reader", "all:approval"]).await;
    let rows: Value = f.admin("tool_list", json!({"account": "claude"})).await;
    let row = |at: usize| {
        json!([rows[at]["name"], rows[at]["capability"], rows[at]["risk"], rows[at]["mode"]])
    };
    assert_eq!(row(0), json!(["box_say", "homelab.echo.say", "read", "allow"]));
    assert_eq!((&row(1)[0], &row(1)[3]), (&json!("box_mark"), &json!("approval")));
    let some: Vec<ToolInfo> = f.admin("tool_list", json!({"capability": "*.echo"})).await;
    assert_eq!(some.len(), 1);

    for (tool, arguments, decision, reason) in [
        ("box_say", json!({"text": "x"}), "allow", "the pattern `say`"),
        ("box_mark", json!({"text": "x"}), "ask", "`all:approval`"),
        ("box_mark", json!(null), "ask", "`all:approval`"),
        ("box_mark", json!({}), "deny", "text"),
        ("box_mrak", json!({}), "deny", "did you mean `box_mark`"),
    ] {
        let question = json!({"account": "claude", "tool": tool, "arguments": arguments});
        let answer: Explanation = f.admin("explain", question).await;
        assert_eq!(json!(answer.decision), decision, "{answer:?}");
        assert!(answer.reasons.concat().contains(reason), "{answer:?}");
    }
    assert!(f.marks().is_empty() && f.pending().await.is_empty() && f.records().await.is_empty());
}

#[tokio::test]
async fn a_root_that_is_the_data_folder_loses_only_the_files_of_the_store() {
    let f = Fixture::with(&[], |config| config.data_dir.set_file_name("root")).await;
    let params = json!({"path": {"type": "string", "guard": "project"}});
    let tools = json!({"touch": {"argv": ["touch", "--", "{path}"], "params": params}});
    f.add_process(json!({"slug": "files", "tools": tools}), &["all"]).await;
    let touch = async |path| f.call("files_touch", json!({"path": path})).await.unwrap().to_text();

    touch("note").await;
    assert!(f.root().join("note").exists());
    for path in ["housekey.key", "housekey.db", "housekey.db-wal", "housekey.db-journal"] {
        assert!(touch(path).await.contains("is reserved"), "{path}");
    }
}

#[tokio::test]
async fn a_service_keeps_its_queue_when_its_settings_change() {
    let f = Fixture::with(&["all"], |config| config.max_queued_calls = 0).await;
    let script = "touch started; until [ -e go ]; do sleep 0.01; done";
    let tools = json!({"hold": {"argv": ["sh", "-c", script]}, "other": {"argv": ["true"]}});
    f.update(json!({"tools": tools, "roles": {}})).await;
    let overtake = async {
        eventually(async || f.root().join("started").exists().then_some(())).await;
        f.update(json!({"env": {"NEW": "1"}})).await;
        let result = f.call("box_other", json!({})).await;
        std::fs::write(f.root().join("go"), "").unwrap();
        result.unwrap().to_text()
    };
    let (_, overtaking) = tokio::join!(f.call("box_hold", json!({})), overtake);
    assert!(overtaking.starts_with("BUSY"), "{overtaking}");
}
