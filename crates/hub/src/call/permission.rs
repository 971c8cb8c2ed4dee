// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Judges a request again after it has waited: in a service's queue, or for its client's answer.

use std::sync::{Arc, Weak};

use authority::{Family, Mode};
use mcp_catalog::{BoxFuture, Object, ToolSpec};

use super::Core;
use super::attempt::{Attempt, Given};
use super::judge::{Item, Verdict};
use super::resolve::resolve;
use crate::backend::{Backend, Permission};
use crate::base::Caller;
use crate::state::Snapshot;

/// A tool call that the judge has let through.
#[derive(Debug)]
pub(super) struct CallPermission {
    pub(super) core: Weak<Core>,
    pub(super) caller: Caller,
    pub(super) tool: Arc<ToolSpec>,
    /// A call that was judged under other settings must not run.
    pub(super) backend: Weak<dyn Backend>,
    /// Then it is enough that the account still holds the tool.
    pub(super) was_approved: bool,
}

/// A request for a prompt or a resource that the judge has let through.
#[derive(Debug)]
pub(super) struct ItemPermission {
    pub(super) core: Weak<Core>,
    pub(super) caller: Caller,
    pub(super) service: Arc<str>,
    pub(super) family: Family,
    pub(super) name: String,
}

impl Core {
    /// Whether anything that a decision reads may be different now.
    pub(super) fn has_changed_since(&self, judged_on: &Snapshot) -> bool {
        !self.snapshot().is_ok_and(|now| std::ptr::eq(Arc::as_ptr(&now), judged_on))
    }
}

impl Permission for CallPermission {
    fn still_stands<'a>(&'a self, arguments: Option<&'a Object>) -> BoxFuture<'a, bool> {
        Box::pin(async move {
            let Some(core) = self.core.upgrade() else { return false };
            let (caller, name) = (&self.caller, self.tool.name());
            let Ok(resolved) = resolve(&core, caller, name) else { return false };
            let Some(target) = resolved.held_tool(caller) else { return false };
            if !Weak::ptr_eq(&self.backend, &Arc::downgrade(target.service.backend())) {
                return false;
            }
            if self.was_approved {
                return true;
            }
            let attempt = Attempt {
                arguments: arguments.map_or(Given::None, Given::Valid),
                ..Attempt::new(&core, caller, name, &resolved, Some(target))
            };
            matches!(attempt.judge().await.judgement.verdict, Verdict::Run)
        })
    }
}

impl Permission for ItemPermission {
    fn still_stands<'a>(&'a self, _arguments: Option<&'a Object>) -> BoxFuture<'a, bool> {
        let snapshot = self.core.upgrade().and_then(|core| core.snapshot().ok());
        let stands = snapshot.is_some_and(|snapshot| {
            let mut held = snapshot.held_services(&self.caller);
            held.find(|(service, _)| *service.slug() == self.service).is_some_and(
                |(service, grants)| {
                    Item::named(grants, service.roles(), self.family, &self.name).mode()
                        == Some(Mode::Allow)
                },
            )
        });
        Box::pin(std::future::ready(stands))
    }
}
