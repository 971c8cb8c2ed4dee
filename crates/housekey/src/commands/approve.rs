// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey approve`

use std::time::Duration;

use hub::Decided;
use hub_api::request::Approve;
use wording::terminal::approval::render_call;
use wording::{parse, rule_seconds};

use super::rules;
use crate::app::App;
use crate::failure::Result;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, as `approvals` lists it. One that you rejected can be approved after all
    id: String,

    /// Also learn the rule that `approvals` shows for it, so that such calls stop asking
    #[arg(long)]
    always: bool,

    /// Learn the wider rule instead: for a tool, any arguments
    #[arg(long, requires = "always")]
    wide: bool,

    /// Let this argument have any value under the rule; may be repeated
    #[arg(long, value_name = "ARG", requires = "always", conflicts_with = "wide")]
    #[arg(value_delimiter = ',')]
    free: Vec<String>,

    /// Forget the rules after this long, such as 7d
    #[arg(long = "for", value_name = "DURATION", requires = "always")]
    #[arg(value_parser = parse::duration)]
    lifetime: Option<Duration>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { id, always, wide, free, lifetime } = self;
        let for_seconds = lifetime.map(rule_seconds);
        let decided = app.admin(Approve { id, always, wide, for_seconds, free }).await?;
        app.show(&decided, |Decided { approval, rules, .. }| {
            let approval = render_call(approval).join("\n");
            if rules.is_empty() {
                return approval;
            }
            format!("{approval}\n\nLearned:\n{}", rules::render(rules))
        })
    }
}
