// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use hub::{Approval, Config, Outcome};
use mcp_catalog::ErrorKind;
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, call, eventually};

const GATED: &[&str] = &["all:approval"];

fn wait_long(config: &mut Config) {
    config.approval_wait = Duration::from_secs(120);
}

async fn decide(f: &Fixture, verdict: &str, id: &str) {
    f.other_hub().admin().call::<Value>(verdict, json!({"id": id})).await.unwrap();
}

async fn first_pending(f: &Fixture) -> String {
    eventually(async || f.pending().await.pop()).await.id
}

#[tokio::test]
async fn an_approval_is_asked_for_once_and_used_once() {
    let f = Fixture::new(GATED).await;
    let id = approval_id(&f.mark("a").await);
    assert_eq!(approval_id(&f.mark("a").await), id);
    assert!(f.marks().is_empty());

    decide(&f, "approve", &id).await;
    assert!(!f.mark("a").await.is_error());
    assert_ne!(approval_id(&f.mark("a").await), id);
    assert_eq!(f.marks(), ["a"]);
    assert!(f.refusal("approve", json!({"id": id})).await.contains("used"));

    let records = f.records().await;
    let of_it = records.iter().filter(|record| record.approval.as_ref() == Some(&id));
    let mut outcomes: Vec<_> = of_it.map(|record| record.outcome.as_str()).collect();
    outcomes.sort_unstable();
    assert_eq!(outcomes, ["approved", "ok", "pending", "pending"]);
}

#[tokio::test]
async fn a_waiting_call_sends_progress_and_runs_when_approved() {
    let f = Fixture::with(GATED, wait_long).await;
    let reports = Arc::new(AtomicUsize::new(0));
    let count = reports.clone();
    let caller = f.hub.caller("claude").unwrap();
    let waiting = f.hub.call(&caller, "box_mark", json!({"text": "a"}), move |_| {
        count.fetch_add(1, Ordering::Relaxed);
    });
    let (result, ()) = tokio::join!(waiting, async {
        eventually(async || (reports.load(Ordering::Relaxed) > 0).then_some(())).await;
        decide(&f, "approve", &first_pending(&f).await).await;
    });
    assert!(!result.unwrap().is_error());
    assert_eq!(f.marks(), ["a"]);
}

#[tokio::test]
async fn a_rejection_reaches_the_call_that_waits_or_the_next_one() {
    let f = Fixture::with(GATED, wait_long).await;
    let (result, ()) =
        tokio::join!(f.mark("a"), async { decide(&f, "reject", &first_pending(&f).await).await });
    assert!(result.to_text().contains("rejected"));

    let f = Fixture::new(GATED).await;
    let id = approval_id(&f.mark("a").await);
    decide(&f, "reject", &id).await;
    assert!(f.refusal("reject", json!({"id": id})).await.contains("rejected"));
    f.config.clock.advance(f.config.rejection_hold);
    assert!(f.mark("a").await.to_text().contains("rejected"));
    assert_ne!(approval_id(&f.mark("a").await), id);
    assert!(f.marks().is_empty());
}

#[tokio::test]
async fn of_32_calls_on_4_connections_that_race_for_one_approval_one_runs() {
    let f = Fixture::new(GATED).await;
    decide(&f, "approve", &approval_id(&f.mark("a").await)).await;
    let hubs: Vec<_> = (0..4).map(|_| f.other_hub()).collect();
    let calls = hubs.iter().cycle().take(32).map(|hub| call(hub, "box_mark", json!({"text": "a"})));
    let results = join_all(calls).await;

    assert_eq!(
        results.into_iter().filter(|result| !result.as_ref().unwrap().is_error()).count(),
        1
    );
    assert_eq!(f.marks(), ["a"]);
    assert_eq!(f.pending().await.len(), 1);
}

#[tokio::test]
async fn an_approval_does_not_stretch_to_other_arguments_accounts_or_definitions() {
    let f = Fixture::new(GATED).await;
    f.update(json!({"redact": {"mark": ["text"]}})).await;
    f.admin::<Value>("account_create", json!({"slug": "guest"})).await;
    f.admin::<Value>("grant_set", json!({"account": "guest", "service": "box", "roles": GATED}))
        .await;
    let id = approval_id(&f.mark("first-code").await);
    assert_eq!(f.pending().await[0].arguments, json!({"text": authority::MASKED}));
    decide(&f, "approve", &id).await;

    assert_ne!(approval_id(&f.mark("other-code").await), id);
    let guest = f.hub.caller("guest").unwrap();
    let theirs = f.hub.call(&guest, "box_mark", json!({"text": "first-code"}), |_| {}).await;
    assert_ne!(approval_id(&theirs.unwrap()), id);

    let text = json!({"text": {"type": "string"}});
    f.update(json!({"tools": {"mark": {"argv": ["touch", "{text}"], "params": text}}})).await;
    assert!(f.pending().await.is_empty());
    assert_ne!(approval_id(&f.mark("first-code").await), id);
    assert_eq!(std::fs::read_dir(f.root()).unwrap().count(), 0);
}

