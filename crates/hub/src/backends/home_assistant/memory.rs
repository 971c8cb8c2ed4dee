// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The copy of a house's tools that the store keeps, for a process that starts while it is down.

use std::sync::Arc;

use house_model::Kind;
use house_tools::HouseTool;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::backend::Setup;

#[derive(Serialize, Deserialize)]
struct Remembered {
    /// The URL and the globs that they came from. Under others they may name unlisted entities.
    source: Value,
    tools: Arc<[HouseTool]>,
}

/// The tools that some process last saw under these settings.
pub(super) fn recall(setup: &Setup) -> Option<Arc<[HouseTool]>> {
    let stored = setup.shared.store.remembered_tools(&setup.service.slug);
    let stored: Remembered = stored.ok()??;
    (stored.source == source(setup)).then_some(stored.tools)
}

/// Stores `tools`, if they are known and not stored already.
pub(super) async fn remember(setup: &Setup, tools: Option<Arc<[HouseTool]>>) {
    let Some(tools) = tools.filter(|tools| recall(setup).as_ref() != Some(tools)) else { return };
    let (slug, stored) = (setup.service.slug.clone(), Remembered { source: source(setup), tools });
    let put = setup.shared.store.remember_tools(slug, stored, false);
    if let Err(error) = put.await {
        tracing::warn!(service = setup.service.slug, %error, "cannot store the house's tools");
    }
}

fn source(setup: &Setup) -> Value {
    match &setup.service.kind {
        Kind::House(house) => json!([house.url, house.entities]),
        _ => Value::Null,
    }
}
