// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The web console, by HTTP. `cargo xtask interop console` drives it in a browser.

use serde_json::json;

use crate::harness::{Home, Response, Server, column, wait_for};

const LAB: &str = r#"
services:
  lab:
    kind: process
    proposals: true
    shell: {allow: [pwd]}
    redact: {make: [pin]}
    tools:
      say: {argv: [echo, hi], read_only: true}
      make:
        description: Make a folder
        argv: [sh, -c, 'mkdir -- "$1"', sh, "{name}", "{pin}"]
        params: {name: {type: string}, pin: {type: string, default: "0000"}}
    roles: {reader: [say, propose]}
  broken: {kind: process, root: ., env: {KEY: "${env:NOT_SET}"}, tools: {noop: {argv: ["true"]}}}
service_accounts:
  careful: {grants: {lab: [reader, "all:approval"]}}
  reader: {grants: {lab: [reader]}}
"#;

const PAGES: [&str; 6] = ["/approvals", "/access", "/rules", "/proposals", "/audit", "/status"];

/// A signed-in browser.
struct Browser<'a> {
    server: &'a Server,
    cookie: String,
    csrf: String,
}

impl<'a> Browser<'a> {
    fn sign_in(server: &'a Server, token: &str) -> Self {
        let response = send(server, "POST /sign-in", &[], &format!("token={token}"));
        let cookie = response.header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
        let page = send(server, "GET /", &[("Cookie", &cookie)], "").body;
        Self { server, cookie, csrf: between(&page, r#"name="csrf" value=""#, "\"").to_owned() }
    }

    fn get(&self, path: &str) -> Response {
        send(self.server, &format!("GET {path}"), &[("Cookie", &self.cookie)], "")
    }

    fn post(&self, path: &str, form: &str) -> Response {
        self.post_raw(path, &[], &format!("csrf={}&{form}", self.csrf))
    }

    fn post_raw(&self, path: &str, headers: &[(&str, &str)], form: &str) -> Response {
        let headers = [&[("Cookie", self.cookie.as_str())], headers].concat();
        send(self.server, &format!("POST {path}"), &headers, form)
    }
}

fn send(server: &Server, request: &str, headers: &[(&str, &str)], body: &str) -> Response {
    Response::read(server.send(request, headers, body))
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

/// Leaves one approval pending, and returns its page.
fn hold(home: &Home, tool: &str, arguments: serde_json::Value) -> String {
    let result = home.call("careful", tool, arguments).exits(1).json();
    format!("/approvals/{}", result["_meta"]["housekey/approval"]["id"].as_str().unwrap())
}

#[test]
fn only_the_owners_token_opens_anything() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let page = hold(&home, "lab_make", json!({"name": "private"}));
    let (agent, owner) = (home.token("careful"), home.token("--owner"));
    assert!(send(&server, "GET /", &[], "").body.contains("Sign in"));
    for path in PAGES.into_iter().chain([&*page, "/live/pending", "/live/cards"]) {
        let response = send(&server, &format!("GET {path}"), &[("Cookie", "housekey=guess")], "");
        assert_eq!(response.status, 401, "{path}");
        assert!(!response.body.contains("careful"), "{path}");
    }
    assert_eq!(send(&server, &format!("POST {page}"), &[], "decision=approve").status, 401);
    for token in ["", "hk_wrong", &agent] {
        let response = send(&server, "POST /sign-in", &[], &format!("token={token}"));
        assert_eq!((response.status, response.header("set-cookie")), (401, None));
    }

    let browser = Browser::sign_in(&server, &owner);
    for path in PAGES {
        let response = browser.get(path);
        assert_eq!((response.status, response.header("cache-control")), (200, Some("no-store")));
        let policy = response.header("content-security-policy").unwrap();
        assert!(policy.contains("default-src 'none'") && !policy.contains("unsafe"));
        assert!(!response.body.contains(&owner));
    }
}

#[test]
fn signing_in_sets_a_strict_cookie_and_leads_only_to_the_console() {
    let home = Home::with(LAB);
    let (server, token) = (home.listen(&["--limit=console-form-size=200"]), home.token("--owner"));
    let sign_in = |next| send(&server, "POST /sign-in", &[], &format!("token={token}&next={next}"));
    let response = sign_in("/approvals/abc");
    assert_eq!(response.header("location"), Some("/approvals/abc"));
    let cookie = response.header("set-cookie").unwrap();
    assert!(cookie.ends_with("; HttpOnly; SameSite=Strict") && !cookie.contains(&token));
    for next in ["//other.test", "https://other.test", "/%5Cother.test", "/%09/other.test"] {
        assert_eq!(sign_in(next).header("location"), Some("/"), "{next}");
    }
    assert_eq!(sign_in(&"x".repeat(200)).status, 413);
    assert_eq!(send(&server, "GET /", &[("Host", "other.test")], "").status, 403);
}

#[test]
fn a_decision_needs_the_sessions_own_form_from_the_consoles_own_page() {
    let home = Home::with(LAB);
    let (server, token) = (home.listen(&[]), home.token("--owner"));
    let (browser, other) = (Browser::sign_in(&server, &token), Browser::sign_in(&server, &token));
    let page = hold(&home, "lab_make", json!({"name": "made"}));
    for csrf in ["", &other.csrf] {
        let form = format!("decision=approve&csrf={csrf}");
        assert_eq!(browser.post_raw(&page, &[], &form).status, 403);
    }
    let form = format!("decision=approve&csrf={}", browser.csrf);
    for header in [
        ("Origin", "https://other.test"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "same-site"),
    ] {
        assert_eq!(browser.post_raw(&page, &[header], &form).status, 403, "{header:?}");
    }
    assert_eq!(browser.get(&format!("{page}?{form}")).status, 200);
    assert_eq!(browser.post(&page, "decision=perhaps").status, 400);
    assert_eq!(home.json(&["approvals"])[0]["status"], "pending");
    assert_eq!(browser.post_raw(&page, &[("Origin", &server.url)], &form).status, 303);
}

#[test]
fn a_session_ends_with_its_token_its_time_its_place_or_signing_out() {
    let home = Home::with(LAB);
    let server = home.listen(&["--limit=console-sessions=3"]);
    let (kept, revoked) = (home.token("--owner"), home.token("--owner"));
    let [oldest, left, stays, lost] =
        [&kept, &kept, &kept, &revoked].map(|token| Browser::sign_in(&server, token));
    assert_eq!([&left, &lost].map(|it| it.get("/audit").status), [200, 200]);
    assert!(left.post("/sign-out", "").header("set-cookie").unwrap().contains("Max-Age=0"));
    home.run(&["token", "revoke", &revoked]).succeeds();
    assert!(lost.get("/audit").body.contains("has been revoked. You need"));
    assert!(oldest.get("/audit").body.contains("Newer ones may have taken its place"));
    let statuses = [oldest, left, stays, lost].map(|it| it.get("/audit").status);
    assert_eq!(statuses, [401, 401, 200, 401]);

    let server = home.listen(&["--limit=console-session-lifetime=200ms"]);
    let response = send(&server, "POST /sign-in", &[], &format!("token={kept}"));
    let cookie = [("Cookie", response.header("set-cookie").unwrap())];
    wait_for("its end", || (send(&server, "GET /audit", &cookie, "").status == 401).then_some(()));
    assert!(send(&server, "GET /audit", &cookie, "").body.contains("too old"));
}

#[test]
fn a_session_outlives_its_process_and_the_store_holds_nothing_that_opens_it() {
    let home = Home::with(LAB);
    let (first, token) = (home.listen(&["--limit=console-sessions=2"]), home.token("--owner"));
    let Browser { cookie, csrf, .. } = Browser::sign_in(&first, &token);
    // A session that has ended gives way before an older one that has not.
    let revoked = home.token("--owner");
    Browser::sign_in(&first, &revoked);
    home.run(&["token", "revoke", &revoked]).succeeds();
    Browser::sign_in(&first, &token);
    drop(first);

    let server = home.listen(&[]);
    let browser = Browser { server: &server, cookie, csrf };
    let page = hold(&home, "lab_make", json!({"name": "made"}));
    assert_eq!(browser.post(&page, "decision=approve").status, 303);

    let store = home.open_store();
    let mut rows = store.prepare("SELECT hash, token FROM console_sessions").unwrap();
    let rows = rows.query_map([], |row| Ok([row.get::<_, String>(0)?, row.get(1)?])).unwrap();
    let stored = Vec::from_iter(rows.flat_map(Result::unwrap));
    assert_eq!(stored.len(), 4);
    for value in stored {
        let cookie = format!("housekey={value}");
        assert_eq!(send(&server, "GET /audit", &[("Cookie", &cookie)], "").status, 401);
        assert_eq!(send(&server, "POST /sign-in", &[], &format!("token={value}")).status, 401);
    }
}

#[test]
fn a_link_cannot_pose_as_a_choice_and_errors_have_plain_headings() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    let page = hold(&home, "lab_make", json!({"name": "made"}));
    let body = browser.get(&format!("{page}?decision=always&free=name")).body;
    assert!(!body.contains("data-chosen") && !body.contains(" checked"));

    let heading = |response: Response| between(&response.body, "<h1>", "<").to_owned();
    assert_eq!(heading(browser.get("/approvals/none")), "There is nothing here");
    assert_eq!(heading(browser.post("/rules", "id=none")), "That cannot be done");
    assert_eq!(heading(browser.post(&page, "decision=perhaps")), "That could not be read");
}

#[test]
fn it_works_behind_a_proxy_that_adds_tls() {
    let home = Home::with(LAB);
    let (server, token) = (home.listen(&["--behind-proxy"]), home.token("--owner"));
    let origin = ("Origin", "https://hub.test");
    for told_by in
        [("Host", "hub.test"), ("X-Forwarded-Host", "hub.test"), ("Sec-Fetch-Site", "same-origin")]
    {
        let response =
            send(&server, "POST /sign-in", &[origin, told_by], &format!("token={token}"));
        let cookie = response.header("set-cookie").unwrap();
        assert!(cookie.starts_with("__Host-") && cookie.ends_with("; Secure"), "{cookie}");
        assert_eq!(send(&server, "GET /audit", &[("Cookie", cookie)], "").status, 200);
    }
}

#[test]
fn it_decides_for_other_processes_and_only_once() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    let call = home.start(&["call", "--as", "careful", "lab_make", r#"{"name": "made"}"#]);
    let id = home.pending_approval();
    assert_eq!(browser.get("/live/pending").json(), json!([id]));
    assert!(browser.get(&format!("/live/cards?ids={id}")).body.contains("Make a folder"));
    let page = format!("/approvals/{id}");
    assert_eq!(browser.post(&page, "decision=approve").header("location"), Some(&*page));
    call.finish().succeeds();
    assert!(home.path("made").exists());
    assert_eq!(browser.post(&page, "decision=reject").status, 409);

    let page = hold(&home, "lab_make", json!({"name": "refused"}));
    browser.post(&page, "decision=reject");
    assert!(browser.get(&page).body.contains("Rejected"));
    home.call("careful", "lab_make", json!({"name": "refused"})).exits(1).prints("rejected");
}

#[test]
fn an_agents_text_is_masked_and_stays_text() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    let text = "<marquee>\u{202e}txt";
    let page = hold(&home, "lab_make", json!({"name": text, "pin": "pin-481516"}));
    home.call("reader", "lab_propose", json!({"name": "x", "reason": "<marquee>"})).succeeds();
    home.call("reader", text, json!({})).exits(1);
    for path in ["/", &page, "/proposals", "/audit", "/audit?outcome=%3Cmarquee%3E"] {
        let body = browser.get(path).body;
        assert!(body.contains("marquee"), "{path}");
        assert!(!["<marquee", "\u{202e}", "481516"].iter().any(|it| body.contains(it)), "{path}");
    }
    assert!(browser.get(&page).body.contains(r"\u202etxt"));
}

#[test]
fn a_call_that_a_new_rule_lets_run_is_neither_expired_nor_approved() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    let page = hold(&home, "lab_run", json!({"command": "touch t2"}));
    browser.post(&hold(&home, "lab_run", json!({"command": "touch t1"})), "decision=always");
    home.call("careful", "lab_run", json!({"command": "touch t2"})).succeeds();

