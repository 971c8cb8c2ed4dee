// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The queue, for calls that ask their client and calls that make other calls.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use mcp_catalog::internal::watcher;
use mcp_catalog::{
    BoxFuture, Cancellation, Context, Error, Object, Peer, Question, ToolResult, call_tool,
};
use mcp_registry::{Call, Command, Registry};
use serde_json::{Value, json};
use tokio::sync::mpsc::unbounded_channel;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::support::Event::{Began, Ended};
use crate::support::{Started, Timeline, seconds};

/// A client of 2025-11-25 whose user answers after ten seconds.
struct SlowUser(Object);

impl Peer for SlowUser {
    fn capabilities(&self) -> &Object {
        &self.0
    }

    fn ask(
        &self,
        questions: BTreeMap<String, Question>,
        _state: Value,
    ) -> BoxFuture<'_, Result<Object, Error>> {
        Box::pin(async {
            sleep(seconds(10)).await;
            Ok(questions.into_keys().map(|key| (key, json!({"roots": []}))).collect())
        })
    }
}

const KINDS: [&str; 3] = ["read", "write", "alone"];

fn of_kind(name: &str, kind: &str) -> Command {
    match kind {
        "read" => Command::new(name).read_only(),
        "write" => Command::new(name),
        _ => Command::new(name).exclusive(),
    }
}

fn editor() -> (Registry, Timeline) {
    let (registry, timeline) = (Registry::new(), Timeline::new());
    KINDS.iter().for_each(|kind| timeline.add(&registry, of_kind(kind, kind)));
    (registry, timeline)
}

/// Takes a second, as call `id` of the timeline.
async fn run(
    registry: Registry,
    name: &str,
    id: usize,
    context: Context,
) -> Result<ToolResult, Error> {
    call_tool(&registry, &registry, name, json!({"id": id, "ms": 1000}), context).await
}

fn with_slow_user() -> Context {
    let peer = SlowUser(Object::from_iter([("roots".to_owned(), json!({}))]));
    Context::new(Arc::new(()), Arc::new(peer), Cancellation::new())
}

async fn start(registry: &Registry, name: &'static str) -> JoinHandle<ToolResult> {
    let call = run(registry.clone(), name, 0, with_slow_user());
    let started = tokio::spawn(async { call.await.unwrap() });
    sleep(seconds(1) / 10).await;
    started
}

/// Adds `ask`, which returns when it went on after its question. It waits `patience` seconds.
fn add_asker(registry: &Registry, timeline: &Timeline, kind: &str, patience: u64) {
    let timeline = timeline.clone();
    let ask = move |_, call: Call| {
        let timeline = timeline.clone();
        async move {
            let _answer = timeout(seconds(patience), call.ask("where", Question::roots())).await;
            timeline.now().to_string()
        }
    };
    registry.add_raw(of_kind("ask", kind), ask).unwrap();
}

