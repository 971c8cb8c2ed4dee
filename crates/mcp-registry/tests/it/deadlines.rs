// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::future::pending;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use mcp_catalog::ErrorKind;
use mcp_registry::{Call, Command, ErrorCode, Registry};
use serde_json::json;
use tokio::time::sleep;

use crate::support::Event::{Began, Ended, Finished};
use crate::support::{Started, Timeline, call, seconds};

const HOUR: u64 = 3_600_000;

#[tokio::test(start_paused = true)]
async fn the_timeout_has_a_default_and_is_clamped() {
    let cases = [
        (None, 30_000),
        (Some(0), 30_000),
        (Some(1), 1000),
        (Some(2500), 2500),
        (Some(u64::MAX), 300_000),
    ];
    for (wanted, enforced) in cases {
        for base in [
            Command::new("slow"),
            Command::new("slow").read_only(),
            Command::new("slow").cancellable(),
        ] {
            let (registry, timeline) = (Registry::new(), Timeline::new());
            timeline.add(
                &registry,
                wanted.map(Duration::from_millis).into_iter().fold(base, Command::timeout),
            );
            let result = Started::new(&registry, "slow", 0, HOUR).await.result().await;
            assert_eq!(timeline.now(), enforced, "{wanted:?}");
            assert!(result.is_error() && result.to_text().starts_with("TIMEOUT: "));
            assert_eq!(result.meta("housekey/error"), Some(&json!({"code": "TIMEOUT"})));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn time_in_the_queue_does_not_count() {
    let (registry, timeline) = (Registry::new(), Timeline::new());
    timeline.add(&registry, Command::new("write").timeout(seconds(10)));
    let _first = Started::new(&registry, "write", 0, 9000).await;
    assert!(!Started::new(&registry, "write", 1, 9000).await.result().await.is_error());
    assert_eq!(timeline.now(), 18_000);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_mutation_finishes_within_its_deadline() {
    let (registry, timeline) = (Registry::new(), Timeline::new());
    timeline.add(&registry, Command::new("write").timeout(seconds(10)));
    for (id, ms) in [(0, 5000), (1, HOUR)] {
        Started::new(&registry, "write", id, ms).await.cancel();
        registry.drained().await;
    }
    assert_eq!(timeline.when(Finished, 0), Some(5000));
    assert_eq!((timeline.when(Finished, 1), timeline.when(Ended, 1)), (None, Some(15_000)));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_read_is_dropped_even_if_its_future_is_kept() {
    let (registry, timeline) = (Registry::new(), Timeline::new());
    timeline.add(&registry, Command::new("read").read_only());
    let read = Started::new(&registry, "read", 0, 5000).await;
    read.context.cancellation().cancel();
    assert_eq!(read.task.await.unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!((timeline.when(Finished, 0), timeline.when(Ended, 0)), (None, Some(0)));
}

#[tokio::test(start_paused = true)]
async fn a_cancellable_handler_stops_by_itself() {
    for command in
        [Command::new("bake").cancellable(), Command::new("bake").cancellable().read_only()]
    {
        for (raises_signal, drops_future) in [(true, true), (true, false), (false, true)] {
            let (registry, timeline) = (Registry::new(), Timeline::new());
            timeline.add(&registry, command.clone());
            let bake = Started::new(&registry, "bake", 0, HOUR).await;
            sleep(seconds(2)).await;
            if raises_signal {
                bake.context.cancellation().cancel();
            }
            if drops_future {
                bake.task.abort();
            }
            registry.drained().await;
            assert_eq!(timeline.when(Finished, 0), Some(2500));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_next_mutation_waits_while_a_timed_out_one_stops() {
    let (registry, timeline) = (Registry::new(), Timeline::new());
    timeline.add(&registry, Command::new("bake").cancellable().timeout(seconds(2)));
    let first = Started::new(&registry, "bake", 0, HOUR).await;
    let second = Started::new(&registry, "bake", 1, 1).await;
    assert_eq!(ErrorCode::of(&first.result().await), Some(ErrorCode::Timeout));
    assert_eq!(timeline.now(), 2000);
    second.result().await;
    assert_eq!((timeline.when(Finished, 0), timeline.when(Began, 1)), (Some(2500), Some(2500)));
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_ignores_the_signal_is_dropped_after_the_grace() {
    let (registry, timeline) =
        (Registry::builder().stop_grace(seconds(7)).build(), Timeline::new());
    registry.add(Command::new("deaf").cancellable().timeout(seconds(2)), pending::<()>).unwrap();
    call(&registry, "deaf", json!({})).await;
    registry.drained().await;
    assert_eq!(timeline.now(), 9000);
}

#[tokio::test(start_paused = true)]
async fn a_thread_that_outlives_its_deadline_keeps_the_turn() {
    let (registry, timeline) = (Registry::new(), Timeline::new());
    let (release, released) = mpsc::channel::<()>();
    let released = Arc::new(Mutex::new(released));
    let stuck = move |call: Call| {
        let released = released.clone();
        call.blocking(move || released.lock().unwrap().recv().unwrap())
    };
    registry.add("stuck", stuck).unwrap();
    timeline.add(&registry, Command::new("write"));
    let first = tokio::spawn({
        let registry = registry.clone();
        async move { call(&registry, "stuck", json!({})).await }
    });
    tokio::task::yield_now().await;
    let second = Started::new(&registry, "write", 1, 0).await;

    // A paused clock does not move by itself while a thread is at work.
    tokio::time::advance(seconds(31)).await;
    assert_eq!(ErrorCode::of(&first.await.unwrap()), Some(ErrorCode::Timeout));
    tokio::time::advance(seconds(9)).await;
    release.send(()).unwrap();
    second.result().await;
    assert_eq!(timeline.when(Began, 1), Some(40_000));
}

#[tokio::test(start_paused = true)]
async fn a_long_timeout_and_that_of_a_task_are_kept() {
    let (slow, hour) = (|| Command::new("slow"), seconds(3600));
    for command in [slow().long_timeout(hour), slow().timeout(hour).task()] {
        assert_eq!(command.warnings(), [] as [&str; 0]);
        let (registry, timeline) = (Registry::new(), Timeline::new());
        timeline.add(&registry, command);
        assert!(Started::new(&registry, "slow", 0, 2 * HOUR).await.result().await.is_error());
        assert_eq!(timeline.now(), u128::from(HOUR));
    }
}
