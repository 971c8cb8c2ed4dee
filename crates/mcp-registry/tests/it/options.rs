// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use mcp_catalog::{Change, ToolCatalog, ToolResult};
use mcp_registry::{
    Command, ErrorCode, Group, RegisterError, Registration, Registry, Root, WithHint,
};
use serde_json::json;

use crate::support::{call, listed, seconds};

async fn nothing() {}

#[test]
fn options_serialise_without_the_unset_ones() {
    assert_eq!(json!(Command::new("a").description(" ").timeout(seconds(0)).group("")), json!({}));
    let command = Command::extension("bake", "Bakes light")
        .input_schema(json!({"type": "object"}))
        .destructive()
        .idempotent()
        .timeout(seconds(900))
        .exclusive()
        .cancellable()
        .context_independent()
        .min_host_version("4.2")
        .max_host_version("4.10.1")
        .group(Group::new("light").keywords(["gi"]))
        .success_hint("Save next")
        .guard_project_path("scene")
        .guard_user_path("log");
    let expected = json!({
        "description": "Bakes light", "inputSchema": {"type": "object"}, "destructive": true,
        "idempotent": true, "timeoutMs": 300_000, "exclusive": true, "cancellable": true,
        "contextIndependent": true, "minHostVersion": "4.2", "maxHostVersion": "4.10.1",
        "group": {"name": "light", "keywords": ["gi"]}, "successHint": "Save next",
        "pathGuards": {"log": "user", "scene": "project"},
    });
    assert_eq!(json!(command), expected);
}

#[tokio::test]
async fn hints_and_descriptions_are_advertised() {
    let registry = Registry::new();
    registry
        .add(
            Command::new("wipe").title("Wipe").description("Wipes").destructive().idempotent(),
            nothing,
        )
        .unwrap();
    let expected = json!({
        "name": "wipe", "title": "Wipe", "description": "Wipes",
        "annotations": {"destructiveHint": true, "idempotentHint": true},
        "inputSchema": {"type": "object", "additionalProperties": false},
    });
    assert_eq!(json!(*registry.tools(&()).await.unwrap()[0]), expected);
}

#[tokio::test]
async fn a_contract_that_cannot_be_kept_is_refused() {
    let registry = Registry::builder().project_root(Root::new(".").unwrap()).build();
    registry.add("taken", nothing).unwrap();
    let with_path = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    let cases = [
        (Command::new("taken"), "`taken` is already registered"),
        (Command::new(""), "needs a name"),
        (Command::new("a").read_only().destructive(), "both read-only and destructive"),
        (Command::extension("a", " \n"), "needs a description"),
        (Command::extension("a", "Does").description(""), "needs a description"),
        (Command::new("a").min_host_version("4.10").max_host_version("4.9"), "above its maximum"),
        (Command::new("a").input_schema(json!({"type": "string"})), r#""type": "object""#),
        (Command::new("a").input_schema(with_path.clone()).guard_project_path("pth"), "`pth`"),
        (Command::new("a").input_schema(with_path).guard_user_path("path"), "user root"),
    ];
    for (command, expected) in cases {
        let error: RegisterError = registry.add(command, nothing).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert_eq!(listed(&registry, &()).await, ["taken"]);
}

#[tokio::test]
async fn version_bounds_are_inclusive_numbers() {
    let cases = [
        ("4.10.0", "4.9", "5.0", true),
        ("4.9.9", "4.10", "5.0", false),
        ("4.2.7", "4.2", "4.2", true),
        ("4.2.7", "4.2.7", "4.2.7", true),
        ("4.2.7", "4.2.5", "4.2", true),
        ("4.2.7", "4.0", "4.2.6", false),
        ("4.2", "4.2.1", "5.0", false),
        ("4.3.0", "4.0", "4.2", false),
        ("10.0", "9.0", "11.0", true),
    ];
    for (host, min, max, fits) in cases {
        let registry = Registry::builder().host_version(host.parse().unwrap()).build();
        let added =
            registry.add(Command::new("a").min_host_version(min).max_host_version(max), nothing);
        assert_eq!(
            added,
            Ok(if fits { Registration::Added } else { Registration::OutOfRange }),
            "{host} {min} {max}"
        );
        assert_eq!(listed(&registry, &()).await.len(), usize::from(fits));
    }
}

#[test]
fn an_invalid_bound_warns_and_is_ignored() {
    for bound in ["", "9", "9.x", "v9.0", "+9.0", "9.0.0.0", "9..0", "9.0-beta", "99999999999.0"] {
        let registry = Registry::builder().host_version("4.2".parse().unwrap()).build();
        let command = Command::new("a").min_host_version(bound);
        assert!(command.warnings()[0].contains(&format!("`{bound}`")));
        assert_eq!(registry.add(command, nothing), Ok(Registration::Added));
    }
}

#[tokio::test]
async fn the_context_is_checked_when_a_call_leaves_the_queue() {
    let is_open = Arc::new(AtomicBool::new(false));
    let registry = Registry::builder().active_context({
        let is_open = is_open.clone();
        move || is_open.load(SeqCst)
    });
    let registry = registry.build();
    let toggle = move || {
        let is_open = is_open.clone();
        async move {
            is_open.fetch_not(SeqCst);
        }
    };
    registry.add(Command::new("toggle").context_independent(), toggle).unwrap();
    registry.add("edit", nothing).unwrap();

    let run = async |name| ErrorCode::of(&call(&registry, name, json!({})).await);
    assert_eq!(run("edit").await, Some(ErrorCode::NoContext));
    assert_eq!(tokio::join!(run("toggle"), run("edit")), (None, None));
    assert_eq!(tokio::join!(run("toggle"), run("edit")), (None, Some(ErrorCode::NoContext)));
}

#[tokio::test]
async fn the_success_hint_yields_to_failure_and_to_the_handlers_own() {
    let cases = [
        (ToolResult::text("done"), "done\nHint: Save next"),
        (ToolResult::text("done").with_hint("Mine"), "done\nHint: Mine"),
        (ToolResult::structured(json!({"hint": "Mine"})), r#"{"hint":"Mine"}"#),
        (ToolResult::error("failed"), "failed"),
    ];
    for (result, expected) in cases {
        let registry = Registry::new();
        registry
            .add(Command::new("a").success_hint("Save next"), move || {
                std::future::ready(result.clone())
            })
            .unwrap();
        assert_eq!(call(&registry, "a", json!({})).await.to_text(), expected);
    }
}

#[tokio::test]
async fn adding_and_removing_is_announced() {
    let (registry, heard) = (Registry::new(), Arc::new(AtomicUsize::new(0)));
    let count = heard.clone();
    let _listening = registry.changes().unwrap().listen(move |change| {
        count.fetch_add(usize::from(*change == Change::Tools), SeqCst);
    });
    registry.add("a", nothing).unwrap();
    registry.add("a", nothing).unwrap_err();
    assert_eq!(registry.tools(&()).await.unwrap().id(), registry.tools(&()).await.unwrap().id());
    assert_eq!(listed(&registry, &()).await, ["a"]);
    assert!(registry.remove("a") && !registry.remove("a"));
    assert!(listed(&registry, &()).await.is_empty());
    assert_eq!(heard.load(SeqCst), 2);
}

#[test]
fn a_timeout_that_is_not_kept_is_a_warning() {
    assert_eq!(Command::new("a").timeout(seconds(300)).warnings(), [] as [&str; 0]);
    let command = Command::new("a").timeout(seconds(3600));
    assert!(command.warnings().concat().contains("3600 s"), "{:?}", command.warnings());
}
