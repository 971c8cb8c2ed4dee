// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From a service's settings and secrets to a connected client.

use house_model::{Auth, Kind, ProxySettings, StdioSettings};
use house_tools::env;
use mcp_client::{Client, Endpoint, Program, Transport};

use super::Link;
use super::link::describe;
use crate::kinds::Setup;
use crate::oauth::{self, Occasion};

/// The error says why the service is down.
pub(super) async fn connect(link: &Link) -> Result<Client, String> {
    let setup = &link.setup;
    let transport: Transport = match &setup.service.kind {
        Kind::Stdio(settings) => program(settings, setup)?.into(),
        Kind::Proxy(settings) if settings.auth == Auth::Oauth => {
            endpoint(settings, setup)?.with_oauth(oauth::client(setup, Occasion::Refresh)).into()
        }
        Kind::Proxy(settings) => endpoint(settings, setup)?.into(),
        other => return Err(format!("a `{}` service cannot be dialled", other.name())),
    };
    let connected = Client::connect(transport, link.options()).await;
    connected.map_err(|error| describe(&error, error.stderr_tail()))
}

fn program(settings: &StdioSettings, setup: &Setup) -> Result<Program, String> {
    let mut words = settings.command.iter().map(|word| expand(word, setup));
    let name = words.next().ok_or("its `command` is empty")??;
    let arguments: Vec<_> = words.collect::<Result<_, _>>()?;
    let mut program = Program::new(name).with_args(arguments).with_clean_env();
    for (name, value) in &settings.env {
        program = program.with_env(name, expand(value, setup)?);
    }
    for (name, value) in &setup.credentials.0 {
        program = program.with_env(name, value);
    }
    Ok(settings.cwd.iter().fold(program, Program::with_current_dir))
}

pub(crate) fn endpoint(settings: &ProxySettings, setup: &Setup) -> Result<Endpoint, String> {
    let endpoint = Endpoint::new(&expand(&settings.endpoint, setup)?);
    // A secret that the URL refers to goes there alone.
    let is_in_url = |name: &str| env::names(&settings.endpoint).any(|used| used == name);
    let mut headers = setup.credentials.0.iter().filter(|(name, _)| !is_in_url(name));
    endpoint
        .and_then(|url| headers.try_fold(url, |url, (name, value)| url.with_header(name, value)))
        .map_err(|error| error.to_string())
}

/// A stored secret comes before a variable of the hub's own.
fn expand(text: &str, setup: &Setup) -> Result<String, String> {
    let lookup =
        |name: &str| setup.credentials.0.get(name).cloned().or_else(|| std::env::var(name).ok());
    env::expand(text, lookup).map_err(|error| error.to_string())
}
