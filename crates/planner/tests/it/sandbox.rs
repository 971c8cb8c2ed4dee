// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The key `sandbox`.

use house_model::{State, Widening};
use serde_json::{Value, json};

use crate::{applied, plan, plan_fresh, refusal};

fn file(keys: &str) -> String {
    format!("services:\n  repo:\n    kind: process\n    {}\n", keys.replace('\n', "\n    "))
}

fn state(keys: &str) -> State {
    applied(&plan_fresh(file(keys)), &State::default())
}

fn stored(keys: &str) -> Value {
    Value::from(state(keys).services["repo"].create_args())["sandbox"].clone()
}

#[test]
fn true_takes_every_default_and_paths_start_at_the_file() {
    assert_eq!(stored("sandbox: true"), json!(true));
    assert_eq!(stored("sandbox: {network: false}"), json!(true));
    assert_eq!(stored("sandbox: false"), Value::Null);
    assert_eq!(stored("sandbox: {write: []}"), json!({"write": []}));
    assert_eq!(
        stored("sandbox: {write: [out], read: [~/.cargo, ../lib, /opt]}"),
        json!({"write": ["/etc/housekey/out"], "read": ["/home/owner/.cargo", "/etc/lib", "/opt"]})
    );
}

#[test]
fn it_survives_the_store_and_an_export_and_can_be_removed() {
    for keys in ["sandbox: true", "sandbox: {write: [], read: [a], network: true, sockets: true}"] {
        let before = state(keys);
        assert_eq!(serde_json::from_value::<State>(json!(before)).unwrap(), before);
        assert_eq!(plan(planner::export(&before), &before).steps, []);
        assert_eq!(applied(&plan(file(""), &before), &before), state(""));
    }
}

#[test]
fn what_could_be_taken_for_no_sandbox_or_a_wider_one_is_refused() {
    for (keys, expected) in [
        ("sandbox:", "expected `true`, `false` or a mapping"),
        ("sandbox: yes", "expected `true`, `false` or a mapping"),
        ("sandbox: [/srv]", "expected `true`, `false` or a mapping"),
        ("sandbox: {write: }", "expected a list"),
        ("sandbox: {writ: []}", "unknown key `writ`"),
        ("sandbox: {read: [~]}", "a bare `~`"),
    ] {
        let said = refusal(file(keys)).to_string();
        assert!(said.contains(expected), "{keys}: {said}");
    }
    assert!(plan_fresh(file("sandbox: {read: ['']}")).errors[0].to_string().contains("not a path"));
    let said = refusal("services: {wiki: {kind: proxy, endpoint: 'http://w', sandbox: true}}");
    assert!(said.to_string().contains("not a key of a `proxy` service"));
}

#[test]
fn unix_sockets_and_globs_draw_a_warning() {
    for (keys, expected) in
        [("{sockets: true}", "Unix socket"), ("{read: ['/srv/*']}", "as it is written")]
    {
        let plan = plan_fresh(file(&format!("sandbox: {keys}")));
        assert!(plan.warnings[0].to_string().contains(expected) && plan.errors.is_empty());
    }
    assert_eq!(plan_fresh(file("sandbox: {network: true}")).warnings, []);
}

#[test]
fn a_sandbox_is_wider_when_a_tool_can_reach_anything_new() {
    let by = |part: &str| Some(Widening::By(vec![part.to_owned()]));
    let kind = |keys: &str| state(&format!("root: /r\n{keys}")).services["repo"].kind.clone();
    let reader = "tools: {t: {argv: [ls], read_only: true}}\nsandbox: ";
    for (old, new, expected) in [
        ("sandbox: true", "", Some(Widening::Unconfined)),
        ("", "sandbox: {network: true}", None),
        ("sandbox: true", "sandbox: {write: [/r/out]}", None),
        ("sandbox: {write: [/r/out]}", "sandbox: true", by("write /r")),
        ("sandbox: {read: [/a]}", "sandbox: {read: [/a/b, /r/c]}", None),
        ("sandbox: {read: [/a]}", "sandbox: {read: [/ab]}", by("read /ab")),
        ("sandbox: {read: [/a]}", "sandbox: {read: [/a/../b]}", by("read /a/../b")),
        ("sandbox: {read: [/a]}", "sandbox: {write: [/r, /a]}", by("write /a")),
        ("sandbox: true", "sandbox: {network: true}", by("the network")),
        ("sandbox: true", "sandbox: {sockets: true}", by("Unix sockets")),
        ("sandbox: true", "sandbox: true\nenv: {PATH: '/a:bin:${env:PATH}'}", by("read /a")),
        (&format!("{reader}true"), "tools: {t: {argv: [ls]}}\nsandbox: true", by("write /r")),
        (&format!("{reader}{{write: []}}"), &format!("{reader}true"), None),
    ] {
        assert_eq!(kind(new).widens_sandbox_of(&kind(old), "t"), expected, "{old} -> {new}");
    }
}
