// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The five tools that every `native` service has.

use serde_json::{Value, json};

use crate::{ProcessSettings, Row, Scope};

/// A tool of a `native` service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NativeTool {
    /// `run {command}`
    Run,
    /// `read {path}`
    Read,
    /// `write {path}`
    Write,
    /// `fetch {url}`
    Fetch,
    /// `other {name}`
    Other,
}

impl NativeTool {
    /// All of them.
    pub const ALL: [Self; 5] = [Self::Run, Self::Read, Self::Write, Self::Fetch, Self::Other];

    /// The tool called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    /// What a role calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => ProcessSettings::RUN,
            Self::Read => "read",
            Self::Write => "write",
            Self::Fetch => "fetch",
            Self::Other => "other",
        }
    }

    /// The one argument that a role's `when` sees.
    pub fn argument(self) -> &'static str {
        match self {
            Self::Run => "command",
            Self::Read | Self::Write => "path",
            Self::Fetch => "url",
            Self::Other => "name",
        }
    }

    /// The schema of what a role's `when` sees.
    pub fn schema(self) -> Value {
        let argument = self.argument();
        json!({"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]})
    }

    /// The first segment of the tools' capability ids.
    pub fn scope() -> Scope {
        "native".parse().unwrap_or_default()
    }

    /// Its capability and risk. A fetch is no mere read, since an address can carry data away.
    pub fn row(self) -> Row {
        let domain = match self {
            Self::Run => "shell",
            Self::Read | Self::Write => "files",
            Self::Fetch => "web",
            Self::Other => "tools",
        };
        Row::command(self.name(), &Self::scope(), [domain]).declared(self == Self::Read, false)
    }
}
