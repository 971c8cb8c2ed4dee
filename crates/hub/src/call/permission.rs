// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Judges a request again after it has waited: in a service's queue, or for its client's answer.

use std::sync::{Arc, Weak};

use authority::{Family, Mode};
use mcp_catalog::{BoxFuture, Object, ToolSpec};

use super::Core;
use super::attempt::{Attempt, Given, Turn};
use super::judge::{Cause, Item, Verdict};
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
    /// Then it is enough that a grant still covers the call.
    pub(super) was_approved: bool,
    /// Kept if a condition, a limit or a learned rule had a part in the verdict.
    pub(super) arguments: Option<Object>,
    /// The role that it has taken a turn from.
    pub(super) counted_against: Option<String>,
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
            let Some(arguments) = arguments.or(self.arguments.as_ref()) else {
                // Any call of the tool was treated alike. If that is no longer so, there is no telling.
                let grants = resolved.snapshot.grants(caller, target.service.slug());
                let item = Item::tool(grants, target.service.roles(), &target.offered.tool.outline);
                let is_enough = self.was_approved || item.mode() == Some(Mode::Allow);
                return is_enough && item.terms().is_none();
            };
            let attempt = Attempt {
                arguments: Given::Valid(arguments),
                turn: Turn::Settled(self.counted_against.as_deref()),
                ..Attempt::new(&core, caller, name, &resolved, Some(target))
            };
            match attempt.judge().await.judgement.verdict {
                Verdict::Run => true,
                Verdict::Refuse(
                    Cause::NotGranted | Cause::OutsideTerms | Cause::InvalidArguments(_),
                ) => false,
                _ => self.was_approved,
            }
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
