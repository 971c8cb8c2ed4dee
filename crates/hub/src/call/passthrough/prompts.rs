// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Prompts, which are named like tools.

use std::collections::BTreeMap;

use authority::Family;
use mcp_catalog::{Changes, Context, Error, Prompt, PromptCatalog, PromptResult};
use mcp_client::Request;
use serde_json::json;

use super::{Forwarded, GrantedServer, Route, granted_servers};
use crate::base::{Caller, names};
use crate::call::Core;
use crate::state::Snapshot;

const PROMPTS: &str = "prompts";

impl PromptCatalog<Caller> for Core {
    async fn prompts(&self, caller: &Caller) -> Result<Vec<Prompt>, Error> {
        let snapshot = self.snapshot_for(caller, PROMPTS).await?;
        Ok(granted_prompts(&snapshot, caller))
    }

    async fn get_prompt(
        &self,
        name: &str,
        arguments: BTreeMap<String, String>,
        context: Context<Caller>,
    ) -> Result<PromptResult, Error> {
        let snapshot = self.snapshot_for(context.caller(), PROMPTS).await?;
        let route = find(&snapshot, context.caller(), name).map(|(granted, name)| {
            let request = Request::get_prompt(&name, json!(arguments));
            Route { granted, family: Family::Prompts, name, request }
        });
        let forwarded =
            Forwarded { snapshot: &snapshot, method: "prompts/get", target: name, route };
        self.pass(forwarded, &context).await
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.shared.changes.clone())
    }
}

/// The prompts that `caller` is shown. It waits for no service.
pub(crate) fn granted_prompts(snapshot: &Snapshot, caller: &Caller) -> Vec<Prompt> {
    let mut prompts = Vec::new();
    for granted in granted_servers(snapshot, caller, PROMPTS) {
        prompts
            .extend(shown(&granted, caller).map(|(name, prompt)| prompt.clone().with_name(name)));
    }
    prompts
}

/// The service of the prompt that `caller` knows as `name`, and the service's own name for it.
pub(super) fn find<'a>(
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    name: &str,
) -> Result<(GrantedServer<'a>, String), Error> {
    let found = granted_servers(snapshot, caller, PROMPTS).find_map(|granted| {
        let own_name =
            shown(&granted, caller).find(|(shown, _)| shown == name)?.1.name().to_owned();
        Some((granted, own_name))
    });
    found.ok_or_else(|| Error::unknown_prompt(name))
}

/// The granted prompts, each with the name that `caller` sees.
fn shown<'a>(
    granted: &'a GrantedServer<'_>,
    caller: &Caller,
) -> impl Iterator<Item = (String, &'a Prompt)> {
    let prompts = &granted.inventory.prompts;
    let own_names: Vec<_> = prompts.iter().map(Prompt::name).collect();
    let names = match caller.service {
        Some(_) => own_names.into_iter().map(str::to_owned).collect(),
        None => names::expose(granted.service.slug(), &own_names),
    };
    names
        .into_iter()
        .zip(prompts)
        .filter(|(_, prompt)| granted.allows(Family::Prompts, prompt.name()))
}
