// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `token`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Home, Response, WORKSHOP, column, wait_for};

#[test]
fn a_token_is_shown_once_listed_and_revoked() {
    let home = Home::with(WORKSHOP);
    let issued = home.json(&["token", "issue", "reader"]);
    assert_eq!(Vec::from_iter(issued.as_object().unwrap().keys()), ["expires_at", "id", "token"]);
    let (id, token) = (issued["id"].as_str().unwrap(), issued["token"].as_str().unwrap());

    assert_eq!(column(home.json(&["token", "list"]).as_array().unwrap(), "id"), [id]);
    assert!(!home.run(&["token", "list"]).prints("in 90 days").stdout.contains(token));

    home.run(&["token", "revoke", id]).succeeds();
    assert_eq!(home.json(&["token", "list"]), json!([]));
    home.run(&["token", "revoke", id]).exits(1).says(id);
}

#[test]
fn stdout_holds_the_token_alone() {
    let home = Home::with("services: {laptop: {}}");
    for holder in ["--owner", "--service=laptop"] {
        let output = home.run(&["token", "issue", holder]).succeeds();
        assert!(output.stdout.starts_with("hk_") && output.stdout.split_whitespace().count() == 1);
    }
    home.run(&["token", "issue", "nobody"]).exits(1).says("nobody");
}

/// The id and the value of a new token.
fn issue(home: &Home, holder: &str, label: &str) -> (String, String) {
    let issued = home.json(&["token", "issue", holder, "--label", label]);
    ["id", "token"].map(|key| issued[key].as_str().unwrap().to_owned()).into()
}

fn listed(home: &Home, id: &str) -> Value {
    let tokens = home.json(&["token", "list"]);
    tokens.as_array().unwrap().iter().find(|token| token["id"] == id).unwrap().clone()
}

fn await_use(home: &Home, id: &str) -> Value {
    wait_for("a use", || Some(listed(home, id)["last_used_at"].clone()).filter(Value::is_string))
}

