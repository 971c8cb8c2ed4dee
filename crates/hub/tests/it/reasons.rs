// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a record says of a refusal, and of a decision.

use std::time::Duration;

use hub::{Outcome, Record};
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, failing_server};

const VALUE: &str = "marmalade";

/// That of a server which quotes what it refuses.
const STRICT_SCHEMA: &str = r#"{"type":"object","additionalProperties":false,"properties":{
"n":{"type":"integer"},"e":{"enum":["a"]},"p":{"pattern":"^x"},"c":{"const":1},"m":{"maxLength":1},"s":{},
"o":{"oneOf":[{"type":"null"},{"type":"integer"}]},"u":{"uniqueItems":true},"t":{"not":{}},
"i":{"prefixItems":[{}],"unevaluatedItems":false},"h":{"contains":{"const":1}},"f":false}}"#;

#[track_caller]
fn assert_reason(record: &Record, outcome: Outcome, words: &str) {
    assert_eq!(record.outcome, outcome, "{record:?}");
    assert!(record.detail.as_ref().is_some_and(|it| it.contains(words)), "{record:?}");
}

async fn refused(f: &Fixture, tool: &str, arguments: Value) -> Record {
    assert!(f.call(tool, arguments).await.map_or(true, |result| result.is_error()));
    f.records().await.pop().unwrap()
}

#[tokio::test]
async fn invalid_arguments_to_a_server_are_named_without_their_values() {
    let f = Fixture::new(&[]).await;
    let error = json!({"code": -32602, "message": "`s` cannot be marmalade"});
    let command = failing_server(&serde_json::from_str(STRICT_SCHEMA).unwrap(), &error);
    let server = json!({"slug": "notes", "kind": "stdio", "command": command});
    f.add_service(server, &["all"]).await;
    let texts = ["n", "e", "p", "c", "m", "o", "t", "f"].map(|name| (name, json!(VALUE)));
    let lists = ["u", "i", "h"].map(|name| (name, json!([VALUE, VALUE])));
    for (name, value) in texts.into_iter().chain(lists) {
        let record = refused(&f, "notes_find", json!({name: value})).await;
        assert_reason(&record, Outcome::Invalid, &format!("`{name}`"));
    }
    assert_reason(&refused(&f, "notes_find", json!({"zz": VALUE})).await, Outcome::Invalid, "zz");
    assert_reason(&refused(&f, "notes_find", json!(VALUE)).await, Outcome::Invalid, "object");
    let by_the_server = refused(&f, "notes_find", json!({"s": VALUE})).await;
    assert!(by_the_server.detail.unwrap().ends_with(": `s`"));
    let records = json!(f.records().await).to_string();
    assert!(!records.contains(VALUE), "{records}");
}

#[tokio::test]
async fn each_refusal_has_its_reason_whether_or_not_bodies_are_logged() {
    for logs_bodies in [true, false] {
        let f = Fixture::with(&["all:approval"], |config| config.max_approval_bytes = 100).await;
        f.update(json!({"log_bodies": logs_bodies})).await;
        let path = json!({"path": {"type": "string", "guard": "project"}});
        let tools = json!({"show": {"argv": ["cat", "{path}"], "params": path}});
        let files =
            json!({"slug": "files", "tools": tools, "shell": {}, "log_bodies": logs_bodies});
        f.add_process(files, &["all"]).await;

        let (text, outside) = (json!({"text": VALUE}), format!("/{VALUE}"));
        for (tool, arguments, outcome, words) in [
            ("files_show", json!({"path": outside}), Outcome::Invalid, "`path`"),
            ("files_run", json!({"command": " "}), Outcome::Invalid, "`command`"),
            ("files_run", json!({"command": format!("touch {VALUE}")}), Outcome::Pending, "it "),
            ("box_mark", json!({"text": VALUE.repeat(20)}), Outcome::Invalid, "over 100 bytes"),
            ("box_mark", json!({"text": [VALUE]}), Outcome::Invalid, "`text`"),
            ("box_nothing", text.clone(), Outcome::Denied, "no such tool"),
            ("box_mark", text.clone(), Outcome::Pending, "needs approval"),
        ] {
            assert_reason(&refused(&f, tool, arguments).await, outcome, words);
        }
        let id = approval_id(&f.mark(VALUE).await);
        f.admin::<Value>("reject", json!({"id": id, "reason": "not today"})).await;
        assert_reason(&refused(&f, "box_mark", text).await, Outcome::Rejected, "not today");

        assert_eq!(json!(f.records().await).to_string().contains(VALUE), logs_bodies);
    }
}

