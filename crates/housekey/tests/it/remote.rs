// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `--hub URL` and `bridge`, from a home that has no store.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Home, Session, WORKSHOP, column, is_error, text_of, wait_for};

fn with_token(token: &str) -> Home {
    Home::empty().env("HOUSEKEY_TOKEN", token)
}

#[test]
fn the_owner_runs_a_hub_from_elsewhere() {
    let home = Home::empty();
    let server = home.listen(&[]);
    let laptop = with_token(&home.token("--owner"));
    let hub = format!("--hub={}", server.url);
    laptop.write("housekey.yaml", WORKSHOP);
    laptop.run(&[&hub, "diff"]).succeeds().prints("reader gains homelab.echo.say");
    laptop.run(&[&hub, "apply", "--yes"]).succeeds();
    assert_eq!(laptop.json(&[&hub, "diff"])["steps"], json!([]));

    let token =
        laptop.json(&[&hub, "token", "issue", "careful"])["token"].as_str().unwrap().to_owned();
    let call = json!({"name": "shop_make", "arguments": {"name": "made"}});
    let waiting = server.begin("/mcp", &token, "tools/call", call);
    laptop.run(&[&hub, "approve", &home.pending_approval()]).succeeds();
    assert!(!is_error(&crate::harness::Response::read(waiting).json()));
    assert_eq!(column(&laptop.audit(&[&hub, "--account=careful"]), "outcome"), ["approved", "ok"]);

    laptop.run(&[&hub, "approve", "nothing"]).exits(1).says("no approval `nothing`");
    laptop.run(&[&hub, "call", "--as=careful", "shop_say"]).exits(2).says("--hub");
    with_token(&token).run(&[&hub, "approvals"]).exits(1).says("owner's token");
    with_token("hk_wrong").run(&[&hub, "approvals"]).exits(1).says("refused the token");
    Home::empty().run(&[&hub, "approvals"]).exits(2).says("HOUSEKEY_TOKEN");
    assert!(!laptop.data_dir().exists());
}

#[test]
fn a_bridge_carries_calls_progress_and_changes_and_outlives_a_restart() {
    let home = Home::with(WORKSHOP);
    let server = home.listen(&[]);
    let token = home.token("careful");
    let laptop = with_token(&token);
    let mut session = Session::open(laptop.start(&["bridge", "--hub", &server.url]));
    assert_eq!(session.tool_names(), ["shop_make", "shop_say"]);
    assert_eq!(session.call("shop_nope", json!({}))["error"]["code"], -32602);
    assert!(is_error(&session.call("shop_say", json!({"text": 1}))));
    wait_for("both refusals", || (home.audit(&["--account=careful"]).len() == 2).then_some(()));

    let call = json!({"name": "shop_make", "arguments": {"name": "made"}, "_meta": {"progressToken": "p"}});
    let id = session.send("tools/call", call);
    session.notification("notifications/progress");
    home.run(&["approve", &home.pending_approval()]).succeeds();
    assert!(!is_error(&session.reply(id)));

    home.apply(&WORKSHOP.replace(r#"[reader, "all:approval"]"#, "[reader]"));
    session.notification("notifications/tools/list_changed");
    assert_eq!(session.tool_names(), ["shop_say"]);

    let address = server.address().to_owned();
    server.process.signal(Signal::TERM);
    server.process.wait().succeeds();
    let _server = home.listen_on(&address, &[]);
    assert_eq!(text_of(&session.call("shop_say", json!({"text": "back"}))).trim(), "back");

    home.run(&["token", "revoke", &token]).succeeds();
    let refused = session.call("shop_say", json!({"text": "x"}));
    assert!(refused["error"]["message"].as_str().unwrap().contains("revoked"), "{refused}");
    session.process.finish().succeeds();
}

#[test]
fn a_bridge_may_offer_one_service() {
    let home = Home::with(WORKSHOP);
    let (server, laptop) = (home.listen(&[]), with_token(&home.token("reader")));
    let bridge = laptop.start(&["bridge", "--hub", &format!("{}/mcp/shop", server.url)]);
    assert_eq!(Session::open(bridge).tool_names(), ["say"]);
    laptop.run(&["bridge"]).exits(2).says("--hub");
}

/// Only there does `SSL_CERT_FILE` say what to trust.
#[cfg(target_os = "linux")]
#[test]
fn tls_is_served_and_a_renewed_certificate_is_taken_up() {
    let home = Home::with(WORKSHOP);
    let renew = || {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        home.write("key.pem", made.signing_key.serialize_pem());
        home.write("cert.pem", made.cert.pem());
        made.cert.pem()
    };
    let first = renew();
    let server = home.listen(&["--tls-cert=cert.pem", "--tls-key=key.pem"]);
    let laptop = with_token(&home.token("--owner")).env("SSL_CERT_FILE", "trusted.pem");
    let status = |trusted: &str| {
        laptop.write("trusted.pem", trusted);
        laptop.run(&["status", "--hub", &server.url])
    };
    assert!(server.url.starts_with("https://"));
    status(&first).succeeds().prints("shop");

    let second = renew();
    status(&second).succeeds();
    status(&first).exits(1).says("certificate");
    home.write("key.pem", "half written");
    status(&second).succeeds();
}
