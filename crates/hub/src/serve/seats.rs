// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What each connection is doing, so that a full listener knows which one to close.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use hub_store::lock;
use hyper::body::{Body, Frame, SizeHint};
use tokio::sync::Notify;
use tokio::task::{self, JoinSet};
use tokio::time::Instant;

/// A connection that is this new, or was just answered, may have a request on its way.
const GRACE: Duration = Duration::from_millis(100);
/// An upload gives way only once it has taken this long.
const UPLOAD_GRACE: Duration = Duration::from_millis(500);

/// The open connections.
#[derive(Default)]
pub(super) struct Seats {
    tasks: JoinSet<()>,
    by_task: HashMap<task::Id, Arc<Seat>>,
}

/// One connection's place among them.
pub(super) struct Seat {
    state: Mutex<State>,
    asked_to_leave: Notify,
}

struct State {
    activity: Activity,
    since: Instant,
    is_write_blocked: bool,
    has_ended: bool,
}

/// In the order in which connections give way. Only requests with a valid token for an MCP path count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Activity {
    /// It has made no such request.
    Stranger,
    Idle,
    /// Nothing of the request has run yet.
    Uploading,
    /// It never gives way.
    Answering,
}

/// A body that moves its connection on to another activity when it is dropped.
pub(super) struct Watched<B> {
    body: B,
    seat: Arc<Seat>,
    next: Activity,
    has_begun: bool,
}

impl Seats {
    pub(super) fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Serves a connection until it ends or gives way.
    pub(super) fn add<F>(&mut self, serve: impl FnOnce(Arc<Seat>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let (activity, since) = (Activity::Stranger, Instant::now());
        let state = State { activity, since, is_write_blocked: false, has_ended: false };
        let seat = Arc::new(Seat { state: Mutex::new(state), asked_to_leave: Notify::new() });
        let (serving, own) = (serve(seat.clone()), seat.clone());
        let task = self.tasks.spawn(async move {
            // The connection comes first, since a request may have arrived meanwhile.
            tokio::select! {
                biased;
                () = serving => {}
                () = own.gives_way() => {}
            }
            lock(&own.state).has_ended = true;
        });
        self.by_task.insert(task.id(), seat);
    }

    /// Waits for a connection to end. `None` if there is none.
    pub(super) async fn one_left(&mut self) -> Option<()> {
        let ended = self.tasks.join_next_with_id().await?;
        self.by_task.remove(&ended.map_or_else(|error| error.id(), |(task, ())| task));
        Some(())
    }

    /// Has the connection that will be missed least close, if any may.
    pub(super) fn make_room(&self) {
        let now = Instant::now();
        let ranked = self.by_task.values().filter_map(|seat| Some((seat.rank(now)?, seat)));
        if let Some((_, seat)) = ranked.min_by_key(|(rank, _)| *rank) {
            seat.asked_to_leave.notify_one();
        }
    }
}

impl Seat {
    pub(super) fn set_write_blocked(&self, is_blocked: bool) {
        lock(&self.state).is_write_blocked = is_blocked;
    }

    /// Whether the listener is done with the connection. It may live on as a WebSocket.
    pub(super) fn has_ended(&self) -> bool {
        lock(&self.state).has_ended
    }

    /// The body of a request to an MCP path. It is read only if the token is valid.
    pub(super) fn watch_request<B>(self: &Arc<Self>, body: B) -> Watched<B> {
        Watched { body, seat: self.clone(), next: Activity::Answering, has_begun: false }
    }

    /// The body of the response to a request with a valid token.
    pub(super) fn watch_response<B>(self: &Arc<Self>, body: B) -> Watched<B> {
        self.begin(Activity::Answering);
        Watched { body, seat: self.clone(), next: Activity::Idle, has_begun: true }
    }

    fn begin(&self, activity: Activity) {
        let mut state = lock(&self.state);
        (state.activity, state.since) = (activity, Instant::now());
    }

    /// The lowest gives way first. `None` if this one may not.
    fn rank(&self, now: Instant) -> Option<(Activity, Instant)> {
        let state = lock(&self.state);
        let grace = match state.activity {
            Activity::Answering => return None,
            Activity::Idle if state.is_write_blocked => return None,
            Activity::Stranger | Activity::Idle => GRACE,
            Activity::Uploading => UPLOAD_GRACE,
        };
        (now.duration_since(state.since) >= grace).then_some((state.activity, state.since))
    }

    async fn gives_way(&self) {
        loop {
            self.asked_to_leave.notified().await;
            if self.rank(Instant::now()).is_some() {
                return;
            }
        }
    }
}

impl<B: Body + Unpin> Body for Watched<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        if !self.has_begun {
            self.has_begun = true;
            self.seat.begin(Activity::Uploading);
        }
        Pin::new(&mut self.body).poll_frame(task)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl<B> Drop for Watched<B> {
    fn drop(&mut self) {
        if self.has_begun {
            self.seat.begin(self.next);
        }
    }
}
