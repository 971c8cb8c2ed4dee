// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells a server that has hung from one that is slow to start, or busy with a long call.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use house_model::{Kind, Service};
use hub_store::lock;
use mcp_catalog::Cancellation;
use mcp_client::internal::signs_of_life;
use mcp_client::{Client, ErrorKind, Limits, Request};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::Upstream;
use super::upstream::means_down;

/// After this, calls fail at once instead of waiting for a start that has no `start_timeout_ms`.
const SLOW_START: Duration = Duration::from_mins(1);
/// After this many times `hang_wait`, a silent server counts as down even while a call has time left.
const BUSY_WAITS: u32 = 6;
/// The same for one that has no call to work on.
const IDLE_WAITS: u32 = 2;
/// How many more waits than its ping's a program is kept for. It may have work of its own, such as
/// loading a model, which a new copy would begin all over again.
const KEPT_WAITS: u32 = 7;
/// How often a copy that has been replaced is looked at, and how long it then has to answer.
const REPLACED_WAIT: Duration = Duration::from_secs(1);
/// The least time between two looks at a silent server's process, and between two pings.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// What a server's calls have shown of its health.
#[derive(Default)]
pub(super) struct Liveness {
    /// When each running call was sent.
    running: Mutex<Vec<Weak<Instant>>>,
    /// When the latest call was sent that ended without an answer. The server may still work on it.
    unanswered: Mutex<Option<Instant>>,
    timed_out: Notify,
    silence: Mutex<Option<Silence>>,
    /// The owner has restarted the service, and this copy only finishes its calls.
    pub(super) replaced: Cancellation,
}

/// Why a server that is still connected has not answered a ping.
#[derive(Clone, Copy, PartialEq)]
enum Silence {
    /// It may do one thing at a time.
    MayBeBusy,
    /// It has been silent for longer than that excuses.
    TooLong,
    /// It has no call to excuse it.
    Unexplained,
    /// Its process is stopped, as by SIGSTOP.
    Stopped,
}

/// One call, which counts as running until this is dropped.
pub(super) struct RunningCall<'a> {
    liveness: &'a Liveness,
    sent: Arc<Instant>,
    pub(super) is_answered: bool,
}

/// Forgets the silence when dropped.
struct SilenceGuard<'a>(&'a Liveness);

impl Liveness {
    pub(super) fn note_call(&self) -> RunningCall<'_> {
        let (sent, mut running) = (Arc::new(Instant::now()), lock(&self.running));
        running.retain(is_running);
        running.push(Arc::downgrade(&sent));
        RunningCall { liveness: self, sent, is_answered: false }
    }

    pub(super) fn note_timeout(&self) {
        self.timed_out.notify_one();
    }

    /// How long the server may still be working on a call, even one that its client has given up.
    fn busy_for(&self, service: &Service) -> Duration {
        let allowed =
            service.timeout_ms.map_or(Limits::default().request_timeout, Duration::from_millis);
        let running = lock(&self.running).iter().filter_map(|call| Some(*call.upgrade()?)).max();
        let latest = running.max(*lock(&self.unanswered));
        latest.map_or(Duration::ZERO, |sent| allowed.saturating_sub(sent.elapsed()))
    }
}

impl Drop for RunningCall<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            let mut unanswered = lock(&self.liveness.unanswered);
            *unanswered = unanswered.max(Some(*self.sent));
        }
    }
}

impl Drop for SilenceGuard<'_> {
    fn drop(&mut self) {
        *lock(&self.0.silence) = None;
    }
}

fn is_running(call: &Weak<Instant>) -> bool {
    call.strong_count() > 0
}

fn is_stopped(client: &Client) -> bool {
    client.process_id().is_some_and(process_tree::is_stopped)
}

