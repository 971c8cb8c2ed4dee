// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! JSON-RPC framing: a stream is cut into the same lines however it arrives, and a line is
//! malformed exactly when JSON-RPC says so.

#![no_main]

use std::io::Read;

use mcp_core::Message;
use mcp_core::internal::{Line, Lines};
use serde::de::IgnoredAny;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [limit, most_per_read, stream @ ..] = input else { return };
    let limit = usize::from(*limit);
    let mut expected = Vec::new();
    for line in stream.split(|&byte| byte == b'\n') {
        if line.len() > limit || !line.trim_ascii().is_empty() {
            expected.push((line.to_vec(), line.len() > limit));
        }
        check_message(line);
    }
    assert_eq!(read(stream, limit, u64::from(*most_per_read) + 1), expected);
});

/// Each line of `stream`, and whether it was too long.
fn read(mut stream: &[u8], limit: usize, most_per_read: u64) -> Vec<(Vec<u8>, bool)> {
    let (mut lines, mut found) = (Lines::new(limit), Vec::new());
    while !lines.is_exhausted() {
        let count = (&mut stream).take(most_per_read).read(lines.space()).unwrap();
        lines.filled(count);
        while let Some(line) = lines.next_line() {
            match line {
                Line::Whole(line) => found.push((line.to_vec(), false)),
                Line::TooLong { part, is_first: true, .. } => found.push((part.to_vec(), true)),
                Line::TooLong { part, .. } => found.last_mut().unwrap().0.extend(part),
            }
        }
    }
    found
}

fn check_message(line: &[u8]) {
    let message = Message::parse(line);
    let text = str::from_utf8(line).unwrap_or_default().trim_start_matches('\u{feff}').trim_ascii();
    if serde_json::from_str::<IgnoredAny>(text).is_err() {
        assert!(message.is_malformed(), "what is not JSON was taken");
    }
    let Ok(value) = serde_json::from_str::<Value>(text) else { return };
    assert!(!message.is_handshake() || value["method"] == "initialize");
    // Written out again, it has no key twice.
    assert_eq!(Message::parse(value.to_string().as_bytes()).is_malformed(), !is_message(&value));
}

fn is_message(value: &Value) -> bool {
    if value.is_array() {
        return true;
    }
    if !value["method"].is_string() {
        return value.get("result").is_some() || !value["error"].is_null();
    }
    let is_id = |id: &Value| id.is_string() || id.to_string().parse::<i128>().is_ok();
    value["jsonrpc"] == "2.0" && value.get("id").is_none_or(is_id)
}
