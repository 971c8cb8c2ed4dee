// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The audit trail only grows, and loses records only to a clock that can be believed.

use std::time::Duration;

use hub::{Hub, Record};
use serde_json::{Value, json};

use crate::fixture::{Fixture, call};

const DAY: Duration = Duration::from_hours(24);

/// The texts of `claude`'s calls that are still on record.
async fn kept(f: &Fixture) -> String {
    let records = f.records().await;
    records.iter().map(|record| record.arguments["text"].as_str().unwrap()).collect()
}

/// Makes a call in a process of its own, which then ends.
async fn call_once(hub: Hub, text: &str) {
    call(&hub, "box_say", json!({"text": text})).await.unwrap();
    hub.close().await.unwrap();
}

/// A process whose clock is `days` ahead of the system's.
fn hub_ahead(f: &Fixture, days: u32) -> Hub {
    let mut config = f.config.clone();
    config.clock = hub::Clock::default();
    config.clock.advance(days * DAY);
    Hub::open(config).unwrap()
}

#[tokio::test]
async fn an_outcome_is_a_second_entry_and_is_shown_in_place_of_the_first() {
    let f = Fixture::new(&["all"]).await;
    let never = "SELECT RAISE(ABORT, 'the trail only grows')";
    for change in ["UPDATE", "DELETE"] {
        let trigger =
            format!("CREATE TRIGGER no_{change} BEFORE {change} ON audit BEGIN {never}; END");
        f.database().execute_batch(&trigger).unwrap();
    }
    f.mark("a").await;
    assert_eq!(kept(&f).await, "a");
    assert!(f.admin::<Vec<Record>>("audit_list", json!({"outcome": "started"})).await.is_empty());

    let entries = "SELECT group_concat(outcome) FROM audit WHERE account = 'claude'";
    let entries: String = f.database().query_row(entries, [], |row| row.get(0)).unwrap();
    assert_eq!(entries, "started,ok");
}

#[tokio::test]
async fn a_clock_that_jumps_ahead_costs_no_records() {
    let f = Fixture::new(&["all"]).await;
    call_once(f.other_hub(), "a").await;
    for (days, text) in [(400, "b"), (400, "c"), (401, "d"), (0, "e"), (400, "f")] {
        call_once(hub_ahead(&f, days), text).await;
    }
    hub_ahead(&f, 400).admin().call::<Value>("audit_retention", json!({"days": 90})).await.unwrap();
    assert_eq!(kept(&f).await, "abcdef");
}

#[tokio::test]
async fn a_clock_that_is_behind_costs_none_either() {
    let f = Fixture::with(&["all"], |config| config.clock.advance(400 * DAY)).await;
    for (days, text) in [(400, "a"), (0, "b"), (400, "c"), (401, "d")] {
        call_once(hub_ahead(&f, days), text).await;
    }
    assert_eq!(kept(&f).await, "abcd");
}

#[tokio::test]
async fn after_a_real_absence_old_records_go_within_a_week_of_use_and_that_is_recorded() {
    let f = Fixture::new(&["all"]).await;
    f.call("box_say", json!({"text": "a"})).await.unwrap();
    assert_eq!(kept(&f).await, "a");

    f.config.clock.advance(100 * DAY);
    for expected in ["ab", "abb", "abbb", "abbbb", "abbbbb", "abbbbbb", "abbbbbbb", "bbbbbbbb"] {
        f.call("box_say", json!({"text": "b"})).await.unwrap();
        assert_eq!(kept(&f).await, expected);
        f.config.clock.advance(DAY);
    }
    let pruned: Vec<Record> = f.admin("audit_list", json!({"tool": "audit_prune"})).await;
    let [pruned] = pruned.as_slice() else { panic!("{pruned:?}") };
    assert_eq!((pruned.actor(), &pruned.arguments["entries"]), ("(hub)", &json!(4)));
}

#[tokio::test]
async fn a_shorter_retention_takes_effect_on_a_running_hub() {
    let f = Fixture::new(&["all"]).await;
    f.mark("a").await;
    assert_eq!(kept(&f).await, "a");
    f.config.clock.advance(2 * DAY);
    f.mark("b").await;
    assert_eq!(kept(&f).await, "ab");

    f.other_hub().admin().call::<Value>("audit_retention", json!({"days": 1})).await.unwrap();
    assert_eq!(kept(&f).await, "b");
    for _ in 0..13 {
        f.config.clock.advance(Duration::from_hours(2));
        f.mark("c").await;
        f.records().await;
    }
    assert!(!kept(&f).await.contains('b'));
}

#[tokio::test]
async fn setting_the_retention_mends_a_store_that_began_under_a_clock_far_ahead() {
    let f = Fixture::with(&["all"], |config| config.clock.advance(400 * DAY)).await;
    call_once(hub_ahead(&f, 0), "a").await;
    for days in [0, 3] {
        let hub = hub_ahead(&f, days);
        hub.admin().call::<Value>("audit_retention", json!({"days": 1})).await.unwrap();
    }
    assert_eq!(kept(&f).await, "");
}
