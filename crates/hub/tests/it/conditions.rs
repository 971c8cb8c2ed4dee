// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Roles with `when` and `limit`, from the judge to the store.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use authority::Verdict;
use hub::{Explanation, Outcome, ServiceStatus, ToolInfo};
use hub_api::RoleWarning;
use mcp_catalog::ToolCatalog;
use serde_json::{Value, json};

use crate::fixture::{Fixture, approval_id, step};

/// `claude` holds `roles`, and the role `some` is `mark` with these keys.
async fn with_role(mut role: Value, roles: &[&str]) -> Fixture {
    let f = Fixture::new(&[]).await;
    role["tools"] = json!(["mark"]);
    f.update(json!({"roles": {"some": role}})).await;
    f.grant(roles).await;
    f
}

#[tokio::test]
async fn a_call_outside_the_conditions_is_refused_with_what_is_allowed() {
    let f = with_role(json!({"when": {"text": {"enum": ["a", "b"]}}}), &["some"]).await;
    assert!(!f.mark("a").await.is_error());
    let refused = f.mark("secret-c").await;
    let words = r#"where text is "a" or "b""#;
    assert!(refused.is_error() && refused.to_text().contains(words), "{refused:?}");
    assert_eq!(f.marks(), ["a"]);
    let record = f.records().await.pop().unwrap();
    assert_eq!(record.outcome, Outcome::Denied);
    assert!(record.detail.is_some_and(|it| it.contains(words) && !it.contains("secret-c")));

    let list = f.hub.tools(&f.hub.caller("claude").unwrap()).await.unwrap();
    assert!(list.get("box_mark").unwrap().description().unwrap().contains(words));
    let rows: Vec<ToolInfo> = f.admin("tool_list", json!({"account": "claude"})).await;
    assert!(rows[0].conditions.as_ref().unwrap().contains(words));
    let general = json!({"account": "claude", "tool": "box_mark"});
    assert!(f.admin::<Explanation>("explain", general).await.reasons.join(" ").contains(words));

    f.grant(&["some", "all:approval"]).await;
    assert!(
        f.mark("c")
            .await
            .to_text()
            .contains(&format!("It asks because the grant `some` covers it only {words}"))
    );
    assert!(f.pending().await[0].reasons[0].contains(words));
}

