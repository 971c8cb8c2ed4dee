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

    /// Only this account's proposal [default: every account's of that name]
    #[arg(long, visible_alias = "as")]
    account: Option<String>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { service, name, account } = self;
        let whose = account.as_ref().map(|it| format!(" from {}", style::accent(it)));
        let told = format!(
            "Dismissed the proposal {}{}.",
            style::accent(&name),
            whose.unwrap_or_default()
        );
        app.show(&app.admin(DismissProposal { service, name, account }).await?, |_| told)
    }
}
