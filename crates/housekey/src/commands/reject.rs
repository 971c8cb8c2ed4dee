// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey reject`

use hub_api::request::Reject;
use wording::terminal::approval::render;

use crate::app::App;
use crate::failure::Result;
use crate::output::style;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, as `approvals` lists it
    id: String,

    /// Tell the agent why
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let decided = app.admin(Reject { id: self.id, reason: self.reason }).await?;
        app.show(&decided, |decided| {
            let advice = "This very call is refused for a while: 10 minutes, unless the server sets \
                          `rejection-hold`. `housekey approve ID` takes that back.";
            format!("{}\n\n{}", render(&decided.approval), style::dim(advice))
        })
    }
}
