// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The rules on where code may be and what it may use. docs/architecture.md explains them.

/// Where this file is, for the messages that point to it.
pub(super) const RULE_FILE: &str = "xtask/src/check/layout.rs";

/// One crate's row.
pub(super) struct Row {
    /// Its folder in `crates/`.
    pub(super) name: &'static str,
    pub(super) side: Side,
    /// Whether it must work without an async runtime.
    pub(super) pure: bool,
    /// Every workspace crate that it may reach, directly or not.
    pub(super) reaches: &'static [&'static str],
}

/// Which side of the seam a crate is on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Protocol,
    Domain,
}

use Side::{Domain, Protocol};

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    pure("mcp-catalog", Protocol, &[]),
    pure("mcp-core", Protocol, &["mcp-catalog"]),
    row("mcp-transport-stdio", Protocol, &["mcp-catalog", "mcp-core"]),
    row("mcp-transport-http", Protocol, &["mcp-catalog", "mcp-core"]),
    row("mcp-registry", Protocol, &["mcp-catalog"]),
    row("process-tree", Protocol, &[]),
    row("tls-config", Protocol, &[]),
    row("mcp-client", Protocol, &[
        "mcp-catalog", "mcp-core", "mcp-registry", "mcp-transport-http", "mcp-transport-stdio",
        "process-tree", "tls-config",
    ]),

    pure("authority", Domain, &[]),
    pure("command-prefix", Domain, &[]),
    pure("house-tools", Domain, &["mcp-catalog", "authority", "command-prefix"]),
    pure("house-model", Domain, &["mcp-catalog", "authority", "command-prefix", "house-tools"]),
    row("sandbox", Domain, &[]),
    row("house-runner", Domain, &[
        "mcp-catalog", "mcp-registry", "process-tree", "authority", "command-prefix", "house-tools",
        "sandbox", "tls-config",
    ]),
    pure("planner", Domain, &[
        "mcp-catalog", "authority", "command-prefix", "house-tools", "house-model",
    ]),
    row("client-config", Domain, &[
        "mcp-catalog", "authority", "command-prefix", "house-tools", "house-model", "sandbox",
    ]),
    pure("hub-api", Domain, &[
        "mcp-catalog", "authority", "command-prefix", "house-tools", "house-model",
    ]),
    row("hub-store", Domain, &[
        "mcp-catalog", "authority", "command-prefix", "house-tools", "house-model", "hub-api",
    ]),
    row("wording", Domain, &[
        "mcp-catalog", "authority", "command-prefix", "house-tools", "house-model", "hub-api",
    ]),
    row("tunnel", Domain, &[
        "mcp-catalog", "mcp-core", "mcp-registry", "mcp-transport-http", "mcp-transport-stdio",
        "mcp-client", "process-tree", "tls-config", "authority",
    ]),
    row("hub", Domain, &[
        "mcp-catalog", "mcp-core", "mcp-registry", "mcp-transport-http", "mcp-transport-stdio",
        "mcp-client", "process-tree", "authority", "command-prefix", "house-tools", "house-model",
        "sandbox", "house-runner", "hub-api", "hub-store", "tunnel", "tls-config",
    ]),
    row("console", Domain, &[
        "mcp-catalog", "mcp-core", "mcp-registry", "mcp-transport-http", "mcp-transport-stdio",
        "mcp-client", "process-tree", "authority", "command-prefix", "house-tools", "house-model",
        "sandbox", "house-runner", "hub-api", "hub-store", "tunnel", "hub", "wording",
        "tls-config",
    ]),
    row("housekey", Domain, &[
        "mcp-catalog", "mcp-core", "mcp-registry", "mcp-transport-http", "mcp-transport-stdio",
        "mcp-client", "process-tree", "authority", "command-prefix", "house-tools", "house-model",
        "sandbox", "house-runner", "hub-api", "hub-store", "tunnel", "hub", "wording", "console",
        "client-config", "planner", "tls-config",
    ]),
    row("xtask", Domain, &[]),
];

/// The crates that exist only to divide the work. The gate `api` holds what others re-export of
/// them, and nothing else.
const INTERNAL: &[&str] = &[
    "process-tree",
    "tls-config",
    "client-config",
    "hub-api",
    "hub-store",
    "wording",
    "tunnel",
    "console",
    "sandbox",
];

/// The folders and files in `crates/hub/src`. Each may use only those before it.
pub(super) const HUB_LAYERS: &[&str] =
    &["base", "backend", "backends", "state", "call", "admin", "hub", "serve", "remote"];

/// The layer that holds the kinds of service.
pub(super) const HUB_KINDS_LAYER: &str = "backends";

/// Each kind's folder in that layer, with the other kinds that it may use.
pub(super) const HUB_KINDS: &[(&str, &[&str])] = &[
    ("process", &[]),
    ("home_assistant", &[]),
    ("mcp", &[]),
    ("native", &[]),
    ("tunnel", &["mcp"]),
];

/// The only crate with SQL in it.
pub(super) const SQL_CRATE: &str = "hub-store";

/// The crate that defines `hub::Error`, whose `From<rusqlite::Error>` is released.
pub(super) const SQL_ERROR_CRATE: &str = "hub-api";

/// `crates/housekey/src` has fewer lines of Rust than this.
pub(super) const BINARY_LINE_LIMIT: usize = 5500;

/// Whether a Cargo package makes no promise of its own.
pub(super) fn is_internal(package: &str) -> bool {
    row_of(package).is_some_and(|row| INTERNAL.contains(&row.name))
}

/// Whether a Cargo package is on the protocol side.
pub(super) fn is_protocol(package: &str) -> bool {
    row_of(package).is_some_and(|row| row.side == Protocol)
}

/// The row of a Cargo package.
pub(super) fn row_of(package: &str) -> Option<&'static Row> {
    ROWS.iter().find(|row| row.package() == package)
}

impl Row {
    pub(super) fn package(&self) -> String {
        match self.name {
            "housekey" | "xtask" => self.name.to_owned(),
            name => format!("housekey-{name}"),
        }
    }
}

const fn row(name: &'static str, side: Side, reaches: &'static [&'static str]) -> Row {
    Row { name, side, pure: false, reaches }
}

const fn pure(name: &'static str, side: Side, reaches: &'static [&'static str]) -> Row {
    Row { name, side, pure: true, reaches }
}
