// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey status`

use client_config::{Client, ClientFile};
use hub::ServiceStatus;
use hub_api::request::GetStatus;

use crate::app::App;
use crate::bypass::{self, Named};
use crate::failure::{Failure, Result};
use crate::{file, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Exit with 1 if a service is down, for a monitor
    #[arg(long)]
    check: bool,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let mut services = app.admin(GetStatus {}).await?;
        let others = if self.check { Vec::new() } else { note_bypasses(app, &mut services).await };
        let others = bypass::lines(bypass::HEADING, &others);
        if app.options.json && !others.is_empty() {
            output::note(others.join("\n").trim_start());
        }
        app.show(&services, |it| [wording::status::lines(it), others].concat().join("\n"))?;
        let down = wording::status::down(&services).filter(|_| self.check);
        down.map_or(Ok(()), |down| Err(Failure::new(down)))
    }
}

/// Notes each client's entry that bypasses the hub under its service, and returns the others.
async fn note_bypasses(app: &App, services: &mut [ServiceStatus]) -> Vec<Named> {
    let folder = std::env::current_dir().unwrap_or_default();
    let entries =
        bypass::find(app, Client::ALL.into_iter().flat_map(|it| it.files(&folder)), &folder);
    // A monitor's token may not read the settings. Then no entry is matched with a service.
    let stored = if entries.is_empty() { None } else { file::stored_state(app).await.ok() };
    let mut others = Vec::new();
    for entry in &entries {
        let served = stored.as_ref().map(|it| entry.served_by(&it.state)).unwrap_or_default();
        let is_it = |status: &&mut ServiceStatus| served.iter().any(|it| it.slug == status.service);
        match services.iter_mut().find(is_it) {
            Some(status) => status.notes.push(format!(
                "`{}` in {} bypasses Housekey; `{}` removes it",
                entry.name,
                entry.file.origin(),
                replacing_command(&entry.file)
            )),
            None => others.push(Named::from(entry)),
        }
    }
    others
}

fn replacing_command(file: &ClientFile) -> String {
    let is_users = file.client.user_file().is_some_and(|user| user.path == file.path);
    let scope = if is_users { "" } else { " --project" };
    format!("housekey connect {}{scope} --replace --as ACCOUNT", file.client)
}
