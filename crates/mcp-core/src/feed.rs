// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Turns the host's changes into notifications, for a session or for one `subscriptions/listen`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use mcp_catalog::{Change, Changes, Listening};
use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::reply::outgoing;
use crate::server::{ChangeSources, ServerSetup};
use crate::{Outbox, lock};

/// What a client wants to hear of, in the shape of `subscriptions/listen`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Filter {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) resource_subscriptions: BTreeSet<String>,
}

/// Sends notifications until it is dropped.
pub(crate) struct Feed {
    sink: Arc<Sink>,
    _listening: Vec<Listening>,
    _callers_changes: Option<Arc<Changes>>,
}

type IsOwn = fn(&Change) -> bool;

/// Where a [`Feed`] sends its notifications, and which of them the client wants.
struct Sink {
    filter: Mutex<Filter>,
    outbox: Arc<dyn Outbox>,
    subscription: Option<Id>,
}

#[derive(Serialize)]
struct Notice<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    notifications: Option<&'a Filter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<&'a str>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<SubscriptionMeta<'a>>,
}

#[derive(Serialize)]
pub(crate) struct SubscriptionMeta<'a> {
    #[serde(rename = "io.modelcontextprotocol/subscriptionId")]
    pub(crate) id: &'a Id,
}

impl Filter {
    /// What a session hears of without asking.
    pub(crate) fn all_lists() -> Self {
        Self {
            tools_list_changed: true,
            prompts_list_changed: true,
            resources_list_changed: true,
            resource_subscriptions: BTreeSet::new(),
        }
    }

    /// Leaves out what the host never announces.
    pub(crate) fn narrow(&mut self, sources: &ChangeSources) {
        self.tools_list_changed &= sources.tools.is_some();
        self.prompts_list_changed &= sources.prompts.is_some();
        self.resources_list_changed &= sources.resources.is_some();
        self.resource_subscriptions.retain(|_| sources.resources.is_some());
    }
}

impl Feed {
    /// With a `subscription`, the first message is its acknowledgement.
    pub(crate) fn open<C>(
        setup: &ServerSetup<C>,
        caller: &C,
        filter: Filter,
        outbox: Arc<dyn Outbox>,
        subscription: Option<Id>,
    ) -> Self {
        let sources = &setup.changes;
        let callers_changes = setup.changes_by_caller.as_ref().map(|changes_of| changes_of(caller));
        let sink = Arc::new(Sink { filter: Mutex::new(filter), outbox, subscription });
        // Held throughout, so that a change is neither sent before the acknowledgement nor lost.
        let filter = lock(&sink.filter);
        // Catalogs may share one `Changes`, so each listener takes only its own catalog's kinds.
        let kinds: [(_, IsOwn); 3] = [
            (&sources.tools, |change| *change == Change::Tools),
            (&sources.prompts, |change| *change == Change::Prompts),
            (&sources.resources, |change| {
                matches!(change, Change::Resources | Change::Resource(_))
            }),
        ];
        let listening = kinds.into_iter().filter_map(|(source, is_own)| {
            let sink = sink.clone();
            let source = callers_changes.as_deref().unwrap_or(source.as_ref()?);
            Some(source.listen(move |change| {
                if is_own(change) {
                    sink.announce(change);
                }
            }))
        });
        let listening = listening.collect();
        if sink.subscription.is_some() {
            sink.send("notifications/subscriptions/acknowledged", Some(&filter), None);
        }
        drop(filter);
        Self { sink, _listening: listening, _callers_changes: callers_changes }
    }

    pub(crate) fn edit_watched<T>(&self, edit: impl FnOnce(&mut BTreeSet<String>) -> T) -> T {
        edit(&mut lock(&self.sink.filter).resource_subscriptions)
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        // A change that is already on its way on another thread must not follow the final reply.
        *lock(&self.sink.filter) = Filter::default();
    }
}

impl Sink {
    fn announce(&self, change: &Change) {
        let filter = lock(&self.filter);
        let (method, uri) = match change {
            Change::Tools if filter.tools_list_changed => {
                ("notifications/tools/list_changed", None)
            }
            Change::Prompts if filter.prompts_list_changed => {
                ("notifications/prompts/list_changed", None)
            }
            Change::Resources if filter.resources_list_changed => {
                ("notifications/resources/list_changed", None)
            }
            Change::Resource(uri) if filter.resource_subscriptions.contains(uri) => {
                ("notifications/resources/updated", Some(uri.as_str()))
            }
            _ => return,
        };
        self.send(method, None, uri);
    }

    fn send(&self, method: &str, notifications: Option<&Filter>, uri: Option<&str>) {
        let meta = self.subscription.as_ref().map(|id| SubscriptionMeta { id });
        self.outbox.send(outgoing(None, method, &Notice { notifications, uri, meta }));
    }
}
