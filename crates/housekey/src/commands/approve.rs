// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey approve`

use std::time::Duration;

use hub::Decided;
use hub_api::request::Approve;
use wording::{parse, rule_seconds};

use super::{approvals, rules};
use crate::app::App;
use crate::failure::Result;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, as `approvals` lists it
    id: String,

    /// Also learn its suggested prefix rules, so that such lines stop asking
    #[arg(long)]
    always: bool,

    /// Learn the wider, collapsed rules instead
    #[arg(long, requires = "always")]
    wide: bool,

    /// Forget the rules after this long, such as 7d
    #[arg(long = "for", value_name = "DURATION", requires = "always")]
    #[arg(value_parser = parse::duration)]
    lifetime: Option<Duration>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { id, always, wide, lifetime } = self;
        let for_seconds = lifetime.map(rule_seconds);
        let decided = app.admin(Approve { id, always, wide, for_seconds }).await?;
        app.show(&decided, |Decided { approval, rules, .. }| {
            let approval = approvals::render(approval);
            if rules.is_empty() {
                return approval;
            }
            format!("{approval}\n\nLearned:\n{}", rules::render(rules))
        })
    }
}
