// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an MCP server offers, as it last said.

use std::sync::Arc;
use std::time::Duration;

use house_model::Service;
use house_tools::Row;
use mcp_catalog::{Cancellation, Change, Hint, ToolSpec};
use mcp_client::{Client, Error, Listing};
use mcp_core::code::METHOD_NOT_FOUND;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::backend::{Inventory, Outline, Setup, Tool};

/// Whether the owner lets through `capability`, one of the words of the `capabilities` key.
pub(super) fn offers(service: &Service, capability: &str) -> bool {
    service.kind.capabilities().is_none_or(|listed| listed.contains(capability))
}

impl Inventory {
    /// The tools that some process last saw, if the store has them.
    pub(super) fn recall(setup: &Setup) -> Self {
        Self {
            tools: setup.remembered_tools().map(|specs| tools(&setup.service, specs)),
            ..Self::default()
        }
    }

    /// Asks for every list. Only the failure to list tools is one of the service, and the
    /// other lists may take only `extra_wait` longer: some servers never answer what they lack.
    pub(super) async fn fetch(
        client: &Client,
        service: &Service,
        extra_wait: Duration,
    ) -> Result<Self, Error> {
        let server = client.server();
        let has =
            |capability| offers(service, capability) && server.capability(capability).is_some();
        let has_tools = Cancellation::new();
        let late = || async {
            has_tools.cancelled().await;
            sleep(extra_wait).await;
        };
        let (specs, prompts, resources, templates) = tokio::join!(
            async {
                // Tools are asked for in any case: some servers forget to advertise them.
                let specs = list(offers(service, "tools"), client.list_tools()).await;
                has_tools.cancel();
                specs
            },
            before(late(), list(has("prompts"), client.list_prompts())),
            before(late(), list(has("resources"), client.list_resources())),
            before(late(), list(has("resources"), client.list_resource_templates())),
        );
        let mut notes = Vec::new();
        let specs = match specs {
            Err(error) if error.code().is_none() || has("tools") => return Err(error),
            specs => take("tools", Some(specs), &mut notes),
        };
        Ok(Self {
            is_partial: prompts.is_none() || resources.is_none() || templates.is_none(),
            tools: Some(tools(service, specs)),
            prompts: take("prompts", prompts, &mut notes),
            resources: take("resources", resources, &mut notes),
            templates: take("resource templates", templates, &mut notes),
            notes,
        })
    }

    /// Takes `previous`'s copy of the tools if they are equal, so that what was built from that
    /// copy stays valid.
    pub(super) fn share_equal_tools(&mut self, previous: &Self) {
        let Some((new, old)) = self.tools.as_ref().zip(previous.tools.as_ref()) else { return };
        // Tool by tool, since whole lists as JSON would take more memory than the tools do.
        let is_equal = |(a, b): (&Tool, &Tool)| json!(a.spec) == json!(b.spec);
        if new.len() == old.len() && new.iter().zip(old.iter()).all(is_equal) {
            self.tools.clone_from(&previous.tools);
        }
    }

    /// Which lists differ from `previous`. Call [`Self::share_equal_tools`] first.
    pub(super) fn changes_since(&self, previous: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        if self.tools.as_ref().map(Arc::as_ptr) != previous.tools.as_ref().map(Arc::as_ptr) {
            changes.push(Change::Tools);
        }
        if self.prompts != previous.prompts {
            changes.push(Change::Prompts);
        }
        if (&self.resources, &self.templates) != (&previous.resources, &previous.templates) {
            changes.push(Change::Resources);
        }
        changes
    }

    pub(super) fn tools_json(&self) -> Value {
        json!(self.tools.as_ref().map(|all| all.iter().map(|tool| &tool.spec).collect::<Vec<_>>()))
    }
}

async fn list<T>(
    is_wanted: bool,
    listing: impl Future<Output = Result<Listing<T>, Error>>,
) -> Result<Option<Listing<T>>, Error> {
    if !is_wanted {
        return Ok(None);
    }
    match listing.await {
        Err(error) if error.code() == Some(METHOD_NOT_FOUND) => Ok(None),
        listed => listed.map(Some),
    }
}

async fn before<T>(end: impl Future<Output = ()>, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        done = work => Some(done),
        () = end => None,
    }
}

fn take<T>(
    what: &str,
    listed: Option<Result<Option<Listing<T>>, Error>>,
    notes: &mut Vec<String>,
) -> Vec<T> {
    const MAX_NOTES: usize = 10;
    let Some(listed) = listed else {
        notes.push(format!("its {what} are not known: it did not list them in time"));
        return Vec::new();
    };
    let listing = listed.map_err(|error| notes.push(format!("its {what} are not known: {error}")));
    let Ok(Some(listing)) = listing else { return Vec::new() };
    notes.extend(listing.skipped.iter().take(MAX_NOTES).map(|skipped| {
        let name = skipped.entry.get("name").and_then(Value::as_str).unwrap_or_default();
        format!("`{name:.128}` is left out of its {what}: {}", skipped.reason)
    }));
    listing.items
}

fn tools(service: &Service, mut specs: Vec<ToolSpec>) -> Arc<[Tool]> {
    specs.retain(|_| offers(service, "tools"));
    specs.sort_by(|a, b| a.name().cmp(b.name()));
    let tool = |spec: ToolSpec| {
        let says = |hint| spec.hint(hint) == Some(true);
        let row = Row::mcp(&service.slug, spec.name());
        let outline = Outline::from(&row.declared(says(Hint::ReadOnly), says(Hint::Destructive)));
        // The server fills in its own defaults, and may tell an absent argument from one.
        Tool { outline, spec: Arc::new(spec.with_normalizer(|_| {})) }
    };
    specs.into_iter().map(tool).collect()
}
