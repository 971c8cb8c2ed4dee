// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `webhook`, and the notices that reach a receiver on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use crate::harness::{Home, PATIENCE, WORKSHOP};

const TOPIC: &str = "secret-topic";

struct Hook {
    url: String,
    /// Each request's head, in lower case, and its body.
    requests: Receiver<(String, String)>,
}

impl Hook {
    fn answering(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://:password@{}/{TOPIC}", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
                while stream.read_line(&mut head).unwrap() > 2 {}
                let head = head.to_lowercase();
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                let mut body = vec![0; length.unwrap().parse().unwrap()];
                stream.read_exact(&mut body).unwrap();
                let _ = sender.send((head, String::from_utf8(body).unwrap()));
                let _ = write!(stream.get_mut(), "HTTP/1.0 {status} X\r\nLocation: /on\r\n\r\n");
            }
        });
        Self { url, requests }
    }

    fn next(&self) -> (String, String) {
        self.requests.recv_timeout(PATIENCE).unwrap()
    }

    fn next_json(&self) -> Value {
        serde_json::from_str(&self.next().1).unwrap()
    }
}

#[test]
fn each_approval_is_announced_once_whichever_process_raises_it() {
    let (home, hook) = (Home::with(WORKSHOP), Hook::answering(200));
    let mut session = home.serve("careful", &["--approval-wait=0"]);
    home.run(&["webhook", "set", &hook.url, "--console", "https://hub.test"]).succeeds();
    let call = |name| home.call("careful", "shop_make", json!({"name": name})).exits(1);
    call("written-by-the-agent");
    call("written-by-the-agent");
    let (notice, id) = (hook.next_json(), home.pending_approval());
    assert_eq!(notice["url"], format!("https://hub.test/approvals/{id}"));
    assert_eq!([&notice["account"], &notice["tool"]], ["careful", "shop_make"]);
    assert!(!notice.to_string().contains("written-by"));

    session.call("shop_make", json!({"name": "over-stdio"}));
    let over_stdio = hook.next_json();
    let server = home.listen(&["--approval-wait=0"]);
    server.call("/mcp", &home.token("careful"), "shop_make", json!({"name": "over-http"}));
    let over_http = hook.next_json();
    call("beside-a-listener");
    let notices = [notice, over_stdio, over_http, hook.next_json()];
    let approvals = home.json(&["approvals"]);
    assert_eq!(
        notices.map(|it| it["id"].clone()),
        [0, 1, 2, 3].map(|n| approvals[n]["id"].clone())
    );

    home.call("trusted", "shop_make", json!({"name": "allowed"})).succeeds();
    home.run(&["webhook", "delete"]).succeeds();
    call("unannounced");
    assert_eq!(hook.requests.try_iter().count(), 0);
    assert_eq!(home.json(&["webhook"]), Value::Null);
}

#[test]
fn ntfy_gets_text_with_a_link_to_click() {
    let (home, hook) = (Home::with(WORKSHOP), Hook::answering(200));
    let set = ["webhook", "set", "--format=ntfy", "--console=https://hub.test/"];
    home.run_with_input(&set, &format!("{}\n", hook.url)).succeeds();
    home.run(&["webhook", "test"]).succeeds();
    assert!(hook.next().1.starts_with("This is a test."));

    home.call("careful", "shop_make", json!({"name": "x"})).exits(1);
    let (head, body) = hook.next();
    assert!(head.starts_with(&format!("post /{TOPIC} ")) && head.contains("authorization: basic"));
    assert!(
        head.contains("title: housekey") && head.contains("click: https://hub.test/approvals/")
    );
    assert_eq!(body, "careful asks to call shop_make (risk: write).");
}

#[test]
fn a_test_says_how_the_receiver_answered_and_claims_no_more() {
    let (home, hook) = (Home::with(WORKSHOP), Hook::answering(202));
    for (format, note) in [("json", "`local_only`"), ("ntfy", "nobody subscribes")] {
        let set = home.json(&["webhook", "set", &hook.url, "--format", format]);
        let doubt = "answered 202. That does not show that the notice reached you";
        home.run(&["webhook", "test"]).succeeds().prints(doubt).prints(note);
        let tested = home.json(&["webhook", "test"]);
        assert!(set.as_object().unwrap().iter().all(|(key, value)| tested[key] == *value));
        assert!(tested["status"] == 202 && tested["note"].as_str().unwrap().contains(note));
    }
}

#[test]
fn a_failing_webhook_is_reported_without_its_url_and_the_approval_stands() {
    let home = Home::with(WORKSHOP).env("HOUSEKEY_LOG", "trace");
    let (moved, silent) = (Hook::answering(307), TcpListener::bind("127.0.0.1:0").unwrap());
    let silent = format!("http://{}/{TOPIC}", silent.local_addr().unwrap());
    let mut outputs = Vec::new();
    for (url, wait, problem) in [(&moved.url, "60", "answered 307"), (&silent, "0.2", "not answer")]
    {
        let limit = format!("--limit=webhook-wait={wait}");
        let arguments = json!({"name": wait}).to_string();
        let call = [&limit, "--approval-wait=0", "call", "--as=careful", "shop_make", &arguments];
        outputs.push(home.run(&["webhook", "set", url]).succeeds());
        outputs.push(home.run(&[&limit, "webhook", "test"]).exits(1).says(problem));
        outputs.push(home.run(&call).exits(1).says(problem).says("needs your approval"));
    }
    assert_eq!(moved.requests.try_iter().count(), 2);

    outputs.push(home.run(&["webhook", "set", &format!("ftp://hub.test/{TOPIC}")]).exits(1));
    outputs.push(home.run(&["webhook", "set", &silent, "--console=http://a:b@hub.test"]).exits(1));
    outputs.extend([home.run(&["webhook"]), home.run(&["--json", "audit"]).prints("webhook_set")]);
    assert!(!format!("{outputs:?}").contains(TOPIC), "{outputs:?}");
    for file in fs::read_dir(home.data_dir()).unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(TOPIC));
    }
}
