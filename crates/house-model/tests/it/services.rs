// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use house_model::{Change, Kind, Service, State};
use serde_json::{Value, from_value, json};

use crate::service;

fn proxy(mut extra: Value) -> Service {
    let mut args = json!({"slug": "wiki", "kind": "proxy", "endpoint": "https://a.example/mcp"});
    args.as_object_mut().unwrap().append(extra.as_object_mut().unwrap());
    service(args)
}

#[test]
fn creating_fills_in_defaults_but_not_our_own_keys() {
    let expected = json!({
        "slug": "wiki", "kind": "proxy", "name": "wiki", "description": "", "redact": {},
        "redact_results": {}, "log_bodies": false, "endpoint": "https://a.example/mcp",
        "auth": "headers", "forward_identity": false, "roles": {},
    });
    assert_eq!(json!(proxy(json!({"archived": true, "on_demand": false})).create_args()), expected);
}

#[test]
fn an_update_holds_only_what_changed_in_meaning() {
    let update = |new, old| json!(proxy(new).update_args(&proxy(old)));
    let respelled =
        json!({"name": "W", "roles": {"r": {"tools": ["a"]}}, "capabilities": ["tools"]});
    assert_eq!(update(respelled, json!({"roles": {"r": ["a"]}})), json!({"name": "W"}));
    assert_eq!(
        update(json!({}), json!({"capabilities": ["prompts"], "timeout_ms": 5, "archived": true})),
        json!({"capabilities": ["tools"], "timeout_ms": null})
    );
}

#[test]
fn credentials_do_not_follow_a_new_origin_or_way_of_signing_in() {
    let wipes = |new| proxy(new).wipes_credentials_of(&proxy(json!({})));
    assert!(!wipes(json!({"endpoint": "https://A.example:443/other?x"})));
    assert!(wipes(json!({"auth": "oauth"})));
    for endpoint in ["https://b.example/mcp", "http://a.example/mcp", "https://a.example:8443/mcp"]
    {
        assert!(wipes(json!({"endpoint": endpoint})), "{endpoint}");
    }
}

#[test]
fn a_listing_is_camel_case_except_for_the_owners_names() {
    let tool =
        json!({"argv": ["ls", "{a_b}"], "params": {"a_b": {"maxLength": 9}}, "read_only": true});
    let listed = json!(service(json!({"slug": "s", "kind": "process", "tools": {"my_ls": tool}})));
    assert_eq!(listed["logBodies"], true);
    assert_eq!(listed["tools"]["my_ls"]["readOnly"], true);
    assert_eq!(listed["tools"]["my_ls"]["params"], tool["params"]);
}

#[test]
fn reading_a_state_skips_builtins_and_runtime_facts() {
    let tunnel = json!({"slug": "nas", "kind": "tunnel", "roles": {"r": ["a"]}, "lastSeen": 1});
    let builtin = json!({"slug": "pmcp", "kind": "builtin", "builtin": true});
    let state: State = from_value(json!({"services": [builtin, tunnel], "accounts": []})).unwrap();
    assert_eq!(Vec::from_iter(state.services.keys()), ["nas"]);

    let nas = &state.services["nas"];
    assert!(Service::new("nas", Kind::Tunnel).update_args(nas).is_empty());
    assert_eq!(nas.updated(&from_value(json!({"name": "N"})).unwrap()).unwrap().roles.len(), 1);
}

#[test]
fn a_structural_error_names_the_key_and_not_the_value() {
    for (args, key) in [
        (json!({"kind": "proxi"}), "kind"),
        (json!({"kind": "proxy"}), "endpoint"),
        (json!({"roles": {}}), "roles"),
        (json!({"archived": true}), "archived"),
        (json!({"keywords": "hunter2"}), "keywords"),
        (json!({"kind": "stdio", "command": ["x"], "env": "hunter2"}), "env"),
        (json!({"kind": "house", "url": "http://h", "entities": "hunter2"}), "entities"),
    ] {
        let mut args = args;
        args["slug"] = json!("s");
        let problem = Change::from_call("service_create", &args).unwrap_err();
        assert_eq!(problem.path, [key]);
        assert!(!problem.message.contains("hunter2"), "{problem}");
    }
}

#[test]
fn one_check_reports_every_problem() {
    let places =
        |service: Service| Vec::from_iter(service.check().iter().map(|p| p.path.join(".")));
    let broken = json!({
        "slug": "pmcp", "endpoint": "", "capabilities": ["tool"], "roles": {"all": []},
        "redact": {"(": []}, "redact_results": {"x": [""]}, "timeout_ms": 0,
    });
    assert_eq!(
        places(proxy(broken)),
        [
            "",
            "redact.(",
            "redact_results.x.0",
            "roles.all",
            "timeout_ms",
            "endpoint",
            "capabilities.0"
        ]
    );
    let stdio = json!({"slug": "s", "kind": "stdio", "command": [], "env": {"A=B": ""}});
    assert_eq!(places(service(stdio)), ["command", "env.A=B"]);
    let house = json!({
        "slug": "s", "kind": "house", "url": "http://h", "entities": ["light.*"], "token": "literal",
    });
    assert_eq!(places(service(house)), ["token"]);
}

#[test]
fn any_service_survives_listing_and_any_update_arrives() {
    let choices = json!({
        "name": ["日記"], "description": ["d"], "log_bodies": [true, false], "on_demand": [true],
        "redact": [{"*": ["a.b"]}], "redact_results": [{"x": ["c"]}], "keywords": [["k"]],
        "timeout_ms": [1, 2], "roles": [{"r": ["a"]}, {"r": {"tools": ["a"], "prompts": []}}],
        "endpoint": ["https://a.example", "https://b.example"], "auth": ["oauth"],
        "forward_identity": [true], "capabilities": [[], ["tools"], ["prompts", "tools"]],
        "command": [["a"], ["b", "c"]], "env": [{"A_b": "${env:A}"}], "cwd": ["/a"], "root": ["/b"],
        "scope": ["lab"], "shell": [{"allow": []}, {"allow": ["git status"]}], "proposals": [true],
        "tools": [{"t": {"argv": ["ls"]}}, {"t": {"argv": ["ls"], "timeout_ms": 5}}],
        "url": ["http://a", "http://b"], "token": ["${env:T}"], "entities": [["light.*"]],
        "unattended": [["lock_*"]], "critical": [["switch.gate"]], "history": [true],
    });
    let mut rng = fastrand::Rng::with_seed(1);
    let kinds: Vec<_> = Kind::names().iter().map(|name| Kind::named(name).unwrap()).collect();
    for kind in kinds.iter().cycle().take(500) {
        let [old, new] = [(); 2].map(|()| {
            let mut args = json!({"slug": "s", "kind": kind.name()});
            for key in Service::KEYS.iter().chain(kind.keys()) {
                let Some(values) = choices[key].as_array() else { continue };
                if kind.required_keys().contains(key) || rng.bool() {
                    args[key] = rng.choice(values).unwrap().clone();
                }
            }
            service(args)
        });
        assert_eq!(from_value::<Service>(json!(new)).unwrap(), new);
        let updated = old.updated(&new.update_args(&old)).unwrap();
        assert_eq!(updated, new);
        assert!(new.update_args(&updated).is_empty());
    }
}
