// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use house_runner::ProcessService;
use house_tools::ProcessSettings;
use mcp_catalog::Hint;
use mcp_registry::ErrorCode;
use serde_json::{Value, json};

use crate::{Lab, script};

/// `hold` runs until the file `go` exists.
fn queueing_tools(hold_is_exclusive: bool) -> Value {
    let hold = "echo start >>log; until [ -e go ]; do sleep 0.02; done; echo end >>log";
    json!({"tools": {
        "hold": {"argv": script(hold), "exclusive": hold_is_exclusive},
        "write": {"argv": script("echo write >>log")},
        "read": {"argv": script("echo read >>log"), "read_only": true},
    }})
}

#[tokio::test]
async fn mutations_queue_within_a_service_and_reads_pass() {
    let lab = Lab::with(queueing_tools(false), |builder, _| builder.queue_limit(1));
    lab.start("hold", json!({}));
    lab.lines("log", 1).await;
    lab.start("write", json!({}));
    lab.call("read", json!({})).await;
    assert_eq!(ErrorCode::of(&lab.call("write", json!({})).await), Some(ErrorCode::Busy));

    let other = Lab::with(queueing_tools(false), |builder, _| builder);
    assert!(!other.call("write", json!({})).await.is_error());

    std::fs::write(lab.path("go"), "").unwrap();
    assert_eq!(lab.lines("log", 4).await, ["start", "read", "end", "write"]);
}

#[tokio::test]
async fn an_exclusive_command_keeps_reads_out() {
    let lab = Lab::with(queueing_tools(true), |builder, _| builder);
    lab.start("hold", json!({}));
    lab.lines("log", 1).await;
    lab.start("read", json!({}));
    tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    std::fs::write(lab.path("go"), "").unwrap();
    assert_eq!(lab.lines("log", 3).await, ["start", "end", "read"]);
}

#[tokio::test]
async fn a_tool_without_a_timeout_has_the_services() {
    let tools = json!({"a": {"argv": ["true"]}, "b": {"argv": ["true"], "timeout_ms": 9000, "success_hint": "now rest"}});
    let lab = Lab::with(json!({"tools": tools}), |builder, _| builder.timeout_ms(Some(2000)));
    let timeout =
        |name| lab.service.registry().command(name).unwrap().metadata()["timeoutMs"].clone();
    assert_eq!([timeout("a"), timeout("b")], [2000, 9000]);
    assert!(lab.call("b", json!({})).await.to_text().ends_with("now rest"));
}

#[tokio::test]
async fn the_checks_warn_of_exactly_the_timeouts_that_are_changed() {
    for timeout_ms in [0, 1, 999, 1000, 300_000, 300_001] {
        let tools = json!({"t": {"argv": ["true"], "timeout_ms": timeout_ms}});
        let settings: ProcessSettings = serde_json::from_value(json!({"tools": tools})).unwrap();
        let lab = Lab::new(tools);
        let metadata = lab.service.registry().command("t").unwrap().metadata();
        let is_kept = metadata.get("timeoutMs").is_some_and(|used| used == timeout_ms);
        assert_eq!(settings.check().is_empty(), is_kept, "{timeout_ms}");
    }
}

#[test]
fn hints_follow_the_derived_risk() {
    let settings = json!({"tools": {
        "a": {"argv": ["ls"], "read_only": true, "idempotent": true},
        "b": {"argv": ["rm", "x"], "read_only": true},
    }});
    let specs = ProcessService::specs(&serde_json::from_value(settings).unwrap()).unwrap();
    let hints = |index: usize| {
        [Hint::ReadOnly, Hint::Destructive, Hint::Idempotent].map(|hint| specs[index].hint(hint))
    };
    assert_eq!(hints(0), [Some(true), None, Some(true)]);
    assert_eq!(hints(1), [Some(false), Some(true), None]);
}

#[tokio::test]
async fn a_long_timeout_is_cut_without_a_second_warning() {
    let lab = Lab::new(json!({"t": {"argv": ["true"], "timeout_ms": 3_600_000}}));
    let command = lab.service.registry().command("t").unwrap();
    assert_eq!(command.metadata()["timeoutMs"], 300_000);
    assert_eq!(command.warnings(), [] as [&str; 0]);
}
