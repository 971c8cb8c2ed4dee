// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey tunnel`

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::PathBuf;

use hub::{TunnelConfig, TunnelEvent};
use mcp_client::Program;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::{self, style};
use crate::{file, signal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The roles to announce, in YAML or JSON: what another service has under `roles`
    #[arg(long, value_name = "FILE")]
    roles: Option<PathBuf>,

    /// The stdio server to offer, with its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let remote = app.remote()?;
        let mut words = self.command.into_iter();
        let name = words.next().ok_or_else(|| Failure::usage("name a command after `--`"))?;
        let program = Program::new(name).with_args(words).without_env("HOUSEKEY_TOKEN");
        let mut config = TunnelConfig::new(program);
        config.limits = app.limits.http.tunnel;
        config.max_message_bytes = app.limits.hub.max_upstream_message_bytes;
        if let Some(path) = &self.roles {
            config.roles = file::read_roles(app, path)?;
        }

        // An event that repeats is printed once, so a long outage does not fill the log.
        let last = RefCell::new(None);
        let report = |event: TunnelEvent| {
            if last.replace(Some(event.clone())).as_ref() == Some(&event) {
                return;
            }
            match event {
                TunnelEvent::Connected => output::note(style::good("Connected to the hub")),
                TunnelEvent::Interrupted(reason) => {
                    output::note(style::caution(format!(
                        "Not connected, and trying again: {reason}"
                    )));
                }
                _ => {}
            }
        };
        Ok(remote.tunnel(&config, report, signal::stopped()).await?)
    }
}
