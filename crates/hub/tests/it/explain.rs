// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `explain` and `tools` say what a call then does.

use authority::{Mode, Verdict};
use hub::{Explanation, IssuedToken, Outcome, ToolInfo};
use mcp_client::{Client, Endpoint, Options};
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, eventually};

const GATED: &[&str] = &["all:approval"];

async fn explain(f: &Fixture, tool: &str, arguments: Value) -> Explanation {
    f.admin("explain", json!({"account": "claude", "tool": tool, "arguments": arguments})).await
}

#[track_caller]
fn assert_says(explanation: &Explanation, decision: Verdict, reason: &str) {
    assert_eq!(explanation.decision, decision, "{explanation:?}");
    assert!(explanation.reasons.concat().contains(reason), "{explanation:?}");
}

#[tokio::test]
async fn it_knows_the_tools_that_reach_those_on_demand() {
    let f = Fixture::new(&["reader"]).await;
    assert_says(&explain(&f, "find_tools", Value::Null).await, Verdict::Deny, "no such tool");

    f.update(json!({"on_demand": true, "redact": {"say": ["text"]}})).await;
    assert_says(&explain(&f, "find_tools", Value::Null).await, Verdict::Allow, "searches");
    assert_says(&explain(&f, "find_tools", json!({"query": 1})).await, Verdict::Deny, "query");
    assert_says(&explain(&f, "call_tool", Value::Null).await, Verdict::Allow, "names");
    assert_says(&explain(&f, "box_say", Value::Null).await, Verdict::Allow, "`find_tools`");

    let through = async |name, text| {
        explain(&f, "call_tool", json!({"name": name, "arguments": {"text": text}})).await
    };
    let allowed = through("box_say", "x").await;
    assert_says(&allowed, Verdict::Allow, "the pattern `say`");
    assert_eq!(allowed.capability.as_deref(), Some("homelab.echo.say"));
    assert_says(&through("box_mark", "x").await, Verdict::Deny, "no grant covers it");
    assert_says(&through("find_tools", "x").await, Verdict::Deny, "no such tool");
    let refused = through("box_say", "--masked-value").await;
    assert!(!format!("{refused:?}").contains("masked-value"), "{refused:?}");
}

#[tokio::test]
async fn it_knows_open_approvals_and_uses_none_up() {
    let f = Fixture::new(GATED).await;
    let mark = async |text| explain(&f, "box_mark", json!({"text": text})).await;
    let (yes, no) = (approval_id(&f.mark("yes").await), approval_id(&f.mark("no").await));
    assert_says(&mark("yes").await, Verdict::Ask, &yes);

    f.admin::<Value>("approve", json!({"id": yes})).await;
    f.admin::<Value>("reject", json!({"id": no})).await;
    for _ in 0..2 {
        assert_says(&mark("yes").await, Verdict::Allow, &yes);
        assert_says(&mark("no").await, Verdict::Deny, "rejected");
        assert_says(&mark("other").await, Verdict::Ask, "`all:approval`");
    }
    assert!(!f.mark("yes").await.is_error());
    assert_says(&mark("yes").await, Verdict::Ask, "`all:approval`");
}

#[tokio::test]
async fn it_knows_the_limits() {
    let f = Fixture::with(GATED, |config| {
        (config.max_pending_approvals, config.max_approval_bytes) = (1, 100);
    })
    .await;
    let mark = async |text: &str| explain(&f, "box_mark", json!({"text": text})).await;
    assert_says(&mark(&"x".repeat(100)).await, Verdict::Deny, "over 100 bytes");
    f.mark("a").await;
    assert_says(&mark("b").await, Verdict::Deny, "1 pending already");
    assert_eq!(mark("a").await.decision, Verdict::Ask);
}

