// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One call's place in the queue, from its arrival to its end.
//!
//! A call that waits for its client gives up its permit, so that others can pass. Its handler is
//! polled under a permit, so it goes through the queue again before it goes on.
//!
//! A call that a handler makes would wait for that handler for ever. So it runs under its parent's
//! permit, and takes turns only with the parent's other calls. A read cannot lend its permit to a
//! mutation, so it steps aside instead: see [`SteppedAside`].

use std::any::Any;
use std::future::poll_fn;
use std::iter::successors;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::task::{self, Poll};

use mcp_catalog::internal::{Answers, Watcher, watcher};
use mcp_catalog::{Context, Error, ToolResult};

use crate::handler::Running;
use crate::queue::{Access, Entrant, Permit, Queue};

tokio::task_local! {
    /// The call whose handler is being polled.
    static POLLED: Arc<Turn>;
}

pub(crate) struct Turn {
    queue: Arc<Queue>,
    access: Access,
    /// The call that made this one, in any registry.
    made_by: Option<Arc<Turn>>,
    /// The call whose permit this one runs under.
    parent: Option<Arc<Turn>>,
    /// The queue of the calls that run under this one's permit.
    inside: OnceLock<Queue>,
    /// Held while it waits to return, so that it stands in line only once.
    returning: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Keeps the slot between polls, unless the call waits for its client.
    kept: Option<Arc<Slot>>,
    /// The slot, for as long as anything holds it.
    current: Weak<Slot>,
    open_questions: usize,
    /// How many calls this read has stepped aside for now.
    aside_for: usize,
    /// Once it has, its handler is polled without the slot too, since those calls run inside it.
    has_stepped_aside: bool,
    has_left: bool,
}

/// A permit, with that of the parent.
#[derive(Debug)]
pub(crate) struct Slot {
    _permit: Permit,
    _parent: Option<Arc<Slot>>,
}

/// Has a call leave the queue when it is dropped.
pub(crate) struct LeaveOnDrop(pub(crate) Arc<Turn>);

/// A wait for the client, during which a call and the calls that made it let others pass.
struct Pause<'a>(&'a Turn);

/// The reads that gave up their permits for a mutation or an exclusive call that they made. An
/// exclusive call ahead of that one would otherwise wait for them, and they for it.
#[derive(Default)]
pub(crate) struct SteppedAside(Vec<Arc<Turn>>);

impl Turn {
    /// The turn of a call that arrives with `context`. The context will tell it of its questions.
    pub(crate) fn new<C>(
        queue: &Arc<Queue>,
        access: Access,
        context: &mut Context<C>,
        aside: &mut SteppedAside,
    ) -> Arc<Self> {
        // A handler may make a call with a new context, or hand its own context to another task.
        let made_by = POLLED.try_with(Arc::clone).ok().or_else(|| {
            let watching: Arc<dyn Any + Send + Sync> = watcher(context).clone()?;
            watching.downcast().ok()
        });
        // Without this, a call that schedules itself again would keep all its earlier turns.
        let made_by =
            successors(made_by, |turn| turn.made_by.clone()).find(|turn| !turn.has_left());
        let turn = Arc::new(Self {
            parent: find_parent(made_by.as_ref(), queue, access, aside),
            queue: queue.clone(),
            access,
            made_by,
            inside: OnceLock::new(),
            returning: tokio::sync::Mutex::default(),
            state: Mutex::default(),
        });
        *watcher(context) = Some(turn.clone());
        turn
    }

    /// The right to run, if the call can have it without waiting.
    pub(crate) fn try_enter(&self) -> Option<Arc<Slot>> {
        if self.parent.is_some() {
            return None;
        }
        Some(self.keep(Slot { _permit: self.queue.try_enter(self.access)?, _parent: None }))
    }

    /// Waits for the right to run; `None` if the line is full.
    pub(crate) async fn enter(&self, entrant: Entrant<'_>) -> Option<Arc<Slot>> {
        let (queue, _parent) = match &self.parent {
            Some(parent) => (parent.inside(), Some(Box::pin(parent.regain()).await?)),
            None => (&*self.queue, None),
        };
        Some(self.keep(Slot { _permit: queue.enter(self.access, entrant).await?, _parent }))
    }

    /// The slot, if the call has it now.
    pub(crate) fn slot(&self) -> Option<Arc<Slot>> {
        self.state().current.upgrade()
    }

    /// Polls the call's handler once. The caller must hold the slot.
    pub(crate) fn poll(
        self: &Arc<Self>,
        handler: &mut Running,
        task: &mut task::Context<'_>,
    ) -> Poll<Result<ToolResult, Error>> {
        POLLED.sync_scope(self.clone(), || handler.as_mut().poll(task))
    }

