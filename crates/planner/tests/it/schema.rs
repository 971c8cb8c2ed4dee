// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The JSON Schema for editors says what the parser does.

use std::collections::BTreeSet;

use fastrand::Rng;
use planner::{Config, json_schema};
use serde_json::{Value, json};

use crate::recorded::cases;
use crate::{EVERY_KEY, generate, plan_fresh};

/// The file as an editor reads it.
fn as_json(file: &str) -> Value {
    serde_saphyr::from_str_with_options(file, serde_saphyr::options! { strict_booleans: true })
        .unwrap()
}

/// The JSON pointer of every value.
fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    for (key, member) in value.as_object().into_iter().flatten() {
        pointers(member, format!("{here}/{key}"), all);
    }
    if let Some(first) = value.get(0) {
        pointers(first, format!("{here}/0"), all);
    }
    all.push(here);
}

#[test]
fn the_shipped_copy_is_current() {
    let shipped: Value = serde_json::from_str(include_str!("../../housekey.schema.json")).unwrap();
    assert!(
        shipped == json_schema(),
        "run `housekey schema > crates/planner/housekey.schema.json`"
    );
    jsonschema::meta::validate(&shipped).unwrap();
}

#[test]
fn it_accepts_what_plans_and_rejects_what_does_not_parse() {
    let schema = jsonschema::validator_for(&json_schema()).unwrap();
    for case in cases().into_iter().filter(|case| case.expect.has_errors != Some(true)) {
        let parses = case.expect.refused_at.is_none();
        assert_eq!(schema.is_valid(&as_json(&case.file)), parses, "{}", case.name);
    }
    for seed in 0..50 {
        assert!(schema.is_valid(&generate::content(&mut Rng::with_seed(seed))), "{seed}");
    }
}

#[test]
fn it_agrees_with_the_parser_on_any_type_in_any_place() {
    let schema = jsonschema::validator_for(&json_schema()).unwrap();
    let content = as_json(EVERY_KEY);
    let mut all = Vec::new();
    pointers(&content, String::new(), &mut all);
    for pointer in &all {
        for other in json!([null, true, 7, -1.5, "tools", [], ["tools"], {}, {"tools": []}])
            .as_array()
            .unwrap()
        {
            let mut changed = content.clone();
            *changed.pointer_mut(pointer).unwrap() = other.clone();
            let parses = Config::parse(changed.to_string().as_bytes()).is_ok();
            // A condition or a limit of the wrong form is an error of the plan.
            let is_for_planning = pointer.contains("/when") || pointer.ends_with("/limit");
            if parses && is_for_planning && !schema.is_valid(&changed) {
                assert_ne!(plan_fresh(changed.to_string()).errors, [], "{other} at {pointer}");
            } else {
                assert_eq!(schema.is_valid(&changed), parses, "{other} at {pointer}");
            }
        }
    }
}

#[test]
fn the_sample_has_every_key() {
    let last_keys = |value: &Value, after: &str| {
        let mut all = Vec::new();
        pointers(value, String::new(), &mut all);
        let split = all.iter().filter_map(|pointer| pointer.rsplit_once('/'));
        split.filter(|(head, _)| head.ends_with(after)).map(|(_, key)| key.to_owned()).collect()
    };
    let used: BTreeSet<String> = last_keys(&as_json(EVERY_KEY), "");
    let schema = json_schema();
    let kinds = schema["properties"]["services"]["additionalProperties"]["allOf"].as_array();
    for part in kinds.unwrap().iter().chain([&schema]) {
        let declared: BTreeSet<String> = last_keys(part, "/properties");
        assert!(!declared.is_empty() && declared.is_subset(&used), "{:?}", &declared - &used);
    }
}
