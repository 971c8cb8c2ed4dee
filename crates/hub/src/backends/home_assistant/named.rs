// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The entities that a call names, for the roles that pick entities and for the key `critical`.

use std::collections::BTreeSet;

use authority::Risk;
use house_tools::House;
use serde_json::Value;

use crate::backend::{Assessment, Call, first_few};

/// A read is judged on each entity that it could show. `seen` has only what the caller may see.
pub(super) fn add_to_read(assessment: &mut Assessment, seen: &House, call: Call<'_>) {
    if call.tool.outline.selection().is_some() {
        let entities = seen.could_read(call.arguments).into_iter();
        assessment.entities = entities.map(|entity| (0, vec![entity.id().to_owned()])).collect();
    }
}

/// Each part of an action is judged on its own entity together with those in its other fields.
pub(super) fn add_to_action(
    assessment: &mut Assessment,
    seen: &House,
    call: Call<'_>,
    critical: &BTreeSet<String>,
) {
    let mut named = Vec::new();
    for (index, part) in assessment.parts_of(call.arguments).iter().enumerate() {
        let mut ids = Vec::new();
        part.values().for_each(|value| collect_ids(value, seen, &mut ids));
        named.push((index, ids));
    }
    let ids = named.iter().flat_map(|(_, ids)| ids);
    let listed = Vec::from_iter(BTreeSet::from_iter(ids.filter(|id| critical.contains(*id))));
    if !listed.is_empty() && assessment.risk != Some(Risk::Read) {
        assessment.risk = Some(Risk::Critical);
        let mut why = Vec::from_iter(assessment.always_asks.take());
        why.push(format!("the owner counts {} as critical", first_few(&listed)));
        assessment.always_asks = Some(why.join(", and "));
    }
    if call.tool.outline.selection().is_some() {
        assessment.entities = named;
    }
}

/// Any text that is an entity's id counts, whatever the field is for.
fn collect_ids(value: &Value, house: &House, ids: &mut Vec<String>) {
    match value {
        Value::String(text) if house.entity(text).is_some() => ids.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect_ids(item, house, ids)),
        Value::Object(fields) => fields.values().for_each(|item| collect_ids(item, house, ids)),
        _ => {}
    }
}
