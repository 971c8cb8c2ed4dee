// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey dismiss`

use hub_api::request::DismissProposal;

use crate::app::App;
use crate::failure::Result;
use crate::output::style;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service that the tool was proposed for
    service: String,

    /// The proposed name, as `tools --proposed` lists it
    name: String,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { service, name } = self;
        let done = app.admin(DismissProposal { service, name: name.clone() }).await?;
        app.show(&done, |_| format!("Dismissed the proposal {}.", style::accent(name)))
    }
}
