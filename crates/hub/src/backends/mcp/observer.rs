// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells the store what a server lists, before any agent is shown it.

use std::collections::BTreeMap;
use std::time::Duration;

use hub_api::Result;
use hub_store::{INSTRUCTIONS, Seen};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::backend::{Fingerprint, Inventory, Setup, definition};

/// Each change costs an audit record. A server that has made this many, each soon after the last, is
/// heard only after a pause.
const QUICK_CHANGES: u32 = 10;
const SOON: Duration = Duration::from_mins(1);
const PAUSE: Duration = Duration::from_secs(10);

/// What one process has told the store of one server.
#[derive(Debug, Default)]
pub(super) struct Observer {
    /// Whether the store has heard of the current lists.
    is_current: bool,
    quick_changes: u32,
    last_change: Option<Instant>,
}

impl Observer {
    pub(super) fn is_current(&self) -> bool {
        self.is_current
    }

    /// Says nothing while this process sees no change. Another may run an older copy of the server,
    /// and the two must not overwrite each other without end.
    pub(super) async fn observe(&mut self, setup: &Setup, next: &Inventory, has_changed: bool) {
        if self.is_current && !has_changed {
            return;
        }
        self.is_current = false;
        match self.store(setup, next).await {
            Ok(()) => self.is_current = true,
            Err(error) => {
                let service = &setup.service.slug;
                tracing::warn!(service, %error, "cannot compare the service's tools with the store");
            }
        }
    }

    async fn store(&mut self, setup: &Setup, inventory: &Inventory) -> Result<()> {
        let (store, slug) = (&setup.shared.store, &setup.service.slug);
        if store.seen_fingerprints(slug)? == fingerprints(inventory) {
            return Ok(());
        }
        let is_soon = self.last_change.is_some_and(|last| last.elapsed() < SOON);
        self.quick_changes = if is_soon { self.quick_changes.saturating_add(1) } else { 0 };
        if self.quick_changes >= QUICK_CHANGES {
            sleep(PAUSE).await;
        }
        self.last_change = Some(Instant::now());
        store.observe(slug.clone(), seen(setup, inventory), setup.has_same_tools()).await
    }
}

fn fingerprints(inventory: &Inventory) -> BTreeMap<String, String> {
    let tools = inventory.tools.iter().flat_map(|tools| tools.iter());
    let of_tools = tools.filter_map(|tool| Some((tool.spec.name(), tool.spec.attachment()?)));
    let of_instructions = inventory.instructions.iter().map(|it| (INSTRUCTIONS, &it.fingerprint));
    let owned = |(name, Fingerprint(text)): (&str, &_)| (name.to_owned(), text.to_string());
    of_tools.chain(of_instructions).map(owned).collect()
}

/// The store must hold no secret, whatever agents may be shown.
fn seen(setup: &Setup, inventory: &Inventory) -> Vec<Seen> {
    let tools = inventory.tools.as_deref().unwrap_or_default();
    let mut seen = Vec::new();
    let secrets = setup.shared.secrets();
    let mut add = |name: &str, Fingerprint(fingerprint): &Fingerprint, mut definition: Value| {
        secrets.in_lists().mask_json(&mut definition);
        let (name, fingerprint) = (name.to_owned(), fingerprint.to_string());
        seen.push(Seen { name, fingerprint, definition: definition.to_string() });
    };
    for tool in tools {
        let name = tool.spec.name();
        if let Some(fingerprint) = tool.spec.attachment()
            && secrets.hidden_from_agents("").mask_text(name) == name
        {
            add(name, fingerprint, definition(&tool.spec));
        }
    }
    if let Some(instructions) = &inventory.instructions {
        add(INSTRUCTIONS, &instructions.fingerprint, instructions.text.as_ref().into());
    }
    seen
}
