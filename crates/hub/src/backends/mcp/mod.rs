// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: stdio` and `kind: proxy`: MCP servers that the hub starts or dials.

mod dial;
mod forward;
mod inventory;
mod liveness;
pub(crate) mod oauth;
mod observer;
mod parked;
mod relay;
mod upstream;

use std::sync::{Arc, Once};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use house_model::Kind;
use hub_store::{SaveReason, oauth_settings};
use mcp_catalog::{BoxFuture, Cancellation, Error, ToolResult};
use mcp_client::oauth::OAuth;
use tokio::sync::Notify;
use tokio::time::sleep;
use tracing::Instrument;

pub(crate) use self::dial::endpoint;
pub use self::dial::transport_to;
pub(crate) use self::relay::{Relay, RelayError};
pub(crate) use self::upstream::Upstream;
use crate::backend::{
    Assessment, Backend, Call, Faults, Features, Finished, Run, SearchPath, Setup, Tool,
};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// The pauses before a server that has failed is tried again.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(LONGEST_PAUSE)
    .without_max_times();
/// How soon a request may make the hub try a URL again, which costs less than a process.
const SHORTEST_WANTED_PAUSE: Duration = Duration::from_secs(1);

/// A server that the hub starts or dials itself, and tries again when it fails.
pub(super) struct Supervised {
    supervisor: Arc<Supervisor>,
    started: Once,
}

/// Keeps an [`Upstream`] connected.
struct Supervisor {
    upstream: Upstream,
    /// Shared by all its connections, since a refresh may outlast the one that began it.
    oauth: Option<OAuth>,
    /// Told when a request finds the server down, so that it is tried again sooner.
    wanted: Notify,
    stop: Cancellation,
    stopped: Cancellation,
}

impl Supervised {
    pub(super) fn new(setup: Setup) -> Self {
        let supervisor = Supervisor {
            oauth: oauth_settings(&setup.service)
                .map(|_| oauth::client(&setup, SaveReason::Refresh)),
            upstream: Upstream::new(setup, "it is starting"),
            wanted: Notify::new(),
            stop: Cancellation::new(),
            stopped: Cancellation::new(),
        };
        Self { supervisor: Arc::new(supervisor), started: Once::new() }
    }
}

impl Supervisor {
    async fn run(self: Arc<Self>) {
        let span = tracing::warn_span!("upstream", slug = self.upstream.setup.service.slug);
        self.stop.unless_cancelled(self.keep_connected().instrument(span)).await;
        self.upstream.disconnect("it was stopped").await;
        if let Some(oauth) = &self.oauth {
            oauth.finish_refresh().await;
        }
        self.stopped.cancel();
    }

    async fn keep_connected(&self) {
        let mut pauses = BACKOFF.build();
        loop {
            let connecting = dial::connect(&self.upstream, self.oauth.as_ref());
            let mut reason = match self.upstream.wait_for_start(connecting).await {
                Ok(client) => {
                    let since = tokio::time::Instant::now();
                    let reason = tokio::select! {
                        reason = self.upstream.serve(client.clone()) => reason,
                        reason = self.upstream.until_hung(&client) => reason,
                    };
                    // One that dies soon after each start is as broken as one that never starts.
                    if since.elapsed() > LONGEST_PAUSE {
                        pauses = BACKOFF.build();
                    }
                    reason
                }
                Err(reason) if reason.contains("invalid peer certificate") => {
                    format!("{reason}\n{}", certificate_hint(&self.upstream.setup.service.kind))
                }
                Err(reason) => reason,
            };
            if let Some(hint) = self.upstream.denial_hint(|| reason.clone()) {
                reason = format!("{reason}\n{hint}");
            }
            if self.upstream.liveness.replaced.is_cancelled() {
                return self.upstream.disconnect(&reason).await;
            }
            // Each HTTP request stands alone, and may still learn its own outcome.
            if matches!(self.upstream.setup.service.kind, Kind::Proxy(_)) {
                self.upstream.keep_client_for_running_calls();
            }
            self.upstream.disconnect(&reason).await;
            let wanted = async {
                sleep(SHORTEST_WANTED_PAUSE).await;
                self.wanted.notified().await;
            };
            let pause = pauses.next().unwrap_or(LONGEST_PAUSE);
            let _ = tokio::time::timeout(pause.mul_f64(0.75 + fastrand::f64() / 2.0), wanted).await;
        }
    }
}

fn certificate_hint(kind: &Kind) -> &'static str {
    match kind {
        Kind::Proxy(proxy) if proxy.ca_file.is_some() => {
            "`ca_file` must hold the server's certificate or its authority's, and the server's must \
             be in date and name the host of `endpoint`"
        }
        _ => "to trust a private or self-signed certificate, set `ca_file`",
    }
}

impl Backend for Supervised {
    fn start(&self) {
        self.started.call_once(|| drop(tokio::spawn(self.supervisor.clone().run())));
        let upstream = &self.supervisor.upstream;
        if matches!(upstream.setup.service.kind, Kind::Proxy(_)) && upstream.outage().is_some() {
            self.supervisor.wanted.notify_one();
        }
    }

    fn finished_starting(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.supervisor.upstream.finished_starting())
    }

    fn tools(&self) -> Option<Arc<[Tool]>> {
        self.supervisor.upstream.tools()
    }

    fn outage(&self) -> Option<String> {
        self.supervisor.upstream.outage()
    }

    fn frozen(&self) -> Option<String> {
        self.supervisor.upstream.frozen()
    }

    /// Another process says itself if it cannot start its copy.
    fn faults(&self, _paths: &[SearchPath]) -> Faults {
        dial::faults(&self.supervisor.upstream.setup)
    }

    fn notes(&self) -> Vec<String> {
        let upstream = &self.supervisor.upstream;
        let mut notes = upstream.inventory().notes.clone();
        notes.extend(upstream.note_on_silence());
        if upstream.outage().is_none() {
            notes.extend(oauth::missing_login(&upstream.setup));
        }
        notes
    }

    fn assess<'a>(&'a self, _call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        Box::pin(async { Ok(Assessment { is_risk_claimed: true, ..Assessment::default() }) })
    }

    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Finished, Error>> {
        Box::pin(self.supervisor.upstream.call_tool(run))
    }

    fn features(&self) -> Option<&dyn Features> {
        Some(&self.supervisor.upstream)
    }

    fn note_restart(&self) {
        self.supervisor.upstream.liveness.replaced.cancel();
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        self.supervisor.stop.cancel();
        Box::pin(async {
            if self.started.is_completed() {
                self.supervisor.stopped.cancelled().await;
            }
        })
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.supervisor.stop.cancel();
    }
}
