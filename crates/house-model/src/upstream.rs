// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The settings of services that are other MCP servers.

use std::collections::{BTreeMap, BTreeSet};

use authority::Problem;
use house_tools::SandboxSettings;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::OauthSettings;

/// An MCP server at a URL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProxySettings {
    /// The server's URL. Its path and query may hold `${env:NAME}`.
    pub endpoint: String,
    /// Headers for every request. Values may hold `${env:NAME}`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// How the hub signs in.
    pub auth: Auth,
    /// What a login asks for, with [`Auth::Oauth`].
    #[serde(skip_serializing_if = "OauthSettings::is_unwritten")]
    pub oauth: OauthSettings,
    /// Whether requests name the calling account and its roles in headers.
    pub forward_identity: bool,
    /// A PEM file of certificates to trust beside the system's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<String>,
    /// How long the server may take to answer the handshake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timeout_ms: Option<u64>,
    /// What is offered of the server.
    #[serde(skip_serializing_if = "Capabilities::is_unwritten")]
    pub capabilities: Capabilities,
}

/// How the hub signs in to a proxied server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Auth {
    /// The service's stored secrets are sent as headers.
    #[default]
    Headers,
    /// The owner signs in once, and the hub keeps the tokens fresh.
    Oauth,
}

/// An MCP server that the hub starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StdioSettings {
    /// The program and its arguments, which may hold `${env:NAME}`.
    pub command: Vec<String>,
    /// Its environment. Values may hold `${env:NAME}`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Its working directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// How long the server may take to start and answer the handshake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_timeout_ms: Option<u64>,
    /// Confines the server, and all that it starts.
    #[serde(with = "house_tools::sandbox_key", skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxSettings>,
    /// What is offered of the server.
    #[serde(skip_serializing_if = "Capabilities::is_unwritten")]
    pub capabilities: Capabilities,
}

/// The `capabilities` key. It serialises as written but compares as a set; unwritten means `tools`.
#[derive(Clone, Debug, Default, Eq, Serialize, Deserialize)]
pub struct Capabilities(pub Option<Vec<String>>);

impl Capabilities {
    /// Every capability that can be listed.
    pub const KNOWN: [&str; 4] = ["tools", "prompts", "resources", "completions"];

    /// Whether `capability`, one of [`Self::KNOWN`], is offered.
    pub fn contains(&self, capability: &str) -> bool {
        self.as_set().contains(capability)
    }

    fn as_set(&self) -> BTreeSet<&str> {
        match &self.0 {
            Some(written) => written.iter().map(String::as_str).collect(),
            None => ["tools"].into(),
        }
    }

    fn is_unwritten(&self) -> bool {
        self.0.is_none()
    }

    fn check(&self) -> impl Iterator<Item = Problem> {
        let written = self.0.iter().flatten().enumerate();
        written.filter(|(_, name)| !Self::KNOWN.contains(&name.as_str())).map(|(index, name)| {
            Problem::error(format!("unknown capability `{name}`"))
                .help("choose from `tools`, `prompts`, `resources` and `completions`")
                .suggest(name, Self::KNOWN)
                .at(["capabilities"])
                .at([index])
        })
    }
}

impl PartialEq for Capabilities {
    fn eq(&self, other: &Self) -> bool {
        self.as_set() == other.as_set()
    }
}

impl ProxySettings {
    pub(crate) fn check(&self) -> Vec<Problem> {
        let endpoint = check_endpoint(&self.endpoint).err().map(|p| p.at(["endpoint"]));
        let headers = self.headers.iter().filter_map(|(name, value)| {
            check_header(name, value).err().map(|problem| problem.at(["headers", name]))
        });
        endpoint
            .into_iter()
            .chain(headers)
            .chain(house_tools::check_ca_file(self.ca_file.as_deref()))
            .chain(self.check_oauth())
            .chain(self.capabilities.check())
            .collect()
    }

    fn check_oauth(&self) -> Vec<Problem> {
        if self.auth != Auth::Oauth && !self.oauth.is_unwritten() {
            let problem = Problem::error("`oauth` has no effect without `auth: oauth`");
            return vec![problem.help("add `auth: oauth`").at(["oauth"])];
        }
        self.oauth.check().into_iter().map(|problem| problem.under(["oauth"])).collect()
    }
}

/// No message quotes the endpoint: its query may hold a key.
fn check_endpoint(endpoint: &str) -> Result<(), Problem> {
    const EXAMPLE: &str = "write the server's whole URL, as in `https://wiki.example/mcp`";
    const SECRET: &str = "store a credential with `housekey secret set SERVICE HEADER`";
    if endpoint.trim().is_empty() {
        return Err(Problem::error("the endpoint is empty").help(EXAMPLE));
    }
    check_references(endpoint)?;
    let url = Url::parse(endpoint).map_err(|cause| {
        Problem::error(format!("the endpoint is not a URL: {cause}")).help(EXAMPLE)
    })?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Problem::error("the endpoint is not an HTTP or HTTPS URL").help(EXAMPLE));
    }
    if url.password().is_some() && !endpoint.contains("${env:") {
        return Err(Problem::warning("the endpoint's password is stored unencrypted").help(SECRET));
    }
    Ok(())
}

fn check_header(name: &str, value: &str) -> Result<(), Problem> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if name.is_empty() || !name.chars().all(is_in_name) {
        return Err(Problem::error("a header's name has letters, digits, `_`, `-` and `.`"));
    }
    if value.contains(char::is_control) {
        return Err(Problem::error("a header's value must be one line"));
    }
    check_references(value)?;
    if name.eq_ignore_ascii_case("authorization") && !value.contains("${env:") {
        return Err(Problem::warning("this credential is stored unencrypted")
            .help("leave it out, and run `housekey secret set SERVICE Authorization`"));
    }
    Ok(())
}

impl StdioSettings {
    pub(crate) fn check(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.command.first().is_none_or(|program| program.trim().is_empty()) {
            let problem = Problem::error("the command names no program");
            problems.push(problem.help("list the program, then its arguments").at(["command"]));
        }
        for (index, word) in self.command.iter().enumerate() {
            let problem = if word.contains('\0') {
                Some(Problem::error("a word of the command holds a NUL character"))
            } else {
                check_references(word).err()
            };
            problems.extend(problem.map(|problem| problem.at(["command"]).at([index])));
        }
        if self.cwd.as_ref().is_some_and(|cwd| cwd.is_empty() || cwd.contains('\0')) {
            problems.push(Problem::error("`cwd` is not a path").at(["cwd"]));
        }
        problems.extend(house_tools::env::check(&self.env));
        problems.extend(self.sandbox.iter().flat_map(SandboxSettings::check));
        problems.extend(self.capabilities.check());
        problems
    }
}

fn check_references(text: &str) -> Result<(), Problem> {
    if text.matches("${env:").count() == house_tools::env::names(text).count() {
        return Ok(());
    }
    Err(Problem::error("a reference to the environment is malformed")
        .help("write `${env:NAME}`, with letters, digits and `_` in the name"))
}
