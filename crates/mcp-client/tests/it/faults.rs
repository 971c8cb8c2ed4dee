// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Servers that say the wrong thing, or nothing.

use std::time::Duration;

use mcp_client::{Client, ErrorKind, Request, Revision, Transport};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::wire::Wire;
use crate::{initialized, object, options, options_with, result, soon, text};

#[tokio::test]
async fn what_is_not_a_reply_is_skipped_and_never_answered() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let (reply, ()) = tokio::join!(client.call_tool("t", json!({})), async {
        let request = wire.expect("tools/call").await;
        for noise in [
            "Listening on stdio".to_owned(),
            format!("received: {request}"),
            format!("forwarding {}", result(&request, text("another server's"))),
            json!({"level": 50, "id": request["id"], "error": "a log line"}).to_string(),
            json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32700}}).to_string(),
            json!({"jsonrpc": "2.0", "id": 999, "result": {}}).to_string(),
            json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": 1}).to_string(),
            "[INFO] [".repeat(500),
        ] {
            wire.send(noise).await;
        }
        let id_as_text = json!({"id": request["id"].to_string()});
        wire.send(format!("\u{FEFF}[{}]\r", result(&id_as_text, text("first")))).await;
        wire.send(result(&request, text("second"))).await;
    });
    assert_eq!(reply.unwrap().to_text(), "first");
    wire.expect_silence().await;
}

