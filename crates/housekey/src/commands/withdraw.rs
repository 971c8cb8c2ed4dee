// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey withdraw`

use hub_api::request::Withdraw;
use wording::terminal::approval::render;

use crate::app::App;
use crate::failure::Result;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, as `approvals --all` lists it
    id: String,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let decided = app.admin(Withdraw { id: self.id }).await?;
        app.show(&decided, |decided| render(&decided.approval))
    }
}