#[tokio::test]
async fn a_number_is_compared_with_all_its_digits_and_a_default_is_judged() {
    let f = Fixture::new(&[]).await;
    let params = json!({"to": {"type": "number"}, "force": {"type": "boolean", "default": true}});
    let when = |force| json!({"to": {"minimum": 17, "maximum": 23}, "force": force});
    let service = json!({
        "slug": "heat",
        "tools": {"set": {"argv": ["echo", "{to}", "{force}"], "params": params}},
        "roles": {"mild": {"tools": ["set"], "when": when(json!({"enum": [false]}))}},
    });
    f.add_process(service, &["mild"]).await;
    for (arguments, runs) in [
        (r#"{"to": 23.000, "force": false}"#, true),
        (r#"{"to": 23.00000000000000000001, "force": false}"#, false),
        (r#"{"to": 20}"#, false),
    ] {
        let result = f.call("heat_set", arguments.parse().unwrap()).await.unwrap();
        assert_eq!(result.is_error(), !runs, "{arguments}: {result:?}");
    }
}

#[tokio::test]
async fn links_are_followed_also_to_what_does_not_exist_yet() {
    let f = Fixture::new(&[]).await;
    let root = f.root();
    fs::create_dir_all(root.join("inbox/deep/er")).unwrap();
    fs::create_dir_all(root.join("private/sub")).unwrap();
    for (link, target) in [
        ("inbox/out", "../private"),
        ("inbox/dangling", "../private/new"),
        ("inbox/sub", "../private/sub"),
        ("inbox/down", "deep/er"),
        ("inbox/loop", "loop"),
        ("shortcut", "inbox"),
        ("private/link", "../inbox/a"),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    let under = json!([root.join("inbox"), root.join("not/yet")]);
    f.update(json!({"roles": {"some": {"tools": ["mark"], "when": {"text": {"under": under}}}}}))
        .await;
    f.grant(&["some"]).await;

    let inside = ["inbox", "inbox/new/file", "./inbox/deep/../a", "shortcut/a", "not/yet/a"];
    let outside = [
        "inbox/../a",
        "inbox2",
        "inbox/out/a",
        "inbox/dangling",
        "inbox/sub/../a",
        "inbox/loop",
        "inbox/down/../../a",
        "inbox/new/../out/a",
        "inbox/out ",
        "private/link",
        "not",
    ];
    for path in inside.iter().chain(&outside) {
        for spelling in [path.to_string(), format!("{}/{path}", root.display())] {
            let result = f.mark(&spelling).await;
            assert_eq!(result.is_error(), outside.contains(path), "{spelling}: {result:?}");
        }
    }
    let through_proc = format!("/proc/self/root{}/inbox/a", root.display());
    for path in ["~/inbox", &through_proc] {
        assert!(f.mark(path).await.is_error(), "{path}");
    }
}

#[tokio::test]
async fn a_budget_slides_and_outlasts_the_process() {
    let f = with_role(json!({"limit": "2/hour"}), &["some"]).await;
    f.mark("1").await;
    f.config.clock.advance(Duration::from_mins(40));
    f.mark("2").await;
    let first_turn = f.records().await[0].time.plus(Duration::from_hours(1));

    let hub = f.other_hub();
    let spent = crate::fixture::call(&hub, "box_mark", json!({"text": "x"})).await.unwrap();
    let minute = &first_turn.to_string()[..14];
    assert!(spent.to_text().contains(&format!("the next turn is at {minute}")), "{spent:?}");

    f.config.clock.advance(Duration::from_mins(21));
    f.mark("3").await;
    f.mark("x").await;
    assert_eq!(f.marks(), ["1", "2", "3"]);

    f.grant(&["some", "all:approval"]).await;
    let id = approval_id(&f.mark("4").await);
    f.admin::<Value>("approve", json!({"id": id})).await;
    f.config.clock.advance(Duration::from_mins(40));
    f.mark("4").await;
    assert_ne!(
        approval_id(&f.mark("4").await),
        id,
        "the approval went with the call that it was for"
    );
    assert_eq!(f.marks(), ["1", "2", "3", "4"]);
}

#[tokio::test]
async fn each_account_has_its_own_budget_and_a_read_counts_too() {
    let f = Fixture::new(&[]).await;
    f.update(json!({"roles": {"some": {"tools": ["*"], "limit": "1/day"}}})).await;
    f.grant(&["some"]).await;
    f.admin::<Value>("account_create", json!({"slug": "guest"})).await;
    f.admin::<Value>("grant_set", json!({"account": "guest", "service": "box", "roles": ["some"]}))
        .await;
    for account in ["claude", "guest"] {
        let caller = f.hub.caller(account).unwrap();
        let say = async || f.hub.call(&caller, "box_say", json!({"text": "a"}), |_| {}).await;
        assert_eq!([say().await, say().await].map(|it| it.unwrap().is_error()), [false, true]);
    }
}

#[tokio::test]
async fn explain_and_a_real_call_agree() {
    let f = Fixture::new(&[]).await;
    symlink("..", f.root().join("b-up")).unwrap();
    let whens = json!([
        {"text": {"under": f.root()}},
        {"text": {"enum": ["a"]}}, {"text": {"matches": "b*"}}, {"text": "any"}, {"*": "any"}, {},
    ]);
    let mut seen = Vec::new();
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut role = || {
            let mut role = json!({"tools": ["*"]});
            for (key, values) in [
                ("when", &whens),
                ("limit", &json!(["1/minute", "3/minute"])),
                ("except", &json!([["say"], ["mark"]])),
            ] {
                if rng.bool() {
                    role[key] = rng.choice(values.as_array().unwrap()).unwrap().clone();
                }
            }
            role
        };
        f.update(json!({"roles": {"x": role(), "y": role()}, "env": {"SEED": seed.to_string()}}))
            .await;
        let grants: [&[&str]; 4] =
            [&["x"], &["x", "y"], &["x", "y:approval"], &["x", "all:approval"]];
        f.grant(rng.choice(grants).unwrap()).await;

        for _ in 0..12 {
            let tool = rng.choice(["box_say", "box_mark"]).unwrap();
            let arguments = json!({"text": rng.choice(["a", "b", "b-up/c", "/tmp/a/b"])});
            let request = json!({"account": "claude", "tool": tool, "arguments": arguments});
            let explained = f.admin::<Explanation>("explain", request).await.decision;
            let real = match f.call(tool, arguments).await {
                Ok(result) if !result.is_error() => Verdict::Allow,
                Ok(result) if result.meta("housekey/approval").is_some() => {
                    let id = approval_id(&result);
                    match rng.u8(..4) {
                        0 => drop(f.admin::<Value>("reject", json!({"id": id})).await),
                        1 => drop(
                            f.admin::<Value>("approve", json!({"id": id, "always": rng.bool()}))
                                .await,
                        ),
                        _ => f.config.clock.advance(Duration::from_secs(rng.u64(..2) * 100)),
                    }
                    Verdict::Ask
                }
                _ => Verdict::Deny,
            };
            assert_eq!(explained, real, "seed {seed}");
            seen.push(real);
        }
    }
    for verdict in [Verdict::Allow, Verdict::Ask, Verdict::Deny] {
        assert!(seen.iter().filter(|it| **it == verdict).count() > 10, "{verdict:?}");
    }
}

#[tokio::test]
async fn a_role_that_does_not_fit_a_servers_tools_is_reported_once_they_are_known() {
    let f = Fixture::new(&[]).await;
    let roles = json!({"most": {"tools": ["*"], "except": ["nothing_like_it"]}});
    f.add_waiting_server("slow", json!({})).await;
    let update = step("service_update", json!({"slug": "slow", "roles": roles}));
    f.admin::<Value>("status", json!({})).await;

    let warnings: Vec<RoleWarning> = f.admin("role_check", json!({"steps": [update]})).await;
    assert_eq!(warnings[0].path.join("."), "services.slow.roles.most.except.0");
    f.apply(json!([update])).await;
    let statuses: Vec<ServiceStatus> = f.admin("status", json!({})).await;
    assert!(statuses[1].notes[0].contains("matches no tool"), "{statuses:?}");
}