#[tokio::test]
async fn an_unreadable_reply_fails_its_call_at_once() {
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(9000), "]".repeat(9000));
    for (body, kind) in [
        (r#"{"value":NaN}"#, ErrorKind::Protocol),
        (&deep, ErrorKind::Protocol),
        ("[1]", ErrorKind::Protocol),
        (r#"{"content":"text"}"#, ErrorKind::Protocol),
        (r#"{"resultType":"task"}"#, ErrorKind::Protocol),
        (r#"{"resultType":"input_required"}"#, ErrorKind::Protocol),
        (&text(&"x".repeat(20_000)).to_string(), ErrorKind::Limit),
    ] {
        let (client, mut wire) = Wire::modern(options_with(|l| l.message_bytes = 20_000)).await;
        let (reply, ()) = tokio::join!(client.call_tool("t", json!({})), async {
            let id = &wire.expect("tools/call").await["id"];
            wire.send(format!(r#"{{"result":{body},"jsonrpc":"2.0","id":{id}}}"#)).await;
        });
        let error = reply.unwrap_err();
        assert_eq!((error.kind(), error.may_have_acted()), (kind, true), "{error}");
    }
}

#[tokio::test]
async fn a_reply_of_too_many_small_values_fails_its_own_call_only() {
    let (client, mut wire) = Wire::modern(options()).await;
    let values = r#"{"a":1},"#.repeat(200_000);
    let call = || client.call_tool("t", json!({}));
    let (dense, long, ()) = tokio::join!(biased; call(), call(), async {
        let id = &wire.expect("tools/call").await["id"];
        wire.send(format!(r#"{{"jsonrpc":"2.0","method":"x","params":[{values}0]}}"#)).await;
        wire.send(format!(r#"{{"result":{{"a":[{values}0]}},"jsonrpc":"2.0","id":{id}}}"#)).await;
        wire.answer("tools/call", text(&values)).await;
    });
    let error = dense.unwrap_err();
    assert_eq!((error.kind(), error.may_have_acted()), (ErrorKind::Limit, true), "{error}");
    assert_eq!(long.unwrap().to_text(), values);
}

#[tokio::test]
async fn the_pages_of_a_list_are_bounded_together() {
    let (client, mut wire) = Wire::modern(options()).await;
    let tool = json!({"name": "t", "x": vec![json!({"a": 1}); 50_000]});
    let pages = async {
        for page in 0..10 {
            wire.answer("tools/list", json!({"tools": [tool], "nextCursor": page})).await;
        }
    };
    let error = tokio::select! {
        listed = client.list_tools() => listed.unwrap_err(),
        () = pages => panic!("every page was taken"),
    };
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("memory"), "{error}");
}

#[tokio::test]
async fn an_oversized_line_fails_one_call_and_bad_utf8_fails_none() {
    let ((server_in, to_server), (from_server, mut server_out)) =
        (tokio::io::duplex(64), tokio::io::duplex(64));
    tokio::spawn(async move {
        let mut lines = BufReader::new(server_in).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            let request: Value = serde_json::from_str(&line).unwrap();
            let value = match (request["method"].as_str(), request["params"]["name"].as_str()) {
                (Some("initialize"), _) => initialized(),
                (_, Some("large")) => text(&"x".repeat(100_000)),
                (_, Some(_)) => text("caf~"),
                _ => continue,
            };
            let line = format!("{}\r\n", result(&request, value));
            let bytes: Vec<u8> = line.bytes().map(|b| if b == b'~' { 0xE9 } else { b }).collect();
            server_out.write_all(&bytes).await.unwrap();
        }
    });
    let options = options_with(|l| l.message_bytes = 1000).with_revision(Revision::V2025_11_25);
    let client =
        Client::connect(Transport::streams(from_server, to_server), options).await.unwrap();
    let (large, small) =
        tokio::join!(client.call_tool("large", json!({})), client.call_tool("small", json!({})));
    assert_eq!(large.unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(small.unwrap().to_text(), "caf\u{FFFD}");
}

#[tokio::test]
async fn unknown_fields_pass_both_ways_but_a_hops_own_do_not() {
    let (client, mut wire) = Wire::modern(options()).await;
    let number: Value = serde_json::from_str("123456789012345678901234567890.5").unwrap();
    let meta =
        json!({"a/b": 1, "progressToken": 9, "io.modelcontextprotocol/protocolVersion": "x"});
    let request = Request::call_tool("t", json!({"n": number}))
        .with_params(object(json!({"new": [null], "_meta": meta})))
        .with_capabilities(object(json!({"roots": {}})));
    let kept = json!({"content": [{"type": "new", "n": number}], "x": null, "_meta": {"c/d": 2}});
    let mut reply = kept.clone();
    reply["resultType"] = json!("complete");
    reply["_meta"]["io.modelcontextprotocol/serverInfo"] = json!({"name": "upstream"});
    let (received, sent) = tokio::join!(client.send(request), wire.answer("tools/call", reply));
    assert_eq!(received.unwrap(), object(kept));
    let meta = json!({
        "a/b": 1,
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"roots": {}},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    });
    let params = json!({"name": "t", "arguments": {"n": number}, "new": [null], "_meta": meta});
    assert_eq!(sent["params"], params);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_cancels_what_was_sent_and_takes_back_what_was_not() {
    let (client, mut wire) = Wire::legacy(options_with(|limits| limits.in_flight = 2)).await;
    let call = |name, seconds| {
        client.send(Request::call_tool(name, json!({})).with_timeout(Duration::from_secs(seconds)))
    };
    // The channel holds one message, and the test is not reading.
    let errors = tokio::join!(biased; call("sent", 3), call("queued", 2), call("waiting", 1));
    let errors = <[_; 3]>::from(errors).map(Result::unwrap_err);
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Timeout));
    assert_eq!(errors.map(|error| error.may_have_acted()), [true, false, false]);
    let sent = wire.expect("tools/call").await;
    assert_eq!(wire.expect("notifications/cancelled").await["params"]["requestId"], sent["id"]);
    wire.send(result(&sent, text("late"))).await;
    wire.expect_silence().await;
}

#[tokio::test]
async fn a_lost_connection_fails_calls_at_once() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let (during, _) =
        tokio::join!(
            client.call_tool("t", json!({})),
            async move { wire.expect("tools/call").await }
        );
    let (during, after) =
        (during.unwrap_err(), client.call_tool("t", json!({})).await.unwrap_err());
    assert_eq!((during.kind(), during.may_have_acted()), (ErrorKind::Disconnected, true));
    assert_eq!((after.kind(), after.may_have_acted()), (ErrorKind::Disconnected, false));
    assert_eq!(soon(client.closed()).await.kind(), ErrorKind::Disconnected);
}

#[tokio::test]
async fn dropping_the_last_clone_closes_the_channels() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let clone = client.clone();
    drop(client);
    wire.expect_silence().await;
    drop(clone);
    assert_eq!(wire.next().await, None);
}

fn error_without_id(code: i64) -> serde_json::Value {
    json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": "cannot read it"}})
}

#[tokio::test(start_paused = true)]
async fn an_error_with_no_id_fails_the_only_call_in_flight() {
    let (client, mut wire) = Wire::legacy(options()).await;
    for code in [-32700, -32600] {
        let (reply, ()) = tokio::join!(client.call_tool("t", json!({})), async {
            wire.expect("tools/call").await;
            wire.send(error_without_id(code)).await;
        });
        let error = reply.unwrap_err();
        assert_eq!((error.code(), error.may_have_acted()), (Some(code), true), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_with_no_id_that_may_be_about_another_message_fails_no_call() {
    // With one call, it may be about `notifications/initialized`.
    for (count, code) in [(1, -32601), (2, -32700)] {
        let (client, mut wire) = Wire::legacy(options()).await;
        let calls = (0..count).map(|_| client.call_tool("t", json!({})));
        let (replies, ()) = tokio::join!(futures_util::future::join_all(calls), async {
            let mut requests = Vec::new();
            for _ in 0..count {
                requests.push(wire.expect("tools/call").await);
            }
            wire.send(error_without_id(code)).await;
            tokio::time::sleep(std::time::Duration::from_secs(30)).await;
            for request in requests {
                wire.send(result(&request, text("late"))).await;
            }
        });
        assert!(replies.iter().all(Result::is_ok), "{replies:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_with_no_id_is_no_partys_reply_and_is_quoted_only_if_there_is_one_party() {
    let (client, mut wire) = Wire::legacy(options()).await;
    for (party, is_quoted) in [("a", true), ("b", false), ("a", false)] {
        let call = client.send(Request::call_tool("t", json!({})).with_party(party));
        let (reply, ()) = tokio::join!(call, async {
            wire.expect("tools/call").await;
            wire.send(error_without_id(-32700)).await;
        });
        let error = reply.unwrap_err();
        assert!(error.may_have_acted() && error.reply().is_none(), "{error:?}");
        assert_eq!(error.to_string().contains("cannot read it"), is_quoted, "{error}");
    }
}
