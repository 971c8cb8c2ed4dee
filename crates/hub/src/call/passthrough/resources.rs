// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Resources, which keep their URIs: results and other resources refer to them.

use std::cmp::Reverse;
use std::collections::HashSet;

use authority::Family;
use mcp_catalog::{
    Changes, Context, Error, Resource, ResourceCatalog, ResourceResult, ResourceTemplate,
};
use mcp_client::Request;

use super::{Held, Passage, held};
use crate::backend::Inventory;
use crate::base::Caller;
use crate::call::Core;
use crate::state::Snapshot;

const RESOURCES: &str = "resources";

/// How surely a URI is a service's own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    None,
    SameScheme,
    /// A template has this many characters in common with it, before its first variable.
    Template(usize),
    Listed,
}

impl ResourceCatalog<Caller> for Core {
    async fn resources(&self, caller: &Caller) -> Result<Vec<Resource>, Error> {
        let snapshot = self.snapshot_for(caller, RESOURCES).await?;
        Ok(shown(&snapshot, caller, |all| &all.resources, Resource::uri))
    }

    async fn resource_templates(&self, caller: &Caller) -> Result<Vec<ResourceTemplate>, Error> {
        let snapshot = self.snapshot_for(caller, RESOURCES).await?;
        Ok(shown(&snapshot, caller, |all| &all.templates, ResourceTemplate::uri_template))
    }

    async fn read_resource(
        &self,
        uri: &str,
        context: Context<Caller>,
    ) -> Result<ResourceResult, Error> {
        let snapshot = self.snapshot_for(context.caller(), RESOURCES).await?;
        let route = find(&snapshot, context.caller(), uri);
        let route = route.map(|held| (held, Request::read_resource(uri)));
        let passage = Passage { snapshot: &snapshot, method: "resources/read", target: uri, route };
        let result: ResourceResult = self.pass(passage, &context).await?;
        // The server may call it public, but it took a grant to read it here.
        Ok(result.with_field("cacheScope", "private"))
    }

    async fn watch_resource(&self, caller: &Caller, uri: &str) -> Result<(), Error> {
        let snapshot = self.snapshot_for(caller, RESOURCES).await?;
        find(&snapshot, caller, uri)?.server.watch(uri).await;
        Ok(())
    }

    fn changes(&self) -> Option<Changes> {
        Some(self.shared.changes.clone())
    }
}

/// The service that a URI or a template goes to: of those on which it is granted, the one with the
/// best claim, and then the first by slug. With no claim at all, only a sole candidate is asked.
pub(super) fn find<'a>(
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    uri: &str,
) -> Result<Held<'a>, Error> {
    let granted =
        held(snapshot, caller, RESOURCES).filter(|held| held.allows(Family::Resources, uri));
    let candidates: Vec<_> = granted.map(|held| (claim(&held.inventory, uri), held)).collect();
    let is_sole = candidates.len() == 1;
    let best = candidates.into_iter().min_by_key(|(claim, _)| Reverse(*claim));
    let best = best.filter(|(claim, _)| is_sole || *claim > Claim::None);
    best.map(|(_, held)| held).ok_or_else(|| Error::unknown_resource(uri))
}

fn claim(inventory: &Inventory, uri: &str) -> Claim {
    let resources = inventory.resources.iter().map(Resource::uri);
    let templates = inventory.templates.iter().map(ResourceTemplate::uri_template);
    let claims = resources.chain(templates).map(|known| match known.split_once('{') {
        _ if known == uri => Claim::Listed,
        Some((start, _)) if !start.is_empty() && uri.starts_with(start) => {
            Claim::Template(start.len())
        }
        _ if known.split(':').next() == uri.split(':').next() => Claim::SameScheme,
        _ => Claim::None,
    });
    claims.max().unwrap_or(Claim::None)
}

/// The granted entries of one list. Of several with one URI, the one that a read would reach.
fn shown<T: Clone>(
    snapshot: &Snapshot,
    caller: &Caller,
    list: impl Fn(&Inventory) -> &Vec<T>,
    uri: impl Fn(&T) -> &str,
) -> Vec<T> {
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for held in held(snapshot, caller, RESOURCES) {
        let granted =
            list(&held.inventory).iter().filter(|it| held.allows(Family::Resources, uri(it)));
        entries.extend(granted.filter(|entry| seen.insert(uri(entry).to_owned())).cloned());
    }
    entries
}
