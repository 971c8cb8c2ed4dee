// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells each client when its own lists change, and not when anybody else's do.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use hub_store::lock;
use mcp_catalog::{
    Change, Changes, Listening, Prompt, Resource, ResourceTemplate, ToolList, ToolSpec,
};
use mcp_registry::Group;
use serde_json::json;
use tokio::runtime::Handle;

use super::Core;
use super::catalog::granted_tools;
use super::passthrough::{granted_prompts, granted_resources, granted_templates, may_read};
use crate::base::Caller;
use crate::state::Snapshot;

/// The callers that have a client listening, each with the lists that it last had.
pub(crate) struct ListChanges {
    core: Arc<Core>,
    by_caller: Mutex<HashMap<Caller, Listener>>,
    _listening: Listening,
}

struct Listener {
    /// Gone once the caller's last client has stopped listening.
    changes: Weak<Changes>,
    tools: ToolList,
    prompts: Vec<Prompt>,
    resources: (Vec<Resource>, Vec<ResourceTemplate>),
}

impl ListChanges {
    pub(crate) fn new(core: Arc<Core>) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            let _listening = core.shared.changes.listen(move |change| {
                if let Some(this) = this.upgrade() {
                    this.pass_on(change);
                }
            });
            Self { core, by_caller: Mutex::default(), _listening }
        })
    }

    /// Where the changes to the lists of `caller` are announced from now on.
    pub(crate) fn of(&self, caller: &Caller) -> Arc<Changes> {
        // What happened before this client came is no news to it. If the store cannot be read, the
        // client is told when it can.
        let _ = self.core.snapshot();
        // All of an account's tokens are shown the same lists.
        let caller = Caller { token: None, token_id: None, ..caller.clone() };
        let mut by_caller = lock(&self.by_caller);
        if let Some(changes) = by_caller.get(&caller).and_then(|known| known.changes.upgrade()) {
            return changes;
        }
        let (changes, snapshot) = (Arc::new(Changes::new()), self.core.state.last_loaded());
        let listener = Listener {
            changes: Arc::downgrade(&changes),
            tools: granted_tools(&snapshot, &caller).unwrap_or_default(),
            prompts: granted_prompts(&snapshot, &caller),
            resources: resources(&snapshot, &caller),
        };
        by_caller.insert(caller, listener);
        changes
    }

    /// `change` may concern anybody. It goes to those whose list is now really another.
    fn pass_on(&self, change: &Change) {
        let mut concerned = Vec::new();
        let mut by_caller = lock(&self.by_caller);
        by_caller.retain(|_, listener| listener.changes.strong_count() > 0);
        let snapshot = self.core.state.last_loaded();
        for (caller, listener) in by_caller.iter_mut() {
            // A new or changed service tells its lists only once it runs, and a client that has
            // heard nothing will not ask for them.
            if *change == Change::Tools && Handle::try_current().is_ok() {
                for (service, _) in snapshot.held_services(caller) {
                    service.start();
                }
            }
            if listener.update(change, &snapshot, caller) {
                concerned.extend(listener.changes.upgrade());
            }
        }
        drop(by_caller);
        for changes in concerned {
            changes.notify(change);
        }
    }
}

impl Listener {
    /// Takes the list that `change` is about from `snapshot`. Returns whether it differs.
    fn update(&mut self, change: &Change, snapshot: &Snapshot, caller: &Caller) -> bool {
        match change {
            Change::Tools => {
                let tools = granted_tools(snapshot, caller).unwrap_or_default();
                let old = std::mem::replace(&mut self.tools, tools);
                !are_shown_alike(&old, &self.tools)
            }
            Change::Prompts => {
                let old = std::mem::replace(&mut self.prompts, granted_prompts(snapshot, caller));
                old != self.prompts
            }
            Change::Resources => {
                let old = std::mem::replace(&mut self.resources, resources(snapshot, caller));
                old != self.resources
            }
            // The server tells only those who subscribed, which they may have done under a grant
            // that is gone.
            Change::Resource(uri) => may_read(snapshot, caller, uri),
            _ => false,
        }
    }
}

fn resources(snapshot: &Snapshot, caller: &Caller) -> (Vec<Resource>, Vec<ResourceTemplate>) {
    (granted_resources(snapshot, caller), granted_templates(snapshot, caller))
}

/// Tools on demand are not shown. A client sees only whether there are any, by `find_tools`.
fn are_shown_alike(old: &ToolList, new: &ToolList) -> bool {
    if old.id() == new.id() {
        return true;
    }
    let is_on_demand = |tool: &&Arc<ToolSpec>| tool.attachment::<Group>().is_some();
    let (old_hidden, old_shown): (Vec<_>, Vec<_>) = old.iter().partition(is_on_demand);
    let (new_hidden, new_shown): (Vec<_>, Vec<_>) = new.iter().partition(is_on_demand);
    old_hidden.is_empty() == new_hidden.is_empty()
        && old_shown.len() == new_shown.len()
        && old_shown.iter().zip(&new_shown).all(|(a, b)| Arc::ptr_eq(a, b) || json!(a) == json!(b))
}
