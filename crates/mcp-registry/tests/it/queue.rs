// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::time::Duration;

use mcp_catalog::ErrorKind;
use mcp_registry::{Command, ErrorCode, Registry};
use tokio::time::{sleep, timeout};

use crate::support::Event::{Began, Ended, Finished};
use crate::support::{Started, Timeline, seconds};

const KINDS: [&str; 6] = ["read", "watch", "write", "bake", "alone", "read_alone"];

fn editor(queue_limit: usize) -> (Registry, Timeline) {
    let (registry, timeline) =
        (Registry::builder().queue_limit(queue_limit).build(), Timeline::new());
    let commands = [
        Command::new("read").read_only(),
        Command::new("watch").read_only().cancellable(),
        Command::new("write"),
        Command::new("bake").cancellable(),
        Command::new("alone").exclusive(),
        Command::new("read_alone").read_only().exclusive(),
    ];
    commands.into_iter().for_each(|command| timeline.add(&registry, command.timeout(seconds(2))));
    (registry, timeline)
}

/// When each of `calls` begins, if they arrive together and take a second each.
async fn beginnings(calls: &[&str]) -> Vec<u128> {
    let (registry, timeline) = editor(100);
    let mut started = Vec::new();
    for (id, name) in calls.iter().enumerate() {
        started.push(Started::new(&registry, name, id, 1000).await);
    }
    for call in started {
        call.result().await;
    }
    (0..calls.len()).map(|id| timeline.when(Began, id).unwrap() / 1000).collect()
}

#[tokio::test(start_paused = true)]
async fn mutations_take_turns_and_reads_pass_them() {
    assert_eq!(beginnings(&["write", "write", "read", "bake", "read"]).await, [0, 1, 0, 2, 0]);
    assert_eq!(beginnings(&["write", "write", "alone", "read"]).await, [0, 1, 2, 0]);
}

#[tokio::test(start_paused = true)]
async fn an_exclusive_call_runs_alone_and_starves_nobody() {
    assert_eq!(beginnings(&["read", "read_alone", "read", "write"]).await, [0, 1, 2, 2]);
    assert_eq!(beginnings(&["alone", "alone", "alone", "read"]).await, [0, 2, 3, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_of_reads_does_not_starve_an_exclusive_call() {
    let (registry, timeline) = editor(100);
    for id in 0..50 {
        Started::new(&registry, if id == 5 { "alone" } else { "read" }, id, 1000).await;
        sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(timeline.when(Began, 5), Some(1400));
}

#[tokio::test(start_paused = true)]
async fn a_full_queue_is_busy_until_a_place_is_given_up() {
    let (registry, timeline) = editor(1);
    let _running = Started::new(&registry, "write", 0, 1000).await;
    let waiting = Started::new(&registry, "write", 1, 1000).await;
    for name in ["write", "read_alone"] {
        let refused = Started::new(&registry, name, 2, 0).await.result().await;
        assert_eq!(ErrorCode::of(&refused), Some(ErrorCode::Busy));
    }
    assert!(!Started::new(&registry, "read", 3, 0).await.result().await.is_error());

    waiting.context.cancellation().cancel();
    assert_eq!(waiting.task.await.unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(!Started::new(&registry, "write", 4, 0).await.result().await.is_error());
    assert_eq!((timeline.when(Began, 1), timeline.when(Began, 2)), (None, None));
}

#[tokio::test(start_paused = true)]
async fn a_command_removed_while_its_call_waits_does_not_run() {
    let (registry, timeline) = editor(5);
    let running = Started::new(&registry, "write", 0, 1000).await;
    let waiting = Started::new(&registry, "write", 1, 1000).await;
    assert!(registry.remove("write"));
    assert!(!running.result().await.is_error());
    assert_eq!(waiting.task.await.unwrap().unwrap_err().kind(), ErrorKind::UnknownTool);
    assert_eq!(timeline.when(Began, 1), None);
}

#[tokio::test(start_paused = true)]
async fn any_mix_of_calls_and_cancellations_keeps_the_rules() {
    let mut seen = [0; 3];
    for seed in 0..300 {
        let counts = timeout(seconds(3600), check_mix(seed)).await.unwrap();
        seen.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    assert!(
        seen.iter().all(|count| *count > 100),
        "too few busy, late or cancelled calls: {seen:?}"
    );
}

/// Returns how many calls were busy, timed out, and were cancelled in the queue.
async fn check_mix(seed: u64) -> [usize; 3] {
    let mut random = fastrand::Rng::with_seed(seed);
    let (registry, timeline) = editor(random.usize(0..12));
    let (mut kinds, mut calls, mut cancelled, mut never) = (vec![], vec![], vec![], vec![]);
    for id in 0..40 {
        kinds.push(KINDS[random.usize(..KINDS.len())]);
        let ms = [0, random.u64(..300), random.u64(..300), random.u64(..4000)][random.usize(..4)];
        calls.push(Started::new(&registry, kinds[id], id, ms).await);
        sleep(Duration::from_millis(random.u64(..150))).await;
        if random.u8(..4) == 0 {
            // A call that has just been given its turn is running, so let it begin.
            for _ in 0..4 {
                tokio::task::yield_now().await;
            }
            let victim = id - random.usize(..=id.min(4));
            calls[victim].cancel();
            cancelled.push(victim);
            never.extend(timeline.when(Began, victim).is_none().then_some(victim));
        }
    }

    let mut counts = [0, 0, never.len()];
    for (id, call) in calls.into_iter().enumerate().filter(|(id, _)| !cancelled.contains(id)) {
        let code = ErrorCode::of(&call.result().await);
        assert_eq!(
            timeline.when(Began, id).is_none(),
            code == Some(ErrorCode::Busy),
            "seed {seed}"
        );
        assert!(code != Some(ErrorCode::Busy) || !is_read(kinds[id]), "seed {seed}: a busy read");
        assert!(code.is_some() || timeline.when(Finished, id).is_some(), "seed {seed}");
        counts[0] += usize::from(code == Some(ErrorCode::Busy));
        counts[1] += usize::from(code == Some(ErrorCode::Timeout));
    }
    registry.drained().await;

    let (mut running, mut last_in_line) = (Vec::<usize>::new(), None);
    for (event, id, _) in timeline.events() {
        match event {
            Began => {
                assert!(!never.contains(&id), "seed {seed}: {id} ran after its cancellation");
                let clash = running.iter().find(|other| !may_overlap(kinds[id], kinds[**other]));
                assert_eq!(clash, None, "seed {seed}: overlaps {id}");
                if !is_read(kinds[id]) {
                    assert!(last_in_line.replace(id) < Some(id), "seed {seed}: {id} was passed");
                }
                running.push(id);
            }
            Ended => running.retain(|other| *other != id),
            Finished => {}
        }
    }
    assert!(running.is_empty(), "seed {seed}: {running:?} never ended");
    counts
}

fn is_read(kind: &str) -> bool {
    matches!(kind, "read" | "watch")
}

fn may_overlap(a: &str, b: &str) -> bool {
    !a.ends_with("alone") && !b.ends_with("alone") && (is_read(a) || is_read(b))
}
