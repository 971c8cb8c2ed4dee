// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Starting each server once, to learn which of its tools only read.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use authority::Secrets;
use client_config::{Draft, ENTRY_NAME, Import};
use futures_util::{StreamExt, stream};
use house_model::{Auth, Kind};
use mcp_catalog::ToolSpec;
use mcp_client::{Client, ErrorKind, Options, Transport};
use wording::{brief, count};

use crate::output::{self, style};

const AT_ONCE: usize = 8;

enum Outcome {
    Listed { tools: Vec<ToolSpec>, also_offers: Vec<&'static str> },
    IsHousekey,
    WantsLogin,
    Failed(String),
}

/// Fills in each draft's `reader` role. A server that does not answer is kept, with a note.
pub(crate) async fn probe_all(import: &mut Import, timeout: Duration) {
    let mut progress = Progress::start(&import.drafts);
    let mut outcomes = Vec::new();
    {
        let probes = import.drafts.iter().enumerate();
        let probes =
            probes.map(|(index, draft)| async move { (index, draft, probe(draft, timeout).await) });
        let mut running = stream::iter(probes).buffer_unordered(AT_ONCE);
        let mut ticks = tokio::time::interval(Duration::from_millis(250));
        loop {
            tokio::select! {
                _ = ticks.tick() => progress.draw(),
                next = running.next() => {
                    let Some((index, draft, outcome)) = next else { break };
                    progress.finish(&draft.service.slug, &outcome);
                    outcomes.push((index, outcome));
                }
            }
        }
    }
    outcomes.sort_by_key(|(index, _)| *index);
    for (mut draft, (_, outcome)) in std::mem::take(&mut import.drafts).into_iter().zip(outcomes) {
        match outcome {
            Outcome::IsHousekey => {
                import.skip(&draft.entry, "it is Housekey itself");
                continue;
            }
            Outcome::Listed { tools, also_offers } => draft.learn(&tools, &also_offers),
            Outcome::WantsLogin => {
                if let Kind::Proxy(proxy) = &mut draft.service.kind {
                    proxy.auth = Auth::Oauth;
                }
            }
            Outcome::Failed(why) => draft.failure = Some(why),
        }
        import.drafts.push(draft);
    }
}

async fn probe(draft: &Draft, timeout: Duration) -> Outcome {
    let transport = match transport(draft) {
        Ok(transport) => transport,
        Err(why) => return Outcome::Failed(why),
    };
    let mut limits = mcp_client::Limits::default();
    limits.connect_timeout = timeout;
    let options = Options::new(ENTRY_NAME, env!("CARGO_PKG_VERSION")).with_limits(limits);
    let client = match Client::connect(transport, options).await {
        Ok(client) => client,
        Err(error) => return failure(draft, &error),
    };
    let server = client.server();
    let offers = |capability: &&str| server.capability(capability).is_some();
    let also_offers = ["prompts", "resources"].into_iter().filter(offers).collect();
    let outcome = if server.name() == Some(ENTRY_NAME) {
        Outcome::IsHousekey
    } else {
        match tokio::time::timeout(timeout, client.list_tools()).await {
            Ok(Ok(listing)) => Outcome::Listed { tools: listing.items, also_offers },
            Ok(Err(_)) if !offers(&"tools") => Outcome::Listed { tools: Vec::new(), also_offers },
            Ok(Err(error)) => failure(draft, &error),
            Err(_) => Outcome::Failed(format!("it did not list its tools within {timeout:?}")),
        }
    };
    client.close().await;
    outcome
}

fn transport(draft: &Draft) -> Result<Transport, String> {
    for name in &draft.missing {
        if !draft.secrets.contains_key(name) && env::var(name).is_err() {
            return Err(format!("it needs the secret `{name}`"));
        }
    }
    hub::transport_to(&draft.service.kind, &draft.secrets)
}

fn failure(draft: &Draft, error: &mcp_client::Error) -> Outcome {
    if error.kind() == ErrorKind::Unauthorized
        && !draft.has_credentials()
        && !draft.entry.declines_oauth()
    {
        return Outcome::WantsLogin;
    }
    let secrets = Secrets::new(draft.secrets.values());
    let stderr = secrets.mask_text(error.stderr_tail());
    // A stack trace or a version often follows the line that says what went wrong.
    let mut lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty());
    let cause = lines.clone().find(|line| line.to_lowercase().contains("error"));
    let why = match cause.or(lines.next_back()) {
        Some(line) => format!("{error}: {line}"),
        None => error.to_string(),
    };
    Outcome::Failed(brief(&secrets.mask_text(&why), 300))
}

/// A line for each server as it answers. On a terminal, a last line names those still awaited.
struct Progress {
    waiting: Vec<String>,
    total: usize,
    started: Instant,
}

impl Progress {
    fn start(drafts: &[Draft]) -> Self {
        let waiting: Vec<_> = drafts.iter().map(|draft| draft.service.slug.clone()).collect();
        if !waiting.is_empty() {
            let servers = count(waiting.len(), "server");
            output::note(format!("Starting {servers} to see which tools only read"));
        }
        Self { total: waiting.len(), waiting, started: Instant::now() }
    }

    fn finish(&mut self, slug: &str, outcome: &Outcome) {
        self.waiting.retain(|waiting| waiting != slug);
        let word = match outcome {
            Outcome::Listed { tools, .. } => style::good(count(tools.len(), "tool")),
            Outcome::IsHousekey => style::dim("Housekey itself"),
            Outcome::WantsLogin => style::caution("wants a sign-in"),
            Outcome::Failed(_) => style::bad("no answer"),
        };
        rewrite_line("");
        output::note(format!(
            "  [{}/{}] {slug}: {word}",
            self.total - self.waiting.len(),
            self.total
        ));
    }

    fn draw(&self) {
        if !self.waiting.is_empty() {
            let names = brief(&self.waiting.join(", "), 50);
            rewrite_line(&format!(
                "  waiting for {names} ({} s)",
                self.started.elapsed().as_secs()
            ));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        rewrite_line("");
    }
}

fn rewrite_line(text: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r{:<78}\r{text}", "");
    }
}
