// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each release's store and config file open whole, and mean what they meant.

use serde::Deserialize;
use serde_json::{Value, json};

use super::mocks::{HOUSE, Mocks, WEB};
use super::{Owner, Release, WAITING_ROLES, listing};
use crate::harness::{column, text_of, wait_for};

#[test]
fn every_listing_has_all_that_the_release_printed() {
    let mocks = Mocks::start();
    mocks.go_down();
    for release in Release::all() {
        let home = release.restore(&mocks);
        for printed in release.json("listings.json").as_array().unwrap() {
            let line = printed["of"].as_str().unwrap();
            let place = format!("{}, `housekey {line}`: ", release.name());
            assert_contains(&listing(&home, line), &printed["is"], &place);
        }
    }
}

#[test]
fn the_trail_is_checked_from_the_upgrade_on() {
    let mocks = Mocks::start();
    for release in Release::all() {
        let home = release.restore(&mocks);
        home.run(&["audit", "retention", "3650"]).succeeds();
        home.run(&["audit", "verify"]).succeeds().prints("Checked ");

        let change = "UPDATE audit SET arguments = NULL WHERE tool = 'audit_retention'";
        home.open_store().execute(change, []).unwrap();
        home.run(&["audit", "verify"]).exits(1).prints("was changed");
    }
}

#[test]
fn the_file_and_its_export_plan_no_change() {
    let mocks = Mocks::start();
    for release in Release::all() {
        let home = release.restore(&mocks);
        home.write("exported.yaml", release.text("exported.yaml"));
        home.write("state.json", release.json("listings.json")[0]["is"][0].to_string());
        for line in ["diff", "diff -f exported.yaml", "diff --state state.json"] {
            let place = format!("{}, `housekey {line}`: ", release.name());
            assert_contains(&listing(&home, line), &json!([{"steps": [], "errors": []}]), &place);
        }
    }
}

#[test]
fn secrets_open_and_reach_their_services() {
    make_calls("secrets");
}

#[test]
fn an_approved_call_runs_once_and_the_other_approvals_stand() {
    make_calls("approvals");
}

#[test]
fn learned_rules_cover_what_they_covered() {
    make_calls("rules");
}

#[test]
fn what_was_allowed_asked_or_refused_still_is() {
    make_calls("grants");
}

#[test]
fn a_token_opens_only_what_it_opened() {
    let mocks = Mocks::start();
    for release in Release::all() {
        let home = release.restore(&mocks);
        let server = home.listen(&[]);
        for (path, holders) in [("/mcp", "trusted careful reader"), ("/mcp/housekey", "owner")] {
            for (holder, token) in release.json("tokens.json").as_object().unwrap() {
                let reply = server.request(path, token.as_str().unwrap(), "tools/list", json!({}));
                let is_let_in = holders.split(' ').any(|known| known == holder);
                assert_eq!(reply.status == 200, is_let_in, "{holder} at {path}: {}", reply.body);
            }
        }
    }
}

#[test]
fn the_webhook_keeps_its_path_its_password_and_its_format() {
    let mocks = Mocks::start();
    for release in Release::all() {
        release.restore(&mocks).call("careful", "lab_wipe", json!({"what": "new"})).exits(1);
        let [path, authorization, body] = wait_for("a notice", || mocks.take_notices().pop());
        assert_eq!(path, "/hook/made-up-topic");
        assert_eq!(authorization, "Basic Om1hZGUtdXAtcGFzc3dvcmQ=");
        assert!(body.starts_with("careful asks"), "{body}");
    }
}

#[test]
fn an_early_secret_goes_only_to_its_origin() {
    let mocks = Mocks::start();
    for release in Release::all() {
        let with_later_at = |origin| {
            let home = release.restore(&mocks);
            home.apply(&format!(
                "services: {{later: {{kind: proxy, endpoint: '{origin}/later', reveal_secrets: true}}}}\n\
                 service_accounts: {{new: {{grants: {{later: [all]}}}}}}"
            ));
            home
        };
        with_later_at(WEB).call("new", "later_whoami", json!({})).prints("made-up-early-key");
        assert_eq!(with_later_at(HOUSE).json(&["secret", "list", "later"]), json!([]));
    }
}

/// An entry of `calls.json`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    #[serde(rename = "as")]
    account: String,
    tool: String,
    #[serde(default)]
    arguments: serde_json::Map<String, Value>,
    /// The outcome in its audit record.
    outcome: String,
    /// Whether the approval in its audit record is `stored` in the fixture, or `new`.
    approval: Option<String>,
    /// Part of its result.
    #[serde(default)]
    says: String,
    /// A text that its audit record must not hold.
    unrecorded: Option<String>,
}

/// Makes the calls of one group over HTTP, with the stored tokens and the tunnel connected.
fn make_calls(group: &str) {
    let mocks = Mocks::start();
    for release in Release::all() {
        let home = release.restore(&mocks);
        release.install_server(&home);
        let approvals = home.json(&["approvals", "--all"]);
        let stored = column(approvals.as_array().unwrap(), "id");
        let hub = Owner { server: home.listen(&[]), token: release.token("owner") };
        let _tunnel = release.connect_tunnel(&hub, &release.token("laptop"), WAITING_ROLES);
        if group == "secrets" {
            // These tools repeat the secrets that reach them, which an agent is otherwise not shown.
            for slug in ["lab", "notes", "feed", "wiki"] {
                hub.admin("service_update", json!({"slug": slug, "reveal_secrets": true}));
            }
        }

        for call in Vec::<Call>::deserialize(&release.json("calls.json")[group]).unwrap() {
            let (reply, record) = make_call(&release, &hub, &call);
            let context = format!("{}: {call:?}\nreply: {reply}\nrecord: {record}", release.name());
            let approval = record["approval"].as_str();
            let approval = approval.map(|id| if stored.contains(&id) { "stored" } else { "new" });
            assert_eq!(record["outcome"], call.outcome, "{context}");
            assert_eq!(approval, call.approval.as_deref(), "{context}");
            assert!(text_of(&reply).contains(&call.says), "{context}");
            if let Some(text) = &call.unrecorded {
                assert!(!record.to_string().contains(text), "{context}");
            }
        }
    }
}

/// The reply to a call, and its final audit record.
fn make_call(release: &Release, hub: &Owner, call: &Call) -> (Value, Value) {
    let last_record = || hub.admin("audit_list", json!({"account": call.account, "limit": 1}));
    let before = last_record();
    let token = release.token(&call.account);
    let reply = hub.server.call("/mcp", &token, &call.tool, json!(call.arguments)).json();
    let is_final = |last: &Value| *last != before && last["items"][0]["outcome"] != "started";
    let last = wait_for("the call's record", || Some(last_record()).filter(is_final));
    (reply, last["items"][0].clone())
}

/// `now` equals `then`, except that its objects may have more keys.
#[track_caller]
fn assert_contains(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                assert!(now.contains_key(key), "{place}.{key} is gone");
                assert_contains(&now[key], then, &format!("{place}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_contains(now, then, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{place} has changed"),
    }
}
