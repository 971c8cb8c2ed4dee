// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_catalog::{Context, Error, ToolCatalog, ToolResult, call_tool};
use mcp_registry::{Command, Registry};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

pub async fn try_call(
    registry: &Registry,
    name: &str,
    arguments: Value,
) -> Result<ToolResult, Error> {
    call_tool(registry, registry, name, arguments, Context::detached(())).await
}

pub async fn call(registry: &Registry, name: &str, arguments: Value) -> ToolResult {
    try_call(registry, name, arguments).await.unwrap()
}

pub async fn listed<C: Sync>(catalog: &impl ToolCatalog<C>, caller: &C) -> Vec<String> {
    catalog.tools(caller).await.unwrap().iter().map(|tool| tool.name().to_owned()).collect()
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// A call on a task of its own, as a server runs it.
pub struct Started {
    pub task: JoinHandle<Result<ToolResult, Error>>,
    pub context: Context,
}

impl Started {
    /// Returns once the call has been polled, so that calls arrive in the order of their starts.
    pub async fn new(registry: &Registry, name: &str, id: usize, ms: u64) -> Self {
        let (registry, name, context) = (registry.clone(), name.to_owned(), Context::detached(()));
        let (arguments, its_context) = (json!({"id": id, "ms": ms}), context.clone());
        let task = tokio::spawn(async move {
            call_tool(&registry, &registry, &name, arguments, its_context).await
        });
        tokio::task::yield_now().await;
        Self { task, context }
    }

    /// Cancels as a server does: the signal is raised and the future dropped.
    pub fn cancel(&self) {
        self.context.cancellation().cancel();
        self.task.abort();
    }

    pub async fn result(self) -> ToolResult {
        self.task.await.unwrap().unwrap()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Began,
    Finished,
    /// The handler's future is gone, finished or not.
    Ended,
}

/// What handlers did, with the call's id and the millisecond on the paused clock.
#[derive(Clone)]
pub struct Timeline {
    start: Instant,
    events: Arc<Mutex<Vec<(Event, usize, u128)>>>,
}

struct EndOnDrop(Timeline, usize);

impl Timeline {
    pub fn new() -> Self {
        Self { start: Instant::now(), events: Arc::default() }
    }

    /// Adds a command that takes `ms`, and for half a second more to stop if it is told to.
    pub fn add(&self, registry: &Registry, command: Command) {
        let (timeline, watches) = (self.clone(), command.metadata().contains_key("cancellable"));
        let added = registry.add_raw(command, move |arguments, call| {
            let timeline = timeline.clone();
            async move {
                let id = arguments["id"].as_u64().unwrap() as usize;
                timeline.note(Event::Began, id);
                let _end = EndOnDrop(timeline.clone(), id);
                tokio::select! {
                    () = sleep(Duration::from_millis(arguments["ms"].as_u64().unwrap())) => {}
                    () = call.cancellation().cancelled(), if watches => sleep(seconds(1) / 2).await,
                }
                timeline.note(Event::Finished, id);
            }
        });
        added.unwrap();
    }

    pub fn when(&self, event: Event, id: usize) -> Option<u128> {
        self.events().iter().find(|noted| (noted.0, noted.1) == (event, id)).map(|noted| noted.2)
    }

    pub fn now(&self) -> u128 {
        self.start.elapsed().as_millis()
    }

    pub fn events(&self) -> Vec<(Event, usize, u128)> {
        self.events.lock().unwrap().clone()
    }

    fn note(&self, event: Event, id: usize) {
        self.events.lock().unwrap().push((event, id, self.now()));
    }
}

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.note(Event::Ended, self.1);
    }
}
