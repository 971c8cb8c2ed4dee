// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey status`

use client_config::{Client, ClientFile};
use hub::{Health, ServiceStatus};
use hub_api::request::GetStatus;
use wording::tool_count;

use crate::app::App;
use crate::bypass::{self, Named};
use crate::failure::Result;
use crate::file;
use crate::output::{self, style};

pub(super) async fn run(app: &App) -> Result {
    let mut services = app.admin(GetStatus {}).await?;
    let folder = std::env::current_dir().unwrap_or_default();
    let entries =
        bypass::find(app, Client::ALL.into_iter().flat_map(|it| it.files(&folder)), &folder);
    let mut others = Vec::new();
    // A monitor's token may not read the state.
    if !entries.is_empty()
        && let Ok(hub::StoredState { state, .. }) = file::stored_state(app).await
    {
        for entry in &entries {
            let served = entry.served_by(&state);
            let is_it =
                |status: &&mut ServiceStatus| served.iter().any(|it| it.slug == status.service);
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
    }
    let others = bypass::lines(bypass::HEADING, &others);
    if app.options.json && !others.is_empty() {
        output::note(others.join("\n").trim_start());
    }
    app.show(&services, |services| [vec![render(services)], others].concat().join("\n"))
}

fn replacing_command(file: &ClientFile) -> String {
    let is_users = file.client.user_file().is_some_and(|user| user.path == file.path);
    let scope = if is_users { "" } else { " --project" };
    format!("housekey connect {}{scope} --replace --as ACCOUNT", file.client)
}

fn render(services: &[ServiceStatus]) -> String {
    if services.is_empty() {
        return "No services. `housekey apply` stores those of housekey.yaml.".to_owned();
    }
    let rows = services.iter().map(|service| {
        let health = match service.status {
            Health::Up => style::good(service.status),
            Health::Down => style::bad(service.status),
            _ => style::dim(service.status),
        };
        let tools = tool_count(service.tools);
        [style::bold(&service.service), style::dim(&service.kind), health, style::plain(tools)]
    });
    let mut lines = Vec::new();
    for (row, service) in output::table(rows).into_iter().zip(services) {
        lines.push(row);
        for line in service.reason.as_deref().unwrap_or_default().lines() {
            lines.push(format!("  {}", style::plain(line)));
        }
        for note in &service.notes {
            lines.push(format!("  {}", style::caution(note)));
        }
    }
    lines.join("\n")
}
