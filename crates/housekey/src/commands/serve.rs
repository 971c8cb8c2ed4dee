// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey serve`

mod listen;
#[cfg(unix)]
mod open_files;

use mcp_catalog::Cancellation;
use mcp_core::{Caller, Server};

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::file::FileOption;
use crate::output::{self, style};
use crate::{prompt, signal};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("way").required(true).args(["account", "address"]))]
pub(crate) struct Args {
    /// Serve this account's tools on stdin and stdout, for a client to start
    #[arg(long = "as", value_name = "ACCOUNT")]
    account: Option<String>,

    /// Serve every account over HTTP, with bearer tokens: HOST:PORT, or a port on loopback
    #[arg(long = "listen", value_name = "ADDR", value_parser = listen::address)]
    address: Option<String>,

    #[command(flatten)]
    http: listen::Options,

    #[command(flatten)]
    file: FileOption,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        if app.options.hub.is_none() {
            self.file.ensure_applied(app).await?;
        }
        if self.address.is_some() {
            // A new hub can be filled from elsewhere.
            app.ensure_store()?;
        }
        let hub = app.hub()?;
        if let Some(address) = &self.address {
            return self.http.serve(app, address).await;
        }
        let caller = app.caller(&self.account.unwrap_or_default())?;
        hub.start();
        on_stdio(app, hub.server(), caller).await
    }
}

pub(super) async fn on_stdio<C: Caller>(app: &App, server: Server<C>, caller: C) -> Result {
    if prompt::has_terminal() {
        output::note(style::dim("Waiting for an MCP client on stdin. Ctrl-C stops."));
    }
    let stop = Cancellation::new();
    let transport = app.limits.stdio.clone().shutdown_on(stop.clone());
    let stopped = signal::stopped();
    tokio::spawn(async move {
        stopped.await;
        stop.cancel();
    });

    let served = transport.serve(server, caller).await;
    served.map_err(|cause| Failure::new(format!("the connection to the client failed: {cause}")))
}
