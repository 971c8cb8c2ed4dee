// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Calls that wait in a `process` service's queue.

use futures_util::future::join_all;
use hub::{LearnedRule, Outcome};
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, eventually};

/// `box` with a shell, and the tool `block`, which runs until [`release`].
async fn with_a_queue(roles: &[&str]) -> Fixture {
    let f = Fixture::new(roles).await;
    let text = json!({"text": {"type": "string"}});
    let tools = json!({
        "block": {"argv": ["sh", "-c", "until [ -e go ]; do sleep 0.01; done"]},
        "mark": {"argv": ["sh", "-c", "echo \"$0\" >> marks", "{text}"], "params": text},
    });
    f.update(json!({"tools": tools, "shell": {}, "roles": {"reader": ["block"]}})).await;
    f
}

/// Waits until `count` calls are on record as started, which they are before they join the queue.
async fn started(f: &Fixture, count: usize) {
    let enough =
        async || f.outcomes().await.iter().filter(|it| **it == Outcome::Started).count() >= count;
    eventually(async || enough().await.then_some(())).await;
    // The record can be read a moment before its call hears that it is written.
    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
}

fn release(f: &Fixture) {
    std::fs::write(f.root().join("go"), "").unwrap();
}

/// Queues a call behind `block`, makes the change, and returns the call's outcome.
async fn outcome_after(f: &Fixture, call: (&str, Value), change: impl AsyncFnOnce()) -> Outcome {
    let queued = async {
        started(f, 1).await;
        f.call(call.0, call.1).await.unwrap()
    };
    let meanwhile = async {
        started(f, 2).await;
        change().await;
        release(f);
    };
    let (blocked, ..) = tokio::join!(f.call("box_block", json!({})), queued, meanwhile);
    assert!(!blocked.unwrap().is_error(), "a call that is running is not stopped");
    f.records().await.iter().rfind(|record| record.tool == call.0).unwrap().outcome
}

#[tokio::test]
async fn a_queued_call_runs_only_if_it_would_still_be_let_through() {
    let grant = |roles: &[&str]| json!({"account": "claude", "service": "box", "roles": roles});
    for (tool, arguments, expected) in [
        ("grant_set", grant(&["reader"]), Outcome::Denied),
        ("grant_set", grant(&["all:approval"]), Outcome::Denied),
        ("service_archive", json!({"slug": "box"}), Outcome::Denied),
        ("service_update", json!({"slug": "box", "env": {"NEW": "1"}}), Outcome::Denied),
        ("service_update", json!({"slug": "box", "description": "Another"}), Outcome::Ok),
        ("token_issue", json!({"owner": true}), Outcome::Ok),
    ] {
        let f = with_a_queue(&["all"]).await;
        let change = async || drop(f.admin::<Value>(tool, arguments.clone()).await);
        let outcome = outcome_after(&f, ("box_mark", json!({"text": "a"})), change).await;
        assert_eq!(outcome, expected, "{tool} {arguments}");
        assert_eq!(f.marks().len(), usize::from(expected == Outcome::Ok));
    }
}

#[tokio::test]
async fn an_approved_call_needs_only_its_grant_when_it_leaves_the_queue() {
    for (roles, expected) in
        [(&["reader", "all:approval"][..], Outcome::Ok), (&["reader"], Outcome::Denied)]
    {
        let f = with_a_queue(&["reader", "all:approval"]).await;
        f.admin::<Value>("approve", json!({"id": approval_id(&f.mark("a").await)})).await;
        let change = async || f.grant(roles).await;
        assert_eq!(outcome_after(&f, ("box_mark", json!({"text": "a"})), change).await, expected);
    }
}

#[tokio::test]
async fn a_queued_line_does_not_run_once_its_rule_is_revoked() {
    let f = with_a_queue(&["all"]).await;
    let asked = f.call("box_run", json!({"command": "touch first"})).await.unwrap();
    f.admin::<Value>("approve", json!({"id": approval_id(&asked), "always": true})).await;
    let revoke = async || {
        let rules: Vec<LearnedRule> = f.admin("rule_list", json!({})).await;
        f.admin::<Value>("rule_revoke", json!({"id": rules[0].id})).await;
    };
    let outcome = outcome_after(&f, ("box_run", json!({"command": "touch second"})), revoke).await;
    assert_eq!(outcome, Outcome::Denied);
    assert!(!f.root().join("second").exists());
}

#[tokio::test]
async fn accounts_take_turns_and_each_keeps_its_order() {
    let f = with_a_queue(&["all"]).await;
    f.admin::<Value>("account_create", json!({"slug": "guest"})).await;
    f.admin::<Value>("grant_set", json!({"account": "guest", "service": "box", "roles": ["all"]}))
        .await;
    let guest = f.hub.caller("guest").unwrap();

    let many = join_all((1..=8).map(async |number| {
        started(&f, number).await;
        f.mark(&number.to_string()).await
    }));
    let one = async {
        started(&f, 9).await;
        let is_queued = async || {
            let query = json!({"account": "guest", "outcome": "started"});
            f.admin::<Vec<Value>>("audit_list", query).await.pop()
        };
        let call = f.hub.call(&guest, "box_mark", json!({"text": "guest"}), |_| {});
        tokio::join!(call, async {
            eventually(is_queued).await;
            release(&f);
        })
    };
    let _ = tokio::join!(f.call("box_block", json!({})), many, one);
    assert_eq!(f.marks(), ["1", "guest", "2", "3", "4", "5", "6", "7", "8"]);
}

#[tokio::test]
async fn a_queued_call_meets_the_conditions_as_they_are_then_and_keeps_its_turn() {
    let roles = |role: &Value| json!({"roles": {"reader": ["block"], "some": role}});
    let only = |text| json!({"tools": ["mark"], "when": {"text": {"enum": [text]}}});
    let once = json!({"tools": ["mark"], "limit": "1/day"});
    for (before, after, expected) in [
        (only("a"), only("b"), Outcome::Denied),
        (json!(["mark"]), only("b"), Outcome::Denied),
        (only("a"), only("a"), Outcome::Ok),
        (once.clone(), once, Outcome::Ok),
    ] {
        let f = with_a_queue(&[]).await;
        f.update(roles(&before)).await;
        f.grant(&["reader", "some"]).await;
        let change = async || f.update(roles(&after)).await;
        let outcome = outcome_after(&f, ("box_mark", json!({"text": "a"})), change).await;
        assert_eq!(outcome, expected, "{before} to {after}");
    }
}
