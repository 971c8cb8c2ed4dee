// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey hook`
//!
//! Most clients run the tool if its hook crashes or is late. So every failure here is an answer that
//! refuses, and a second thread gives that answer if this one is stuck or has panicked.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use client_config::hook::{Event, HookClient, Reply, settings_paths};
use hub_api::{HookEvent, HookSetting, HookStage};
use wording::parse;

use crate::app::App;
use crate::failure::{Failure, Result};

/// The time beyond the wait for the owner that the store and the network get.
const MARGIN: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The client that runs the hook: claude-code, codex, gemini, cursor or opencode
    client: HookClient,

    /// The account that the client acts as; with --hub, the token decides
    #[arg(long = "as", value_name = "ACCOUNT", required_unless_present = "hub")]
    account: Option<String>,

    /// The `native` service [default: the account's only one, or the one whose root is nearest]
    #[arg(long, value_name = "SLUG")]
    service: Option<String>,

    /// Housekey's name among the client's MCP servers, whose tools the hub governs already
    #[arg(long, value_name = "NAME", default_value = "housekey")]
    mcp_name: Vec<String>,

    /// How long the hook may take in all; keep it under the client's timeout
    #[arg(long, value_name = "SECONDS", value_parser = parse::duration)]
    deadline: Option<Duration>,
}

/// Prints the first reply that it is given, and no other.
struct Answerer {
    client: HookClient,
    event: OnceLock<Vec<u8>>,
    exit_code: Mutex<Option<u8>>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let client = self.client;
        let deadline = self.deadline.unwrap_or(client.longest_wait());
        let answerer =
            Arc::new(Answerer { client, event: OnceLock::new(), exit_code: Mutex::default() });
        let (on_panic, when_late) = (answerer.clone(), answerer.clone());
        std::panic::set_hook(Box::new(move |_| on_panic.give_up("it has failed")));
        let _ = std::thread::Builder::new().spawn(move || {
            std::thread::sleep(deadline);
            when_late.give_up("it found no answer in time");
        });

        let wait = app.limits.hub.approval_wait.min(deadline.saturating_sub(MARGIN));
        let reply = match self.decide(app, &answerer.event, wait).await {
            Ok(reply) => reply,
            Err(failure) => {
                answerer.refusal(&format!("the call was not run: {}", failure.message()))
            }
        };
        let exit_code = answerer.say(&reply);
        // The answer stands, whatever comes of these.
        let _ = app.close().await;
        let _ = app.opened_hub().map(hub::Hub::tidy_up);
        // Dropping the hub would sync the store, which takes longer than all the rest.
        std::process::exit(exit_code.into())
    }

    async fn decide(self, app: &App, kept: &OnceLock<Vec<u8>>, wait: Duration) -> Result<Reply> {
        let Self { client, account, service, mcp_name, .. } = self;
        let (limit, mut bytes) = (app.limits.hook_event_bytes, Vec::new());
        let read = io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes);
        if read.map_err(|cause| Failure::new(format!("cannot read stdin: {cause}")))? > limit {
            return Err(Failure::new(format!("the event is over {limit} bytes")));
        }
        let bytes = kept.get_or_init(|| bytes);
        let (tool_use, stage) = match client.read(bytes, &mcp_name).map_err(Failure::new)? {
            Event::Before(tool_use) => {
                let setting = HookSetting {
                    wait_ms: wait.as_millis().try_into().unwrap_or(u64::MAX),
                    own_files: Vec::from_iter(std::env::current_exe().ok()),
                    moved_settings: settings_paths(),
                };
                (tool_use, HookStage::Before(setting))
            }
            Event::After { tool_use, has_failed: Some(has_failed) } => {
                (tool_use, HookStage::After { has_failed })
            }
            Event::After { .. } | Event::NoOpinion => return Ok(client.no_opinion(bytes)),
        };

        let has_run = matches!(stage, HookStage::After { .. });
        let event = HookEvent { service, tool_use, stage };
        let answer = async {
            if app.options.hub.is_some() {
                return Ok(app.remote()?.hook(event).await?);
            }
            let hub = app.hub()?;
            Result::Ok(hub.hook(&app.caller(&account.unwrap_or_default())?, event).await)
        };
        Ok(match answer.await {
            // A refusal now would only mislead the model. The record stays `allowed`.
            _ if has_run => client.no_opinion(bytes),
            Ok(result) if result.is_error() => {
                client.refuse(bytes, &format!("Housekey: {}", result.to_text()))
            }
            Ok(_) => client.pass(bytes),
            Err(failure) => return Err(failure),
        })
    }
}

impl Answerer {
    fn refusal(&self, reason: &str) -> Reply {
        let event = self.event.get().map_or(&[][..], Vec::as_slice);
        self.client.refuse(event, &format!("Housekey: {reason}"))
    }

    /// Returns the exit code of the reply that was printed.
    fn say(&self, reply: &Reply) -> u8 {
        *self.exit_code.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_with(|| {
            let _ = io::stderr().write_all(reply.stderr.as_bytes());
            let _ = io::stdout().write_all(reply.stdout.as_bytes()).and(io::stdout().flush());
            reply.exit_code
        })
    }

    fn give_up(&self, why: &str) {
        let exit_code = self.say(&self.refusal(&format!("the call was not run, because {why}")));
        std::process::exit(exit_code.into());
    }
}
