// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an MCP server offers, as it last said.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use authority::Secrets;
use house_model::Service;
use house_tools::Row;
use mcp_catalog::internal::ToolReader;
use mcp_catalog::{
    Cancellation, Change, Hint, Object, Prompt, Resource, ResourceTemplate, ToolSpec,
};
use mcp_client::internal::list_tools_with;
use mcp_client::{Client, Error, Listing};
use mcp_core::code::METHOD_NOT_FOUND;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::backend::{Fingerprint, Instructions, Inventory, Outline, Setup, Tool, masked};
use crate::base::KnownSecrets;

/// The field that a remembered tool has its fingerprint in, since masking may have changed the rest.
const FINGERPRINT: &str = "housekey/fingerprint";
/// How much of a server's instructions is passed on.
const MAX_INSTRUCTIONS_BYTES: usize = 32 << 10;

/// Whether the owner lets through `capability`, one of the words of the `capabilities` key.
pub(super) fn offers(service: &Service, capability: &str) -> bool {
    service.kind.capabilities().is_none_or(|listed| listed.contains(capability))
}

impl Inventory {
    /// The tools that some process last saw, if the store has them.
    pub(super) fn recall(setup: &Setup) -> Self {
        let Some(entries) = setup.remembered_tools::<Vec<Box<RawValue>>>() else {
            return Self::default();
        };
        let mut reader = ToolReader::default();
        let read = |entry: Box<RawValue>| {
            let mut entry: Object = serde_json::from_str(entry.get()).ok()?;
            let fingerprint = entry.remove(FINGERPRINT);
            let spec = reader.read_known(entry).ok()?;
            Some(match fingerprint {
                Some(Value::String(text)) => spec.with_attachment(Fingerprint(text.into())),
                _ => spec,
            })
        };
        let specs: Option<_> = entries.into_iter().map(read).collect();
        let seen = setup.shared.store.seen_instructions(&setup.service.slug).ok().flatten();
        Self {
            tools: specs.map(|specs| tools(&setup.service, specs)),
            instructions: seen.map(|(fingerprint, text)| Instructions {
                text: text.into(),
                fingerprint: Fingerprint(fingerprint.into()),
            }),
            ..Self::default()
        }
    }

    /// Asks for every list. Only the failure to list tools is one of the service, and the
    /// other lists may take only `extra_wait` longer: some servers never answer what they lack.
    pub(super) async fn fetch(
        client: &Client,
        setup: &Setup,
        previous: &Self,
        extra_wait: Duration,
    ) -> Result<Self, Error> {
        let service = &*setup.service;
        let server = client.server();
        let has =
            |capability| offers(service, capability) && server.capability(capability).is_some();
        let earlier = previous.tools.as_deref().unwrap_or_default();
        let reader = ToolReader::after(earlier.iter().map(|tool| &*tool.spec));
        let has_tools = Cancellation::new();
        let late = || async {
            has_tools.cancelled().await;
            sleep(extra_wait).await;
        };
        let (specs, prompts, resources, templates) = tokio::join!(
            async {
                // Tools are asked for in any case: some servers forget to advertise them.
                let specs = list(offers(service, "tools"), list_tools_with(client, reader)).await;
                has_tools.cancel();
                specs
            },
            before(late(), list(has("prompts"), client.list_prompts())),
            before(late(), list(has("resources"), client.list_resources())),
            before(late(), list(has("resources"), client.list_resource_templates())),
        );
        let (mut notes, secrets) = (Vec::new(), setup.shared.secrets());
        let specs = match specs {
            Err(error) if error.code().is_none() || has("tools") => return Err(error),
            specs => take("tools", Some(specs), &secrets, &mut notes),
        };
        let hidden = secrets.hidden_from_agents(&service.slug);
        let specs = fingerprinted_without_secrets(specs, hidden, &mut notes);
        let is_partial = prompts.is_none() || resources.is_none() || templates.is_none();
        let prompts = take("prompts", prompts, &secrets, &mut notes);
        let resources = take("resources", resources, &secrets, &mut notes);
        let templates = take("resource templates", templates, &secrets, &mut notes);
        Ok(Self {
            is_partial,
            instructions: server.instructions().and_then(|text| instructions(text, hidden)),
            tools: Some(tools(service, specs)),
            prompts: without_secrets(prompts, hidden, Prompt::name, &mut notes),
            resources: without_secrets(resources, hidden, Resource::uri, &mut notes),
            templates: without_secrets(
                templates,
                hidden,
                ResourceTemplate::uri_template,
                &mut notes,
            ),
            notes,
        })
    }

