// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey rules`

use hub::LearnedRule;
use hub_api::request::{ListRules, RevokeRule};
use wording::time;

use crate::app::App;
use crate::failure::Result;
use crate::output::{headed_table, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Forget a rule; every running server asks again from its next call
    Revoke {
        /// The rule, as `rules` lists it
        id: String,
    },
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        if let Some(Command::Revoke { id }) = self.command {
            let revoked = app.admin(RevokeRule { id: id.clone() }).await?;
            return app.show(&revoked, |_| format!("Revoked the rule {}.", style::accent(id)));
        }
        let rules = app.admin(ListRules {}).await?;
        app.show(&rules, |rules| render(rules))
    }
}

pub(super) fn render(rules: &[LearnedRule]) -> String {
    let rows = rules.iter().map(|rule| {
        [
            style::accent(&rule.id),
            style::plain(&rule.account),
            style::plain(&rule.service),
            style::bold(&rule.rule),
            style::plain(time::expiry(rule.expires_at)),
        ]
    });
    headed_table(["ID", "ACCOUNT", "SERVICE", "RULE", "EXPIRES"], rows)
        .unwrap_or_else(|| "No rules have been learned.".to_owned())
}
