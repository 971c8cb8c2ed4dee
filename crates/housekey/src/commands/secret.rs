// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey secret`

use std::io::{self, Read};

use client_config::without_bom;
use hub_api::request::{DeleteSecret, ListSecrets, Secret, SetSecret};

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::{self, style};
use crate::prompt;

/// Far above what a header or a variable can carry. It only keeps a wrong pipe from filling memory.
const MOST_BYTES: u64 = 1 << 20;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Store a credential, read from stdin; it cannot be read back
    Set {
        /// The service that it is for
        service: String,

        /// A header (proxy), a variable (stdio, process) or `token` (house)
        name: String,

        /// Caught here, because clap would repeat it in its error.
        #[arg(hide = true)]
        misplaced: Vec<String>,
    },
    /// List the names of a service's stored credentials
    List {
        /// The service
        service: String,
    },
    /// Remove a stored credential
    Delete {
        /// The service that it is for
        service: String,

        /// Its name, as `secret list` shows it
        name: String,
    },
}

impl Command {
    pub(super) async fn run(self, app: &App) -> Result {
        match self {
            Self::Set { name, misplaced, .. }
                if !misplaced.is_empty() || name.contains(['=', ':']) =>
            {
                Err(Failure::usage("a secret is read from stdin, not from the command line")
                    .help("leave the value out and type or pipe it; check your shell's history"))
            }
            Self::Set { service, name, .. } => {
                let request = SetSecret {
                    service: service.clone(),
                    name: name.clone(),
                    value: Secret(read_value(&name).await?),
                    early: false,
                    origin: None,
                };
                app.replace_lost_default_key()?;
                let stored = app.admin(request).await?;
                app.show(&stored, |_| {
                    format!("Stored {} for {}.", style::bold(name), style::bold(service))
                })
            }
            Self::List { service } => {
                let names = app.admin(ListSecrets { service }).await?;
                app.show(&names, |names| {
                    output::table(names.iter().map(|name| [style::plain(name)])).join("\n")
                })
            }
            Self::Delete { service, name } => {
                let request = DeleteSecret { service: service.clone(), name: name.clone() };
                let deleted = app.admin(request).await?;
                app.show(&deleted, |_| {
                    format!("Deleted {} of {}.", style::bold(name), style::bold(service))
                })
            }
        }
    }
}

pub(super) async fn read_value(name: &str) -> Result<String> {
    let mut text = String::new();
    if prompt::has_terminal() {
        let question = format!("Value of {} (hidden):", style::bold(name));
        text = prompt::ask_hidden(&question).await?.unwrap_or_default();
    } else {
        let read = io::stdin().take(MOST_BYTES + 1).read_to_string(&mut text);
        let length = read.map_err(|cause| Failure::usage(format!("cannot read stdin: {cause}")))?;
        if length as u64 > MOST_BYTES {
            return Err(Failure::usage("the value on stdin is too large for a secret"));
        }
    }
    // `echo` and editors add a byte-order mark or a line break, which no credential has.
    let value = without_bom(&text).trim_end_matches(['\r', '\n']);
    if value.is_empty() {
        return Err(Failure::usage("the value on stdin is empty"));
    }
    Ok(value.to_owned())
}
