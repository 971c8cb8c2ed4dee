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

use super::{Forwarded, GrantedServer, Route, granted_servers};
use crate::backend::Inventory;
use crate::base::Caller;
use crate::call::Core;
use crate::state::Snapshot;

const RESOURCES: &str = "resources";

/// How surely a URI is a service's own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum UriMatch {
    None,
    SameScheme,
    /// A template has this many characters in common with it, before its first variable.
    Template(usize),
    Listed,
}

impl ResourceCatalog<Caller> for Core {
    async fn resources(&self, caller: &Caller) -> Result<Vec<Resource>, Error> {
        let snapshot = self.snapshot_for(caller, RESOURCES).await?;
        Ok(granted_resources(&snapshot, caller))
    }

    async fn resource_templates(&self, caller: &Caller) -> Result<Vec<ResourceTemplate>, Error> {
        let snapshot = self.snapshot_for(caller, RESOURCES).await?;
        Ok(granted_templates(&snapshot, caller))
    }

    async fn read_resource(
        &self,
        uri: &str,
        context: Context<Caller>,
    ) -> Result<ResourceResult, Error> {
        let snapshot = self.snapshot_for(context.caller(), RESOURCES).await?;
        let route = find(&snapshot, context.caller(), uri);
        let route = route.map(|granted| Route {
            granted,
            family: Family::Resources,
            name: uri.to_owned(),
            request: Request::read_resource(uri),
        });
        let forwarded =
            Forwarded { snapshot: &snapshot, method: "resources/read", target: uri, route };
        let result: ResourceResult = self.pass(forwarded, &context).await?;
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

/// The resources that `caller` is shown. It waits for no service.
pub(crate) fn granted_resources(snapshot: &Snapshot, caller: &Caller) -> Vec<Resource> {
    shown(snapshot, caller, |all| &all.resources, Resource::uri)
}

/// The resource templates that `caller` is shown. It waits for no service.
pub(crate) fn granted_templates(snapshot: &Snapshot, caller: &Caller) -> Vec<ResourceTemplate> {
    shown(snapshot, caller, |all| &all.templates, ResourceTemplate::uri_template)
}

/// Whether `caller` could read the resource now.
pub(crate) fn may_read(snapshot: &Snapshot, caller: &Caller, uri: &str) -> bool {
    find(snapshot, caller, uri).is_ok()
}

/// The service that a URI or a template goes to: of those on which it is granted, the one with the
/// best match, and then the first by slug. With no match at all, only a sole candidate is asked.
pub(super) fn find<'a>(
    snapshot: &'a Snapshot,
    caller: &'a Caller,
    uri: &str,
) -> Result<GrantedServer<'a>, Error> {
    let granted = granted_servers(snapshot, caller, RESOURCES)
        .filter(|granted| granted.allows(Family::Resources, uri));
    let candidates: Vec<_> =
        granted.map(|granted| (match_of(&granted.inventory, uri), granted)).collect();
    let is_sole = candidates.len() == 1;
    let best = candidates.into_iter().min_by_key(|(quality, _)| Reverse(*quality));
    let best = best.filter(|(quality, _)| is_sole || *quality > UriMatch::None);
    best.map(|(_, granted)| granted).ok_or_else(|| Error::unknown_resource(uri))
}

fn match_of(inventory: &Inventory, uri: &str) -> UriMatch {
    let resources = inventory.resources.iter().map(Resource::uri);
    let templates = inventory.templates.iter().map(ResourceTemplate::uri_template);
    let matches = resources.chain(templates).map(|known| match known.split_once('{') {
        _ if known == uri => UriMatch::Listed,
        Some((start, _)) if !start.is_empty() && uri.starts_with(start) => {
            UriMatch::Template(start.len())
        }
        _ if known.split(':').next() == uri.split(':').next() => UriMatch::SameScheme,
        _ => UriMatch::None,
    });
    matches.max().unwrap_or(UriMatch::None)
}

/// The granted entries of one list. Of several with one URI, the one that a read would reach.
fn shown<T: Clone>(
    snapshot: &Snapshot,
    caller: &Caller,
    list: impl Fn(&Inventory) -> &Vec<T>,
    uri: impl Fn(&T) -> &str,
) -> Vec<T> {
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for granted in granted_servers(snapshot, caller, RESOURCES) {
        let granted =
            list(&granted.inventory).iter().filter(|it| granted.allows(Family::Resources, uri(it)));
        entries.extend(granted.filter(|entry| seen.insert(uri(entry).to_owned())).cloned());
    }
    entries
}
