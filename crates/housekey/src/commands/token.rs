// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey token`

use hub_api::request::{IssueToken, ListTokens, RevokeToken};
use wording::{terminal, time};

use crate::app::App;
use crate::failure::Result;
use crate::output::{self, style};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a new token, once
    Issue {
        #[command(flatten)]
        holder: Holder,

        /// What to call it in `token list` and in records, such as "work laptop"
        #[arg(long, value_name = "TEXT")]
        label: Option<String>,

        /// How many days it lasts; 0 is for ever [default: 90 for an account's]
        #[arg(long)]
        days: Option<u32>,
    },
    /// List the tokens, without their values
    List,
    /// Revoke a token; every running server refuses it from its next request
    Revoke {
        /// The token's id, as `token list` shows it
        id: String,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Holder {
    /// The account that it calls as
    account: Option<String>,

    /// Issue it for a tunnel instead
    #[arg(long, value_name = "SLUG")]
    service: Option<String>,

    /// Issue it for the owner instead: it opens the console and the admin tools
    #[arg(long)]
    owner: bool,

    /// Issue it for a monitor instead: it reads /metrics and `status`, and nothing else
    #[arg(long)]
    monitor: bool,
}

impl Command {
    pub(super) async fn run(self, app: &App) -> Result {
        match self {
            Self::Issue { holder: Holder { account, service, owner, monitor }, label, days } => {
                if owner {
                    // With it, a new hub can be filled from elsewhere.
                    app.ensure_store()?;
                }
                let request = IssueToken { account, service, owner, monitor, label, days };
                let issued = app.admin(request).await?;
                app.show(&issued, |issued| issued.token.clone())?;
                if !app.options.json {
                    let (id, expiry) = (style::accent(&issued.id), time::expiry(issued.expires_at));
                    output::note(format!("It is shown only now. Id: {id}. Expires: {expiry}."));
                }
                Ok(())
            }
            Self::List => {
                let tokens = app.admin(ListTokens {}).await?;
                app.show(&tokens, |tokens| terminal::tokens(tokens))
            }
            Self::Revoke { id } => {
                let revoked = app.admin(RevokeToken { id: id.clone() }).await?;
                app.show(&revoked, |_| format!("Revoked the token {}.", style::accent(id)))
            }
        }
    }
}