#[tokio::test]
async fn it_knows_that_an_account_has_too_many_calls_in_flight() {
    let f = Fixture::with(&["all"], |config| config.max_calls_per_account = 1).await;
    f.add_waiting_server("slow", json!({"on_demand": true})).await;
    let token: IssuedToken = f.admin("token_issue", json!({"account": "claude"})).await;
    let endpoint = Endpoint::new(&format!("{}/mcp", f.listen().await)).unwrap();
    let endpoint = endpoint.with_header("authorization", &format!("Bearer {}", token.token));
    let client = Client::connect(endpoint.unwrap(), Options::new("test", "1")).await.unwrap();
    let calls = [("box_say", json!({"text": "x"})), ("find_tools", json!({}))];

    let (result, ()) = tokio::join!(client.call_tool("slow_wait", json!({})), async {
        eventually(async || f.root().join("slow.called").exists().then_some(())).await;
        for (tool, arguments) in calls.clone() {
            assert_says(
                &explain(&f, tool, arguments.clone()).await,
                Verdict::Deny,
                "too many calls",
            );
            assert!(client.call_tool(tool, arguments).await.unwrap().to_text().starts_with("BUSY"));
        }
        std::fs::write(f.root().join("slow.go"), "").unwrap();
    });
    result.unwrap();
    for (tool, arguments) in calls {
        assert_eq!(explain(&f, tool, arguments).await.decision, Verdict::Allow);
    }
}

#[tokio::test]
async fn it_agrees_with_the_call_that_follows_whatever_came_before() {
    let mut random = fastrand::Rng::with_seed(13);
    let f = Fixture::with(GATED, |config| {
        (config.max_pending_approvals, config.max_approval_bytes) = (3, 100);
    })
    .await;
    let grants: [&[&str]; 5] = [&[], &["all"], GATED, GATED, &["reader", "all:approval"]];
    let texts =
        [json!("a"), json!("b"), json!("a"), json!("--help"), json!(1), json!("x".repeat(100))];

    for step in 0..250 {
        match random.usize(..12) {
            0 => f.grant(grants[random.usize(..grants.len())]).await,
            1 => f.update(json!({"on_demand": random.bool()})).await,
            2 => {
                let tool =
                    if random.usize(..4) == 0 { "service_archive" } else { "service_unarchive" };
                f.admin::<Value>(tool, json!({"slug": "box"})).await;
            }
            3..8 => {
                if let Some(approval) = f.pending().await.first() {
                    let decision = if random.bool() { "approve" } else { "reject" };
                    f.admin::<Value>(decision, json!({"id": approval.id})).await;
                }
            }
            _ => {}
        }
        let name = ["box_say", "box_mark", "box_mark", "box_nope"][random.usize(..4)];
        let arguments = json!({"text": texts[random.usize(..texts.len())]});
        let (tool, arguments) = match random.usize(..8) {
            0 => ("call_tool", json!({"name": name, "arguments": arguments})),
            1 => ("find_tools", json!({})),
            _ => (name, arguments),
        };

        let explanation = explain(&f, tool, arguments.clone()).await;
        let listed: Vec<ToolInfo> = f.admin("tool_list", json!({"account": "claude"})).await;
        let happened = match f.call(tool, arguments).await {
            Ok(result) if !result.is_error() => Verdict::Allow,
            Ok(result) if result.meta("housekey/approval").is_some() => Verdict::Ask,
            _ => Verdict::Deny,
        };
        assert_eq!(explanation.decision, happened, "step {step}: {explanation:?}");
        if tool == name && happened != Verdict::Deny {
            let mode = listed.iter().find(|row| row.name == name).unwrap().mode;
            assert!(happened == Verdict::Allow || mode == Some(Mode::Approval), "step {step}");
        }
    }

    // The walk met each way in which a call can end.
    let outcomes = f.outcomes().await;
    for outcome in [
        Outcome::Ok,
        Outcome::Pending,
        Outcome::Rejected,
        Outcome::Denied,
        Outcome::Invalid,
        Outcome::Unavailable,
    ] {
        assert!(outcomes.contains(&outcome), "{outcome}");
    }
}
