// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From a service's settings and secrets to a connected client.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use house_model::{Kind, ProxySettings, StdioSettings};
use house_tools::env;
use mcp_client::oauth::OAuth;
use mcp_client::{Client, Endpoint, Program, Transport};

use super::Upstream;
use super::upstream::describe;
use crate::backend::{Faults, Setup, folder_fault, program_fault, secret_or_variable};
use crate::base::network;

/// A service's credentials, by name.
type Secrets = BTreeMap<String, String>;

/// The transport by which the hub would reach a `stdio` or `proxy` service, less any OAuth sign-in.
/// It is for Housekey's own crates, so that `init` tries a server exactly as the hub will start it.
///
/// # Errors
///
/// Why there is none, such as a variable that is not set.
#[doc(hidden)]
pub fn transport_to(kind: &Kind, secrets: &Secrets) -> Result<Transport, String> {
    match kind {
        Kind::Stdio(settings) if settings.sandbox.is_some() => {
            Err("only a hub can start a server that has a `sandbox`".to_owned())
        }
        Kind::Stdio(settings) => Ok(program(settings, secrets)?.into()),
        Kind::Proxy(settings) => Ok(endpoint(settings, secrets)?.into()),
        other => Err(format!("a `{}` service cannot be dialled", other.name())),
    }
}

/// The error says why the service is down.
pub(super) async fn connect(upstream: &Upstream, oauth: Option<&OAuth>) -> Result<Client, String> {
    let setup = &upstream.setup;
    let secrets = &setup.credentials.0;
    let transport = match (&setup.service.kind, oauth, upstream.sandbox()?.cloned()) {
        (Kind::Stdio(settings), _, Some(sandbox)) => {
            let confine = move |command: &mut _| sandbox.confine(command).map_err(io::Error::other);
            program(settings, secrets)?.with_preparation(confine).into()
        }
        (Kind::Proxy(settings), Some(oauth), _) => {
            endpoint(settings, secrets)?.with_oauth(oauth.clone()).into()
        }
        (kind, ..) => transport_to(kind, secrets)?,
    };
    let connected = Client::connect(transport, upstream.options()).await;
    connected.map_err(|error| {
        let reason = describe(&error, error.stderr_tail());
        if oauth.is_some() || error.kind() != mcp_client::ErrorKind::Unauthorized {
            return reason;
        }
        let slug = &setup.service.slug;
        format!(
            "{reason}; the owner must store a key with `housekey secret set {slug} Authorization`, \
             or set `auth: oauth` and run `housekey login {slug}`"
        )
    })
}

/// What a `stdio` server lacks. One that runs can do without its program until its next start.
pub(super) fn faults(Setup { service, credentials, .. }: &Setup) -> Faults {
    let Kind::Stdio(settings) = &service.kind else { return Faults::default() };
    let (secrets, folder) = (&credentials.0, Path::new(settings.cwd.as_deref().unwrap_or(".")));
    if let Some(reason) = folder_fault("working folder", folder) {
        return Faults::down(reason);
    }
    let written = settings.env.get("PATH").and_then(|path| expand(path, secrets).ok());
    let path = secrets.get("PATH").cloned().or(written).or_else(|| std::env::var("PATH").ok());
    let program = settings.command.first().and_then(|word| expand(word, secrets).ok());
    let fault = program.and_then(|program| program_fault(&program, path.as_deref(), folder));
    Faults { notes: Vec::from_iter(fault), ..Faults::default() }
}

fn program(settings: &StdioSettings, secrets: &Secrets) -> Result<Program, String> {
    let mut words = settings.command.iter().map(|word| expand(word, secrets));
    let name = words.next().ok_or("its `command` is empty")??;
    let arguments: Vec<_> = words.collect::<Result<_, _>>()?;
    let mut program = Program::new(name).with_args(arguments).with_clean_env();
    let own = expand_all(&settings.env, secrets)?;
    program = program.with_inherited_env(network::inherited_variables([&own, secrets]));
    for (name, value) in own {
        program = program.with_env(name, value);
    }
    for (name, value) in secrets {
        program = program.with_env(name, value);
    }
    if let Some(folder) = &settings.cwd {
        program = program.with_current_dir(folder);
    }
    Ok(program)
}

pub(crate) fn endpoint(settings: &ProxySettings, secrets: &Secrets) -> Result<Endpoint, String> {
    let url = expand(&settings.endpoint, secrets)?;
    let mut endpoint = Endpoint::new(&url).map_err(|error| error.to_string())?;
    if let Some(trust) = network::read_ca_file(settings.ca_file.as_deref())? {
        endpoint = endpoint.with_trust(trust);
    }
    let written = expand_all(&settings.headers, secrets)?;
    let stored = secrets.iter().filter(|(name, _)| !settings.refers_to(name));
    for (name, value) in written.iter().chain(stored) {
        endpoint = endpoint.with_header(name, value).map_err(|error| error.to_string())?;
    }
    Ok(endpoint)
}

fn expand(text: &str, secrets: &Secrets) -> Result<String, String> {
    env::expand(text, |name| secret_or_variable(name, secrets)).map_err(|error| error.to_string())
}

fn expand_all(values: &BTreeMap<String, String>, secrets: &Secrets) -> Result<Secrets, String> {
    env::expand_all(values, |name| secret_or_variable(name, secrets))
        .map_err(|error| error.to_string())
}
