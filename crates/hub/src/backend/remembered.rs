// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The copy of a service's tools that the store keeps, for `diff` and for a process that starts
//! while the service is down.

use std::collections::HashMap;

use house_model::{Account, Kind, Service};
use hub_store::Entry;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::Setup;

#[derive(Serialize, Deserialize)]
struct Remembered {
    /// What [`source`] gave when they were seen.
    source: Value,
    /// As text, since a long list would take ten times the memory as a tree.
    tools: Box<RawValue>,
}

impl PartialEq for Remembered {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source && self.tools.get() == other.tools.get()
    }
}

impl Setup {
    /// The tools that some process last saw under these settings, in the kind's own form.
    pub(crate) fn remembered_tools<T: DeserializeOwned>(&self) -> Option<T> {
        let stored = self.stored_tools().filter(|stored| stored.source == source(&self.service))?;
        serde_json::from_str(stored.tools.get()).ok()
    }

    /// Stores the tools, unless they are stored already or the settings have changed meanwhile.
    pub(crate) async fn remember_tools(&self, tools: impl Serialize) {
        let Some(seen) = self.unless_stored(tools) else { return };
        let slug = &self.service.slug;
        // Other processes cannot ask a tunnel themselves, so they are told.
        let tell_others = self.service.kind == Kind::Tunnel;
        let stored = self.shared.store.remember_tools(
            slug.clone(),
            seen,
            self.has_same_tools(),
            tell_others,
        );
        if let Err(error) = stored.await {
            tracing::warn!(service = slug, %error, "cannot store the service's tools");
        }
    }

    /// Like [`Self::remember_tools`]. In the same transaction, `compare` is given the service and the
    /// accounts as they are then, and the tools that were stored, and says what to record. So of all the
    /// processes that see a change, one records it.
    pub(crate) async fn remember_and_record(
        &self,
        tools: Value,
        compare: impl FnOnce(&Service, &HashMap<String, Account>, &Value) -> Vec<Entry> + Send + 'static,
    ) {
        let Some(seen) = self.unless_stored(tools) else { return };
        let slug = &self.service.slug;
        let update = move |service: &Service, accounts: &_, old: Option<Remembered>| {
            if source(service) != seen.source {
                return None;
            }
            let old = old.filter(|old| old.source == seen.source);
            let old = old.and_then(|old| serde_json::from_str(old.tools.get()).ok());
            let entries = old.map(|old| compare(service, accounts, &old));
            Some((seen, entries.unwrap_or_default()))
        };
        if let Err(error) = self.shared.store.replace_tools(slug.clone(), update).await {
            tracing::warn!(service = slug, %error, "cannot store the service's tools");
        }
    }

    /// Whether a service, as it is stored by then, would have the tools that were seen under this setup.
    pub(crate) fn has_same_tools(&self) -> impl FnOnce(&Service) -> bool + Send + use<> {
        let seen_under = source(&self.service);
        move |service| source(service) == seen_under
    }

    /// What to store for these tools, unless the store has just that.
    fn unless_stored(&self, tools: impl Serialize) -> Option<Remembered> {
        let seen = Remembered { source: source(&self.service), tools: to_raw_value(&tools).ok()? };
        (self.stored_tools().as_ref() != Some(&seen)).then_some(seen)
    }

    fn stored_tools(&self) -> Option<Remembered> {
        self.shared.store.remembered_tools(&self.service.slug).ok()?
    }
}

/// The settings that a service's tools depend on. Under others it may be another server, or a house
/// whose tools name entities that are no longer listed.
fn source(service: &Service) -> Value {
    let lists_tools = service.kind.capabilities().is_none_or(|listed| listed.contains("tools"));
    match &service.kind {
        Kind::House(house) if house.history => json!([house.url, house.entities, "history"]),
        Kind::House(house) => json!([house.url, house.entities]),
        Kind::Stdio(stdio) => json!([[stdio.command, stdio.cwd], lists_tools]),
        Kind::Proxy(proxy) => json!([proxy.endpoint, lists_tools]),
        _ => json!([null, lists_tools]),
    }
}
