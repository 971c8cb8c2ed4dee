// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finds a message that follows other text on its line, as after a `print` with no line break.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Mutex;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::lock;

/// How many of the latest messages to the server are recognised when it prints them.
const REMEMBERED: usize = 256;
/// How much of each message goes into its fingerprint.
const FINGERPRINT_BYTES: usize = 1 << 10;

/// The prefixes of the methods that only a server sends.
const SERVER_METHODS: [&str; 9] = [
    "elicitation/",
    "notifications/message",
    "notifications/progress",
    "notifications/prompts/",
    "notifications/resources/",
    "notifications/subscriptions/",
    "notifications/tools/",
    "roots/",
    "sampling/",
];

/// Tells a server's own message from one of the client's that the server prints, as in
/// `received: {...}`. The answer to a question may have the same id as a call in flight.
#[derive(Debug, Default)]
pub struct Noise {
    sent: Mutex<VecDeque<u64>>,
}

/// The top of a message, read without building what is in it.
#[derive(Deserialize)]
struct Outline {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    method: Option<String>,
    result: Option<ResultOutline>,
}

/// The fields that mark the answer to a form, and to a request for sampling.
#[derive(Deserialize)]
struct ResultOutline {
    action: Option<IgnoredAny>,
    model: Option<IgnoredAny>,
}

impl Noise {
    /// Remembers a message that is written to the server.
    pub fn note_sent(&self, message: &str) {
        let mut sent = lock(&self.sent);
        if sent.len() == REMEMBERED {
            sent.pop_front();
        }
        sent.push_back(fingerprint(message.as_bytes()));
    }

    /// The server's message at the end of `line`, if other text stands before it.
    pub fn message_after_text<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let line = line.trim_ascii();
        let message = line.get(start_of_last_object(line).filter(|&start| start > 0)?..)?;
        let outline: Outline = serde_json::from_slice(message).ok()?;
        let is_from_server = match (outline.method, outline.result) {
            (Some(method), _) => SERVER_METHODS.iter().any(|start| method.starts_with(start)),
            (None, Some(result)) => result.action.is_none() && result.model.is_none(),
            (None, None) => true,
        };
        (is_from_server && !lock(&self.sent).contains(&fingerprint(message))).then_some(message)
    }
}

/// Whether `message` is a reply with a result.
pub fn is_result(message: &str) -> bool {
    serde_json::from_str(message).is_ok_and(|outline: Outline| outline.result.is_some())
}

fn fingerprint(message: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write_usize(message.len());
    hasher.write(message.get(..FINGERPRINT_BYTES).unwrap_or(message));
    hasher.finish()
}

/// Reads backwards, since the text before the object may hold any quotes and braces.
fn start_of_last_object(line: &[u8]) -> Option<usize> {
    let mut rest = line.strip_suffix(b"}")?;
    let mut depth = 1_usize;
    let mut is_in_string = false;
    while depth > 0 {
        let (before, found) = rest.split_at(memchr::memrchr3(b'"', b'{', b'}', rest)?);
        rest = before;
        match found.first()? {
            b'"' => {
                let backslashes = rest.iter().rev().take_while(|&&byte| byte == b'\\').count();
                if backslashes % 2 == 0 {
                    is_in_string = !is_in_string;
                }
            }
            _ if is_in_string => {}
            b'}' => depth += 1,
            _ => depth -= 1,
        }
    }
    Some(rest.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_reply_is_found_after_any_text(
            text in r#"[\\"{}\[\]aé][\\"{}\[\]aé ]{0,12}"#, inner in r#"[\\"{}aé ]{0,12}"#,
        ) {
            let reply = json!({"jsonrpc": "2.0", "id": 1, "result": {"a": [{"b": inner}]}});
            let (reply, line) = (reply.to_string(), format!("{text}{reply}\r"));
            let found = Noise::default().message_after_text(line.as_bytes());
            prop_assert_eq!(found, Some(reply.as_bytes()));
        }
    }
}
