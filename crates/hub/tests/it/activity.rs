// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Searching the trail, and summing it up.

use std::time::Duration;

use hub::{Record, Time};
use hub_api::{Activity, AuditCount, SavingRule};
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id};

async fn summary(f: &Fixture) -> Activity {
    f.admin("audit_summary", json!({"wait": true})).await
}

async fn count(f: &Fixture, query: Value) -> u64 {
    f.admin::<AuditCount>("audit_count", json!({"query": query})).await.total
}

/// Makes a call that asks, and answers it with the admin tool `answer`.
async fn ask(f: &Fixture, tool: &str, arguments: Value, answer: Option<&str>) -> String {
    let id = approval_id(&f.call(tool, arguments).await.unwrap());
    if let Some(answer) = answer {
        f.admin::<Value>(answer, json!({"id": id})).await;
    }
    id
}

async fn with_shell() -> Fixture {
    let f = Fixture::new(&["all:approval"]).await;
    f.add_process(json!({"slug": "sh", "shell": {}}), &["all"]).await;
    f
}

async fn ask_line(f: &Fixture, line: &str, answer: &str) -> String {
    ask(f, "sh_run", json!({"command": line}), Some(answer)).await
}

#[tokio::test]
async fn a_search_takes_words_in_any_order_and_case_and_no_wildcards() {
    let f = Fixture::new(&["reader", "all:approval"]).await;
    for text in ["100% sure", "1000 sure", "a_b", "axb", "TÜR ΟΔΟΣ", r#"say "hi" C:\dir"#] {
        f.call("box_say", json!({"text": text})).await.unwrap();
    }
    ask(&f, "box_mark", json!({"text": "docker ps"}), Some("approve")).await;
    for (search, expected) in [
        ("100%", 1),
        ("SURE", 2),
        ("a_b", 1),
        ("οδος tür", 1),
        (r#""hi" c:\dir"#, 1),
        ("ps docker", 2),
        ("docker decided", 1),
        ("docker sure", 0),
        ("homelab.echo", 6),
    ] {
        let query = json!({"account": "claude", "search": search});
        let found: Vec<Record> = f.admin("audit_list", query.clone()).await;
        assert_eq!((found.len() as u64, count(&f, query).await), (expected, expected), "{search}");
    }
    assert!(f.refusal("audit_list", json!({"search": "a ".repeat(33)})).await.contains("32 words"));
}

#[tokio::test]
async fn a_tool_is_chosen_by_name_or_by_pattern() {
    let f = Fixture::new(&["all"]).await;
    for tool in ["box_say", "box_mark", "a(", "x+y", "*"] {
        let _ = f.call(tool, json!({"text": "a"})).await;
    }
    let counts = [("say", 1), ("box_say", 1), ("box_*", 2), ("m*", 1), ("say|mark", 2), ("sa", 0)];
    for (tool, expected) in counts.into_iter().chain([("a(", 1), ("x+y", 1), ("*", 5)]) {
        assert_eq!(count(&f, json!({"account": "claude", "tool": tool})).await, expected, "{tool}");
    }
    assert_eq!(count(&f, json!({"exact_tool": "*"})).await, 1);
}

#[tokio::test]
async fn a_repeated_call_is_one_question_that_waits_from_its_first_arrival() {
    let f = Fixture::new(&["reader", "all:approval"]).await;
    let text = |text| json!({"text": text});
    ask(&f, "box_mark", text("a"), None).await;
    f.config.clock.advance(Duration::from_secs(600));
    let slow = ask(&f, "box_mark", text("a"), Some("approve")).await;
    assert!(!f.mark("a").await.is_error());
    ask(&f, "box_mark", text("b"), Some("reject")).await;
    f.mark("b").await;
    ask(&f, "box_mark", text("c"), None).await;

    let Activity { calls, refusals, questions, .. } = summary(&f).await;
    assert_eq!((calls, refusals), (6, 1));
    let counted = [questions.asked, questions.approved, questions.rejected, questions.unanswered];
    assert_eq!(counted, [3, 1, 1, 1]);
    let longest = questions.longest_wait.unwrap();
    assert!(longest.approval == slow && longest.ms >= 600_000);
    for (kind, expected) in
        [("calls", 6), ("refusals", 1), ("questions", 3), ("answered", 2), ("unanswered", 1)]
    {
        assert_eq!(count(&f, json!({"kind": kind})).await, expected, "{kind}");
    }
}

#[tokio::test]
async fn a_grant_is_unused_until_a_call_in_the_whole_trail_needs_it() {
    let f = Fixture::new(&[]).await;
    let roles = json!({"reader": ["s*"], "none": {"tools": ["*"], "except": ["say|mark"]}});
    f.update(json!({"roles": roles})).await;
    f.grant(&["reader", "none", "all:approval"]).await;
    let unused = async || -> Vec<String> {
        summary(&f).await.unused_grants.iter().map(|it| it.grant.to_string()).collect()
    };
    f.call("box_say", json!({"text": []})).await.unwrap_err();
    assert_eq!(unused().await, ["all:approval", "none", "reader"]);
    f.call("box_say", json!({"text": "a"})).await.unwrap();
    assert_eq!(unused().await, ["all:approval", "none"]);
    f.mark("a").await;
    f.config.clock.advance(Duration::from_hours(10 * 24));
    assert_eq!(unused().await, ["none"]);
    let later = summary(&f).await;
    assert!(later.calls == 0 && later.trail_since.unwrap() < later.since);
}

#[tokio::test]
async fn the_suggested_prefix_saves_what_it_says_and_is_not_suggested_again() {
    let f = with_shell().await;
    let mut saved = Vec::new();
    for line in ["docker ps", "docker ps -a", "docker ps -q"] {
        saved.insert(0, ask_line(&f, line, "approve").await);
    }
    for line in ["mkdir a", "mkdir b", "mkdir /a", "mkdir /b"] {
        ask_line(&f, line, "approve").await;
    }
    let SavingRule { prefixes, approvals, .. } = summary(&f).await.suggested_rule.unwrap();
    assert_eq!((&prefixes[..], approvals), (&["docker ps".to_owned()][..], saved));

    let rule = json!({"account": "claude", "service": "sh", "rule": prefixes[0]});
    f.admin::<Value>("rule_add", rule).await;
    let next = summary(&f).await.suggested_rule.unwrap();
    assert_eq!((next.rule.as_str(), next.approvals.len()), ("mkdir", 2));
    ask_line(&f, "mkdir c", "reject").await;
    assert!(summary(&f).await.suggested_rule.is_none());
}

#[tokio::test]
async fn no_rule_is_suggested_for_critical_or_rejected_calls() {
    let f = with_shell().await;
    let tools = json!({"wipe": {"argv": ["echo", "{n}"], "params": {"n": {"type": "integer"}}, "destructive": true}});
    f.add_process(json!({"slug": "disk", "tools": tools}), &["all:approval"]).await;
    for n in 0..3 {
        ask(&f, "disk_wipe", json!({"n": n}), Some("approve")).await;
        ask_line(&f, &format!("rm -rf old{n}"), "approve").await;
        ask(&f, "box_mark", json!({"text": format!("no{n}")}), Some("reject")).await;
    }
    assert!(summary(&f).await.suggested_rule.is_none());

    // The rule for any arguments would cover what was rejected. The one for these does not.
    for _ in 0..2 {
        ask(&f, "box_mark", json!({"text": "yes"}), Some("approve")).await;
        f.mark("yes").await;
    }
    let rule = summary(&f).await.suggested_rule.unwrap();
    assert!(rule.rule.contains("yes") && !rule.wide && rule.approved == 2, "{rule:?}");
}

#[tokio::test]
async fn without_bodies_only_the_rule_for_any_arguments_is_suggested() {
    let f = Fixture::new(&["all:approval"]).await;
    f.update(json!({"log_bodies": false})).await;
    ask(&f, "box_mark", json!({"text": "a"}), Some("approve")).await;
    ask(&f, "box_mark", json!({"text": "b"}), None).await;
    let rule = summary(&f).await.suggested_rule.unwrap();
    assert_eq!((rule.wide, rule.approvals.len(), rule.approved), (true, 2, 1));
}

#[tokio::test]
async fn a_flood_of_made_up_names_leaves_the_figures_exact() {
    let f = Fixture::new(&["all"]).await;
    let flood = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 11000)
                 INSERT INTO audit (time, account, tool, outcome, duration_ms)
                 SELECT $1, 'claude', 'made_up_' || i, 'denied', 0 FROM n";
    f.database().execute(flood, [Time::now().unix_millis()]).unwrap();
    f.call("box_say", json!({"text": []})).await.unwrap_err();
    f.call("box_say", json!({"text": "a"})).await.unwrap();
    let Activity { calls, tools, .. } = summary(&f).await;
    assert_eq!((calls, tools.len()), (11_002, 50));
    assert_eq!((tools[0].tool.as_str(), tools[0].calls, tools[0].refusals), ("box_say", 2, 1));
}

