// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey rules`

use std::time::Duration;

use authority::{Roles, Terms};
use house_model::{Kind, State};
use hub::LearnedRule;
use hub_api::request::{AddRule, GetState, ListRules, RevokeRule};
use planner::RuleFragment;
use wording::{parse, rule_reach, rule_seconds, time};

use crate::app::App;
use crate::failure::Result;
use crate::output::{self, headed_table, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the rules as text to merge into housekey.yaml
    #[arg(long)]
    yaml: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Let an account run the shell lines that start with these words, while their paths stay in the root
    Add {
        /// The account
        account: String,
        /// A `process` or `native` service with a `shell`
        service: String,
        /// The first words, in quotes: 'git status'
        rule: String,
        /// Forget the rule after this long, such as 7d
        #[arg(long = "for", value_name = "DURATION", value_parser = parse::duration)]
        lifetime: Option<Duration>,
    },
    /// Forget a rule; every running server asks again from its next call
    Revoke {
        /// The rule, as `rules` lists it
        id: String,
    },
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        match self.command {
            Some(Command::Add { account, service, rule, lifetime }) => {
                let for_seconds = lifetime.map(rule_seconds);
                let added = app.admin(AddRule { account, service, rule, for_seconds }).await?;
                if let Some(warning) = &added.warning {
                    output::note(format!(
                        "{}: {}",
                        style::caution("warning"),
                        style::plain(warning)
                    ));
                }
                app.show(&added.rule, |rule| render(std::slice::from_ref(rule)))
            }
            Some(Command::Revoke { id }) => {
                let revoked = app.admin(RevokeRule { id: id.clone() }).await?;
                app.show(&revoked, |_| format!("Revoked the rule {}.", style::accent(id)))
            }
            None if self.yaml => {
                let state = app.admin(GetState {}).await?.state;
                output::verbatim(&as_yaml(&app.admin(ListRules {}).await?, &state))
            }
            None => app.show(&app.admin(ListRules {}).await?, |rules| render(rules)),
        }
    }
}

/// Says where the file would allow more than the rule does.
fn as_yaml(rules: &[LearnedRule], state: &State) -> String {
    let (mut fragment, mut left_out) = (RuleFragment::default(), String::new());
    for LearnedRule { id, account, service, rule, tool_rule, expires_at, .. } in rules {
        let end = expires_at.map(|end| format!(" until {}", time::local(end)));
        let Some(tool_rule) = tool_rule else {
            let comment = format!(
                "`{rule}` was learned for {account}{}. Here it counts for any path, and for all who are \
                 allowed `run`, but for none who must ask for it.",
                end.unwrap_or_default()
            );
            fragment.add_prefix(service, rule, Some(comment));
            continue;
        };
        let (Some(holder), Some(declared)) =
            (state.accounts.get(account), state.services.get(service))
        else {
            continue;
        };
        if declared.kind == Kind::Tunnel {
            left_out +=
                &format!("# The rule {id} is left out: `{service}` brings its own roles.\n");
            continue;
        }
        let roles = Roles::new(&declared.roles).unwrap_or_default();
        let terms = Terms::of(holder.grants_on(service), &roles, tool_rule.tool());
        let mut held = holder.grants_on(service).iter();
        let comments = [
            held.find(|grant| roles.entities(&grant.role).is_some()).map(|grant| {
                format!("Here the `entities` of `{}` do not bind it. Copy them in.", grant.role)
            }),
            end.map(|end| format!("Learned{end}. Here it has no end.")),
            terms.filter(|terms| !terms.other_calls_ask()).map(|terms| {
                format!("Here it also allows calls that are now refused. The terms now: {terms}.")
            }),
        ];
        let comment = Vec::from_iter(comments.into_iter().flatten()).join("\n");
        fragment.add_tool_rule(account, service, id, tool_rule, Some(comment));
    }
    match fragment.to_yaml() {
        yaml if yaml.is_empty() => format!("{left_out}# There are no rules to add."),
        yaml => {
            format!(
                "{left_out}# Merge these into housekey.yaml and apply it. Then revoke the rules.\n{yaml}"
            )
        }
    }
}

pub(super) fn render(rules: &[LearnedRule]) -> String {
    let rows = rules.iter().map(|rule| {
        [
            style::accent(&rule.id),
            style::plain(&rule.account),
            style::plain(&rule.service),
            style::quoting(&rule.rule).bold(),
            style::plain(time::expiry(rule.expires_at)),
            style::plain(rule_reach(rule).unwrap_or_default()),
        ]
    });
    headed_table(["ID", "ACCOUNT", "SERVICE", "RULE", "EXPIRES", "REACH"], rows)
        .unwrap_or_else(|| "No rules have been learned.".to_owned())
}