#[test]
fn a_label_is_one_short_line_without_a_token() {
    let home = Home::with(WORKSHOP);
    let (id, token) = issue(&home, "reader", " Zoë's laptop\u{202e} ");
    assert_eq!(listed(&home, &id)["label"], "Zoë's laptop\u{202e}");
    home.run(&["token", "list"]).prints(r"Zoë's laptop\u202e").prints("not seen");
    for label in [" ", "a\nb", &"x".repeat(65), &format!("was {token}")] {
        home.run(&["token", "issue", "reader", "--label", label]).exits(1).says("a label");
    }
    assert_eq!(home.json(&["token", "list"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_record_names_its_token_also_after_that_is_revoked() {
    let home = Home::with(WORKSHOP);
    let (agent_id, agent) = issue(&home, "careful", "laptop");
    let (owner_id, owner) = issue(&home, "--owner", "phone");
    let server = home.listen(&["--approval-wait=0"]);
    let remote = Home::empty().env("HOUSEKEY_TOKEN", &owner);
    let hub = format!("--hub={}", server.url);

    server.call("/mcp", &agent, "shop_say", json!({"text": "hi"}));
    server.call("/mcp", &agent, "shop_nope", json!({}));
    server.call("/mcp", &agent, "shop_make", json!({"name": "made"}));
    remote.run(&[&hub, "approve", &home.pending_approval()]).succeeds();
    server.call("/mcp", &agent, "shop_make", json!({"name": "made"}));
    remote.run(&[&hub, "token", "revoke", "nothing"]).exits(1);
    server.call("/mcp/housekey", &owner, "token_revoke", json!({"id": 1}));
    remote.run(&[&hub, "token", "revoke", &agent_id]).succeeds();
    home.run(&["token", "revoke", &owner_id]).succeeds();
    server.process.signal(Signal::TERM);
    server.process.wait().succeeds();

    let records = home.audit(&[]);
    let named_by = |id: &str, label: &str| {
        let named = records.iter().filter(|it| it["token"] == id && it["token_label"] == label);
        let mut outcomes = column(named, "outcome");
        outcomes.sort_unstable();
        outcomes
    };
    assert_eq!(named_by(&agent_id, "laptop"), ["denied", "ok", "ok", "pending"]);
    assert_eq!(named_by(&owner_id, "phone"), ["approved", "invalid", "invalid", "ok"]);
    let listing = home.run(&["audit", "-v"]).succeeds();
    assert!(
        listing.stdout.contains(&format!("token      {agent_id} laptop")),
        "{}",
        listing.stdout
    );
    let by_hand = records.iter().rfind(|it| it["arguments"]["id"] == owner_id).unwrap();
    assert_eq!((&by_hand["tool"], by_hand.get("token")), (&json!("token_revoke"), None));
}

#[test]
fn the_last_use_is_kept_without_a_write_for_each_call_or_a_new_epoch() {
    let home = Home::with(WORKSHOP);
    let [(used, token), (idle, _)] = ["a", "b"].map(|label| issue(&home, "reader", label));
    let server = home.listen(&[]);
    let epoch = || std::fs::read(home.data_dir().join("housekey.epoch")).unwrap();
    let before = epoch();

    let call = || server.call("/mcp", &token, "shop_say", json!({"text": "hi"}));
    call();
    await_use(&home, &used);
    let forget = "UPDATE token_details SET last_used_at = NULL";
    home.open_store().execute(forget, []).unwrap();
    assert!((0..5).all(|_| call().status == 200));
    server.process.signal(Signal::TERM);
    server.process.wait().succeeds();
    assert!(listed(&home, &used)["last_used_at"].is_null());
    assert!(listed(&home, &idle)["last_used_at"].is_null());
    assert_eq!(epoch(), before);
}

#[test]
fn a_monitor_reads_status_and_metrics_and_nothing_else() {
    let home = Home::with(WORKSHOP);
    let (id, token) = issue(&home, "--monitor", "prometheus");
    let (server, owner) = (home.listen(&[]), home.token("--owner"));
    let records = home.audit(&[]).len();
    let bearer = format!("Bearer {token}");
    let get = |path| Response::read(server.send(path, &[("Authorization", &bearer)], "")).status;

    // `status` reads the state too if a client on its machine has servers of its own.
    let watcher = Home::empty().env("HOUSEKEY_TOKEN", &token);
    watcher.write(".cursor/mcp.json", r#"{"mcpServers": {"own": {"command": "true"}}}"#);
    watcher.run(&["--hub", &server.url, "status"]).succeeds().prints("shop");
    watcher.run(&["--hub", &server.url, "approvals"]).exits(1).says("owner's token");
    assert_eq!(get("GET /metrics"), 200);
    await_use(&home, &id);

    let tools = |token| server.request("/mcp/housekey", token, "tools/list", json!({})).json();
    assert_eq!(column(tools(&token)["result"]["tools"].as_array().unwrap(), "name"), ["status"]);
    let all = tools(&owner);
    for tool in column(all["result"]["tools"].as_array().unwrap(), "name") {
        let reply = server.call("/mcp/housekey", &token, tool, json!({})).json();
        let is_refused =
            reply["error"]["message"].as_str().is_some_and(|it| it.contains("monitor"));
        assert_eq!(is_refused, tool != "status", "{tool}: {reply}");
    }
    for path in ["/mcp", "/mcp/shop", "/hook"] {
        assert_eq!(server.request(path, &token, "tools/list", json!({})).status, 403, "{path}");
    }
    assert_eq!(get("GET /connect"), 401);
    let sign_in = Response::read(server.send("POST /sign-in", &[], &format!("token={token}")));
    assert_eq!((sign_in.status, sign_in.header("set-cookie")), (401, None));
    assert_eq!(home.audit(&[]).len(), records);

    // Earlier releases take a row of `tokens` that names nobody for the owner's.
    assert!(
        !home
            .open_store()
            .prepare("SELECT 1 FROM tokens WHERE id = $1")
            .unwrap()
            .exists([&id])
            .unwrap()
    );
    let known = listed(&home, &id);
    assert_eq!((&known["owner"], &known["monitor"]), (&json!(false), &json!(true)));
    home.run(&["token", "list"]).prints("a monitor");
    let both = json!({"owner": true, "monitor": true});
    assert_eq!(
        server.call("/mcp/housekey", &owner, "token_issue", both).json()["result"]["isError"],
        true
    );
    home.run(&["token", "revoke", &id]).succeeds();
    assert_eq!(get("GET /metrics"), 401);
}
