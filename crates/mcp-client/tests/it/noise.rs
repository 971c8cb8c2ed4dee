// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Servers that print other things among their messages, or print without pause.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mcp_client::{Client, ErrorKind, Options, Revision, Transport};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::{initialized, options, options_with, result, soon, text};

/// The server's end of a stream of lines.
struct Pipe(BufReader<DuplexStream>);

impl Pipe {
    async fn connect(options: Options) -> (Client, Self) {
        let (ours, theirs) = tokio::io::duplex(4 << 20);
        let (reader, writer) = tokio::io::split(theirs);
        let options = options.with_revision(Revision::V2025_11_25);
        let mut pipe = Self(BufReader::new(ours));
        let (client, _) =
            tokio::join!(Client::connect(Transport::streams(reader, writer), options), async {
                let request = pipe.request().await;
                pipe.print(format!("Starting...{}\n", result(&request, initialized()))).await;
                pipe.line().await
            });
        (client.unwrap(), pipe)
    }

    async fn line(&mut self) -> String {
        let mut line = String::new();
        soon(self.0.read_line(&mut line)).await.unwrap();
        line
    }

    async fn request(&mut self) -> Value {
        serde_json::from_str(&self.line().await).unwrap()
    }

    async fn print(&mut self, text: String) {
        self.0.write_all(text.as_bytes()).await.unwrap();
    }
}

#[tokio::test]
async fn a_reply_is_read_after_text_with_no_line_break() {
    let (client, mut pipe) = Pipe::connect(options_with(|l| l.message_bytes = 1000)).await;
    for before in ["working... ", "[INFO] ", r#"{"level":30}"#, r#"say "{"#, "50%\r"] {
        let (reply, ()) = tokio::join!(client.call_tool("t", json!({})), async {
            let request = pipe.request().await;
            pipe.print(format!("{before}{}\n", result(&request, text("}\"{")))).await;
        });
        assert_eq!(reply.unwrap().to_text(), "}\"{");
    }
    let (reply, ()) = tokio::join!(client.call_tool("t", json!({})), async {
        let request = pipe.request().await;
        pipe.print(format!("working{}\n", result(&request, text(&"x".repeat(2000))))).await;
    });
    assert_eq!(reply.unwrap_err().kind(), ErrorKind::Limit);
}

#[tokio::test]
async fn the_clients_own_messages_are_not_read_back_when_the_server_prints_them() {
    let (client, mut pipe) = Pipe::connect(options()).await;
    let (reply, ()) = tokio::join!(client.call_tool("t", json!({})), async {
        let call = pipe.request().await;
        pipe.print(format!("received: {call}\n")).await;
        let question = json!({"jsonrpc": "2.0", "id": call["id"], "method": "roots/list"});
        pipe.print(format!("asking{question}\n")).await;
        let refusal = pipe.line().await;
        assert!(refusal.contains("roots/list"), "{refusal}");
        pipe.print(format!("received: {refusal}")).await;
        pipe.print(format!("received: {}\n", result(&call, json!({"action": "accept"})))).await;
        pipe.print(format!("{}\n", result(&call, text("done")))).await;
    });
    assert_eq!(reply.unwrap().to_text(), "done");
}

#[tokio::test]
async fn other_tasks_run_during_a_flood() {
    const FLOOD: usize = 20_000;
    let heard = Arc::new(AtomicUsize::new(0));
    let count = heard.clone();
    let options =
        options().with_notifications(move |_, _| _ = count.fetch_add(1, Ordering::Relaxed));
    let (_client, mut pipe) = Pipe::connect(options).await;
    pipe.print("noise\n{\"jsonrpc\":\"2.0\",\"method\":\"x\"}\n".repeat(FLOOD)).await;
    let mut before = 0;
    while before < FLOOD {
        tokio::task::yield_now().await;
        let now = heard.load(Ordering::Relaxed);
        assert!(now - before < 500, "{} messages were read in one turn", now - before);
        before = now;
    }
}
