// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey explain`

use authority::Verdict;
use hub::Explanation;
use hub_api::request::Explain;
use wording::{Access, in_backticks};

use super::call::Request;
use crate::app::App;
use crate::failure::Result;
use crate::output::{detail, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    request: Request,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let arguments = self.request.arguments()?;
        let Request { account, tool, .. } = self.request;
        app.show(&app.admin(Explain { account, tool, arguments }).await?, render)
    }
}

fn render(explanation: &Explanation) -> String {
    let Explanation { account, tool, decision, summary, capability, risk, .. } = explanation;
    let decision = match decision {
        Verdict::Allow => style::good(Access::Allowed.label()),
        Verdict::Ask => style::caution(Access::Asks.label()),
        Verdict::Deny => style::bad("refused"),
    };
    let mut lines =
        vec![format!("{} calls {}: {decision}", style::bold(account), style::bold(tool))];
    if let Some(summary) = summary {
        lines.push(detail("to", style::summary(summary)));
    }
    if let (Some(risk), Some(capability)) = (risk, capability) {
        lines
            .push(detail("risk", format!("{} ({})", style::risk(*risk), style::plain(capability))));
    }
    for (index, reason) in explanation.reasons.iter().enumerate() {
        lines.push(detail(if index == 0 { "because" } else { "and" }, style::quoting(reason)));
    }
    if !explanation.suggest.is_empty() {
        let rules = in_backticks(&explanation.suggest);
        lines.push(detail("suggest", style::quoting(&rules)));
    }
    lines.join("\n")
}
