// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Lines that are not, or are only just, JSON-RPC.

use std::thread;
use std::time::Duration;

use crate::client::{Channel, Client};
use crate::wire::{Era, INVALID_REQUEST, PARSE_ERROR};

cases! {
    fn invalid_json(client) {
        client.ask("{\"jsonrpc\": \"2.0\", \"method\n").is_error((), PARSE_ERROR);
    }

    fn invalid_request(client) {
        let line = "{\"jsonrpc\": \"2.0\", \"method\": 1, \"params\": \"bar\"}\n";
        client.ask(line).is_error((), INVALID_REQUEST);
    }

    fn invalid_utf8(client) {
        let line = client.era.echo(1, "@");
        let (before, after) = line.split_once('@').unwrap();
        client.ask([before.as_bytes(), b"\xff\xfe", after.as_bytes()].concat()).is_refusal();
    }

    fn byte_order_mark(client) {
        client.ask(format!("\u{feff}{}", client.era.echo(1, "hi"))).says(1, "hi");
    }

    fn noise_then_a_byte_order_mark(client) {
        client.send(format!("oops\n\u{feff}{}", client.era.echo(1, "hi")));
        client.reply().is_error((), PARSE_ERROR);
        client.reply().says(1, "hi");
    }

    fn crlf(client) {
        client.ask(client.era.echo(1, "hi").replace('\n', "\r\n")).says(1, "hi");
    }

    fn blank_lines(client) {
        client.send("\n\r\n  \n");
        client.settle();
    }

    fn lone_surrogate(client) {
        let reply = client.ask(client.era.echo(1, "@").replace('@', r"\ud800"));
        assert!(reply.0["id"] == 1 || reply.0["error"].is_object(), "{reply:?}");
    }

    fn deep_nesting(client) {
        let nest = "[".repeat(100_000) + &"]".repeat(100_000);
        client.ask(client.era.echo(1, "@").replace("\"@\"", &nest)).is_refusal();
    }

    fn split_byte_by_byte(client) {
        for byte in client.era.echo(1, "é€😀").bytes() {
            client.send([byte]);
            thread::sleep(Duration::from_millis(1));
        }
        client.reply().says(1, "é€😀");
    }

    // Two peers that answer each other's errors never stop.
    fn responses_and_errors_get_no_answer(client) {
        for line in [
            r#"{"jsonrpc": "2.0", "id": 5, "result": {}}"#,
            r#"{"jsonrpc": "2.0", "id": 5, "error": {"code": -32601, "message": "no"}}"#,
            r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "no"}}"#,
            r#"{"jsonrpc": "2.0", "error": {"code": -32700, "message": "no"}}"#,
        ] {
            client.send(format!("{line}\n"));
            client.settle();
        }
    }
}

#[test]
fn only_a_long_message_widens_the_pipes() {
    Client::run(Era::Stateless, Channel::Pipes, |client| {
        let [narrow, _] = client.pipe_sizes();
        // The system may have larger pages, or let no pipe grow.
        let (own, _) = std::io::pipe().unwrap();
        let wide = rustix::pipe::fcntl_setpipe_size(own, narrow.max(256 << 10)).unwrap_or(narrow);
        for (bytes, size) in [(1000, narrow), (4 << 20, wide)] {
            let text = "x".repeat(bytes);
            client.ask(client.era.echo(1, &text)).says(1, &text);
            client.settle();
            assert_eq!(client.pipe_sizes(), [size; 2]);
        }
    });
}
