// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Streamable HTTP: detection, headers, streams, redirects and what errors may say.

use axum::response::{IntoResponse, Response};
use mcp_client::{Client, Endpoint, ErrorKind, Request, Revision};
use serde_json::json;

use crate::mock::{Mock, Seen, events, open_events, status, with_status};
use crate::{discovered, initialized, options, options_with, result, soon, text};

const SECRET: &str = "hunter2-hunter2";

/// A modern server whose other methods are `answer`'s.
async fn modern(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Mock {
    Mock::start(move |seen| match seen.what().as_str() {
        "server/discover" => seen.result(discovered()),
        _ => answer(seen),
    })
    .await
}

async fn meeting_the_probe_with(answer: fn(&Seen) -> Response) -> Mock {
    Mock::start(move |seen| match seen.what().as_str() {
        "server/discover" => answer(seen),
        "initialize" => seen.result(initialized()),
        _ => status(405),
    })
    .await
}

#[tokio::test]
async fn a_refused_probe_falls_back() {
    let answers: [fn(&Seen) -> Response; 8] = [
        |_| with_status(400, "Bad Request"),
        |_| with_status(500, "java.lang.IllegalStateException"),
        |seen| seen.error(500, -32603, "Missing handler for request type: server/discover"),
        |seen| seen.error(400, -32000, "No valid session ID provided"),
        |seen| seen.error(200, -32601, "unknown"),
        |seen| seen.error(404, -32601, "unknown"),
        |seen| seen.error(500, -32602, "invalid"),
        |_| status(202),
    ];
    for answer in answers {
        let mock = meeting_the_probe_with(answer).await;
        let client = Client::connect(mock.endpoint(), options()).await.unwrap();
        assert_eq!(client.server().revision(), Revision::V2025_06_18);
        assert_eq!(mock.seen("initialize")[0].header("mcp-protocol-version"), None);
    }
}

#[tokio::test]
async fn what_says_nothing_of_the_era_does_not_fall_back() {
    let answers: [fn(&Seen) -> Response; 6] = [
        |_| status(401),
        |seen| seen.error(403, -32600, "forbidden"),
        |_| status(429),
        |_| status(503),
        |seen| seen.error(400, -32020, "header"),
        |seen| seen.error(400, -32022, "version"),
    ];
    for answer in answers {
        let mock = meeting_the_probe_with(answer).await;
        let error = Client::connect(mock.endpoint(), options()).await.unwrap_err();
        assert!(error.status().is_some() && mock.all().len() == 1, "{error}");
    }
}

#[tokio::test]
async fn the_reply_is_found_after_empty_events_and_comments() {
    let mock = modern(|seen| {
        let reply = result(&seen.json(), text("hi"));
        events(format!(
            "id: 1\ndata: \n\n: alive\n\ndata: oops\n\nevent: message\r\ndata: {reply}\r\n\r\n"
        ))
    });
    let mock = mock.await;
    let client = Client::connect(mock.endpoint(), options()).await.unwrap();
    assert_eq!(client.call_tool("t", json!({})).await.unwrap().to_text(), "hi");
}

#[tokio::test]
async fn a_failed_call_says_whether_it_may_have_acted_and_is_never_repeated() {
    type Answer = fn(&Seen) -> Response;
    let cases: [(Answer, _, _); 8] = [
        (|_| events("id: 1\nretry: 1\ndata:\n\n"), ErrorKind::Disconnected, true),
        (|_| status(502), ErrorKind::Http, true),
        (|_| status(429), ErrorKind::Http, false),
        (|_| status(401), ErrorKind::Unauthorized, false),
        (|_| "<html>".into_response(), ErrorKind::Protocol, true),
        (|seen| seen.error(200, -32603, "broke"), ErrorKind::Reply, true),
        (|seen| seen.result(text(&"x".repeat(2000))), ErrorKind::Limit, true),
        (
            |seen| events(format!("data: {}\n\n", result(&seen.json(), text(&"x".repeat(2000))))),
            ErrorKind::Limit,
            true,
        ),
    ];
    for (answer, kind, may_have_acted) in cases {
        let mock = modern(answer).await;
        let options = options_with(|limits| limits.message_bytes = 1000);
        let client = Client::connect(mock.endpoint(), options).await.unwrap();
        let error = client.call_tool("t", json!({})).await.unwrap_err();
        assert_eq!((error.kind(), error.may_have_acted()), (kind, may_have_acted), "{error}");
        client.close().await;
        assert_eq!(mock.all().len(), 2);
    }
}

#[tokio::test]
async fn dropping_a_modern_call_closes_its_stream_and_posts_nothing() {
    let (streams, mut opened) = tokio::sync::mpsc::unbounded_channel();
    let mock = modern(move |_| {
        let (sender, response) = open_events();
        streams.send(sender).unwrap();
        response
    });
    let mock = mock.await;
    let client = Client::connect(mock.endpoint(), options()).await.unwrap();
    let stream = tokio::select! {
        reply = client.call_tool("t", json!({})) => panic!("{reply:?}"),
        stream = opened.recv() => stream.unwrap(),
    };
    soon(stream.closed()).await;
    client.close().await;
    assert_eq!(mock.all().len(), 2);
}

#[tokio::test]
async fn arguments_are_mirrored_once_a_mismatch_has_led_to_the_list() {
    let mock = modern(|seen| match (seen.what().as_str(), seen.header("mcp-param-folder")) {
        ("tools/list", _) => {
            let schema = |kind| json!({"type": "object", "properties": {"f": {"type": kind, "x-mcp-header": "Folder"}}});
            let tools = [("café", "string"), ("broken", "number")]
                .map(|(name, kind)| json!({"name": name, "inputSchema": schema(kind)}));
            seen.result(json!({"tools": tools}))
        }
        (_, Some(value)) => seen.result(text(value)),
        (_, None) => seen.error(400, -32020, "missing"),
    });
    let mock = mock.await;
    let endpoint = mock.endpoint().with_header("X-Who", "all").unwrap();
    let client = Client::connect(endpoint, options()).await.unwrap();
    let request =
        Request::call_tool("café", json!({"f": "a\nb"})).with_header("X-Who", "me").unwrap();
    assert_eq!(json!(client.send(request).await.unwrap()), text("=?base64?YQpi?="));
    let call = &mock.seen("tools/call")[1];
    assert_eq!(call.header("mcp-name"), Some("=?base64?Y2Fmw6k=?="));
    assert_eq!(call.headers.get_all("x-who").iter().collect::<Vec<_>>(), ["me"]);
    assert_eq!(mock.seen("tools/list")[0].header("x-who"), Some("all"));
    assert_eq!(client.list_tools().await.unwrap().skipped[0].entry["name"], "broken");

    let error = client.call_tool("café", json!({})).await.unwrap_err();
    assert_eq!((error.code(), mock.seen("tools/call").len()), (Some(-32020), 4));
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let other = Mock::start(|seen| seen.result(discovered())).await;
    let away = format!("{}/mcp?key={SECRET}", other.origin);
    let mock = Mock::start(move |seen| match seen.uri.path() {
        "/mcp" => with_status(307, [("location", "/mcp/")]),
        "/mcp/" => seen.result(discovered()),
        "/loop" => with_status(308, [("location", "/loop")]),
        _ => with_status(307, [("location", away.as_str())]),
    });
    let mock = mock.await;
    let connect = |path| {
        let endpoint = Endpoint::new(&format!("{}{path}", mock.origin)).unwrap();
        Client::connect(endpoint.with_header("X-Key", SECRET).unwrap(), options())
    };
    connect("/mcp").await.unwrap();
    assert_eq!(mock.all()[1].header("x-key"), Some(SECRET));
    assert_eq!(connect("/loop").await.unwrap_err().status(), Some(308));
    let error = connect("/away").await.unwrap_err().to_string();
    assert!(error.contains(&other.origin) && !error.contains(SECRET), "{error}");
    assert!(other.all().is_empty());
}

#[tokio::test]
async fn no_error_holds_a_query_or_a_header() {
    let repeating = Mock::start(|seen| {
        let token = seen.header("authorization").unwrap().trim_start_matches("Bearer ");
        seen.error(500, -32603, &format!("{} failed for {token}", seen.uri))
    });
    let repeating = repeating.await;
    // Bound but not listening: it refuses, and no other test can take its port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let refusing = format!("http://{}", closed.local_addr().unwrap());
    for (origin, kind) in
        [(&repeating.origin, ErrorKind::Reply), (&refusing, ErrorKind::Unreachable)]
    {
        let endpoint = Endpoint::new(&format!("{origin}/p-{SECRET}/mcp?key=q%2B{SECRET}")).unwrap();
        let endpoint =
            endpoint.with_header("Authorization", &format!("Bearer h-{SECRET}")).unwrap();
        let error = Client::connect(endpoint.clone(), options()).await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(!format!("{error} {error:?} {endpoint:?}").contains("hunter2"), "{error}");
    }
    for error in [
        Endpoint::new(&format!("ftp://host/?key={SECRET}")).unwrap_err(),
        Endpoint::new(&format!("host/?key={SECRET}")).unwrap_err(),
        repeating.endpoint().with_header("X-Key", &format!("{SECRET}\r\nX: y")).unwrap_err(),
        repeating.endpoint().with_header(&format!("X-Key: {SECRET}"), "").unwrap_err(),
        repeating.endpoint().with_header("Mcp-Session-Id", SECRET).unwrap_err(),
    ] {
        assert!(
            error.kind() == ErrorKind::Invalid && !error.to_string().contains(SECRET),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_server_that_changes_its_era_closes_the_client() {
    let mock = modern(|seen| seen.error(400, -32000, "Bad Request: No valid session ID")).await;
    let client = Client::connect(mock.endpoint(), options()).await.unwrap();
    assert!(!client.call_tool("t", json!({})).await.unwrap_err().may_have_acted());
    assert!(client.is_closed());
}

#[tokio::test]
async fn a_redirect_that_is_not_followed_says_what_to_write() {
    let hidden = format!("/{SECRET}/");
    for (path, code, location, hint) in [
        ("/mcp".to_owned(), 301, "/mcp/".to_owned(), "end the URL's path with `/mcp/`"),
        (format!("{hidden}sse/"), 302, format!("{hidden}sse"), "end the URL's path with `/sse`"),
        (format!("/{SECRET}"), 301, hidden.clone(), "add `/` to the end of the URL's path"),
        (hidden, 301, format!("/{SECRET}"), "remove the `/` at the end of the URL's path"),
        ("/mcp".to_owned(), 303, format!("/{SECRET}"), "use the server's final URL"),
    ] {
        let mock = Mock::start(move |_| with_status(code, [("location", location.as_str())])).await;
        let endpoint = Endpoint::new(&format!("{}{path}", mock.origin)).unwrap();
        let error = Client::connect(endpoint, options()).await.unwrap_err().to_string();
        assert!(error.ends_with(hint) && !error.contains(SECRET), "{error}");
    }
}

#[tokio::test]
async fn a_refused_elicitation_capability_is_offered_bare_and_then_not_at_all() {
    let refusals: [fn(&Seen) -> Response; 3] = [
        |seen| seen.error(200, -32603, "Unrecognized field"),
        |_| with_status(400, "Invalid message format"),
        |_| status(500),
    ];
    for refuse in refusals {
        for taken in [json!({"elicitation": {}, "sampling": {}}), json!({"sampling": {}})] {
            let mock = Mock::start(move |seen| match seen.what().as_str() {
                "initialize" if seen.json()["params"]["capabilities"] == taken => {
                    seen.result(initialized())
                }
                "initialize" => refuse(seen),
                _ => status(405),
            });
            let mock = mock.await;
            let offered = json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}});
            Client::connect(mock.endpoint(), options().with_capabilities(offered)).await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_name_and_password_in_the_url_become_a_header() {
    let server = modern(|_| status(500)).await;
    let url = server.origin.replace("//", "//ada:p%40ss@");
    Client::connect(Endpoint::new(&url).unwrap(), options()).await.unwrap();
    let endpoint = Endpoint::new(&url).unwrap().with_header("Authorization", "Bearer b").unwrap();
    Client::connect(endpoint, options()).await.unwrap();
    let seen = server.seen("server/discover");
    assert_eq!(seen[0].header("authorization"), Some("Basic YWRhOnBAc3M="));
    assert_eq!(seen[1].header("authorization"), Some("Bearer b"));
    assert_eq!(seen[0].header("host"), server.origin.strip_prefix("http://"));
}
