// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Prompts, which are named like tools.

use std::collections::BTreeMap;

use authority::Family;
use hub_api::Outcome;
use mcp_catalog::{Changes, Context, Error, Prompt, PromptCatalog, PromptResult};
use mcp_client::Request;
use serde_json::json;

use super::{Forwarded, GrantedServer, NOT_HELD, Route, granted_servers, refuse};
use crate::base::{Caller, names};
use crate::call::Core;
use crate::state::Snapshot;

const PROMPTS: &str = "prompts";
const METHOD: &str = "prompts/get";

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
        let forwarded = Forwarded { snapshot: &snapshot, method: METHOD, target: name, route };
        self.pass(forwarded, &context).await
    }

    async fn prompt_refused(&self, name: &str, error: &Error, caller: &Caller) {
        let snapshot = self.state.last_loaded();
        let Ok(mut record) = self.open_record(&snapshot, caller, METHOD, name).await else {
            return;
        };
        match find(&snapshot, caller, name) {
            Ok((granted, _)) => {
                record.entry.service = Some(granted.service.slug().clone());
                // The core names an argument, and never repeats a value.
                let reason = self.masking(&snapshot).text(error.message());
                refuse(&mut record.entry, Outcome::Invalid, &reason);
            }
            Err(_) => refuse(&mut record.entry, Outcome::Denied, NOT_HELD),
        }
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
