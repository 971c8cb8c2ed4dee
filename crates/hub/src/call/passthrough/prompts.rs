// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Prompts, which are named like tools.

use std::collections::BTreeMap;

use authority::Family;
use mcp_catalog::{Changes, Context, Error, Prompt, PromptCatalog, PromptResult};
use mcp_client::Request;
use serde_json::json;

use super::{Held, Passage, held};
use crate::base::{Caller, names};
use crate::call::Core;
use crate::state::Snapshot;

const PROMPTS: &str = "prompts";

impl PromptCatalog<Caller> for Core {
    async fn prompts(&self, caller: &Caller) -> Result<Vec<Prompt>, Error> {
        let snapshot = self.snapshot_for(caller, PROMPTS).await?;
        let mut prompts = Vec::new();
        for held in held(&snapshot, caller, PROMPTS) {
            prompts
                .extend(shown(&held, caller).map(|(name, prompt)| prompt.clone().with_name(name)));
        }
        Ok(prompts)
    }

    async fn get_prompt(
        &self,
        name: &str,
        arguments: BTreeMap<String, String>,
        context: Context<Caller>,
    ) -> Result<PromptResult, Error> {
        let snapshot = self.snapshot_for(context.caller(), PROMPTS).await?;
        let route = find(&snapshot, context.caller(), name)
            .map(|(held, own_name)| (held, Request::get_prompt(&own_name, json!(arguments))));
        let passage = Passage { snapshot: &snapshot, method: "prompts/get", target: name, route };
        self.pass(passage, &context).await
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.shared.changes.clone())
    }
}

/// The service of the prompt that `caller` knows as `name`, and the service's own name for it.
pub(super) fn find<'a>(
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    name: &str,
) -> Result<(Held<'a>, String), Error> {
    let found = held(snapshot, caller, PROMPTS).find_map(|held| {
        let own_name = shown(&held, caller).find(|(shown, _)| shown == name)?.1.name().to_owned();
        Some((held, own_name))
    });
    found.ok_or_else(|| Error::unknown_prompt(name))
}

/// The granted prompts, each with the name that `caller` sees.
fn shown<'a>(held: &'a Held<'_>, caller: &Caller) -> impl Iterator<Item = (String, &'a Prompt)> {
    let prompts = &held.inventory.prompts;
    let own_names: Vec<_> = prompts.iter().map(Prompt::name).collect();
    let names = match caller.service {
        Some(_) => own_names.into_iter().map(str::to_owned).collect(),
        None => names::expose(held.service.slug(), &own_names),
    };
    names.into_iter().zip(prompts).filter(|(_, prompt)| held.allows(Family::Prompts, prompt.name()))
}
