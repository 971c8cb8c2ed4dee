// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The kinds of service, and the keys that each adds.

use std::time::Duration;

use authority::Problem;
use house_tools::{HouseSettings, NativeSettings, ProcessSettings};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::fields::{self, Fields};
use crate::{Capabilities, ProxySettings, StdioSettings};

/// What a service is, with the settings that only its kind has.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Kind {
    /// An MCP server that dials in.
    #[default]
    Tunnel,
    /// An MCP server at a URL.
    Proxy(ProxySettings),
    /// An MCP server that the hub starts.
    Stdio(StdioSettings),
    /// Commands on the hub's machine.
    Process(ProcessSettings),
    /// Home Assistant.
    House(HouseSettings),
    /// A coding agent's own tools, through its hooks.
    Native(NativeSettings),
}

impl Kind {
    /// The values that the `kind` key has had since release 0.1.0. [`Self::names`] has all.
    pub const NAMES: [&str; 5] = ["tunnel", "proxy", "stdio", "process", "house"];

    /// Every value of the `kind` key.
    pub fn names() -> &'static [&'static str] {
        &["tunnel", "proxy", "stdio", "process", "house", "native"]
    }

    /// The kind called `name`, with nothing set.
    pub fn named(name: &str) -> Result<Self, Problem> {
        match name {
            "tunnel" => Ok(Self::Tunnel),
            "proxy" => Ok(Self::Proxy(ProxySettings::default())),
            "stdio" => Ok(Self::Stdio(StdioSettings::default())),
            "process" => Ok(Self::Process(ProcessSettings::default())),
            "house" => Ok(Self::House(HouseSettings::default())),
            "native" => Ok(Self::Native(NativeSettings::default())),
            _ => Err(Problem::error(format!("unknown kind `{name}`"))
                .help("choose from `tunnel`, `proxy`, `stdio`, `process`, `house` and `native`")
                .suggest(name, Self::names().iter().copied())
                .at(["kind"])),
        }
    }

    /// The value of the `kind` key.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Tunnel => "tunnel",
            Self::Proxy(_) => "proxy",
            Self::Stdio(_) => "stdio",
            Self::Process(_) => "process",
            Self::House(_) => "house",
            Self::Native(_) => "native",
        }
    }

    /// The keys of this kind's settings, and `roles`. [`Service::keys`](crate::Service::keys) has all.
    pub fn keys(&self) -> &'static [&'static str] {
        match self {
            Self::Tunnel => &[],
            Self::Proxy(_) => &[
                "endpoint",
                "headers",
                "auth",
                "oauth",
                "forward_identity",
                "ca_file",
                "start_timeout_ms",
                "capabilities",
                "roles",
            ],
            Self::Stdio(_) => {
                &["command", "env", "cwd", "start_timeout_ms", "sandbox", "capabilities", "roles"]
            }
            Self::Process(_) => {
                &["root", "scope", "env", "sandbox", "tools", "shell", "proposals", "roles"]
            }
            Self::House(_) => &[
                "url",
                "token",
                "ca_file",
                "entities",
                "unattended",
                "critical",
                "history",
                "roles",
            ],
            Self::Native(_) => &["root", "shell", "roles"],
        }
    }

    /// Those of [`Self::keys`] that have no default.
    pub fn required_keys(&self) -> &'static [&'static str] {
        match self {
            Self::Tunnel | Self::Process(_) | Self::Native(_) => &[],
            Self::Proxy(_) => &["endpoint"],
            Self::Stdio(_) => &["command"],
            Self::House(_) => &["url", "entities"],
        }
    }

    /// The `capabilities` key, for the kinds that have one.
    pub fn capabilities(&self) -> Option<&Capabilities> {
        match self {
            Self::Proxy(proxy) => Some(&proxy.capabilities),
            Self::Stdio(stdio) => Some(&stdio.capabilities),
            Self::Tunnel | Self::Process(_) | Self::House(_) | Self::Native(_) => None,
        }
    }

    /// The `start_timeout_ms` key, if it is set.
    #[doc(hidden)]
    pub fn start_timeout(&self) -> Option<Duration> {
        match self {
            Self::Proxy(proxy) => proxy.start_timeout_ms.map(Duration::from_millis),
            Self::Stdio(stdio) => stdio.start_timeout_ms.map(Duration::from_millis),
            Self::Tunnel | Self::Process(_) | Self::House(_) | Self::Native(_) => None,
        }
    }

    /// The default of `log_bodies`: off where the hub cannot know what the bodies hold.
    pub fn logs_bodies_by_default(&self) -> bool {
        !matches!(self, Self::Proxy(_) | Self::Stdio(_))
    }

    /// Whether it is another MCP server, which can change its own tools.
    pub(crate) fn is_mcp_server(&self) -> bool {
        matches!(self, Self::Tunnel | Self::Proxy(_) | Self::Stdio(_))
    }

    pub(crate) fn check(&self) -> Vec<Problem> {
        match self {
            Self::Tunnel => Vec::new(),
            Self::Proxy(proxy) => proxy.check(),
            Self::Stdio(stdio) => stdio.check(),
            Self::Process(process) => process.check(),
            Self::House(house) => house.check(),
            Self::Native(native) => native.check(),
        }
    }

    pub(crate) fn settings(&self) -> Map<String, Value> {
        fields::object(match self {
            Self::Tunnel => Value::Null,
            Self::Proxy(proxy) => json!(proxy),
            Self::Stdio(stdio) => json!(stdio),
            Self::Process(process) => json!(process),
            Self::House(house) => json!(house),
            Self::Native(native) => json!(native),
        })
    }

    /// The same kind, with the settings that are left in `fields`.
    pub(crate) fn with_settings(&self, fields: Fields) -> Result<Self, Problem> {
        let settings = fields.finish(self.keys())?;
        if let Some(key) = self.required_keys().iter().find(|key| !settings.contains_key(**key)) {
            return Err(fields::missing(key));
        }
        self.deserialize(&settings).map_err(|error| {
            // serde does not say which key failed, so each is tried alone.
            let at_fault = settings.iter().find(|(key, value)| {
                let mut alone = self.settings();
                alone.insert((*key).clone(), (*value).clone());
                self.deserialize(&alone).is_err()
            });
            fields::wrong_type(&error).at(at_fault.map(|(key, _)| key))
        })
    }

    fn deserialize(&self, settings: &Map<String, Value>) -> serde_json::Result<Self> {
        match self {
            Self::Tunnel => Ok(Self::Tunnel),
            Self::Proxy(_) => ProxySettings::deserialize(settings).map(Self::Proxy),
            Self::Stdio(_) => StdioSettings::deserialize(settings).map(Self::Stdio),
            Self::Process(_) => ProcessSettings::deserialize(settings).map(Self::Process),
            Self::House(_) => HouseSettings::deserialize(settings).map(Self::House),
            Self::Native(_) => NativeSettings::deserialize(settings).map(Self::Native),
        }
    }
}
