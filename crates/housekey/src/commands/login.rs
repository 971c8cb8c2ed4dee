// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey login` and `housekey logout`

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, future};

use house_model::{Kind, OauthSettings, Service};
use hub_api::request::{self, BeginLogin, FinishLogin, ListServices, Secret};
use mcp_client::oauth::Loopback;
use wording::parse;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::{self, style};
use crate::prompt;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A proxy with `auth: oauth`
    service: String,
    /// Only print the page's address
    #[arg(long)]
    no_browser: bool,
    /// The port of the redirect, http://127.0.0.1:PORT/callback [default: that of
    /// `oauth.redirect_uri`, or any that is free]
    #[arg(long)]
    port: Option<u16>,
    /// A client that you registered by hand; its secret, if any, is in HOUSEKEY_CLIENT_SECRET
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// How long to wait for you
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = parse::duration)]
    timeout: Duration,
}

#[derive(clap::Args)]
pub(crate) struct Logout {
    /// The service whose tokens to delete
    service: String,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { service, no_browser, port, client_id, timeout } = self;
        let cannot_listen =
            |cause| Failure::new(format!("cannot listen for the redirect: {cause}"));
        app.replace_lost_default_key()?;
        let settings = settings_of(app, &service).await?;
        let redirect = settings.redirect_uri.as_deref().unwrap_or("http://127.0.0.1/callback");
        let loopback = Loopback::bind_at(redirect, port).await.map_err(cannot_listen)?;
        let has_client = client_id.is_some() || settings.client_id.is_some();
        let secret = env::var("HOUSEKEY_CLIENT_SECRET").ok().filter(|secret| !secret.is_empty());
        let begin = BeginLogin {
            service: service.clone(),
            redirect_uri: loopback.redirect_uri().to_owned(),
            client_secret: secret.filter(|_| has_client).map(Secret),
            client_id,
        };
        let begun = app.admin(begin).await?;
        let url = begun.url;

        let scopes = if begun.scopes.is_empty() { "(none)".into() } else { begun.scopes.join(" ") };
        output::note(output::detail("issuer", style::plain(&begun.issuer)));
        output::note(output::detail("scopes", style::bold(scopes)));
        output::note(output::detail("redirect", style::plain(loopback.redirect_uri())));
        print_notes(&begun.notes);
        output::note(format!(
            "\nTo log in to {}, open this page:\n\n  {}\n\nIf the browser is on another machine, it \
             will end at a page that does not load.",
            style::bold(&service),
            style::accent(&url),
        ));
        if let Some(program) = browser().filter(|_| !no_browser) {
            open(program, &url);
        }
        let redirected_to = tokio::select! {
            caught = loopback.wait(&url) => caught.map_err(cannot_listen).inspect(|_| output::note("\n"))?,
            pasted = pasted() => pasted?,
            () = tokio::time::sleep(timeout) => {
                output::note("\n");
                return Err(Failure::new(format!("the login was not completed within {timeout:?}")));
            }
        };

        let redirected_to = Secret(redirected_to);
        let done = app.admin(FinishLogin { service: service.clone(), redirected_to }).await?;
        print_notes(&done.notes);
        app.show(&done, |_| format!("Logged in to {}.", style::bold(&service)))
    }
}

impl Logout {
    pub(super) async fn run(self, app: &App) -> Result {
        let done = app.admin(request::Logout { service: self.service.clone() }).await?;
        app.show(&done, |_| format!("Logged out of {}.", style::bold(&self.service)))
    }
}

/// The service's key `oauth`. If it is no such service, the hub says so when the login begins.
async fn settings_of(app: &App, slug: &str) -> Result<OauthSettings> {
    let listed = app.admin(ListServices {}).await?.services.into_iter();
    let mut services = listed.filter_map(|listed| serde_json::from_value::<Service>(listed).ok());
    Ok(match services.find(|service| service.slug == slug).map(|service| service.kind) {
        Some(Kind::Proxy(proxy)) => proxy.oauth,
        _ => OauthSettings::default(),
    })
}

fn print_notes(notes: &[String]) {
    for note in notes {
        output::note(output::detail("note", style::caution(note)));
    }
}

/// The address that the user pastes. At the end of input it waits on, since the redirect may still
/// arrive from the browser.
async fn pasted() -> Result<String> {
    while let Some(line) = prompt::ask("Paste that page's address here:").await? {
        if !line.trim().is_empty() {
            return Ok(line);
        }
    }
    crate::signal::unless_stopped(future::pending()).await
}

fn browser() -> Option<OsString> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let is_remote = variable("SSH_CONNECTION").is_some();
    let has_display = variable("DISPLAY").or_else(|| variable("WAYLAND_DISPLAY")).is_some();
    let opener = if cfg!(target_os = "macos") {
        (!is_remote).then_some("open")
    } else {
        has_display.then_some("xdg-open")
    };
    variable("BROWSER").or_else(|| opener.filter(|_| prompt::has_terminal()).map(OsString::from))
}

/// Starts the browser. A failure is ignored, since the address has been printed.
fn open(program: OsString, url: &str) {
    let mut command = Command::new(program);
    command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::spawn(move || command.status());
}
