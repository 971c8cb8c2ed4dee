// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The protocol as another project's tunnel client meets it.

use std::net::TcpStream;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Error, HandshakeError, Message, WebSocket};

use super::Rig;
use crate::harness::{PATIENCE, Response, text_of, wait_for};

struct Peer(WebSocket<TcpStream>);

impl Peer {
    /// The error is the HTTP status.
    fn dial(rig: &Rig, token: &str) -> Result<Self, u16> {
        let address = rig.hub.address();
        let mut request = format!("ws://{address}/connect").into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(Error::Http(response))) => Err(response.status().as_u16()),
            Err(other) => panic!("{other}"),
        }
    }

    fn registered(rig: &Rig, revision: &str) -> Self {
        let mut peer = Self::dial(rig, &rig.token).unwrap();
        peer.send(&registration(revision, json!({"reader": ["get_*"]})));
        assert_eq!(peer.receive(), Ok(json!({"jsonrpc": "2.0", "id": 7, "result": {"ok": true}})));
        peer
    }

    fn send(&mut self, message: &Value) {
        self.0.send(Message::text(format!("{message:#}"))).unwrap();
    }

    /// The error is the close code.
    fn receive(&mut self) -> Result<Value, u16> {
        loop {
            match self.0.read().unwrap() {
                Message::Text(text) => return Ok(serde_json::from_str(&text).unwrap()),
                Message::Close(frame) => return Err(frame.unwrap().code.into()),
                _ => {}
            }
        }
    }

    /// Answers the next request, which must have this method, and returns its parameters.
    #[track_caller]
    fn answer(&mut self, method: &str, result: Value) -> Value {
        let mut messages = std::iter::repeat_with(|| self.receive().unwrap());
        let request = messages.find(|message| message.get("id").is_some()).unwrap();
        assert_eq!(request["method"], method);
        self.send(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
        request["params"].clone()
    }

    fn close_code(mut self) -> u16 {
        std::iter::repeat_with(|| self.receive()).find_map(Result::err).unwrap()
    }
}

fn registration(revision: &str, roles: Value) -> Value {
    let params = json!({"clientVersion": "other/1", "protocolVersion": revision, "roles": roles});
    json!({"jsonrpc": "2.0", "id": 7, "method": "hub/register", "params": params})
}

#[test]
fn a_client_of_either_era_is_served() {
    let capabilities = json!({"tools": {}});
    let info = json!({"name": "other", "version": "1"});
    let legacy =
        json!({"protocolVersion": "2025-03-26", "capabilities": capabilities, "serverInfo": info});
    let modern = json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities});
    for (revision, method, greeting) in
        [("2025-03-26", "initialize", legacy), ("2026-07-28", "server/discover", modern)]
    {
        let rig = Rig::new(&[]);
        let mut peer = Peer::registered(&rig, revision);
        // Made while the handshake is still to come, which it must wait for.
        let call = json!({"name": "laptop_get_time", "arguments": {}});
        let call = rig.hub.begin("/mcp", &rig.home.token("reader"), "tools/call", call);
        peer.answer(method, greeting);
        peer.answer(
            "tools/list",
            json!({"tools": [{"name": "get_time", "inputSchema": {"type": "object"}}]}),
        );
        let params =
            peer.answer("tools/call", json!({"content": [{"type": "text", "text": "noon"}]}));
        assert_eq!(params["_meta"]["hub/principal"], "reader");
        assert_eq!(text_of(&Response::read(call).json()), "noon");
    }
}

#[test]
fn answering_pings_keeps_an_idle_link_open() {
    let rig = Rig::new(&["--limit=tunnel-silence=3s"]);
    let mut peer = Peer::registered(&rig, "2025-11-25");
    // Three pings fill one span of silence. Reading answers them.
    let frames = std::iter::repeat_with(|| peer.0.read().unwrap());
    let open = frames.take_while(|frame| !frame.is_close());
    assert_eq!(open.filter(Message::is_ping).take(5).count(), 5);
}

