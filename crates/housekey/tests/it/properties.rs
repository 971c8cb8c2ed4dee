// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Seeded files, planned and applied one after another on one real store.

use std::net::TcpListener;

use fastrand::Rng;
use house_model::{Kind, Service};
use serde_json::{Map, Value, json};

use crate::harness::Home;

/// For each key, the values that a file may give it.
fn choices(servers: &[TcpListener; 2]) -> Value {
    let [a, b] = servers.each_ref().map(|it| format!("http://{}", it.local_addr().unwrap()));
    json!({
        "name": ["Küche 🔑", "no"], "description": ["two\nlines: #", ""], "archived": [true, false],
        "log_bodies": [true, false], "on_demand": [true, false], "keywords": [[], ["a", "007"]],
        "timeout_ms": [1000, 2000], "redact": [{}, {"get_*": ["auth.token"]}],
        "redact_results": [{"(?!x).*": ["key"]}],
        "roles": [{"r": ["a*"]}, {"r": {"tools": ["a*"], "prompts": []}, "w": {"resources": ["x://*"]}}, {"r": {
            "tools": ["*"], "except": ["b"], "limit": "9/day",
            "when": {"n": {"maximum": 0.5}, "p": {"under": "/srv", "optional": true}, "*": "any"},
        }}],
        "endpoint": [format!("{a}/mcp"), format!("{a}/v2"), format!("{b}/mcp")],
        "auth": ["headers", "oauth"], "forward_identity": [true, false],
        "capabilities": [["tools"], ["prompts", "tools"], ["tools", "prompts"], []],
        "command": [["false"], ["false", "1"]], "env": [{}, {"A": "1", "B": "${env:B}"}],
        "cwd": [".", "sub"], "root": [".", "../x", "/"], "scope": ["homelab", "code"],
        "shell": [{"allow": []}, {"allow": ["git status"]}], "proposals": [true, false],
        "tools": [{}, {"a": {"argv": ["ls"], "read_only": true, "timeout_ms": 1000}}, {"a": {
            "argv": ["echo", "{n}"], "params": {"n": {"type": "number", "default": 0.5}},
        }}],
        "url": [a, b], "token": ["${env:UNSET}"],
        "entities": [["light.*"], ["lock.a", "light.*"]], "unattended": [[], ["lock_*"]],
    })
}

/// A file in which each kind's name is also its service's slug.
fn random_file(rng: &mut Rng, choices: &Value) -> Value {
    let mut services = Map::new();
    for kind in Kind::names().iter().map(|name| Kind::named(name).unwrap()) {
        let mut service = json!({"kind": kind.name()});
        for key in Service::KEYS.iter().chain(kind.keys()) {
            let is_set = kind.required_keys().contains(key) || *key == "token" || rng.bool();
            if let Some(values) = choices[key].as_array().filter(|_| is_set) {
                service[key] = rng.choice(values).unwrap().clone();
            }
        }
        if rng.u8(..5) > 0 {
            services.insert(kind.name().to_owned(), service);
        }
    }

    let mut accounts = Map::new();
    for slug in ["claude", "on", "1"] {
        let mut account = json!({"name": rng.choice([slug, "Other"]), "grants": {}});
        for (name, service) in &services {
            // Now and then a role that is not declared, so that some plans have errors.
            let has_role = service["roles"]["r"] != Value::Null || rng.u8(..20) == 0;
            let role = if has_role { "r" } else { "all" };
            let lists = [json!([]), json!([role, role]), json!([format!("{role}:approval")])];
            if rng.bool() {
                account["grants"][name] = rng.choice(lists).unwrap();
            }
        }
        if rng.u8(..4) > 0 {
            accounts.insert(slug.to_owned(), account);
        }
    }
    json!({"services": services, "service_accounts": accounts})
}

#[test]
fn a_clean_plan_applies_and_then_the_file_and_the_export_diff_clean() {
    let home = Home::with("services: {}");
    // Ports of our own, since a plan may ask a service for its tools.
    let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let choices = choices(&servers);
    let export = || home.run(&["export"]).succeeds().stdout;
    let mut applied = 0;
    for seed in 0..30 {
        let file = random_file(&mut Rng::with_seed(seed), &choices);
        home.write("housekey.yaml", file.to_string());
        let before = export();
        let apply = home.run(&["apply", "--json", "--yes", "--allow-destructive"]);
        if apply.json()["errors"] != json!([]) {
            apply.exits(1);
            assert_eq!(export(), before, "seed {seed}");
            continue;
        }
        assert_eq!(apply.code, Some(0), "seed {seed}: {}", apply.stderr);
        applied += 1;

        home.write("other/exported.yaml", export());
        let respelled = format!("\u{feff}---\n{file:#}\n").replace('\n', "\r\n");
        home.write("respelled.yaml", respelled);
        for name in ["housekey.yaml", "other/exported.yaml", "respelled.yaml"] {
            assert_eq!(home.json(&["diff", "-f", name])["steps"], json!([]), "seed {seed}: {name}");
        }
    }
    assert!((15..30).contains(&applied), "{applied}");
}
