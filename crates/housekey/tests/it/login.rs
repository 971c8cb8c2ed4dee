// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `login`, `logout` and `auth: oauth`.

mod provider;
mod providers;
mod rotation;
mod web;
mod wiki;

use std::collections::HashMap;
use std::io::Write;
use std::net::TcpStream;

use serde_json::json;
use url::Url;

use self::wiki::Wiki;
use crate::harness::{Home, Process, column, is_error, text_of, wait_for};

const ADVICE: &str = "log in with `housekey login wiki`";

fn config(wiki: &Wiki, auth: &str) -> String {
    format!(
        "services:\n  wiki: {{kind: proxy, endpoint: '{}/mcp', auth: {auth}, log_bodies: true, \
         reveal_secrets: true}}\n\
         service_accounts:\n  claude: {{grants: {{wiki: [all]}}}}\n",
        wiki.origin
    )
}

/// Where the browser is sent once the owner has agreed.
fn consent(login: &Process) -> Url {
    let page = Url::parse(login.stderr_line("/authorize?").trim()).unwrap();
    let asked: HashMap<_, _> = page.query_pairs().collect();
    format!("{}?code=the-code&state={}", asked["redirect_uri"], asked["state"]).parse().unwrap()
}

fn log_in(home: &Home, more: &[&str]) {
    let mut login = home.start(&[&["login", "wiki"], more].concat());
    login.write(&format!("\n{}\n", consent(&login)));
    login.finish().succeeds().prints("Logged in to wiki.");
}

fn logged_in() -> (Wiki, Home) {
    let wiki = Wiki::start();
    let home = Home::with(&config(&wiki, "oauth"));
    log_in(&home, &[]);
    (wiki, home)
}

fn status(home: &Home) -> String {
    home.run(&["status"]).stdout
}

#[test]
fn a_login_by_browser_reaches_a_hub_that_is_already_serving() {
    let wiki = Wiki::start();
    let home = Home::with(&config(&wiki, "oauth"));
    assert!(status(&home).contains(ADVICE), "{}", status(&home));
    let mut session = home.serve("claude", &[]);
    assert!(session.tool_names().is_empty());

    let login = home.start(&["login", "wiki", "--json"]);
    let redirect = consent(&login);
    let mut browser = TcpStream::connect(redirect.authority()).unwrap();
    write!(browser, "GET /callback?{} HTTP/1.1\r\n\r\n", redirect.query().unwrap()).unwrap();
    assert_eq!(login.finish().succeeds().json(), json!({"service": "wiki", "issuer": wiki.origin}));

    wait_for("the tool", || session.tool_names().pop());
    assert_eq!(text_of(&session.call("wiki_whoami", json!({}))), "you are wiki-access-1");
    assert!(column(&home.audit(&[]), "tool").contains(&"login"));
}

#[test]
fn racing_processes_refresh_once_and_no_file_holds_a_token() {
    let (wiki, home) = logged_in();
    let mut sessions = [(); 3].map(|()| home.serve("claude", &[]));
    for session in &mut sessions {
        assert!(!is_error(&session.call("wiki_whoami", json!({}))));
    }
    wiki.state().is_expired = true;
    let calls = sessions
        .each_mut()
        .map(|session| [(); 3].map(|()| session.send_call("wiki_whoami", json!({}))));
    for (mut session, ids) in sessions.into_iter().zip(calls) {
        for id in ids {
            assert_eq!(text_of(&session.reply(id)), "you are wiki-access-2");
        }
        session.process.finish().succeeds();
    }
    assert_eq!(wiki.state().refreshes, 1);

    assert!(json!(home.audit(&[])).to_string().contains("you are"));
    for file in std::fs::read_dir(home.data_dir()).unwrap() {
        let path = file.unwrap().path();
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        assert!(!text.contains("wiki-access") && !text.contains("wiki-refresh"), "{path:?}");
    }
}

#[test]
fn when_refresh_fails_the_call_and_status_say_to_log_in() {
    let (wiki, home) = logged_in();
    let mut session = home.serve("claude", &[]);
    assert!(!is_error(&session.call("wiki_whoami", json!({}))));
    wiki.state().is_revoked = true;
    for _ in 0..2 {
        let reply = session.call("wiki_whoami", json!({}));
        assert!(is_error(&reply) && text_of(&reply).contains(ADVICE), "{reply}");
    }
    assert!(status(&home).contains(ADVICE));
    assert_eq!(wiki.state().refreshes, 1);

    log_in(&home, &[]);
    assert!(!is_error(&session.call("wiki_whoami", json!({}))));
}

#[test]
fn another_auth_another_origin_and_logout_each_wipe_the_tokens() {
    let (wiki, home) = logged_in();
    let apply = |yaml: &str| {
        home.write("housekey.yaml", yaml);
        home.run(&["apply", "--yes", "--allow-destructive"]).succeeds();
    };
    for detour in [config(&wiki, "headers"), config(&Wiki::start(), "oauth")] {
        home.call("claude", "wiki_whoami", json!({})).succeeds();
        apply(&detour);
        apply(&config(&wiki, "oauth"));
        assert!(status(&home).contains("not signed in"));
        log_in(&home, &[]);
    }
    home.run(&["logout", "wiki"]).succeeds();
    assert!(status(&home).contains("not signed in"));
    home.run(&["logout", "wiki"]).exits(1).says("is not logged in");
}

#[test]
fn a_login_that_an_apply_overtakes_stores_nothing() {
    let wiki = Wiki::start();
    let home = Home::with(&config(&wiki, "oauth"));
    let mut login = home.start(&["login", "wiki"]);
    let redirect = consent(&login);
    home.write("housekey.yaml", config(&wiki, "headers"));
    home.run(&["apply", "--yes", "--allow-destructive"]).succeeds();
    login.write(&format!("{redirect}\n"));
    login.finish().exits(1).says("has been changed");
    home.run(&["login", "wiki"]).exits(1).says("`auth: oauth`");
}

#[test]
fn a_remote_hub_keeps_the_tokens_and_the_client_registered_by_hand() {
    let wiki = Wiki::start();
    let home = Home::with(&config(&wiki, "oauth"));
    let server = home.listen(&[]);
    let owner = home.json(&["token", "issue", "--owner"]);
    let laptop = Home::empty().env("HOUSEKEY_TOKEN", owner["token"].as_str().unwrap());
    let laptop = laptop.env("HOUSEKEY_CLIENT_SECRET", "secret");
    log_in(&laptop, &["--hub", &server.url, "--client-id", "mine"]);
    home.call("claude", "wiki_whoami", json!({})).succeeds();
    wiki.state().client = None;
    log_in(&home, &[]);
    assert_eq!(wiki.state().client.as_deref(), Some("Basic bWluZTpzZWNyZXQ="));
}

#[test]
fn a_wrong_address_or_none_fails_the_login() {
    let home = Home::with(&config(&Wiki::start(), "oauth"));
    home.run(&["login", "wikki"]).exits(1).says("wikki");
    home.run(&["login", "wiki", "--timeout", "0"]).exits(1).says("not completed");
    let stale = "http://127.0.0.1/callback?code=the-code&state=old\n";
    home.run_with_input(&["login", "wiki"], stale).exits(1).says("does not belong to this sign-in");
}