#[test]
fn only_a_tunnels_token_opens_a_socket() {
    let rig = Rig::new(&["--limit=tunnel-unregistered=1,tunnel-register-wait=1h"]);
    for token in ["hk_unknown".to_owned(), rig.home.token("trusted"), rig.home.token("--owner")] {
        assert_eq!(Peer::dial(&rig, &token).err(), Some(401));
    }
    let bearer = format!("Bearer {}", rig.token);
    assert_eq!(Response::read(rig.hub.send("GET /connect", &[], "")).status, 401);
    let plain = rig.hub.send("GET /connect", &[("Authorization", &bearer)], "");
    assert_eq!(Response::read(plain).status, 426);
    let _waiting = Peer::dial(&rig, &rig.token).unwrap();
    assert_eq!(Peer::dial(&rig, &rig.token).err(), Some(503));
}

#[test]
fn a_socket_that_does_not_register_is_closed_and_replaces_nobody() {
    let hasty = Rig::new(&["--limit=tunnel-register-wait=50ms"]);
    assert_eq!(Peer::dial(&hasty, &hasty.token).unwrap().close_code(), 4004);

    let rig = Rig::new(&["--limit=tunnel-register-size=1KiB"]);
    let _tunnel = rig.connect(&[]);
    let with_roles = |roles| registration("2026-07-28", roles);
    for (first, code) in [
        (json!("hello"), -32600),
        (json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}), -32600),
        (with_roles(json!({"all": ["x"]})), -32602),
        (with_roles(json!({"Reader": ["x"]})), -32602),
        (with_roles(json!({"reader": ["("]})), -32602),
        (with_roles(json!({"reader": {"tool": ["x"]}})), -32602),
        (with_roles(json!(["reader"])), -32602),
        (with_roles(json!({"reader": vec!["x".repeat(100); 20]})), -32602),
    ] {
        let mut peer = Peer::dial(&rig, &rig.token).unwrap();
        peer.send(&first);
        assert_eq!(peer.receive().unwrap()["error"]["code"], code, "{first}");
        assert_eq!(peer.close_code(), 4004);
    }
    assert!(rig.call("trusted", "laptop_echo")["result"]["received"].is_object());
}

#[test]
fn each_dismissal_has_its_close_code() {
    let mut rig = Rig::new(&[]);
    let first = Peer::registered(&rig, "2026-07-28");
    let second = Peer::registered(&rig, "2026-07-28");
    assert_eq!(first.close_code(), 4000);

    rig.set_laptop("archived: true");
    assert_eq!(second.close_code(), 4002);
    assert_eq!(Peer::dial(&rig, &rig.token).err(), Some(403));
    rig.set_laptop("");

    let peer = Peer::registered(&rig, "2026-07-28");
    rig.set_laptop("timeout_ms: 5000");
    assert_eq!(peer.close_code(), 1012);

    let peer = Peer::registered(&rig, "2026-07-28");
    rig.set_laptop("timeout_ms: 5000, description: Keeps its socket");
    rig.revoke();
    assert_eq!(peer.close_code(), 4001);
    assert_eq!(Peer::dial(&rig, &rig.token).err(), Some(401));

    rig.token = rig.home.token("--service=laptop");
    let peer = Peer::registered(&rig, "2026-07-28");
    rig.home.apply("services: {}");
    assert_eq!(peer.close_code(), 4001);
}

#[test]
fn patterns_that_would_take_too_much_memory_are_refused() {
    let rig = Rig::new(&[]);
    let each_fits =
        json!({"reader": vec![r"\w{100}"; 10], "other": {"prompts": vec![r"\w{100}"; 10]}});
    for roles in [each_fits, json!({"reader": ["a(?P>0)?(?P>0)?"]})] {
        let mut peer = Peer::dial(&rig, &rig.token).unwrap();
        peer.send(&registration("2025-11-25", roles));
        let reply = peer.receive().unwrap();
        assert!(reply["error"]["message"].to_string().contains("too much memory"), "{reply}");
    }
}

#[test]
fn a_secret_that_a_tunnel_repeats_is_in_no_record_and_no_line_of_the_log() {
    let rig = Rig::new(&["--log=info"]);
    let mut peer = Peer::dial(&rig, &rig.token).unwrap();
    peer.send(&registration("2025-11-25", json!({"reader": [format!("({}", rig.token)]})));
    assert_eq!(peer.close_code(), 4004);
    let line = rig.hub.process.stderr_line("does not compile");
    let record = wait_for("the record", || {
        rig.home.audit(&[]).iter().map(Value::to_string).find(|it| it.contains("does not compile"))
    });
    assert!(!line.contains(&rig.token) && !record.contains(&rig.token), "{line}\n{record}");
}