    /// Polls the call's handler to its end, each time with the slot.
    pub(crate) async fn drive(self: Arc<Self>, mut handler: Running) -> Result<ToolResult, Error> {
        loop {
            let has_stepped_aside = self.state().has_stepped_aside;
            let mut slot =
                Some(if has_stepped_aside { None } else { self.regain_unless_left().await });
            // Ends without an outcome when the handler is next woken.
            let outcome = poll_fn(|task| match slot.take() {
                Some(_slot) => self.poll(&mut handler, task).map(Some),
                None => Poll::Ready(None),
            });
            if let Some(outcome) = outcome.await {
                return outcome;
            }
        }
    }

    async fn regain_unless_left(&self) -> Option<Arc<Slot>> {
        if self.has_left() {
            return None;
        }
        self.regain().await
    }

    /// The slot, after another wait in line if it was given up.
    async fn regain(&self) -> Option<Arc<Slot>> {
        if let Some(slot) = self.slot() {
            return Some(slot);
        }
        let _returning = self.returning.lock().await;
        match self.slot() {
            Some(slot) => Some(slot),
            None => self.enter(Entrant::Returning).await,
        }
    }

    fn keep(&self, slot: Slot) -> Arc<Slot> {
        let (slot, mut state) = (Arc::new(slot), self.state());
        state.current = Arc::downgrade(&slot);
        state.update_kept();
        slot
    }

    fn leave(&self) {
        let mut state = self.state();
        state.has_left = true;
        state.update_kept();
    }

    fn has_left(&self) -> bool {
        self.state().has_left
    }

    fn inside(&self) -> &Queue {
        self.inside.get_or_init(|| {
            self.parent.as_ref().map_or(&*self.queue, |parent| parent.inside()).inside(self.access)
        })
    }

    fn and_its_makers(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |turn| turn.made_by.as_deref())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The nearest running call of `queue` that can lend its permit, among `made_by` and the calls that
/// made it. The reads on the way that cannot are added to `aside`.
fn find_parent(
    made_by: Option<&Arc<Turn>>,
    queue: &Arc<Queue>,
    access: Access,
    aside: &mut SteppedAside,
) -> Option<Arc<Turn>> {
    for turn in successors(made_by, |turn| turn.made_by.as_ref()) {
        if !Arc::ptr_eq(&turn.queue, queue) || turn.has_left() {
            continue;
        }
        if turn.access != Access::Read || access == Access::Read {
            return Some(turn.clone());
        }
        aside.add(turn);
    }
    None
}

impl State {
    fn update_kept(&mut self) {
        let is_kept = self.open_questions == 0 && self.aside_for == 0 && !self.has_left;
        self.kept = if is_kept { self.current.upgrade() } else { None };
    }
}

impl Watcher for Turn {
    fn wait<'a>(&'a self, answers: Answers<'a>) -> Answers<'a> {
        Box::pin(async move {
            let pause = Pause::new(self);
            let answers = answers.await;
            // The handler has the slot already, but a task that it spawned does not.
            let _slot = self.regain_unless_left().await;
            drop(pause);
            answers
        })
    }
}

impl<'a> Pause<'a> {
    fn new(turn: &'a Turn) -> Self {
        for turn in turn.and_its_makers() {
            turn.queue.asking.send_modify(|count| *count += 1);
            let mut state = turn.state();
            state.open_questions += 1;
            state.update_kept();
        }
        Self(turn)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        for turn in self.0.and_its_makers() {
            let mut state = turn.state();
            state.open_questions -= 1;
            state.update_kept();
            turn.queue.asking.send_modify(|count| *count -= 1);
        }
    }
}

impl SteppedAside {
    fn add(&mut self, read: &Arc<Turn>) {
        let mut state = read.state();
        state.aside_for += 1;
        state.has_stepped_aside = true;
        state.update_kept();
        self.0.push(read.clone());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Waits until the reads have their permits again.
    pub(crate) async fn come_back(self) {
        let mut slots = Vec::new();
        for read in &self.0 {
            slots.push(read.regain_unless_left().await);
        }
        // Before the slots, so that the reads keep them.
        drop(self);
    }
}

impl Drop for SteppedAside {
    fn drop(&mut self) {
        for read in &self.0 {
            let mut state = read.state();
            state.aside_for -= 1;
            state.update_kept();
        }
    }
}

impl Drop for LeaveOnDrop {
    fn drop(&mut self) {
        self.0.leave();
    }
}