#[tokio::test]
async fn grants_are_checked_again_when_an_approval_is_used() {
    let f = Fixture::with(GATED, wait_long).await;
    let (answer, id) = tokio::join!(f.call("box_mark", json!({"text": "a"})), async {
        let id = first_pending(&f).await;
        f.grant(&[]).await;
        id
    });
    assert_eq!(answer.unwrap_err().kind(), ErrorKind::UnknownTool);
    decide(&f, "approve", &id).await;
    assert!(f.call("box_mark", json!({"text": "a"})).await.is_err());
    assert!(f.marks().is_empty());
}

#[tokio::test]
async fn a_rule_never_runs_a_rejected_line_and_a_line_that_it_ran_is_not_expired() {
    for is_told_first in [false, true] {
        let f = Fixture::new(&[]).await;
        f.add_process(json!({"slug": "sh", "shell": {}}), &["all"]).await;
        let touch = async |file| {
            f.call("sh_run", json!({"command": format!("touch {file}")})).await.unwrap()
        };
        let (t1, t2) = (approval_id(&touch("t1").await), approval_id(&touch("t2").await));
        let t3 = approval_id(&touch("t3").await);
        decide(&f, "reject", &t2).await;
        if is_told_first {
            assert!(touch("t2").await.to_text().contains("rejected"));
        }
        f.admin::<Value>("approve", json!({"id": t1, "always": true})).await;
        if !is_told_first {
            assert!(touch("t2").await.to_text().contains("rejected"));
        }

        f.config.clock.advance(f.config.rejection_hold);
        let again = approval_id(&touch("t2").await);
        assert_eq!(approval_id(&touch("t2").await), again);
        assert!(!f.root().join("t2").exists());
        decide(&f, "approve", &again).await;
        for file in ["t2", "t2", "t3"] {
            assert!(!touch(file).await.is_error(), "{file}");
        }
        let all: Vec<Approval> = f.admin("approval_list", json!({"all": true})).await;
        let status = |id| all.iter().find(|approval| approval.id == id).unwrap().status.as_str();
        assert_eq!([t2, again, t3].map(status), ["rejected", "used", "allowed"]);
    }
}

#[tokio::test]
async fn an_approval_lapses() {
    let f = Fixture::new(GATED).await;
    let (approved, pending) = (approval_id(&f.mark("a").await), approval_id(&f.mark("b").await));
    decide(&f, "approve", &approved).await;
    let age = "UPDATE approvals SET expires_at = 1,
               question = json_set(question, '$.expires_at', '1970-01-01T00:00:00.001Z')";
    f.database().execute(age, []).unwrap();

    assert!(f.refusal("approve", json!({"id": pending})).await.contains("expired"));
    assert_ne!(approval_id(&f.mark("a").await), approved);
    assert!(f.marks().is_empty());
}

#[tokio::test]
async fn pending_approvals_are_bounded_in_number_and_size() {
    let f = Fixture::with(GATED, |config| {
        (config.max_pending_approvals, config.max_approval_bytes) = (2, 100);
    })
    .await;
    assert!(f.mark(&"x".repeat(100)).await.to_text().contains("over 100 bytes"));
    let first = approval_id(&f.mark("a").await);
    approval_id(&f.mark("b").await);
    assert!(f.mark("c").await.to_text().starts_with("BUSY"));
    assert_eq!(approval_id(&f.mark("a").await), first);
    assert_eq!(f.pending().await.len(), 2);
}

#[tokio::test]
async fn closing_ends_the_wait_and_keeps_the_approval() {
    let f = Fixture::with(GATED, wait_long).await;
    let (result, id) = tokio::join!(f.mark("a"), async {
        let id = first_pending(&f).await;
        f.hub.close().await.unwrap();
        id
    });
    assert_eq!(approval_id(&result), id);
    assert_eq!(f.outcomes().await, [Outcome::Pending]);
}
