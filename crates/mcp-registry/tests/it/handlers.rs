// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::pin::pin;
use std::task::{Poll, Waker};

use mcp_catalog::{Context, Dispatch, Error, ErrorKind, ToolCall, ToolCatalog, call_tool};
use mcp_registry::{BoxError, Call, Command, Json, Registry};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::{call, try_call};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Size {
    /// In pixels
    width: u32,
}

async fn double(size: Size) -> Json<Size> {
    Json(Size { width: size.width * 2 })
}

#[tokio::test]
async fn schemas_are_derived_and_enforced() {
    let registry = Registry::new();
    registry.add("double", double).unwrap();
    let spec = registry.tool(&(), "double").await.unwrap().unwrap();
    assert_eq!(spec.input_schema().json()["properties"]["width"]["description"], "In pixels");
    assert_eq!(spec.output_schema().unwrap().json()["required"], json!(["width"]));
    let result = call(&registry, "double", json!({"width": 2})).await;
    assert_eq!(result.structured_content(), Some(&json!({"width": 4})));

    let cases = [
        (json!({}), "width"),
        (json!({"width": "2"}), "width"),
        (json!({"width": 1_u64 << 40}), "width"),
        (json!({"width": 1, "depth": 1}), "depth"),
    ];
    for (arguments, field) in cases {
        let error = try_call(&registry, "double", arguments).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArguments);
        assert!(error.message().contains(field), "{error}");
    }
}

#[tokio::test]
async fn a_raw_schema_gets_its_defaults() {
    let registry = Registry::new();
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer", "default": 7}}});
    registry
        .add_raw(Command::new("n").input_schema(schema), |arguments, _| async move {
            arguments["n"].to_string()
        })
        .unwrap();
    assert_eq!(call(&registry, "n", json!({})).await.to_text(), "7");
    try_call(&registry, "n", json!({"n": "x"})).await.unwrap_err();
}

#[tokio::test]
async fn a_handler_sees_its_caller() {
    let registry = Registry::<String>::default();
    registry.add("who", |call: Call<String>| async move { call.caller().clone() }).unwrap();
    let result = call_tool(&registry, &registry, "who", json!({}), Context::detached("ada".into()));
    assert_eq!(result.await.unwrap().to_text(), "ada");
}

#[tokio::test]
async fn an_error_is_for_the_model_unless_it_is_the_requests() {
    let registry = Registry::new();
    registry.add("fails", || async { Err::<(), _>("no such node") }).unwrap();
    registry
        .add("asks", || async {
            Err::<(), BoxError>(Error::new(ErrorKind::InputRequired, "").into())
        })
        .unwrap();
    let failed = call(&registry, "fails", json!({})).await;
    assert!(failed.is_error() && failed.to_text() == "no such node");
    assert_eq!(
        try_call(&registry, "asks", json!({})).await.unwrap_err().kind(),
        ErrorKind::InputRequired
    );
}

#[tokio::test]
async fn a_panic_reaches_its_own_call_and_frees_the_queue() {
    async fn broken() {
        panic!("broken");
    }
    let registry = Registry::new();
    registry.add(Command::new("broken").exclusive(), broken).unwrap();
    registry.add("double", double).unwrap();
    let its_registry = registry.clone();
    let task = tokio::spawn(async move { call(&its_registry, "broken", json!({})).await });
    assert!(task.await.unwrap_err().is_panic());
    assert!(!call(&registry, "double", json!({"width": 1})).await.is_error());
}

#[tokio::test]
async fn a_call_is_checked_against_the_command_that_runs_it() {
    let registry = Registry::new();
    registry.add_raw("a", |_, _| async {}).unwrap();
    let stale = ToolCall::new(registry.tool(&(), "a").await.unwrap().unwrap(), json!({"x": 1}));
    registry.remove("a");
    registry.add("a", || async {}).unwrap();
    let error = registry.call(stale.unwrap(), Context::detached(())).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArguments);
}

/// Outside a runtime, a timer or a spawn would panic.
#[test]
fn a_ready_read_needs_no_timer_and_no_task() {
    for command in
        [Command::new("double").read_only(), Command::new("double").read_only().cancellable()]
    {
        let registry = Registry::new();
        registry.add(command, double).unwrap();
        let future = pin!(call(&registry, "double", json!({"width": 1})));
        let polled = future.poll(&mut std::task::Context::from_waker(Waker::noop()));
        assert!(matches!(polled, Poll::Ready(result) if !result.is_error()));
    }
}
