// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey webhook`

use hub::{WebhookFormat, WebhookInfo};
use hub_api::WebhookTest;
use hub_api::request::{DeleteWebhook, ListWebhooks, Secret, SetWebhook, TestWebhook};

use super::secret;
use crate::app::App;
use crate::failure::Result;
use crate::output::style;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Announce each new approval at a URL, from every process on this store
    Set {
        /// An ntfy topic or a Home Assistant webhook; leave it out to type or pipe it
        url: Option<String>,

        /// What to send: ntfy or json [default: ntfy if the host's name holds it, else json]
        #[arg(long)]
        format: Option<WebhookFormat>,

        /// The address at which you reach the console, for notices to link to
        #[arg(long, value_name = "URL")]
        console: Option<String>,
    },
    /// Send a test notice, and say how the receiver answered
    Test,
    /// Stop announcing approvals
    Delete,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        match self.command {
            None => {
                let webhooks = app.admin(ListWebhooks {}).await?;
                let none = || "No webhook is set. `housekey webhook set URL` sets one.".to_owned();
                app.show(&webhooks.first(), |webhook| webhook.map_or_else(none, render))
            }
            Some(Command::Set { url, format, console }) => {
                let url = match url {
                    Some(url) => url,
                    None => secret::read_value("the webhook's URL").await?,
                };
                app.ensure_store()?;
                app.show(
                    &app.admin(SetWebhook { url: Secret(url), format, console }).await?,
                    render,
                )
            }
            Some(Command::Test) => app.show(&app.admin(TestWebhook {}).await?, render_test),
            Some(Command::Delete) => {
                let deleted = app.admin(DeleteWebhook {}).await?;
                app.show(&deleted, |_| "Approvals are no longer announced.".to_owned())
            }
        }
    }
}

fn render(WebhookInfo { origin, format, console, .. }: &WebhookInfo) -> String {
    let link = match console {
        Some(console) => format!("Notices link to {}.", style::accent(console)),
        None => "Notices have no link: `webhook set --console URL` adds one.".to_owned(),
    };
    format!("New approvals are announced to {}, as {format}.\n{link}", style::accent(origin))
}

fn render_test(WebhookTest { webhook, status, note, .. }: &WebhookTest) -> String {
    let status = status.map(|status| format!(" {status}")).unwrap_or_default();
    let note = note.as_ref().map(|note| format!("\n{}", style::quoting(note))).unwrap_or_default();
    format!(
        "{} answered{status}. That does not show that the notice reached you: look at your phone.{note}",
        style::accent(&webhook.origin)
    )
}
