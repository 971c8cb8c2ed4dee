// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What expires, tested by moving the hub's clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hub::{Approval, ApprovalStatus, IssuedToken, LearnedRule};
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, eventually};

const GATED: &[&str] = &["all:approval"];
const DAY: Duration = Duration::from_hours(24);

#[tokio::test]
async fn an_approval_lasts_an_hour_and_is_listed_for_a_day_more() {
    let f = Fixture::new(GATED).await;
    let (early, late) = (approval_id(&f.mark("early").await), approval_id(&f.mark("late").await));
    let rejected = approval_id(&f.mark("rejected").await);
    f.admin::<Value>("approve", json!({"id": early})).await;
    f.admin::<Value>("approve", json!({"id": late})).await;
    f.admin::<Value>("reject", json!({"id": rejected})).await;

    f.config.clock.advance(Duration::from_mins(50));
    f.mark("early").await;
    f.config.clock.advance(Duration::from_mins(10));
    assert_ne!(approval_id(&f.mark("late").await), late);
    assert_ne!(approval_id(&f.mark("rejected").await), rejected);
    assert_eq!(f.marks(), ["early"]);

    let status_of_late = async || {
        let all: Vec<Approval> = f.admin("approval_list", json!({"all": true})).await;
        all.iter().find(|approval| approval.id == late).map(|approval| approval.status)
    };
    assert_eq!(status_of_late().await, Some(ApprovalStatus::Expired));
    f.config.clock.advance(DAY + Duration::from_mins(1));
    f.mark("any").await;
    assert_eq!(status_of_late().await, None);
}

#[tokio::test]
async fn a_call_stops_waiting_for_the_owner_when_its_time_is_up() {
    let f = Fixture::with(GATED, |config| config.approval_wait = Duration::from_mins(30)).await;
    let is_waiting = Arc::new(AtomicBool::new(false));
    let (flag, caller) = (is_waiting.clone(), f.hub.caller("claude").unwrap());
    let on_progress = move |_| flag.store(true, Ordering::Relaxed);
    let call = f.hub.call(&caller, "box_mark", json!({"text": "a"}), on_progress);
    let (result, ()) = tokio::join!(call, async {
        eventually(async || is_waiting.load(Ordering::Relaxed).then_some(())).await;
        f.config.clock.advance(Duration::from_mins(30));
    });
    assert_eq!(approval_id(&result.unwrap()), f.pending().await[0].id);
}

#[tokio::test]
async fn a_learned_rule_ends_without_any_change_to_the_store() {
    let f = Fixture::new(&[]).await;
    f.add_process(json!({"slug": "sh", "shell": {}}), &["all"]).await;
    let run = async || f.call("sh_run", json!({"command": "uname"})).await.unwrap();
    let id = approval_id(&run().await);
    f.admin::<Value>("approve", json!({"id": id, "always": true, "for_seconds": 7 * 86_400})).await;

    f.config.clock.advance(6 * DAY);
    assert!(!run().await.is_error());
    f.config.clock.advance(DAY);
    assert_ne!(approval_id(&run().await), id);
    assert!(f.admin::<Vec<LearnedRule>>("rule_list", json!({})).await.is_empty());
}

#[tokio::test]
async fn a_tokens_last_use_moves_on_once_a_minute_has_passed() {
    let f = Fixture::new(&[]).await;
    let issued: IssuedToken = f.admin("token_issue", json!({"owner": true})).await;
    let after_use = async || {
        f.hub.authenticate(&issued.token).unwrap();
        f.admin::<Vec<hub::Token>>("token_list", json!({})).await[0].last_used_at.unwrap()
    };
    let first = after_use().await;
    assert_eq!(after_use().await, first);
    f.config.clock.advance(Duration::from_mins(1));
    assert!(after_use().await >= first.plus(Duration::from_mins(1)));
}

#[tokio::test]
async fn an_accounts_token_lasts_90_days_and_the_owners_for_ever() {
    let f = Fixture::new(&[]).await;
    let agent: IssuedToken = f.admin("token_issue", json!({"account": "claude"})).await;
    let owner: IssuedToken = f.admin("token_issue", json!({"owner": true})).await;
    let works = |issued: &IssuedToken| f.hub.authenticate(&issued.token).unwrap().is_some();

    f.config.clock.advance(89 * DAY);
    assert!(works(&agent));
    f.config.clock.advance(DAY);
    assert!(!works(&agent));
    f.config.clock.advance(Duration::MAX);
    assert!(works(&owner));
}