    let body = browser.get(&page).body;
    assert!(between(&body, r#"class="verdict""#, "</p>").contains("Allowed by a rule or grant"));
    home.run(&["approvals", "--all"]).succeeds().prints("allowed by a rule or grant");
}

#[test]
fn a_hidden_secret_is_named_apart_from_the_arguments() {
    let home = Home::with(LAB);
    home.run_with_input(&["secret", "set", "lab", "KEY"], "a-stored-secret").succeeds();
    let server = home.listen(&[]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    let page = hold(&home, "lab_make", json!({"name": "x a-stored-secret"}));

    let sentence = "`name` holds the secret `KEY` of `lab`";
    for path in [&page, "/audit"] {
        let body = browser.get(path).body;
        assert!(between(&body, r#"class="masked">"#, "\n").contains(sentence), "{path}");
    }
    for args in [&["approvals"][..], &["audit"], &["audit", "--verbose"]] {
        home.run(args).succeeds().prints(&format!("\n  hidden     {sentence}\n"));
    }
}

#[test]
fn always_allow_learns_the_rule_that_was_shown_until_it_is_revoked() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    let page = hold(&home, "lab_run", json!({"command": "git status --short"}));
    assert_eq!(between(&browser.get(&page).body, r#"class="rule">"#, "<"), "git status");
    assert_eq!(browser.post(&page, "decision=always&for=soon").status, 400);
    assert_eq!(browser.post(&page, "decision=always&for=1d").status, 303);
    let rule = &home.json(&["rules"])[0];
    assert!(rule["rule"] == "git status" && rule["expires_at"].is_string(), "{rule}");

    assert!(browser.get("/rules").body.contains("git status"));
    browser.post("/rules", &format!("id={}", rule["id"].as_str().unwrap()));
    assert_eq!(home.json(&["rules"]), json!([]));
    let token = &home.json(&["token", "list"])[0];
    for filter in ["--outcome=approved", "--tool=rule_revoke"] {
        assert_eq!(home.audit(&[filter]).last().unwrap()["token"], token["id"], "{filter}");
    }
}

#[test]
fn access_proposals_and_status_show_the_store() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    let holdings = |query: &str| -> Vec<String> {
        let body = browser.get(&format!("/access?{query}")).body;
        body.split("<td ").skip(1).map(|cell| between(cell, "data-is=\"", "\"").into()).collect()
    };
    assert_eq!(holdings("find=lab_make"), ["asks", "none"]);
    assert_eq!(holdings("find=lab_say&account=reader"), ["allowed"]);
    let status = browser.get("/status").body;
    assert!(status.contains(">down<") && status.contains("NOT_SET") && status.contains(">up<"));

    home.call("reader", "lab_propose", json!({"name": "backup", "reason": "why not"})).succeeds();
    assert!(browser.get("/proposals").body.contains("why not"));
    browser.post("/proposals", "service=lab&name=backup");
    assert_eq!(home.json(&["tools", "--proposed"]), json!([]));
}

#[test]
fn the_audit_is_filtered_and_paged_newest_first() {
    let home = Home::with(LAB);
    let server = home.listen(&["--limit=console-rows=2"]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    for (account, tool) in [("reader", "a"), ("reader", "b"), ("careful", "c"), ("reader", "d")] {
        home.call(account, tool, json!({})).exits(1);
    }
    home.call("reader", "lab_say", json!({})).succeeds();
    let tools = |body: &str| -> Vec<String> {
        body.split("<summary>").skip(1).map(|row| between(row, "<code>", "<").into()).collect()
    };
    let first = browser.get("/audit?account=reader&outcome=denied&since=1h&tool=").body;
    assert_eq!(tools(&first), ["d", "b"]);
    let older = between(&first, r#"more" href=""#, "\"").replace("&#38;", "&");
    let second = browser.get(&format!("/audit{older}")).body;
    assert_eq!(tools(&second), column(&home.audit(&["--tool=a"]), "tool"));
    assert!(!second.contains("Older records"));
    assert_eq!(browser.get("/audit?since=never").status, 400);
}

#[test]
fn an_error_leads_back_to_the_page_that_it_arose_on() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let browser = Browser::sign_in(&server, &home.token("--owner"));
    for (response, status, back) in [
        (browser.get("/audit?from=soon"), 400, "/audit"),
        (browser.get("/activity?days=0"), 400, "/activity"),
        (browser.get("/access?account=nobody"), 409, "/access"),
        (browser.post("/status", "service=nothing"), 409, "/status"),
        (browser.get("/nowhere"), 404, "/"),
    ] {
        let link = between(&response.body, r#"class="button" href=""#, "\"");
        assert_eq!((response.status, link), (status, back));
        assert!(response.header("content-security-policy").is_some(), "{back}");
    }
}

#[test]
fn another_programs_cookie_does_not_hide_the_time_zone() {
    let home = Home::with(LAB);
    let server = home.listen(&[]);
    let mut browser = Browser::sign_in(&server, &home.token("--owner"));
    browser.cookie += "; other=é; housekey-zone=540:Unknown/Zone";
    assert_eq!(between(&browser.get("/audit").body, r#"id="zone">"#, "<"), "UTC+09");
}

#[test]
fn a_store_that_fails_is_told_apart_from_a_refusal() {
    let home = Home::with(LAB);
    let (server, token) = (home.listen(&["--limit=store-wait=100ms"]), home.token("--owner"));
    let browser = Browser::sign_in(&server, &token);
    let page = hold(&home, "lab_make", json!({"name": "made"}));
    let store = home.open_store();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    let response = browser.post(&page, "decision=reject");
    assert_eq!(response.status, 503, "{}", response.body);
    assert!(response.body.contains("the store failed"));

    store.execute_batch("ROLLBACK").unwrap();
    assert_eq!(browser.post(&page, "decision=reject").status, 303);
    assert_eq!(browser.post(&page, "decision=approve").status, 409);
}