    /// Takes `previous`'s copy of the tools if they are equal, so that what was built from that
    /// copy stays valid.
    pub(super) fn share_equal_tools(&mut self, previous: &Self) {
        let Some((new, old)) = self.tools.as_ref().zip(previous.tools.as_ref()) else { return };
        // Tool by tool, since whole lists as JSON would take more memory than the tools do.
        let is_equal = |(a, b): (&Tool, &Tool)| {
            a.spec.attachment::<Fingerprint>() == b.spec.attachment()
                && json!(a.spec) == json!(b.spec)
        };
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

    /// The tools as the store keeps them. It must hold no secret, whatever agents may be shown.
    pub(super) fn tools_to_remember(&self, secrets: &KnownSecrets) -> Vec<Box<RawValue>> {
        let mut remembered = Vec::new();
        for Tool { spec, .. } in self.tools.iter().flat_map(|tools| tools.iter()) {
            // A name stays even if a short secret is part of it, since `diff` must show every tool.
            if secrets.hidden_from_agents("").mask_text(spec.name()) != spec.name() {
                continue;
            }
            let mut entry = match masked(ToolSpec::clone(spec), secrets.in_lists()) {
                Some(masked) => json!(masked.with_name(spec.name())),
                None => json!({"name": spec.name(), "inputSchema": {"type": "object"}}),
            };
            if let Some(fields) = entry.as_object_mut() {
                let fingerprint = spec.attachment().map(|Fingerprint(text)| text);
                fields.insert(FINGERPRINT.to_owned(), json!(fingerprint));
            }
            remembered.extend(to_raw_value(&entry));
        }
        remembered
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
    secrets: &KnownSecrets,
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
        // Before it is cut, since a part of a secret cannot be masked.
        let name = secrets.all.mask_text(name);
        format!("`{name:.128}` is left out of its {what}: {}", skipped.reason)
    }));
    listing.items
}

fn instructions(text: &str, secrets: &Secrets) -> Option<Instructions> {
    let masked = secrets.mask_text(text);
    let kept = masked.get(..masked.floor_char_boundary(MAX_INSTRUCTIONS_BYTES))?.trim();
    let fingerprint = Fingerprint::of_instructions(kept);
    (!kept.is_empty()).then(|| Instructions { text: kept.into(), fingerprint })
}

/// A fingerprint is of what the server sent, so it is taken before the masking.
fn fingerprinted_without_secrets(
    specs: Vec<ToolSpec>,
    secrets: &Secrets,
    notes: &mut Vec<String>,
) -> Vec<ToolSpec> {
    let mut fingerprints: HashMap<_, _> =
        specs.iter().map(|spec| (spec.name().to_owned(), Fingerprint::of_tool(spec))).collect();
    let attach = |spec: ToolSpec| {
        let fingerprint = fingerprints.remove(spec.name())?;
        Some(spec.with_attachment(fingerprint))
    };
    without_secrets(specs, secrets, ToolSpec::name, notes).into_iter().filter_map(attach).collect()
}

/// Masks a list's entries. One that is named after a secret could not be used, and is left out.
fn without_secrets<T: Serialize + DeserializeOwned>(
    entries: Vec<T>,
    secrets: &Secrets,
    name: fn(&T) -> &str,
    notes: &mut Vec<String>,
) -> Vec<T> {
    let listed = entries.len();
    let usable = entries.into_iter().filter(|entry| secrets.mask_text(name(entry)) == name(entry));
    let entries: Vec<_> = usable.filter_map(|entry| masked(entry, secrets)).collect();
    if entries.len() < listed {
        let left_out = listed - entries.len();
        notes.push(format!(
            "{left_out} of what it lists cannot be offered without showing a secret"
        ));
    }
    entries
}

fn tools(service: &Service, mut specs: Vec<ToolSpec>) -> Arc<[Tool]> {
    specs.retain(|_| offers(service, "tools"));
    specs.sort_by(|a, b| a.name().cmp(b.name()));
    let tool = |spec: ToolSpec| {
        let says = |hint| spec.hint(hint) == Some(true);
        let row = Row::mcp(&service.slug, spec.name());
        let outline = Outline::from(&row.declared(says(Hint::ReadOnly), says(Hint::Destructive)));
        // The server fills in its own defaults, and may tell an absent argument from one.
        Tool::new(spec.with_normalizer(|_| {}), outline)
    };
    specs.into_iter().map(tool).collect()
}
