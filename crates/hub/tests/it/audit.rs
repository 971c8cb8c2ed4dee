// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::time::Duration;

use authority::MASKED;
use hub::{Outcome, Record};
use serde_json::{Value, json};

use crate::fixture::{Fixture, call, eventually};

const REFUSE_WRITES: &str =
    "CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'disk full'); END";

#[tokio::test]
async fn a_call_leaves_one_record_with_the_documented_keys() {
    let f = Fixture::new(&["all"]).await;
    f.mark("a").await;
    let [record] = <[Record; 1]>::try_from(f.records().await).unwrap();
    let record = json!(record);
    for (key, value) in
        [("account", "claude"), ("service", "box"), ("tool", "box_mark"), ("outcome", "ok")]
    {
        assert_eq!(record[key], value);
    }
    assert_eq!(record["arguments"], json!({"text": "a"}));
    assert!(record["time"].as_str().unwrap().ends_with('Z') && record["duration_ms"].is_u64());
    assert!(record["result"]["content"].is_array() && record["capability"].is_string());
}

#[tokio::test]
async fn a_mutation_is_on_record_while_it_runs_and_after_it_is_given_up() {
    let f = Fixture::new(&[]).await;
    let tools = json!({"nap": {"argv": ["sh", "-c", "touch began; sleep 100"]}});
    f.add_process(json!({"slug": "slow", "tools": tools}), &["all"]).await;
    let began = eventually(async || f.root().join("began").exists().then_some(()));
    let outcome = || {
        f.database().query_row("SELECT outcome FROM audit WHERE tool = 'slow_nap'", [], |row| {
            row.get::<_, String>(0)
        })
    };
    tokio::select! {
        _ = f.call("slow_nap", json!({})) => panic!("it ended"),
        () = async { began.await; assert_eq!(outcome().unwrap(), "started") } => {}
    }
    f.hub.close().await.unwrap();
    assert_eq!(f.outcomes().await, [Outcome::Cancelled]);
}

#[tokio::test]
async fn no_mutation_runs_while_the_store_is_locked_or_full() {
    let f = Fixture::with(&["all"], |config| config.store_wait = Duration::from_millis(50)).await;
    let database = f.database();
    for (spoil, mend) in [("BEGIN IMMEDIATE", "ROLLBACK"), (REFUSE_WRITES, "DROP TRIGGER full")] {
        database.execute_batch(spoil).unwrap();
        let refused = f.mark("lost").await;
        assert!(refused.is_error() && refused.to_text().contains("not run"), "{refused:?}");
        assert!(!f.call("box_say", json!({"text": "x"})).await.unwrap().is_error());
        database.execute_batch(mend).unwrap();
    }
    f.mark("kept").await;
    assert_eq!(f.marks(), ["kept"]);
    let (refused, ok) = (Outcome::Unavailable, Outcome::Ok);
    assert_eq!(f.outcomes().await, [refused, ok, refused, ok, ok]);
}

#[tokio::test]
async fn reads_stop_too_once_the_backlog_cannot_be_written() {
    let f = Fixture::with(&["all"], |config| config.max_audit_backlog_bytes = 1).await;
    let say = async || f.call("box_say", json!({"text": "x"})).await;
    f.database().execute_batch(REFUSE_WRITES).unwrap();
    say().await.unwrap();
    assert!(say().await.unwrap_err().to_string().contains("disk full"));
    assert!(f.hub.close().await.is_err());

    f.database().execute_batch("DROP TRIGGER full").unwrap();
    say().await.unwrap();
    assert_eq!(f.outcomes().await, [Outcome::Ok; 2]);
}

#[tokio::test]
async fn no_record_is_lost_when_a_hub_is_dropped() {
    let f = Fixture::new(&[]).await;
    let other = f.other_hub();
    for _ in 0..900 {
        call(&other, "nothing", json!({})).await.unwrap_err();
    }
    drop(other);
    assert_eq!(f.records().await.len(), 900);
}