fn add_caller(registry: &Registry, command: Command, inner: &'static str) {
    let tools = registry.clone();
    registry.add_raw(command, move |_, call| run(tools.clone(), inner, 7, call.clone())).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_for_its_user_holds_up_nobody_and_then_waits_its_turn() {
    for (kind, patience, name) in [
        ("read", 20, "ask"),
        ("write", 20, "ask"),
        ("alone", 20, "ask"),
        ("write", 5, "ask"),
        ("write", 20, "outer"),
    ] {
        let (registry, timeline) = editor();
        add_asker(&registry, &timeline, kind, patience);
        add_caller(&registry, Command::new("outer"), "ask");
        let asking = start(&registry, name).await;
        Started::new(&registry, "alone", 1, 15_000).await.result().await;
        assert_eq!(timeline.when(Began, 1), Some(100), "{kind} {name}");
        assert_eq!(asking.await.unwrap().to_text(), "15100", "{kind} {name}");
    }
}

#[tokio::test(start_paused = true)]
async fn draining_waits_for_a_call_that_waits_for_its_user() {
    let (registry, timeline) = editor();
    add_asker(&registry, &timeline, "write", 20);
    start(&registry, "ask").await;
    registry.drained().await;
    assert_eq!(timeline.now(), 10_000);
}

#[tokio::test(start_paused = true)]
async fn any_call_can_call_any_other_while_others_wait() {
    for outer in KINDS {
        for middle in KINDS {
            for inner in KINDS {
                let (registry, timeline) = editor();
                let tools = registry.clone();
                let late = move |_, call: Call| {
                    let nested = run(tools.clone(), "middle", 0, call.clone());
                    async {
                        sleep(seconds(1)).await;
                        nested.await
                    }
                };
                registry.add_raw(of_kind("outer", outer), late).unwrap();
                add_caller(&registry, of_kind("middle", middle), inner);
                let nesting = start(&registry, "outer").await;
                let other = Started::new(&registry, "alone", 1, 1000).await;
                let result = nesting.await.unwrap();
                assert!(!result.is_error(), "{outer} {middle} {inner}: {}", result.to_text());
                assert!(!other.result().await.is_error());
                let is_before = |a, b| timeline.when(Ended, a) <= timeline.when(Began, b);
                assert!(is_before(7, 1) || (outer == "read" && is_before(1, 7)));
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_mutations_of_one_mutation_take_turns_and_nobody_gets_between() {
    let (registry, timeline) = editor();
    let tools = registry.clone();
    let both = move |_, call: Call| {
        let spawned = tokio::spawn(run(tools.clone(), "write", 2, call.clone()));
        let detached = run(tools.clone(), "write", 3, Context::detached(()));
        async { detached.await.and(spawned.await.unwrap()) }
    };
    registry.add_raw("both", both).unwrap();
    let nesting = start(&registry, "both").await;
    Started::new(&registry, "write", 1, 1000).await.result().await;
    assert!(!nesting.await.unwrap().is_error());
    let mut began = [2, 3, 1].map(|id| timeline.when(Began, id).unwrap());
    began[..2].sort_unstable();
    assert_eq!(began, [0, 1000, 2000]);
}

/// Three random steps, from the argument `id`. `changing` counts the changes that are under way.
async fn improvise(registry: Registry, call: Call, id: usize, changing: Option<Arc<AtomicUsize>>) {
    let mut random = fastrand::Rng::with_seed(id as u64);
    // The lowest two bits are how deep it may still nest, and the next whether steps may overlap.
    let (depth, may_join) = (id & 3, id & 4 != 0);
    for _ in 0..3 {
        let inner = random.usize(..) << 3 | (id & 4) | depth.saturating_sub(1);
        let nested = run(registry.clone(), KINDS[random.usize(..3)], inner, call.clone());
        let ask = call.ask("where", Question::roots());
        match (random.u8(..4), &changing) {
            (0, _) => drop(ask.await.unwrap()),
            (1, _) if depth > 0 => assert!(!nested.await.unwrap().is_error()),
            (2, _) if depth > 0 && may_join => {
                assert!(!tokio::join!(nested, ask).0.unwrap().is_error())
            }
            (_, Some(changing)) if !may_join => {
                assert_eq!(changing.fetch_add(1, Ordering::SeqCst), 0, "two changes overlap");
                sleep(seconds(random.u64(..8))).await;
                changing.fetch_sub(1, Ordering::SeqCst);
            }
            _ => sleep(seconds(random.u64(..8))).await,
        }
    }
}

#[tokio::test(start_paused = true)]
async fn any_mix_of_questions_and_nested_calls_ends_and_keeps_changes_apart() {
    for seed in 0..200 {
        let (registry, changing) = (Registry::new(), Arc::<AtomicUsize>::default());
        for kind in KINDS {
            let (tools, changing) = (registry.clone(), (kind != "read").then(|| changing.clone()));
            let handler = move |arguments: Object, call| {
                let id = arguments["id"].as_u64().unwrap() as usize;
                improvise(tools.clone(), call, id, changing.clone())
            };
            registry.add_raw(of_kind(kind, kind).long_timeout(seconds(100_000)), handler).unwrap();
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let calls = [(); 6].map(|()| {
            let id = random.usize(..) << 3 | (seed as usize & 4) | 2;
            tokio::spawn(run(registry.clone(), KINDS[random.usize(..3)], id, with_slow_user()))
        });
        for call in calls {
            assert!(!call.await.unwrap().unwrap().is_error(), "seed {seed}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_that_made_a_mutation_keeps_exclusive_calls_out_again() {
    // The exclusive call arrives during the mutation, or after it.
    for (arrival, began, read_ended) in [(500, 1000, 7000), (2000, 6000, 6000)] {
        let (registry, timeline) = editor();
        let (tools, clock) = (registry.clone(), timeline.clone());
        let reader = move |_, call: Call| {
            let (nested, clock) = (run(tools.clone(), "write", 7, call.clone()), clock.clone());
            async move {
                nested.await.unwrap();
                sleep(seconds(5)).await;
                clock.now().to_string()
            }
        };
        registry.add_raw(Command::new("reader").read_only(), reader).unwrap();
        let reading = start(&registry, "reader").await;
        sleep(Duration::from_millis(arrival - 100)).await;
        Started::new(&registry, "alone", 1, 1000).await.result().await;
        assert_eq!(timeline.when(Began, 1), Some(began));
        assert_eq!(reading.await.unwrap().to_text(), read_ended.to_string());
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_does_not_keep_the_ended_calls_whose_context_it_has() {
    let (registry, (sender, mut contexts)) = (Registry::new(), unbounded_channel());
    let hand_on =
        move |_, call: Call| ready(sender.send(Context::clone(&call)).map_err(|_| "closed"));
    registry.add_raw("again", hand_on).unwrap();

    run(registry.clone(), "again", 0, Context::detached(())).await.unwrap();
    let mut context = contexts.recv().await.unwrap();
    let first_turn = Arc::downgrade(watcher(&mut context).as_ref().unwrap());
    run(registry.clone(), "again", 0, context).await.unwrap();
    let _latest = contexts.recv().await.unwrap();
    assert!(first_turn.upgrade().is_none());
}
