// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use authority::Problem;
use house_tools::{HouseSettings, ProcessSettings, env};
use serde_json::{Value, json};

fn places(problems: &[Problem]) -> Vec<String> {
    let mark = |problem: &Problem| if problem.is_error() { "" } else { "warning " };
    problems.iter().map(|problem| format!("{}{}", mark(problem), problem.path.join("."))).collect()
}

fn check_process(settings: Value) -> Vec<String> {
    places(&serde_json::from_value::<ProcessSettings>(settings).unwrap().check())
}

fn house(settings: Value) -> HouseSettings {
    serde_json::from_value(settings).unwrap()
}

#[test]
fn sound_settings_pass_and_are_written_as_they_were_read() {
    let json = json!({
        "root": ".",
        "env": {"AUTH": "Bearer ${env:KEY}"},
        "shell": {"allow": ["git status"]},
        "tools": {"git_log": {
            "argv": ["git", "log", "-n", "{count}", "--", "{path}"],
            "params": {
                "count": {"type": "integer", "default": 10},
                "path": {"type": "array", "items": {"type": "string"}, "guard": "project"},
            },
            "read_only": true,
        }},
    });
    let settings: ProcessSettings = serde_json::from_value(json.clone()).unwrap();
    assert_eq!(settings.check(), []);
    assert_eq!(serde_json::to_value(settings).unwrap(), json);
}

#[test]
fn a_fault_in_a_tool_is_named_by_its_place() {
    let param = |schema| json!({"argv": ["p", "{x}"], "params": {"x": schema}});
    for (tool, place) in [
        (json!({}), "tools.t.argv"),
        (json!({"argv": ["p", "{typo}"]}), "tools.t.argv.1"),
        (json!({"argv": ["{x}"], "params": {"x": {}}}), "tools.t.argv.0"),
        (json!({"argv": ["p"], "read_only": true, "destructive": true}), "tools.t.destructive"),
        (param(json!("string")), "tools.t.params.x"),
        (param(json!({"type": "text"})), "tools.t.params.x"),
        (param(json!({"type": "integer", "default": "a"})), "tools.t.params.x.default"),
        (param(json!({"type": "string", "guard": "root"})), "tools.t.params.x.guard"),
        (param(json!({"type": "string", "gaurd": "project"})), "tools.t.params.x.gaurd"),
        (param(json!({"type": "integer", "guard": "project"})), "tools.t.params.x.guard"),
        (param(json!({"anyOf": [{"type": "string", "guard": "project"}]})), "tools.t.params.x"),
        (json!({"argv": ["p"], "params": {"x": {}}}), "warning tools.t.params.x"),
        (json!({"argv": ["rm", "a"], "read_only": true}), "warning tools.t.read_only"),
        (json!({"argv": ["sh", "-c", "ls {x}"], "params": {"x": {}}}), "warning tools.t.argv.2"),
    ] {
        assert_eq!(check_process(json!({"tools": {"t": tool}})), [place]);
    }
}

#[test]
fn every_fault_in_a_service_is_reported_at_once() {
    let found = check_process(json!({
        "scope": "house",
        "env": {"A": "${env:}", "B=": ""},
        "shell": {},
        "proposals": true,
        "tools": {"run": {"argv": ["p"]}, "propose": {"argv": ["p"]}, "a b": {"argv": ["p"]}},
    }));
    assert_eq!(found, ["env.A", "env.B=", "scope", "tools.a b", "tools.propose", "tools.run"]);
}

#[test]
fn a_house_is_checked_without_printing_secrets() {
    let problems = house(json!({
        "url": "http://me:hunter2@house.example",
        "token": "hunter2",
        "entities": ["light.*", "light", "Lock.Front"],
        "unattended": ["a)|(b"],
    }))
    .check();
    assert_eq!(places(&problems), ["url", "token", "entities.1", "entities.2", "unattended.0"]);
    assert!(!format!("{problems:?}").contains("hunter2"));
}

#[test]
fn a_glob_matches_whole_entity_ids() {
    let house = house(json!({"url": "", "entities": ["light.*", "*.door_?", "lock.a*b"]}));
    for id in ["light.bed", "cover.door_1", "lock.ab", "lock.abab"] {
        assert!(house.lists(id), "{id}");
    }
    for id in ["lightning.bed", "cover.door_12", "lock.aba", "light"] {
        assert!(!house.lists(id), "{id}");
    }
}

#[test]
fn references_are_expanded_once() {
    let lookup = |name: &str| (name == "A").then(|| "${env:B}".to_owned());
    assert_eq!(env::expand("x${env:A}$A${env:A}", lookup).unwrap(), "x${env:B}$A${env:B}");
    assert_eq!(env::expand("${env:B}", lookup).unwrap_err().name(), "B");
    assert!(env::is_reference("${env:A_1}") && !env::is_reference("${env:A}x"));
}
