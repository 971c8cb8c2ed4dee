// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells a server that has hung from one that is slow to start, or busy with a long call.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use house_model::{Kind, Service};
use hub_store::lock;
use mcp_client::{Client, ErrorKind, Limits, Request};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::Upstream;

/// How long a server may say nothing before it is asked. Its lists are read about as often.
const CHECK_EVERY: Duration = Duration::from_mins(1);
/// After this, calls fail at once instead of waiting for a start that has no `start_timeout_ms`.
const SLOW_START: Duration = Duration::from_mins(1);

/// What a server's calls have shown of its health.
#[derive(Default)]
pub(super) struct Liveness {
    last_call: Mutex<Option<Instant>>,
    running: Mutex<Vec<Weak<()>>>,
    timed_out: Notify,
}

impl Liveness {
    /// The call counts as running for as long as the result is kept.
    pub(super) fn note_call(&self) -> Arc<()> {
        *lock(&self.last_call) = Some(Instant::now());
        let (call, mut running) = (Arc::new(()), lock(&self.running));
        running.retain(is_running);
        running.push(Arc::downgrade(&call));
        call
    }

    pub(super) fn note_timeout(&self) {
        self.timed_out.notify_one();
    }

    /// How long the server may still be working on a call, even one that its client has given up.
    fn busy_for(&self, service: &Service) -> Duration {
        let allowed =
            service.timeout_ms.map_or(Limits::default().request_timeout, Duration::from_millis);
        lock(&self.last_call).map_or(Duration::ZERO, |sent| allowed.saturating_sub(sent.elapsed()))
    }
}

fn is_running(call: &Weak<()>) -> bool {
    call.strong_count() > 0
}

/// How long the handshake may take. A program would start all over again, so it is given as long as
/// it needs. A connection that stays silent may be dead, so it is made anew in the end.
pub(super) fn connect_timeout(kind: &Kind) -> Duration {
    match (kind.start_timeout(), kind) {
        (Some(limit), _) => limit,
        (None, Kind::Stdio(_)) => Duration::MAX,
        (None, Kind::Proxy(_)) => Limits::default().request_timeout,
        (None, _) => Limits::default().connect_timeout,
    }
}

impl Upstream {
    /// Waits for `start`, and marks the service as down meanwhile if that takes long.
    pub(super) async fn wait_for_start<T>(&self, start: impl Future<Output = T>) -> T {
        let slow = async {
            if self.setup.service.kind.start_timeout().is_none() {
                sleep(SLOW_START.max(self.setup.shared.config.start_wait)).await;
                self.disconnect("it is still starting, and has not answered yet").await;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            started = start => started,
            never = slow => never,
        }
    }

    /// Ends when the server has hung, and says so.
    pub(super) async fn until_hung(&self, client: &Client) -> String {
        loop {
            let before = client.signs_of_life();
            let has_timed_out =
                timeout(CHECK_EVERY, self.liveness.timed_out.notified()).await.is_ok();
            let is_suspect = has_timed_out || client.signs_of_life() == before;
            // Until it has listed its tools, it may still be loading.
            if is_suspect && self.client().is_some() && self.stays_silent(client).await {
                tracing::warn!("the server has stopped answering");
                let reason = format!("it has stopped answering\n{}", client.stderr_tail().trim());
                return reason.trim_end().to_owned();
            }
        }
    }

    /// Whether it sends nothing, though it is asked and has no call left to work on.
    async fn stays_silent(&self, client: &Client) -> bool {
        let (before, wait) = (client.signs_of_life(), self.setup.shared.config.hang_wait);
        let is_alive = || client.signs_of_life() != before || !self.parked.is_empty();
        if timeout(wait, client.ping()).await.is_ok() || is_alive() {
            return false;
        }
        // Some servers ignore `ping`. Others do one thing at a time, and so answer only after the
        // calls that were sent before this. Later calls cannot hold it up.
        let limit = self.liveness.busy_for(&self.setup.service).saturating_add(wait);
        let earlier_calls = lock(&self.liveness.running).clone();
        let listed = client.send(Request::new("tools/list").with_timeout(limit)).await;
        // Only a question keeps a call running past its time, and the server may be waiting for the
        // answer or working on it.
        listed.is_err_and(|error| error.kind() == ErrorKind::Timeout)
            && !is_alive()
            && !earlier_calls.iter().any(is_running)
    }
}
