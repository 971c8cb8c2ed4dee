// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Server-sent events: however a stream arrives, the decoder finds what a plain reading of the
//! whole stream finds.

#![no_main]

#[path = "../../crates/mcp-client/src/http/events.rs"]
#[expect(dead_code, reason = "the client uses more of it")]
mod events;

/// Stands for the client's module, and keeps what the decoder passes on of an oversized event.
mod incoming {
    #[derive(Debug, Default)]
    pub struct IdScanner(pub Vec<u8>);

    impl IdScanner {
        pub fn feed(&mut self, bytes: &[u8]) {
            self.0.extend(bytes);
        }
    }
}

use events::{Decoder, Event};

#[derive(Debug, PartialEq)]
enum Found {
    Message(Vec<u8>),
    Endpoint(Vec<u8>),
    Oversized(Vec<u8>),
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [limit, chunk_size, stream @ ..] = input else { return };
    let limit = usize::from(*limit);
    let mut decoder = Decoder::new(limit);
    let mut found = Vec::new();
    for chunk in stream.chunks(usize::from(*chunk_size) + 1) {
        decoder.feed(chunk, |event| match event {
            Event::Message(data) => found.push(Found::Message(data)),
            Event::Endpoint(data) => found.push(Found::Endpoint(data)),
            Event::Oversized(scanner) => found.push(Found::Oversized(scanner.0)),
        });
    }
    assert_eq!(found, read_whole(stream, limit));
});

/// As the HTML standard reads a stream, but for three liberties that the decoder takes: any line
/// may start with a byte order mark, `data` needs its colon, and a blank event is none.
fn read_whole(stream: &[u8], limit: usize) -> Vec<Found> {
    let mut found = Vec::new();
    let mut kind: &[u8] = b"";
    let mut data_lines = Vec::new();
    for mut line in lines(stream) {
        while let Some(rest) = line.strip_prefix("\u{feff}".as_bytes()) {
            line = rest;
        }
        if let Some(value) = line.strip_prefix(b"data:") {
            data_lines.push(value.strip_prefix(b" ").unwrap_or(value));
        } else if let Some(value) = line.strip_prefix(b"event:") {
            kind = value.strip_prefix(b" ").unwrap_or(value);
        } else if line == b"event" {
            kind = b"";
        } else if line.is_empty() {
            let data = std::mem::take(&mut data_lines).join(&b'\n');
            match std::mem::take(&mut kind) {
                _ if data.len() > limit => {
                    found.push(Found::Oversized([&data[..], b"\n"].concat()))
                }
                _ if data.trim_ascii().is_empty() => {}
                b"" | b"message" => found.push(Found::Message(data)),
                b"endpoint" => found.push(Found::Endpoint(data)),
                _ => {}
            }
        }
    }
    found
}

/// The lines that have ended.
fn lines(mut stream: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    while let Some(end) = stream.iter().position(|byte| b"\r\n".contains(byte)) {
        let (line, rest) = stream.split_at(end);
        lines.push(line);
        stream = rest.strip_prefix(b"\r\n").unwrap_or(&rest[1..]);
    }
    lines
}
