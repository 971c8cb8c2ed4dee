// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey approvals`

mod watch;

use hub_api::request::ListApprovals;
use wording::terminal::approval::render_list;

use crate::app::App;
use crate::failure::Result;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also list what became of those that were decided or have expired lately
    #[arg(long)]
    all: bool,

    /// Keep going: ask about each as it arrives, or with no terminal print it
    #[arg(long, conflicts_with = "all")]
    watch: bool,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        if self.watch {
            return watch::run(app).await;
        }
        // People are also told of approved calls that have not run.
        let approvals = app.admin(ListApprovals { all: self.all || !app.options.json }).await?;
        app.show(&approvals, |approvals| render_list(approvals, !self.all))
    }
}
