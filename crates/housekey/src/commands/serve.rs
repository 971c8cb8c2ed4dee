// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey serve`

use mcp_catalog::Cancellation;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::file::Seed;
use crate::output::{self, style};
use crate::{prompt, signal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Serve this account's tools on stdin and stdout, for a client to start
    #[arg(long = "as", value_name = "ACCOUNT")]
    account: String,

    #[command(flatten)]
    seed: Seed,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        self.seed.settle(app).await?;
        on_stdio(app, &self.account).await
    }
}

async fn on_stdio(app: &App, account: &str) -> Result {
    let caller = app.caller(account)?;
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

    let hub = app.hub()?;
    hub.start();
    let served = transport.serve(hub.server(), caller).await;
    served.map_err(|cause| Failure::new(format!("the connection to the client failed: {cause}")))
}
