// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How a service is doing, in words.

use hub_api::{Health, Restarted, ServiceStatus};

use crate::terminal::{style, table};
use crate::{count, time, tool_count};

/// `up`, `down` or `archived`; or `starting`, or `partly up` if some of its tools cannot run.
pub fn health(service: &ServiceStatus) -> &'static str {
    match service.status {
        Health::Down if service.starting => "starting",
        Health::Up if !service.broken_tools.is_empty() => "partly up",
        other => other.as_str(),
    }
}

/// For a `native` service, whether a client's hook reaches it. Nothing of it runs in the hub.
pub fn last_hook(service: &ServiceStatus) -> Option<String> {
    let has_hooks = service.kind == "native" && service.status != Health::Archived;
    has_hooks.then(|| match service.last_hook {
        Some(heard) => format!("a client's hook last asked {}", time::relative(heard)),
        None => "no client's hook is on record; `housekey connect --hooks` installs one".to_owned(),
    })
}

/// "`a` is down", or `None` if no service is.
pub fn down(services: &[ServiceStatus]) -> Option<String> {
    let down = services.iter().filter(|service| service.status == Health::Down);
    let names = Vec::from_iter(down.map(|service| format!("`{}`", service.service)));
    match names.split_last()? {
        (only, []) => Some(format!("{only} is down")),
        (last, others) => Some(format!("{} and {last} are down", others.join(", "))),
    }
}

/// What `restart` has done.
pub fn restarted(Restarted { service, processes, .. }: &Restarted) -> String {
    match processes {
        0 => format!(
            "No hub is running on this store, so nothing was restarted. \
             The next one starts `{service}` afresh."
        ),
        1 => format!("Told the running hub to restart `{service}`."),
        _ => format!("Told {} to restart `{service}`.", count(*processes, "running hub")),
    }
}

/// The services for a terminal: a row for each, with its reason and notes under it.
pub fn lines(services: &[ServiceStatus]) -> Vec<String> {
    if services.is_empty() {
        return vec!["No services. `housekey apply` stores those of housekey.yaml.".to_owned()];
    }
    let rows = services.iter().map(|service| {
        let health = match health(service) {
            word @ "up" => style::good(word),
            word @ "down" => style::bad(word),
            word @ "archived" => style::dim(word),
            word => style::caution(word),
        };
        let tools = tool_count(service.tools);
        [style::bold(&service.service), style::dim(&service.kind), health, style::plain(tools)]
    });
    let mut lines = Vec::new();
    for (row, service) in table(rows).into_iter().zip(services) {
        lines.push(row);
        let reason = service.reason.as_deref().unwrap_or_default().lines().map(style::plain);
        let hook = last_hook(service).map(style::dim);
        let notes = service.notes.iter().map(style::caution);
        lines.extend(reason.chain(hook).chain(notes).map(|line| format!("  {line}")));
    }
    lines
}
