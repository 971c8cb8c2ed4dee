// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey accept`

use hub::RoleChange;
use hub_api::request::{AcceptRoleChanges, ListRoleChanges};
use wording::count;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::{self, style};
use crate::prompt;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tunnel, whose changed roles `status` shows
    service: String,

    /// Do not ask first, even on a terminal
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { service, yes } = self;
        let changes = app.admin(ListRoleChanges { service: service.clone() }).await?;
        if changes.is_empty() {
            let nothing = format!("No changed roles of {} are waiting.", style::accent(&service));
            return app.show(&changes, |_| nothing);
        }
        let asks = !yes && !app.options.json && prompt::has_terminal();
        if asks {
            output::note(render(&changes));
            if !prompt::confirm("Accept?").await? {
                return Err(Failure::new("nothing was accepted"));
            }
        }
        let seen = AcceptRoleChanges { service: service.clone(), changes: Some(changes) };
        let changes = app.admin(seen).await?;
        app.show(&changes, |changes| {
            let what = count(changes.len(), "changed role");
            let done = format!("Accepted {what} of {}.", style::accent(&service));
            if asks { done } else { format!("{}\n{done}", render(changes)) }
        })
    }
}

fn render(changes: &[RoleChange]) -> String {
    let lines = changes.iter().map(|change| style::plain(&change.summary).to_string());
    lines.collect::<Vec<_>>().join("\n")
}
