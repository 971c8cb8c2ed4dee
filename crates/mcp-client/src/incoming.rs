// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Parses what a server sends, and recovers what it can from a malformed message.

use std::borrow::Cow;
use std::collections::BTreeMap;

use mcp_core::internal::{TooDense, check_density};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::secrets::Secrets;
use crate::{Error, ErrorKind};

/// A longer message is parsed on another thread, so that other tasks go on meanwhile.
const LONG_MESSAGE_BYTES: usize = 256 << 10;

/// A request, notification or response.
#[derive(Debug, Deserialize)]
pub(crate) struct Message {
    /// Required, which tells a message from a line of JSON logging.
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    pub(crate) id: Option<Value>,
    pub(crate) method: Option<String>,
    pub(crate) params: Option<Value>,
    #[serde(default, deserialize_with = "even_if_null")]
    pub(crate) result: Option<Value>,
    pub(crate) error: Option<Value>,
}

/// The members of a result, each still as text.
pub(crate) type Members = BTreeMap<String, Box<RawValue>>;

pub(crate) enum Parsed {
    One(Message),
    Batch(Vec<Message>),
    /// The result of the request with this id.
    Page(u64, Members),
}

/// Bytes that gave no message.
pub(crate) struct Unreadable {
    /// The request that they answer, if they look like a response.
    pub(crate) response_id: Option<u64>,
    pub(crate) cause: Cause,
}

pub(crate) enum Cause {
    NotJson(serde_json::Error),
    TooDense(TooDense),
}

impl Cause {
    pub(crate) fn describe(&self, secrets: &Secrets) -> Error {
        match self {
            Self::NotJson(error) => {
                let problem = secrets.hide(&error.to_string());
                Error::protocol(format!("the server's reply is not readable JSON: {problem:.200}"))
            }
            Self::TooDense(error) => {
                Error::new(ErrorKind::Limit, format!("the server's reply {error}"))
                    .with_may_have_acted(true)
            }
        }
    }
}

/// Parses `bytes`, unless they would take both more than `allowance` and many times their size.
/// The result of a request in `for_pages` is left as text.
pub(crate) async fn read(
    bytes: &[u8],
    allowance: usize,
    for_pages: Vec<u64>,
) -> Result<Parsed, Unreadable> {
    if bytes.len() < LONG_MESSAGE_BYTES {
        return read_now(bytes, allowance, &for_pages);
    }
    let bytes = bytes.to_vec();
    let reading = tokio::task::spawn_blocking(move || read_now(&bytes, allowance, &for_pages));
    // It fails only when the runtime is shutting down.
    reading.await.unwrap_or(Ok(Parsed::Batch(Vec::new())))
}

fn read_now(bytes: &[u8], allowance: usize, for_pages: &[u64]) -> Result<Parsed, Unreadable> {
    let checked = check_density(bytes, allowance).map_err(Cause::TooDense);
    let parsed = checked.and_then(|()| parse(bytes, for_pages).map_err(Cause::NotJson));
    parsed.map_err(|cause| {
        let mut scanner = IdScanner::default();
        scanner.feed(bytes);
        Unreadable { response_id: scanner.response_id(), cause }
    })
}

fn parse(bytes: &[u8], for_pages: &[u64]) -> Result<Parsed, serde_json::Error> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii();
    let text = match std::str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => String::from_utf8_lossy(bytes),
    };
    if text.starts_with('[') {
        return from_json(&text).map(Parsed::Batch);
    }
    if !for_pages.is_empty()
        && let Some((id, members)) = parse_page(&text)
        && for_pages.contains(&id)
    {
        return Ok(Parsed::Page(id, members));
    }
    from_json(&text).map(Parsed::One)
}

/// The id and the result of a reply that is a success.
fn parse_page(text: &str) -> Option<(u64, Members)> {
    #[derive(Deserialize)]
    struct Page {
        #[serde(rename = "jsonrpc")]
        _version: IgnoredAny,
        id: Value,
        result: Members,
        method: Option<IgnoredAny>,
        error: Option<IgnoredAny>,
    }

    let page: Page = serde_json::from_str(text).ok()?;
    if page.method.is_some() || page.error.is_some() {
        return None;
    }
    Some((own_id(&page.id)?, page.result))
}

