// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `propose`, added to a `process` service. It stores a name and a reason, and runs nothing.

use std::sync::Arc;

use house_model::ProcessSettings;
use house_tools::{CapabilityId, Row};
use hub_api::Outcome;
use hub_store::{StoredProposal, proposed_name};
use mcp_catalog::{BoxFuture, Error, Hint, ToolResult, ToolSpec};
use serde_json::{Value, json};

use crate::backend::{
    Assessment, Backend, Call, Faults, Finished, Outline, Run, SearchPath, Setup, Tool,
};
use crate::base::internal;

const MAX_NAME_CHARS: usize = 64;
const MAX_REASON_CHARS: usize = 2000;

/// A service's other tools, and `propose`.
pub(crate) struct Proposing {
    others: Arc<dyn Backend>,
    settings: ProcessSettings,
    setup: Setup,
    tools: Option<Arc<[Tool]>>,
}

impl Proposing {
    pub(crate) fn new(others: Arc<dyn Backend>, settings: ProcessSettings, setup: Setup) -> Self {
        let tools =
            others.tools().map(|tools| tools.iter().cloned().chain(tool(&settings)).collect());
        Self { others, settings, setup, tools }
    }

    async fn propose(&self, run: Run<'_>) -> hub_api::Result<Finished> {
        let text = |key| run.arguments.get(key).and_then(Value::as_str).unwrap_or_default();
        // The name is masked twice, since tidying it may be what spells a secret.
        let request = StoredProposal {
            account: run.context.caller().account.to_string(),
            service: self.setup.service.slug.clone(),
            name: proposed_name(&run.masking.text(&proposed_name(&run.masking.text(text("name"))))),
            reason: run.masking.text(text("reason")),
            created_at: self.setup.shared.now(),
        };
        let (name, capability) =
            (request.name.clone(), proposed_capability(&request.name, &self.settings));
        let limit = self.setup.shared.config.max_proposals;
        if !self.setup.shared.store.propose(request, &self.settings, limit).await? {
            let text = format!(
                "this account has {limit} open proposals already; the owner must add or dismiss one first"
            );
            return Ok(Finished { result: ToolResult::error(text), outcome: Outcome::Unavailable });
        }
        let text = format!(
            "Proposed `{name}` ({capability}). Nothing ran, and you cannot call it unless the owner adds and grants it."
        );
        Ok(ToolResult::text(text).into())
    }
}

impl Backend for Proposing {
    fn tools(&self) -> Option<Arc<[Tool]>> {
        self.tools.clone()
    }

    fn outage(&self) -> Option<String> {
        self.others.outage()
    }

    fn faults(&self, paths: &[SearchPath]) -> Faults {
        self.others.faults(paths)
    }

    fn notes(&self) -> Vec<String> {
        self.others.notes()
    }

    fn assess<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        if call.tool.spec.name() != ProcessSettings::PROPOSE {
            return self.others.assess(call);
        }
        Box::pin(async { Ok(Assessment::default()) })
    }

    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Finished, Error>> {
        if run.tool.spec.name() != ProcessSettings::PROPOSE {
            return self.others.run(run);
        }
        Box::pin(async { self.propose(run).await.map_err(internal) })
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        self.others.stop()
    }
}

/// The capability id that a proposed tool is listed under.
pub(crate) fn proposed_capability(name: &str, settings: &ProcessSettings) -> CapabilityId {
    Row::proposal(name, &settings.scope().unwrap_or_default()).capability()
}

fn tool(settings: &ProcessSettings) -> Option<Tool> {
    let schema = json!({
        "type": "object",
        "properties": {
            "name": {
                "type": "string",
                "description": "A short name for the tool, such as `restart_plex`",
                "pattern": "[A-Za-z0-9]",
                "maxLength": MAX_NAME_CHARS,
            },
            "reason": {
                "type": "string",
                "description": "What it would do, and why you need it",
                "minLength": 1,
                "maxLength": MAX_REASON_CHARS,
            },
        },
        "required": ["name", "reason"],
        "additionalProperties": false,
    });
    let spec = ToolSpec::new(ProcessSettings::PROPOSE, schema)
        .ok()?
        .with_description(
            "Ask the owner for a tool that you lack. This leaves a note, and runs nothing.",
        )
        .with_hint(Hint::Destructive, false)
        .with_hint(Hint::Idempotent, true);
    let rows = settings.rows();
    let row = rows.iter().find(|row| row.name() == ProcessSettings::PROPOSE)?;
    Some(Tool::new(spec, Outline::from(row)))
}
