// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From an account and a name to a tool that the account holds, and the verdict on one call of it.

use std::sync::Arc;

use authority::{Decision, Facts, Grant, Risk, Verdict};
use hub_api::Result;
use hub_store::Entry;
use mcp_catalog::{Object, ToolResult};

use crate::backend::{Assessment, Call};
use crate::base::Caller;
use crate::call::Core;
use crate::state::{InUse, OfferedTool, Service, Snapshot};

/// What a name stands for, for one caller, at this moment.
pub(crate) enum Resolved {
    Held(Target),
    /// It exists, but must be answered as if it did not.
    NotHeld(Target),
    /// The caller would hold such a tool, but its service has never told which it has.
    Undiscovered(Arc<Snapshot>, Arc<Service>),
    Unknown(Arc<Snapshot>),
}

pub(crate) struct Target {
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) service: Arc<Service>,
    pub(crate) offered: Arc<OfferedTool>,
    _in_use: InUse,
}

/// A verdict on one call, with what it was made on.
#[derive(Debug)]
pub(crate) struct Judgement {
    pub(crate) assessment: Assessment,
    pub(crate) decision: Decision,
}

pub(crate) async fn resolve(core: &Core, caller: &Caller, name: &str) -> Result<Resolved> {
    let mut snapshot = core.snapshot()?;
    if let Some(service) = snapshot.service_of(caller, name)
        && !snapshot.grants(caller, service.slug()).is_empty()
        && service.wait_until_started().await
    {
        // That took a while, and a grant may have gone meanwhile.
        snapshot = core.snapshot()?;
    }
    let Some(service) = snapshot.service_of(caller, name).cloned() else {
        return Ok(Resolved::Unknown(snapshot));
    };
    let grants = snapshot.grants(caller, service.slug());
    let Some(offer) = service.offer() else {
        let unprefixed = name.split_once('_').filter(|_| caller.service.is_none());
        if service.holds(grants, unprefixed.map_or(name, |(_, tool)| tool)) {
            return Ok(Resolved::Undiscovered(snapshot, service));
        }
        return Ok(Resolved::Unknown(snapshot));
    };
    let Some(offered) = offer.find(caller, name).cloned() else {
        return Ok(Resolved::Unknown(snapshot));
    };
    let is_held = service.holds(grants, offered.name());
    let Some(_in_use) = service.begin_use() else {
        return Box::pin(resolve(core, caller, name)).await;
    };
    let target = Target { snapshot, service, offered, _in_use };
    Ok(if is_held { Resolved::Held(target) } else { Resolved::NotHeld(target) })
}

impl Target {
    pub(crate) fn grants(&self, caller: &Caller) -> &[Grant] {
        self.snapshot.grants(caller, self.service.slug())
    }

    /// Says in a record which tool this is.
    pub(crate) fn name_in(&self, entry: &mut Entry) {
        entry.service = Some(self.service.slug().clone());
        entry.capability = Some(self.offered.capability.clone());
        if *entry.tool != *self.offered.exposed.name() {
            entry.tool = self.offered.exposed.name().into();
        }
    }

    /// Decides a call with valid arguments. The error is the service's own refusal of them.
    pub(crate) async fn judge(
        &self,
        caller: &Caller,
        arguments: &Object,
    ) -> Result<Judgement, ToolResult> {
        let learned = self.snapshot.rules(&caller.account, self.service.slug());
        let call =
            Call { tool: &self.offered.tool, arguments, learned, clock: &self.snapshot.clock };
        let assessment = self.service.backend().assess(call).await?;
        let mut facts = Facts::tool(self.service.roles(), self.offered.name());
        if let Some(unattended) = &assessment.critical {
            facts = facts.critical(unattended);
        }
        if let Some(coverage) = &assessment.coverage {
            facts = facts.shell_line(coverage);
        }
        let decision = authority::decide(self.grants(caller), &facts);
        Ok(Judgement { assessment, decision })
    }
}

impl Judgement {
    pub(crate) fn verdict(&self) -> Verdict {
        self.decision.verdict
    }

    pub(crate) fn capability(&self, tool: &OfferedTool) -> Arc<str> {
        self.assessment.capability.as_deref().map_or_else(|| tool.capability.clone(), Arc::from)
    }

    pub(crate) fn risk(&self, tool: &OfferedTool) -> Risk {
        self.assessment.risk.unwrap_or(tool.tool.outline.risk)
    }
}
