// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use house_model::{Change, Effect, State};
use serde_json::{Value, from_value, json};

fn call(state: &mut State, tool: &str, args: Value) -> Result<Effect, String> {
    let change = Change::from_call(tool, &args).map_err(|problem| problem.to_string())?;
    assert_eq!(change.tool(), tool);
    assert_eq!(Change::from_call(tool, &json!(change.args())).unwrap(), change);
    state.apply(&change).map_err(|problems| problems[0].to_string())
}

fn wiki_and_claude() -> State {
    let mut state = State::default();
    let wiki = json!({"slug": "wiki", "kind": "proxy", "endpoint": "https://a.example", "roles": {"r": []}});
    call(&mut state, "service_create", wiki).unwrap();
    call(&mut state, "account_create", json!({"slug": "claude"})).unwrap();
    call(&mut state, "grant_set", grant("wiki", &["r", "r"])).unwrap();
    state
}

fn grant(service: &str, roles: &[&str]) -> Value {
    json!({"account": "claude", "service": service, "roles": roles})
}

#[test]
fn changes_show_in_the_lists() {
    let mut state = wiki_and_claude();
    call(&mut state, "service_archive", json!({"slug": "wiki"})).unwrap();
    call(&mut state, "account_update", json!({"slug": "claude", "name": "Claude"})).unwrap();
    let effect = call(&mut state, "service_update", json!({"slug": "wiki", "auth": "oauth"}));
    assert!(effect.unwrap().wipes_credentials);

    let listed = json!(state);
    assert_eq!(listed["services"][0]["archived"], true);
    let claude =
        json!({"slug": "claude", "name": "Claude", "description": "", "grants": {"wiki": ["r"]}});
    assert_eq!(listed["accounts"], json!([claude]));
    assert_eq!(from_value::<State>(listed).unwrap(), state);
}

#[test]
fn deleting_a_service_takes_its_grants_and_credentials() {
    let mut state = wiki_and_claude();
    let effect = call(&mut state, "service_delete", json!({"slug": "wiki"})).unwrap();
    assert!(effect.wipes_credentials);
    assert_eq!(effect.accounts, ["claude"]);
    assert!(state.accounts["claude"].grants.is_empty());

    call(&mut state, "account_delete", json!({"slug": "claude"})).unwrap();
    assert!(state.is_empty());
}

#[test]
fn a_refused_change_says_why_and_changes_nothing() {
    let before = wiki_and_claude();
    for (tool, args, cause) in [
        ("service_create", json!({"slug": "wiki"}), "exists already"),
        ("service_create", json!({"slug": "housekey"}), "reserved"),
        ("service_update", json!({"slug": "wiki", "kind": "stdio"}), "cannot change"),
        ("service_update", json!({"slug": "wiki", "endpoint": null}), "is required"),
        ("service_update", json!({"slug": "wiki", "roles": {"r": ["("]}}), "does not compile"),
        ("service_update", json!({"slug": "wiki", "cwd": null}), "unknown key"),
        ("service_unarchive", json!({"slug": "nas"}), "no service named `nas`"),
        ("account_create", json!({"slug": "Claude"}), "not a valid slug"),
        ("account_delete", json!({"slug": "claude", "force": true}), "unknown key"),
        ("grant_set", grant("wiki", &["writer"]), "declares no role"),
        ("grant_set", grant("wiki", &["r", "r:approval"]), "both modes"),
        ("grant_set", grant("wiki", &["r:ask"]), "the only suffix"),
        ("grant_set", grant("pmcp", &["all"]), "reserved"),
        ("token_issue", json!({}), "not a step"),
    ] {
        let mut state = before.clone();
        let error = call(&mut state, tool, args).unwrap_err();
        assert!(error.contains(cause), "{tool}: {error}");
        assert_eq!(state, before);
    }
}
