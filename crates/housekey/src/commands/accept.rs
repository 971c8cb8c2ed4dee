// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey accept`

use house_model::Kind;
use hub::{RoleChange, ToolChange};
use hub_api::request::{
    AcceptRoleChanges, AcceptToolChanges, GetState, ListRoleChanges, ListToolChanges,
};
use serde_json::json;
use wording::{Difference, count, differences};

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::{self, style};
use crate::prompt;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The service, whose changed tools or roles `status` shows
    service: String,

    /// Only this tool, by the service's own name for it, or `instructions`
    tool: Option<String>,

    /// Do not ask first, even on a terminal
    #[arg(short, long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { service, tool, yes } = self;
        let mut tools = app.admin(ListToolChanges { service: service.clone() }).await?;
        let state = app.admin(GetState {}).await?.state;
        let is_tunnel = state.services.get(&service).is_some_and(|it| it.kind == Kind::Tunnel);
        let asks = !yes && !app.options.json && prompt::has_terminal();
        let mut roles = Vec::new();
        if let Some(wanted) = &tool {
            tools = vec![only(tools, wanted, &service)?];
        } else if is_tunnel {
            roles = app.admin(ListRoleChanges { service: service.clone() }).await?;
            // To a script, this command on a tunnel with no `pin` has always been about roles alone.
            tools.retain(|change| change.is_held_back || asks || (yes && !app.options.json));
        }
        let report = roles.iter().map(|it| json!(it)).chain(tools.iter().map(|it| json!(it)));
        let (report, name) = (Vec::from_iter(report), style::accent(&service));
        if roles.is_empty() && tools.is_empty() {
            let what = if is_tunnel { "roles" } else { "tools" };
            return app.show(&report, |_| format!("No changed {what} of {name} are waiting."));
        }

        if asks {
            output::note(render(&roles, &tools));
            if !prompt::confirm("Accept?").await? {
                return Err(Failure::new("nothing was accepted"));
            }
        } else if !yes && !tools.is_empty() {
            app.show(&report, |_| render(&roles, &tools))?;
            let failure = Failure::new("nothing was accepted: there is no terminal to ask on");
            return Err(failure.help("pass `--yes` to accept these changes"));
        }

        let mut accepted = Vec::new();
        if !roles.is_empty() {
            let changes = Some(roles.clone());
            app.admin(AcceptRoleChanges { service: service.clone(), changes }).await?;
            accepted.push(count(roles.len(), "changed role"));
        }
        if !tools.is_empty() {
            let fingerprints = tools.iter().map(|change| change.fingerprint.clone()).collect();
            app.admin(AcceptToolChanges { service, fingerprints }).await?;
            accepted.push(count(tools.len(), "change"));
        }
        let done = format!("Accepted {} of {name}.", accepted.join(" and "));
        app.show(
            &report,
            |_| if asks { done } else { format!("{}\n{done}", render(&roles, &tools)) },
        )
    }
}

/// A tool's own name comes before the other things that `wanted` could mean.
fn only(mut changes: Vec<ToolChange>, wanted: &str, service: &str) -> Result<ToolChange> {
    let mut meanings = vec![Some(wanted)];
    meanings.extend((wanted == "instructions").then_some(None));
    meanings.extend(wanted.strip_prefix(&format!("{service}_")).map(Some));
    for meaning in meanings {
        if let Some(index) = changes.iter().position(|change| change.tool.as_deref() == meaning) {
            return Ok(changes.swap_remove(index));
        }
    }
    let names = changes.iter().map(|change| change.tool.as_deref().unwrap_or("instructions"));
    let failure = Failure::new(format!("no change of `{wanted}` is waiting"));
    Err(match authority::nearest(wanted, names) {
        Some(nearest) => failure.help(format!("did you mean `{nearest}`?")),
        None => failure.help("`housekey status` lists those that are"),
    })
}

fn render(roles: &[RoleChange], tools: &[ToolChange]) -> String {
    let mut lines = Vec::from_iter(roles.iter().map(|it| style::plain(&it.summary).to_string()));
    for change in tools {
        lines.push(style::bold(&change.summary).to_string());
        let found = differences(change.before.as_ref(), &change.after);
        if found.is_empty() {
            lines.push("  It differs only in what is masked as a secret.".to_owned());
        }
        for Difference { path, before, after } in found {
            let place = if path.is_empty() { path } else { format!("{path} = ") };
            for (sign, value) in [(style::bad('-'), before), (style::good('+'), after)] {
                lines.extend(value.map(|it| format!("  {sign} {place}{}", style::exact(&it))));
            }
        }
    }
    lines.join("\n")
}
