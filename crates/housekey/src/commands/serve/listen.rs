// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey serve --listen`

use std::path::PathBuf;

use hub::Listener;
use serde_json::json;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::{self, style};
use crate::signal;

#[derive(clap::Args)]
#[group(id = "http", conflicts_with = "account")]
pub(super) struct Options {
    /// Serve HTTPS with this certificate chain, in PEM form
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM form
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// A proxy in front adds TLS: allow plain HTTP beyond loopback
    #[arg(long)]
    behind_proxy: bool,

    /// A name that clients reach the hub under; repeat it for more
    #[arg(long = "allow-host", value_name = "NAME")]
    hosts: Vec<String>,
}

impl Options {
    pub(super) async fn serve(self, app: &App, address: &str) -> Result {
        let mut config = app.limits.http.clone();
        config.tls = self.tls_cert.zip(self.tls_key);
        config.behind_proxy = self.behind_proxy;
        config.hosts = self.hosts;
        config.metrics = true;
        #[cfg(unix)]
        {
            config.max_connections = super::open_files::make_room_for(config.max_connections);
            tracing::info!(connections = config.max_connections, "the most that may be open");
        }
        let has_tls = config.tls.is_some() || config.behind_proxy;
        let stopped = signal::stopped();
        let listener =
            Listener::bind(app.hub()?, address, config).await.map_err(|error| match error {
                hub::Error::Unencrypted(_) => Failure::usage(error).help(
                    "pass `--tls-cert` and `--tls-key`, or `--behind-proxy` if a proxy adds TLS",
                ),
                other => other.into(),
            })?;

        let url = listener.url();
        output::note(format!("Listening on {}", style::accent(&url)));
        let issue = app.suggest("token issue --owner");
        output::note(style::dim(format!("The console is there too; {issue} makes its token.")));
        if app.options.json {
            output::json(&json!({"url": url}))?;
        }
        let console = console::routes(app.hub()?, &listener, has_tls, app.limits.console);
        listener.with_routes(console).serve(stopped).await;
        Ok(())
    }
}

/// `HOST:PORT`, or a port alone for loopback.
pub(super) fn address(text: &str) -> Result<String, String> {
    match text.rsplit_once(':').unwrap_or(("", text)) {
        (_, port) if port.parse::<u16>().is_err() || text.contains('/') => {
            Err("write HOST:PORT, as in 127.0.0.1:7878".to_owned())
        }
        ("", port) => Ok(format!("127.0.0.1:{port}")),
        _ => Ok(text.to_owned()),
    }
}
