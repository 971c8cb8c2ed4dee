// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey tools`

mod house;
mod proposed;

use authority::Mode;
use house_tools::{CapabilityError, CapabilityPattern};
use hub::ToolInfo;
use hub_api::request::{ListProposals, ListTools};
use wording::{Access, Proposed, brief, capability_group, count, is_of_house, terms_of};

use crate::app::App;
use crate::failure::Result;
use crate::file::FileOption;
use crate::output::{self, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only what this account holds, and whether it must ask
    #[arg(long = "as", value_name = "ACCOUNT")]
    account: Option<String>,

    /// Only what is under this id or pattern: house, house.lock, '*.docker'. Or who can reach
    /// this entity: switch.gate
    #[arg(value_parser = pattern)]
    capability: Option<String>,

    /// List the tools that agents have asked for instead, with YAML to start from
    #[arg(long)]
    proposed: bool,

    #[command(flatten)]
    file: FileOption,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        self.file.ensure_applied(app).await?;
        let Self { account, capability, .. } = self;
        if self.proposed {
            let proposals = app.admin(ListProposals { account, capability }).await?;
            let proposals: Vec<_> = proposals.into_iter().map(Proposed::from).collect();
            return app.show(&proposals, |proposals| proposed::render(proposals));
        }
        let tools = app.admin(ListTools { account, capability }).await?;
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
    if tools.iter().any(|tool| tool.account.is_some()) {
        let lines = wording::who_reaches(tools).into_iter();
        return Vec::from_iter(lines.map(|line| style::plain(line).to_string())).join("\n");
    }
    let row = |tool: &ToolInfo| {
        let about = match tool.targets.as_slice() {
            [] => style::dim(brief(tool.description.as_deref().unwrap_or_default(), 60)),
            targets => style::plain(targets.join(", ")),
        };
        [style::accent(&tool.name), style::risk(tool.risk), mode(tool), about]
    };
    let mut rows =
        output::table(tools.iter().filter(|tool| !is_of_house(tool)).map(row)).into_iter();

    let mut lines = Vec::new();
    for tools in tools.chunk_by(|a, b| capability_group(a) == capability_group(b)) {
        let Some(first) = tools.first() else { continue };
        if is_of_house(first) {
            lines.extend(house::render(capability_group(first), tools));
            continue;
        }
        lines.push(style::bold(capability_group(first)).to_string());
        for (tool, row) in tools.iter().zip(&mut rows) {
            lines.push(format!("  {row}"));
            lines.extend(
                terms_of(tool).iter().map(|terms| format!("    {}", style::quoting(terms))),
            );
            if let Some(when) = asks_when(tool) {
                lines.push(format!("    {}", style::dim(format!("asks when {when}"))));
            }
        }
    }
    lines.push(format!("\n{}", style::dim(count(tools.len(), "tool"))));
    lines.join("\n")
}

fn mode(tool: &ToolInfo) -> style::Styled {
    match Access::to(tool) {
        Some(access @ Access::Allowed) => style::good(access.label()),
        Some(access) => style::caution(access.label()),
        None => style::plain(""),
    }
}

fn asks_when(tool: &ToolInfo) -> Option<&str> {
    tool.asks_when.as_deref().filter(|_| tool.mode != Some(Mode::Approval))
}