#[tokio::test]
async fn a_withdrawn_approval_is_one_rejected_question() {
    let f = Fixture::new(&["all:approval"]).await;
    let id = ask(&f, "box_mark", json!({"text": "a"}), Some("approve")).await;
    f.admin::<Value>("withdraw", json!({"id": id})).await;
    let Activity { calls, refusals, questions, .. } = summary(&f).await;
    assert_eq!([calls, refusals], [1, 0]);
    assert_eq!([questions.asked, questions.approved, questions.rejected], [1, 0, 1]);
    assert_eq!(count(&f, json!({"kind": "answered"})).await, 1);
}

#[tokio::test]
async fn a_grant_is_not_unused_because_its_service_is_down() {
    let f = Fixture::new(&["all"]).await;
    let printer = json!({"slug": "printer", "kind": "stdio", "command": ["./no-such-program"]});
    f.add_service(printer, &["all"]).await;
    assert!(f.call("printer_print", json!({})).await.unwrap().is_error());
    let unused = summary(&f).await.unused_grants;
    assert_eq!(Vec::from_iter(unused.iter().map(|it| it.service.as_str())), ["box"]);
}

#[tokio::test]
async fn a_search_finds_who_stands_in_place_of_an_account() {
    let f = Fixture::new(&["all"]).await;
    f.mark("a").await;
    assert_eq!(count(&f, json!({"search": "(owner) account_create"})).await, 1);
    assert_eq!(count(&f, json!({"search": "(owner)", "kind": "calls"})).await, 0);
}
