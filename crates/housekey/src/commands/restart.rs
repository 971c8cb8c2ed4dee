// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey restart`

use hub_api::request::Restart;

use crate::app::App;
use crate::failure::Result;
use crate::output::style;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service, as `status` lists it
    service: String,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let done = app.admin(Restart { service: self.service }).await?;
        app.show(&done, |done| style::plain(wording::status::restarted(done)).to_string())
    }
}