/// Reads a server's JSON, also if it has half a surrogate pair.
pub(crate) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_str(text).or_else(|error| {
        if !text.contains("\\u") {
            return Err(error);
        }
        serde_json::from_str(&replace_lone_surrogates(text))
    })
}

/// One of the client's own ids, which some servers return as a string.
pub(crate) fn own_id(id: &Value) -> Option<u64> {
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// JavaScript servers write half a pair when they cut a string short inside an emoji.
fn replace_lone_surrogates(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.find('\\').map(|start| rest.split_at(start)) {
        mended.push_str(plain);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ if escape.starts_with("\\\\") => (2, false),
            _ => (1, false),
        };
        let (escape, after) = escape.split_at(length);
        mended.push_str(if is_lone { "\u{FFFD}" } else { escape });
        rest = after;
    }
    mended + rest
}

/// Finds which request an unreadable or oversized message answers, in constant memory, so that the
/// request fails at once instead of timing out. The id may come last.
#[derive(Debug, Default)]
pub(crate) struct IdScanner {
    /// The top level, without what is nested in it, white space and quotes: `{result:,id:7}`.
    outline: Vec<u8>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl IdScanner {
    const MAX_OUTLINE_BYTES: usize = 512;

    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let mut is_kept = self.depth <= 1;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.is_in_string => self.is_escaped = true,
                b'"' => {
                    self.is_in_string = !self.is_in_string;
                    is_kept = false;
                }
                b',' if self.is_in_string => is_kept = false,
                _ if self.is_in_string => {}
                b'{' | b'[' => {
                    is_kept = self.depth == 0;
                    self.depth += 1;
                }
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => is_kept &= !byte.is_ascii_whitespace(),
            }
            if is_kept && self.outline.len() < Self::MAX_OUTLINE_BYTES {
                self.outline.push(byte);
            }
        }
    }

    /// The id, if what was fed looks like a response.
    pub(crate) fn response_id(&self) -> Option<u64> {
        let outline = String::from_utf8_lossy(&self.outline);
        let fields = outline.strip_prefix('{')?.trim_end_matches('}').split(',');
        let field = |key| fields.clone().find_map(|field| field.strip_prefix(key));
        field("jsonrpc:")?;
        field("result:").or_else(|| field("error:"))?;
        field("id:")?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_scanner_finds_the_outer_id_wherever_the_input_is_cut(
            text in r#"[\\"{}\[\],:id0-9é ]{0,20}"#, id: u64, cut in 0usize..80, is_first: bool,
        ) {
            let result = json!({"id": 1, "text": text, "list": [{"id": 2}, text]});
            let message = if is_first {
                format!(r#"{{"jsonrpc": "2.0", "id": {id}, "result": {result}}}"#)
            } else {
                format!(r#"{{"result":{result},"jsonrpc":"2.0","id":"{id}"}}"#)
            };
            let (head, tail) = message.as_bytes().split_at(cut.min(message.len()));
            let mut scanner = IdScanner::default();
            scanner.feed(head);
            scanner.feed(tail);
            prop_assert_eq!(scanner.response_id(), Some(id));
        }

        #[test]
        fn any_run_of_escapes_is_read_as_utf16_would_be(
            units in prop::collection::vec(
                prop::sample::select(vec![0x5C, 0x75, 0xE9, 0xD83D, 0xDE00]), 0..8,
            ),
        ) {
            let escape = |unit: &u16| match unit {
                0x5C => "\\\\".to_owned(),
                0x75 => "u".to_owned(),
                _ => format!("\\u{unit:04x}"),
            };
            let text: String = units.iter().map(escape).collect();
            let line = format!(r#"{{"jsonrpc":"2.0","id":1,"result":"{text}"}}"#);
            let Ok(Parsed::One(message)) = parse(line.as_bytes(), &[]) else { panic!("{line}") };
            prop_assert_eq!(message.result, Some(String::from_utf16_lossy(&units).into()));
        }
    }
}
