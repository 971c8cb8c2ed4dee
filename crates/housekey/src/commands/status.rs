// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey status`

use hub::{Health, ServiceStatus};
use hub_api::request::GetStatus;
use wording::tool_count;

use crate::app::App;
use crate::failure::Result;
use crate::output::{self, style};

pub(super) async fn run(app: &App) -> Result {
    let services = app.admin(GetStatus {}).await?;
    app.show(&services, |services| render(services))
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
