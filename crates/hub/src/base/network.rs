// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How this machine reaches the network, as the hub's environment and a service's `ca_file` say.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use mcp_client::Trust;
use percent_encoding::percent_decode_str;

use super::KnownSecret;

const USER_VARIABLES: [&str; 3] = ["USER", "LOGNAME", "SHELL"];

/// Programs differ in which case they read.
const PROXY_VARIABLES: [&str; 8] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

/// Each names certificates, as a path or a list of paths.
const CERTIFICATE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
];

/// Each makes a runtime use the proxy or the system's certificates.
const SWITCHES: [&str; 3] = ["NODE_USE_ENV_PROXY", "NODE_USE_SYSTEM_CA", "UV_NATIVE_TLS"];

/// The names of the hub's variables that a `stdio` server inherits, beside `PATH`, `HOME`, the
/// locale and the time zone. One that the service sets, in either case, is not among them.
pub(crate) fn inherited_variables(own: [&BTreeMap<String, String>; 2]) -> Vec<&'static str> {
    let is_set =
        |name: &str| own.iter().flat_map(|it| it.keys()).any(|it| it.eq_ignore_ascii_case(name));
    let all = [&USER_VARIABLES[..], &PROXY_VARIABLES, &CERTIFICATE_VARIABLES, &SWITCHES].concat();
    all.into_iter().filter(|name| !is_set(name)).collect()
}

/// The certificates that the hub's variables name, which a sandbox must let a server read.
pub(crate) fn certificate_paths() -> Vec<PathBuf> {
    let lists: Vec<_> = CERTIFICATE_VARIABLES.into_iter().filter_map(env::var_os).collect();
    lists
        .iter()
        .flat_map(env::split_paths)
        .filter(|path| path.is_absolute() && path.exists())
        .collect()
}

/// The passwords in the proxy variables. A server inherits them, and may repeat them, as they
/// are written or decoded.
pub(crate) fn proxy_passwords() -> impl Iterator<Item = KnownSecret> {
    let passwords = PROXY_VARIABLES.into_iter().filter_map(|name| {
        let value = env::var(name).ok()?;
        // The scheme may be left out.
        let address = value.split_once("://").map_or(value.as_str(), |(_, rest)| rest);
        let password = address.rsplit_once('@')?.0.split_once(':')?.1.to_owned();
        let decoded = percent_decode_str(&password).decode_utf8_lossy().into_owned();
        Some(BTreeSet::from([password, decoded]).into_iter().map(move |it| (name, it)))
    });
    passwords.flatten().map(|(name, password)| {
        let description = format!("the password in the variable `{name}`");
        // As if it were stored for the hub itself, so that it is kept from agents too.
        KnownSecret::new(password, description, Some("housekey".to_owned()))
    })
}

/// Reads a service's `ca_file`, if it has one. The error says why the service is down.
pub(crate) fn read_ca_file(path: Option<&str>) -> Result<Option<Trust>, String> {
    let Some(path) = path else { return Ok(None) };
    let trust =
        read_file(path.as_ref()).and_then(|it| Trust::from_pem(&it).map_err(io::Error::other));
    trust.map(Some).map_err(|cause| format!("its `ca_file`, `{path}`, cannot be used: {cause}"))
}

/// A pipe or a device might never end.
fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    if path.metadata()?.is_file() {
        fs::read(path)
    } else {
        Err(io::Error::other("it is not a file"))
    }
}
