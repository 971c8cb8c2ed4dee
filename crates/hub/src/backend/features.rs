// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an MCP server may offer besides tools: prompts, resources and completions.

use std::sync::Arc;

use authority::Grant;
use mcp_catalog::{BoxFuture, Context, Error, Object, Prompt, Resource, ResourceTemplate};
use mcp_client::Request;

use super::{Instructions, Permission, Tool};
use crate::base::Caller;

/// The part of a [`Backend`](super::Backend) that only MCP servers have.
pub(crate) trait Features: Send + Sync {
    /// Whether the owner lets `capability` through, and the server has it.
    fn has(&self, capability: &str) -> bool;

    /// What the server last listed.
    fn inventory(&self) -> Arc<Inventory>;

    /// Asks the server for its lists now. The error says why they are not known.
    fn list_again(&self) -> BoxFuture<'_, Result<(), String>>;

    /// Passes on a request other than a tool call, and returns its result.
    fn forward<'a>(
        &'a self,
        request: Request,
        sender: Sender<'a>,
    ) -> BoxFuture<'a, Result<Object, Error>>;

    /// Passes on the changes of one resource from now on, if the server announces them.
    fn watch<'a>(&'a self, uri: &'a str) -> BoxFuture<'a, ()>;
}

/// Everything that an MCP server lists.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    /// `None` until they have been known once.
    pub(crate) tools: Option<Arc<[Tool]>>,
    pub(crate) instructions: Option<Instructions>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) templates: Vec<ResourceTemplate>,
    /// What was left out, and why.
    pub(crate) notes: Vec<String>,
    /// Whether a list was given up for being slow.
    pub(crate) is_partial: bool,
}

/// On whose behalf a request is passed on.
pub(crate) struct Sender<'a> {
    pub(crate) context: &'a Context<Caller>,
    pub(crate) grants: &'a [Grant],
    /// As [`Run::round`](super::Run::round).
    pub(crate) round: Option<&'a str>,
    pub(crate) permission: Arc<dyn Permission>,
}

/// What the agent is told of a request that reached the service `slug` and got no usable answer.
pub(crate) fn failed_during_call(slug: &str, cause: &str) -> String {
    format!(
        "The service `{slug}` failed during the call: {cause}. The outcome is unknown: it may \
         have acted, so check before repeating the call."
    )
}