#[tokio::test]
async fn copies_are_masked_and_the_call_itself_is_not() {
    let f = Fixture::new(&["all"]).await;
    f.update(json!({"redact": {"say": ["text"]}})).await;
    let said = f.call("box_say", json!({"text": "open-sesame"})).await.unwrap();
    assert_eq!(said.to_text().trim(), "open-sesame");
    f.call("box_say", json!({"txet": "open-sesame"})).await.unwrap_err();
    f.call("box_say", json!("open-sesame")).await.unwrap_err();
    f.call("box_sya", json!({"text": "open-sesame"})).await.unwrap_err();
    f.update(json!({"redact": null, "redact_results": {"*": ["any"]}})).await;
    f.call("box_say", json!({"text": "plain"})).await.unwrap();
    f.update(json!({"log_bodies": false})).await;
    f.call("box_say", json!({"text": "open-sesame"})).await.unwrap();

    let records = f.records().await;
    assert_eq!(records.len(), 6);
    assert!(!json!(records).to_string().contains("sesame"), "{records:?}");
    assert_eq!(records[0].arguments, json!({"text": MASKED}));
    assert_eq!(records[4].result["content"], json!([]));
    assert_eq!((&records[5].arguments, &records[5].result), (&Value::Null, &Value::Null));
}

#[tokio::test]
async fn a_long_body_is_cut_to_the_limit() {
    let f = Fixture::new(&["all"]).await;
    f.call("box_say", json!({"text": "é\"".repeat(10_000)})).await.unwrap();
    let record = f.records().await.remove(0);
    for body in [record.arguments, record.result] {
        assert_eq!(body["truncated"], true);
        assert!((8 << 10..=16 << 10).contains(&body.to_string().len()));
    }
}

#[tokio::test]
async fn records_are_filtered_paged_and_pruned() {
    let f = Fixture::new(&["all"]).await;
    for text in ["a", "b", "c"] {
        f.mark(text).await;
    }
    let texts = async |query: Value| {
        let records: Vec<Record> = f.admin("audit_list", query).await;
        records.iter().map(|record| record.arguments["text"].as_str().unwrap()).collect::<String>()
    };
    assert_eq!(texts(json!({"tool": "mark", "limit": 2})).await, "bc");
    assert_eq!(texts(json!({"tool": "box_mark", "after": 0, "limit": 2})).await, "ab");
    assert_eq!(texts(json!({"service": "box", "outcome": "error"})).await, "");
    assert_eq!(texts(json!({"until": "2001-01-01T00:00:00Z"})).await, "");

    let age = "UPDATE audit SET time = time - ?1 * 86400000 WHERE arguments LIKE ?2";
    f.database().execute(age, (91, r#"%"a"%"#)).unwrap();
    f.database().execute(age, (89, r#"%"b"%"#)).unwrap();
    let call_elsewhere =
        async |text| call(&f.other_hub(), "box_mark", json!({"text": text})).await.unwrap();
    call_elsewhere("d").await;
    assert_eq!(texts(json!({"service": "box"})).await, "bcd");
    f.admin::<Value>("audit_retention", json!({"days": 30})).await;
    call_elsewhere("e").await;
    assert_eq!(texts(json!({"service": "box"})).await, "cde");
}

#[tokio::test]
async fn the_owners_changes_are_recorded_without_literal_values() {
    let f = Fixture::new(&["all"]).await;
    f.update(json!({"env": {"KEY": "open-sesame"}})).await;
    f.refusal("account_delete", json!({"slug": "nobody"})).await;
    let records: Vec<Record> = f.admin("audit_list", json!({"service": "housekey"})).await;
    let tools: Vec<_> = records.iter().map(|record| record.tool.as_str()).collect();
    assert_eq!(
        tools,
        ["account_create", "service_create", "grant_set", "service_update", "account_delete"]
    );
    assert_eq!(records[3].arguments["env"], json!({"KEY": MASKED}));
    assert_eq!(records[4].outcome, Outcome::Invalid);
}