/// A server that is well may have paused a process of its own.
async fn is_stopped_and_silent(client: &Client) -> bool {
    is_stopped(client) && timeout(REPLACED_WAIT, client.ping()).await.is_err()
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
            let kind = &self.setup.service.kind;
            if kind.start_timeout().is_none() {
                sleep(SLOW_START.max(self.setup.shared.config.start_wait)).await;
                let reason = match kind {
                    Kind::Proxy(_) => "it does not answer",
                    _ => "it is still starting, and has not answered yet",
                };
                self.disconnect(reason).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            started = start => started,
            never = slow => never,
        }
    }

    /// Why it counts as down, though it is left connected for the sake of its calls.
    pub(crate) fn frozen(&self) -> Option<String> {
        let silence = (*lock(&self.liveness.silence))?;
        let cause = match silence {
            Silence::MayBeBusy => return None,
            Silence::TooLong => "it is frozen, or held up by one long call",
            Silence::Unexplained => "it is frozen, or held up by work of its own",
            Silence::Stopped => "its process has been stopped by a signal",
        };
        Some(format!("it has stopped answering: {cause}"))
    }

    /// For the owner, while it is too early to call a silent server frozen.
    pub(crate) fn note_on_silence(&self) -> Option<String> {
        let may_be_busy = *lock(&self.liveness.silence) == Some(Silence::MayBeBusy);
        may_be_busy.then(|| "it has not answered a ping: it is busy, or has frozen".to_owned())
    }

    /// Ends when the server has hung, and says so.
    pub(crate) async fn until_hung(&self, client: &Client) -> String {
        let every = self.setup.shared.config.ping_interval.max(SHORTEST_PAUSE);
        let silent = async {
            loop {
                let has_timed_out =
                    timeout(every, self.liveness.timed_out.notified()).await.is_ok();
                // Until it has listed its tools, it may still be loading.
                if self.client().is_some() && self.stays_silent(client, has_timed_out).await {
                    break;
                }
            }
        };
        // Its calls would keep it for minutes, and with it any port or lock that the new copy needs.
        let replaced_and_frozen = async {
            self.liveness.replaced.cancelled().await;
            while self.frozen().is_none() && !is_stopped_and_silent(client).await {
                sleep(REPLACED_WAIT).await;
            }
        };
        tokio::select! {
            () = silent => {}
            () = replaced_and_frozen => {}
        }
        tracing::warn!(service = self.setup.service.slug, "the server has stopped answering");
        format!("it has stopped answering\n{}", client.stderr_tail().trim()).trim_end().to_owned()
    }

    /// Whether it sends nothing, though it is asked and has no call left to work on.
    async fn stays_silent(&self, client: &Client, has_timed_out: bool) -> bool {
        let (before, wait) = (signs_of_life(client), self.setup.shared.config.hang_wait);
        let is_alive = || signs_of_life(client) != before || !self.parked.is_empty();
        match timeout(wait, client.ping()).await {
            Ok(Err(error)) if means_down(&error) => self.check_soon(),
            Ok(_) => {}
            Err(_) if is_alive() => {}
            Err(_) => {
                let is_dialled = matches!(self.setup.service.kind, Kind::Proxy(_));
                let may_have_own_work = !(has_timed_out || is_dialled || is_stopped(client));
                let kept = wait.saturating_mul(if may_have_own_work { KEPT_WAITS } else { 0 });
                return self.leaves_list_unanswered(client, kept, is_alive).await;
            }
        }
        false
    }

    /// Some servers ignore `ping`. Others do one thing at a time, and so answer only after the calls
    /// that were sent before this. Later calls cannot hold it up. It has at least the time `kept`.
    async fn leaves_list_unanswered(
        &self,
        client: &Client,
        kept: Duration,
        is_alive: impl Fn() -> bool,
    ) -> bool {
        let busy_for = self.liveness.busy_for(&self.setup.service);
        let limit = busy_for.saturating_add(self.setup.shared.config.hang_wait).max(kept);
        let earlier_calls = lock(&self.liveness.running).clone();
        let listed = tokio::select! {
            listed = client.send(Request::new("tools/list").with_timeout(limit)) => listed,
            never = self.describe_silence(client, !busy_for.is_zero()) => match never {},
        };
        // Only a question keeps a call running past its time, and the server may be waiting for the
        // answer or working on it.
        listed.is_err_and(|error| error.kind() == ErrorKind::Timeout)
            && !is_alive()
            && !earlier_calls.iter().any(is_running)
    }

    /// Keeps what [`Self::frozen`] says true, from one `hang_wait` of silence on, until it is dropped.
    async fn describe_silence(&self, client: &Client, has_call: bool) -> Infallible {
        let (_guard, mut waits) = (SilenceGuard(&self.liveness), 1_u32);
        let (excused_waits, unexcused) = if has_call {
            (BUSY_WAITS, Silence::TooLong)
        } else {
            (IDLE_WAITS, Silence::Unexplained)
        };
        let mut signs = signs_of_life(client);
        loop {
            // A sign of life excuses the silence before it, and none that follows.
            let before = std::mem::replace(&mut signs, signs_of_life(client));
            let silence = if signs != before || !self.parked.is_empty() {
                waits = 0;
                None
            } else if is_stopped(client) {
                Some(Silence::Stopped)
            } else if waits < excused_waits {
                Some(Silence::MayBeBusy)
            } else {
                Some(unexcused)
            };
            *lock(&self.liveness.silence) = silence;
            sleep(self.setup.shared.config.hang_wait.max(SHORTEST_PAUSE)).await;
            waits = waits.saturating_add(1);
        }
    }
}
