// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey tools`

use authority::Mode;
use house_tools::{CapabilityError, CapabilityPattern};
use hub::ToolInfo;
use serde_json::json;

use crate::app::App;
use crate::failure::Result;
use crate::file::Seed;
use crate::output::{self, brief, count, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only what this account holds, and whether it must ask
    #[arg(long = "as", value_name = "ACCOUNT")]
    account: Option<String>,

    /// Only what is under this id or pattern: house, house.lock, '*.docker'
    #[arg(value_parser = pattern)]
    capability: Option<String>,

    #[command(flatten)]
    seed: Seed,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        self.seed.settle(app).await?;
        let args = json!({"account": self.account, "capability": self.capability});
        let tools: Vec<ToolInfo> = app.admin("tool_list", args).await?;
        app.show(&tools, |tools| render(tools))
    }
}

fn pattern(text: &str) -> Result<String, CapabilityError> {
    text.parse::<CapabilityPattern>().map(|_| text.to_owned())
}

/// The tools come sorted by capability. Their columns line up across the groups.
fn render(tools: &[ToolInfo]) -> String {
    if tools.is_empty() {
        return "No tools. `housekey status` shows whether a service is down.".to_owned();
    }
    let rows = tools.iter().map(|tool| {
        let mode = match tool.mode {
            Some(Mode::Allow) if tool.asks_when.is_some() => style::caution("may ask"),
            Some(Mode::Allow) => style::good("allowed"),
            Some(Mode::Approval) => style::caution("asks"),
            None => style::plain(""),
        };
        let about = match tool.targets.as_slice() {
            [] => style::dim(brief(tool.description.as_deref().unwrap_or_default(), 60)),
            targets => style::plain(targets.join(", ")),
        };
        [style::accent(&tool.name), style::risk(tool.risk), mode, about]
    });

    let mut lines = Vec::new();
    let mut current = None;
    for (row, tool) in output::table(rows).into_iter().zip(tools) {
        let group = tool.capability.rsplit_once('.').map_or("", |(group, _)| group);
        if current.replace(group) != Some(group) {
            lines.push(style::bold(group).to_string());
        }
        lines.push(format!("  {row}"));
        if let Some(when) = tool.asks_when.as_ref().filter(|_| tool.mode != Some(Mode::Approval)) {
            lines.push(format!("    {}", style::dim(format!("asks when {when}"))));
        }
    }
    lines.push(format!("\n{}", style::dim(count(tools.len(), "tool"))));
    lines.join("\n")
}
