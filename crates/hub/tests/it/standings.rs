// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What becomes of an approval, and taking one back.

use std::time::Duration;

use hub::ApprovalObstacle::{NotGranted, ServiceChanged, Unanswered, Unused, Withdrawn};
use hub::ApprovalStatus::{Approved, Expired, Pending, Rejected, Used};
use hub::{Approval, Decided, Outcome};
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, call, eventually};

const GATED: &[&str] = &["all:approval"];

/// As another process sees it.
async fn seen(f: &Fixture, id: &str) -> Approval {
    let admin = f.other_hub().admin();
    admin.call::<Vec<Approval>>("approval_get", json!({"ids": [id]})).await.unwrap().remove(0)
}

async fn approved(f: &Fixture, text: &str) -> String {
    let id = approval_id(&f.mark(text).await);
    f.admin::<Value>("approve", json!({"id": id})).await;
    id
}

#[tokio::test]
async fn an_approval_is_awaited_until_its_last_call_gives_up() {
    let f = Fixture::with(GATED, |config| config.approval_wait = Duration::from_secs(600)).await;
    let [first, second] = [(); 2].map(|()| {
        let hub = f.hub.clone();
        tokio::spawn(async move { call(&hub, "box_mark", json!({"text": "a"})).await })
    });
    let locks = || {
        let names =
            std::fs::read_dir(&f.config.data_dir).unwrap().map(|it| it.unwrap().file_name());
        names.filter(|name| name.to_string_lossy().contains("-wait.")).count()
    };
    eventually(async || (locks() == 2).then_some(())).await;
    let id = f.pending().await.remove(0).id;

    for (call, is_still_awaited) in [(first, true), (second, false)] {
        call.abort();
        assert!(call.await.unwrap_err().is_cancelled());
        assert_eq!(seen(&f, &id).await.agent_waits, Some(is_still_awaited));
    }
    assert_eq!(locks(), 0);
    let decided: Decided = f.admin("approve", json!({"id": id})).await;
    assert_eq!(decided.approval.agent_waits, Some(false));
}

#[tokio::test]
async fn a_used_approval_says_how_its_call_went() {
    let f = Fixture::new(GATED).await;
    f.add_process(json!({"slug": "bad", "tools": {"fail": {"argv": ["false"]}}}), GATED).await;
    for (tool, arguments, outcome) in
        [("box_mark", json!({"text": "a"}), Outcome::Ok), ("bad_fail", json!({}), Outcome::Error)]
    {
        let id = approval_id(&f.call(tool, arguments.clone()).await.unwrap());
        f.admin::<Value>("approve", json!({"id": id})).await;
        assert_eq!(seen(&f, &id).await.outcome, None);
        f.call(tool, arguments).await.unwrap();
        let ended = eventually(async || {
            Some(seen(&f, &id).await).filter(|it| it.outcome != Some(Outcome::Started))
        });
        let ended = ended.await;
        assert_eq!((ended.status, ended.outcome, ended.agent_waits), (Used, Some(outcome), None));
    }
}

#[tokio::test]
async fn an_approval_that_cannot_run_keeps_the_first_reason() {
    let f = Fixture::new(GATED).await;
    let (unanswered, unused) = (approval_id(&f.mark("a").await), approved(&f, "b").await);
    let (left_pending, left_approved) = (approval_id(&f.mark("c").await), approved(&f, "d").await);
    let state = async |id: &str| {
        let Approval { status, obstacle, .. } = seen(&f, id).await;
        (status, obstacle)
    };
    for (roles, obstacle) in
        [(&["reader"][..], Some(NotGranted)), (&[], Some(NotGranted)), (GATED, None)]
    {
        f.grant(roles).await;
        assert_eq!(state(&unanswered).await, (Pending, obstacle));
        assert_eq!(state(&unused).await, (Approved, obstacle));
    }

    f.config.clock.advance(f.config.approval_lifetime);
    assert_eq!(state(&unused).await, (Expired, Some(Unused)));
    // Asking again closes the first two, and the change the others.
    let (pending, unrun) = (approval_id(&f.mark("a").await), approved(&f, "b").await);
    f.update(json!({"redact": {"mark": ["text"]}})).await;
    for (ids, obstacle) in [
        ([unanswered, left_pending], Unanswered),
        ([unused, left_approved], Unused),
        ([pending, unrun], ServiceChanged),
    ] {
        for id in ids {
            assert_eq!(state(&id).await, (Expired, Some(obstacle)));
        }
    }
}

#[tokio::test]
async fn a_withdrawn_call_is_refused_and_recorded_until_it_is_approved_again() {
    let f = Fixture::new(GATED).await;
    let id = json!({"id": approval_id(&f.mark("a").await)});
    assert!(f.refusal("withdraw", id.clone()).await.contains("reject it instead"));
    f.admin::<Value>("approve", id.clone()).await;
    let Decided { approval, .. } = f.admin("withdraw", id.clone()).await;
    assert_eq!((approval.status, approval.obstacle), (Rejected, Some(Withdrawn)));
    assert!(f.mark("a").await.to_text().contains("rejected"));
    assert_eq!(seen(&f, &approval.id).await.obstacle, Some(Withdrawn));
    assert!(f.marks().is_empty());
    let records = f.records().await;
    let record = records.iter().find(|it| it.detail.as_deref() == Some("withdrawn by the owner"));
    assert_eq!(record.unwrap().approval, Some(approval.id));

    let Decided { approval, .. } = f.admin("approve", id.clone()).await;
    assert_eq!((approval.status, approval.obstacle), (Approved, None));
    assert!(!f.mark("a").await.is_error());
    assert!(f.refusal("withdraw", id).await.contains("a call has used it"));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_withdrawal_or_its_call_succeeds_and_never_both() {
    let f = Fixture::new(GATED).await;
    let other = f.other_hub();
    for round in 0..40 {
        let text = format!("text{round}");
        let id = approval_id(&f.mark(&text).await);
        // Under a learned rule the call needs no approval, and takes another way through the gate.
        f.admin::<Value>("approve", json!({"id": id, "always": round % 2 == 0})).await;
        let admin = other.admin();
        let withdrawal = tokio::spawn(async move {
            tokio::time::sleep(Duration::from_micros(round * 200)).await;
            admin.call::<Value>("withdraw", json!({"id": id})).await
        });
        f.mark(&text).await;
        assert_ne!(withdrawal.await.unwrap().is_ok(), f.marks().contains(&text), "round {round}");
    }
}
