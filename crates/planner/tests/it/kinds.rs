// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The kinds and keys that the recorded plans do not reach.

use house_model::{Kind, Service};
use serde_json::{Value, json};

use crate::{EVERY_KEY, paths, plan, plan_fresh, state_of, steps};

/// The arguments of the one step that leads from one service's keys to another's.
fn update(from: &str, to: &str) -> Value {
    let file = |keys| format!("services: {{s: {{{keys}}}}}");
    let mut steps = steps(&plan(file(to), &state_of(&file(from))));
    assert_eq!(steps.as_array().unwrap().len(), 1, "{steps}");
    steps[0]["args"].take()
}

#[test]
fn every_key_reaches_its_step() {
    let plan = plan_fresh(EVERY_KEY);
    assert_eq!(plan.errors, []);
    let steps = steps(&plan);
    assert_eq!(
        steps[0]["args"],
        json!({
            "slug": "home", "kind": "house", "name": "home", "description": "",
            "redact": {}, "redact_results": {}, "log_bodies": true,
            "url": "http://homeassistant.local:8123", "token": "${env:HA_TOKEN}",
            "ca_file": "/etc/housekey/certs/home.pem",
            "entities": ["light.*", "lock.front_door"], "unattended": ["lock_unlock"],
            "critical": ["light.porch"], "history": true,
            "roles": {
                "lights": ["states", "light_*"],
                "kids": {"tools": ["light_*"], "entities": ["area:Kids room", "!light.bed_light"]},
            },
        })
    );
    assert_eq!(steps[2]["args"]["log_bodies"], false);
    assert_eq!(steps[2]["args"]["start_timeout_ms"], 120_000);
    assert_eq!(steps[4]["args"]["ca_file"], "/home/owner/ca.pem");
    assert_eq!(steps[3]["args"]["env"]["GH_TOKEN"], "${env:GH_TOKEN}");
    assert_eq!(steps[3]["args"]["tools"]["git_gc"]["timeout_ms"], 120_000);
    assert_eq!(steps[3]["args"].get("archived"), None);
    assert_eq!(steps[6]["tool"], "service_archive");
}

#[test]
fn an_own_key_is_sent_when_set_and_is_null_when_removed() {
    let set = "on_demand: true, keywords: [a], timeout_ms: 5000";
    assert_eq!(
        update("", set),
        json!({"slug": "s", "on_demand": true, "keywords": ["a"], "timeout_ms": 5000})
    );
    assert_eq!(
        update(set, ""),
        json!({"slug": "s", "on_demand": null, "keywords": null, "timeout_ms": null})
    );
}

#[test]
fn a_changed_mapping_is_sent_whole_and_lists_compare_in_order() {
    let stdio = |keys| format!("kind: stdio, {keys}");
    assert_eq!(
        update(
            &stdio("command: [a], env: {A: 1, B: 2}"),
            &stdio("command: [a], env: {A: 1, B: 3}")
        ),
        json!({"slug": "s", "env": {"A": "1", "B": "3"}})
    );
    assert_eq!(
        update(&stdio("command: [a, b]"), &stdio("command: [b, a]")),
        json!({"slug": "s", "command": ["b", "a"]})
    );
}

#[test]
fn folders_are_relative_to_the_file() {
    for (written, resolved) in [
        ("", "/etc/housekey"),
        (".", "/etc/housekey"),
        ("./a/b/", "/etc/housekey/a/b"),
        ("../a", "/etc/a"),
        ("link/../a", "/etc/housekey/link/../a"),
        ("/srv/a", "/srv/a"),
        ("~/code", "/home/owner/code"),
    ] {
        let plan = plan_fresh(format!("services: {{s: {{kind: process, root: {written} }}}}"));
        assert_eq!(steps(&plan)[0]["args"]["root"], resolved);
    }
    let stdio = |keys| steps(&plan_fresh(format!("services: {{s: {{kind: stdio, {keys}}}}}")));
    assert_eq!(stdio("command: [a], cwd: data")[0]["args"]["cwd"], "/etc/housekey/data");
    assert_eq!(stdio("command: [a]")[0]["args"].get("cwd"), None);
}

#[test]
fn a_start_timeout_of_nothing_and_an_empty_ca_file_are_errors() {
    for keys in ["start_timeout_ms: 0", "ca_file: ''"] {
        let file = format!("services: {{s: {{kind: proxy, endpoint: 'https://a', {keys}}}}}");
        assert_eq!(plan_fresh(file).errors.len(), 1, "{keys}");
    }
}

#[test]
fn the_checks_of_each_kind_are_placed_in_the_file() {
    for (keys, path) in [
        ("kind: stdio, command: []", "command"),
        ("kind: process, tools: {t: {argv: []}}", "tools.t.argv"),
        ("kind: process, tools: {t: {argv: [ls, '{path}']}}", "tools.t.argv"),
        ("kind: house, url: nowhere, entities: [a.b]", "url"),
        ("kind: house, url: 'http://a', entities: [a.b], unattended: ['(']", "unattended"),
    ] {
        let plan = plan_fresh(format!("services:\n  s: {{{keys}}}"));
        assert_eq!(paths(&plan.errors), [format!("services.s.{path}")]);
        assert_eq!(plan.errors[0].position().unwrap().0, 2);
        assert_eq!(plan.steps, []);
    }
}

#[test]
fn a_timeout_that_a_command_will_not_get_draws_a_warning() {
    let plan = plan_fresh(
        "services:
  a:
    kind: process
    timeout_ms: 600000
    tools:
      brief: {argv: [ls], timeout_ms: 30}
      fits: {argv: [ls], timeout_ms: 300000}
      zero: {argv: [ls], timeout_ms: 0}
  b: {kind: process, timeout_ms: 1000}
  c: {kind: house, url: 'http://a', entities: [a.b], timeout_ms: 600000}
  d: {kind: stdio, command: [a], timeout_ms: 600000}",
    );
    assert_eq!(plan.errors, []);
    let found = plan.warnings.iter().map(|it| (it.position().unwrap().0, it.path(), it.message()));
    assert_eq!(
        found.collect::<Vec<_>>(),
        [
            (4, "services.a.timeout_ms", "a command will time out after 300000 ms, not `600000`"),
            (
                6,
                "services.a.tools.brief.timeout_ms",
                "a command will time out after 1000 ms, not `30`"
            ),
            (8, "services.a.tools.zero.timeout_ms", "a timeout of 0 is ignored"),
        ]
    );
}

#[test]
fn an_empty_shell_adds_nothing_and_says_so() {
    let plan = plan_fresh("services: {a: {kind: process, shell: }, b: {kind: process, shell: {}}}");
    assert_eq!(paths(&plan.warnings), ["services.a.shell"]);
    assert_eq!(steps(&plan)[0]["args"].get("shell"), None);
    assert_eq!(steps(&plan)[1]["args"]["shell"], json!({"allow": []}));
}

#[test]
fn the_file_has_exactly_the_keys_of_the_model() {
    let schema = planner::json_schema();
    let kinds = &schema["properties"]["services"]["additionalProperties"]["allOf"];
    assert_eq!(kinds.as_array().unwrap().len(), Kind::names().len());
    for (index, name) in Kind::names().iter().copied().enumerate() {
        let (kind, record) = (Kind::named(name).unwrap(), &kinds[index]["then"]);
        let mut keys = Service::keys(&kind);
        keys.sort_unstable();
        assert_eq!(Vec::from_iter(record["properties"].as_object().unwrap().keys()), keys);
        assert_eq!(*record.get("required").unwrap_or(&json!([])), json!(kind.required_keys()));
    }
}