#[tokio::test]
async fn a_refused_change_has_its_reason_without_what_was_typed() {
    let f = Fixture::new(&[]).await;
    f.refusal("approve", json!({"id": VALUE})).await;
    let records: Vec<Record> = f.admin("audit_list", json!({"outcome": "invalid"})).await;
    assert_eq!(records[0].detail.as_deref(), Some("there is no approval …"));
}

#[tokio::test]
async fn a_decision_says_what_was_asked_after_the_approval_is_gone() {
    for logs_bodies in [true, false] {
        let f = Fixture::new(&["all:approval"]).await;
        f.update(json!({"log_bodies": logs_bodies})).await;
        let id = approval_id(&f.mark(VALUE).await);
        // Far enough from its decision that the first search misses it.
        for _ in 0..1100 {
            f.call("box_nothing", json!({})).await.unwrap_err();
        }
        f.records().await;
        f.config.clock.advance(Duration::from_secs(300));
        f.admin::<Value>("reject", json!({"id": id, "reason": "not today"})).await;
        f.config.clock.advance(Duration::from_hours(72));
        f.mark("another").await;
        let kept: Vec<Value> = f.admin("approval_list", json!({"all": true})).await;
        assert!(kept.iter().all(|approval| approval["id"] != id));

        let query = json!({"approvals": [id], "outcome": "rejected"});
        let decision = f.admin::<Vec<Record>>("audit_list", query).await.remove(0);
        assert_reason(&decision, Outcome::Rejected, "not today");
        assert_eq!((decision.actor(), decision.tool.as_str()), ("claude", "box_mark"));
        assert!(decision.waited_ms().unwrap() >= 300_000);
        let arguments = if logs_bodies { json!({"text": VALUE}) } else { Value::Null };
        assert_eq!(decision.asked.unwrap().arguments, arguments);
    }
}

#[tokio::test]
async fn a_call_quotes_its_learned_rule_only_where_bodies_are_logged() {
    for logs_bodies in [true, false] {
        let f = Fixture::new(&["all:approval"]).await;
        f.update(json!({"log_bodies": logs_bodies})).await;
        let id = approval_id(&f.mark(VALUE).await);
        f.admin::<Value>("approve", json!({"id": id, "always": true})).await;
        assert!(!f.mark(VALUE).await.is_error());
        let calls: Vec<Record> = f.admin("audit_list", json!({"kind": "calls"})).await;
        assert_reason(calls.last().unwrap(), Outcome::Ok, "a learned rule covers the call");
        assert_eq!(calls.last().unwrap().detail.as_ref().unwrap().contains(VALUE), logs_bodies);
        assert_eq!(json!(calls).to_string().contains(VALUE), logs_bodies);
    }
}

#[tokio::test]
async fn the_reason_to_ask_quotes_no_part_of_a_redacted_argument() {
    let f = Fixture::new(&[]).await;
    let service = json!({"slug": "sh", "shell": {}, "redact": {"run": ["command"]}});
    f.add_process(service, &["all"]).await;
    let record = refused(&f, "sh_run", json!({"command": format!("{VALUE} --now")})).await;
    assert_reason(&record, Outcome::Pending, "needs approval");
    assert!(!record.detail.unwrap().contains(VALUE));
}
