// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `initialize` and `server/discover`: how a server says what it is.

use std::sync::Arc;

use mcp_catalog::{Error, ErrorKind, Object};
use serde_json::{Value, json};

use crate::params::Params;
use crate::server::ServerSetup;
use crate::{Revision, adapt, code, tasks};

const MAX_INFO_BYTES: usize = 1024;

/// What client and server agreed on in `initialize`.
pub(crate) struct Agreement {
    pub(crate) revision: Revision,
    pub(crate) client_capabilities: Object,
    pub(crate) client_info: Object,
}

impl Agreement {
    /// Takes the offered revision if it has a handshake, and else the newest that does.
    pub(crate) fn negotiate(params: &mut Params) -> Result<Self, Error> {
        let offered = Revision::parse(params.text("protocolVersion")?);
        let revision = offered.filter(|r| !r.is_stateless()).unwrap_or(Revision::V2025_11_25);
        let mut client_capabilities = match params.take("capabilities") {
            Some(Value::Object(capabilities)) => capabilities,
            Some(_) => {
                return Err(Error::invalid_params("`params.capabilities` must be an object"));
            }
            None => Object::new(),
        };
        adapt::client_capabilities(&mut client_capabilities, revision);
        let mut client_info = match params.take("clientInfo") {
            Some(Value::Object(info)) => info,
            _ => Object::new(),
        };
        // A session may last for hours, so it keeps only what handlers can read.
        client_info.retain(|key, value| {
            matches!(key.as_str(), "name" | "version")
                && value.as_str().is_some_and(|text| text.len() <= MAX_INFO_BYTES)
        });
        Ok(Self { revision, client_capabilities, client_info })
    }
}

/// The result of `initialize`, or in a stateless revision of `server/discover`.
pub(crate) async fn introduce<C>(
    setup: &ServerSetup<C>,
    caller: &Arc<C>,
    revision: Revision,
) -> Object {
    let for_caller = match &setup.instructions_by_caller {
        Some(instructions_of) => instructions_of(caller.clone()).await,
        None => None,
    };
    let mut result = Object::new();
    result.insert("capabilities".into(), capabilities(setup, revision).into());
    if let Some(instructions) = for_caller.or_else(|| setup.instructions.clone()) {
        result.insert("instructions".into(), instructions.into());
    }
    if revision.is_stateless() {
        result.insert("supportedVersions".into(), supported_versions());
    } else {
        let mut info = setup.info.fields.clone();
        adapt::server_info(&mut info, revision);
        result.insert("protocolVersion".into(), revision.as_str().into());
        result.insert("serverInfo".into(), info.into());
    }
    result
}

pub(crate) fn unsupported_version(requested: &str) -> Error {
    let message = match Revision::parse(requested) {
        Some(revision) => format!("MCP {revision} is chosen by `initialize`, not in `_meta`"),
        None => format!("this server does not speak MCP `{requested:.64}`"),
    };
    Error::new(ErrorKind::Code(code::UNSUPPORTED_VERSION), message)
        .with_data(json!({"supported": supported_versions(), "requested": requested}))
}

fn supported_versions() -> Value {
    Revision::ALL.iter().map(|revision| revision.as_str()).collect()
}

fn capabilities<C>(setup: &ServerSetup<C>, revision: Revision) -> Object {
    let changes = &setup.changes;
    let is_live = changes.resources.is_some();
    let extensions_key = if revision.is_stateless() { "extensions" } else { "experimental" };
    let mut extensions = setup.extensions.clone();
    if setup.tasks.is_some() && revision.is_stateless() {
        extensions.insert(tasks::EXTENSION.into(), json!({}));
    }
    let offered = [
        ("tools", true, json!({"listChanged": changes.tools.is_some()})),
        ("prompts", setup.prompts.is_some(), json!({"listChanged": changes.prompts.is_some()})),
        (
            "resources",
            setup.resources.is_some(),
            json!({"listChanged": is_live, "subscribe": is_live}),
        ),
        (
            "completions",
            setup.completions.is_some() && revision >= Revision::V2025_03_26,
            json!({}),
        ),
        ("logging", setup.has_logging, json!({})),
        (extensions_key, !extensions.is_empty(), extensions.into()),
    ];
    let offered = offered.into_iter().filter(|(_, is_offered, _)| *is_offered);
    offered.map(|(name, _, features)| (name.to_owned(), features)).collect()
}
