// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Writing JSON-RPC messages.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use mcp_catalog::{CacheHint, Content, Error, ErrorKind, Object};
use serde::Serialize;
use serde_json::Value;

use crate::id::Id;
use crate::{Revision, Task, meta};

/// The JSON-RPC error codes that MCP uses.
pub mod code {
    /// The message is not JSON.
    pub const PARSE_ERROR: i64 = -32700;
    /// The message is not a JSON-RPC request.
    pub const INVALID_REQUEST: i64 = -32600;
    /// The server or the revision has no such method.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The parameters are wrong, or name something that does not exist.
    pub const INVALID_PARAMS: i64 = -32602;
    /// The server is at fault.
    pub const INTERNAL_ERROR: i64 = -32603;
    /// There is no such resource. Not used since 2026-07-28.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// An HTTP header is missing or differs from the body.
    pub const HEADER_MISMATCH: i64 = -32020;
    /// The request needs a capability that the client did not declare.
    pub const MISSING_CAPABILITY: i64 = -32021;
    /// The server does not speak the request's revision.
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// The user must open a URL first. Only in 2025-11-25.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
}

/// The response to a request or a batch: one line of JSON.
#[derive(Debug)]
pub struct Reply {
    json: Vec<u8>,
    error_code: Option<i64>,
    layout: Layout,
    /// The lock is never taken. It keeps a reply `Sync` and safe to unwind through.
    pub(crate) task: Option<Box<Mutex<Task>>>,
}

/// Enough to answer the same requests again without reading the JSON.
#[derive(Debug)]
enum Layout {
    /// Where the start of the message, up to and with its id, ends.
    Single { head_end: usize },
    /// Where each member is, and where its start ends within it.
    Batch(Vec<(Range<usize>, usize)>),
}

/// A reply of this size is hardly larger than the error that would take its place.
pub(crate) const NEVER_WITHHELD: usize = 16 << 10;

/// A result, before the fields that every stateless result has are added.
#[derive(Default)]
pub(crate) struct Body {
    pub(crate) bulk: Bulk,
    pub(crate) fields: Object,
}

/// The large part of a result, which is written without becoming a [`Value`].
#[derive(Default)]
pub(crate) enum Bulk {
    #[default]
    Nothing,
    Content(Vec<Content>),
    /// A key, and its value as JSON.
    Json(&'static str, Arc<[u8]>),
}

/// What a stateless server adds to a result.
pub(crate) struct StatelessFields<'a> {
    pub(crate) result_type: &'static str,
    pub(crate) cache: Option<CacheHint>,
    pub(crate) server_info: &'a ServerInfo,
}

/// The server's name and version, also as the `_meta` of a result that has no other.
pub(crate) struct ServerInfo {
    pub(crate) fields: Object,
    meta_json: String,
}

impl Reply {
    /// The JSON, without a line break.
    pub fn json(&self) -> &[u8] {
        &self.json
    }

    /// The JSON, by value.
    pub fn into_json(self) -> Vec<u8> {
        self.json
    }

    /// The [`code`] of an error. `None` for a result or a batch.
    pub fn error_code(&self) -> Option<i64> {
        self.error_code
    }

    /// The task that this reply announces, which the transport must [run](Task::run). Only a server
    /// with [`tasks`](crate::ServerBuilder::tasks) has any.
    pub fn take_task(&mut self) -> Option<Task> {
        self.task.take()?.into_inner().ok()
    }

    pub(crate) fn result(
        id: &Id,
        body: Body,
        stateless_fields: Option<StatelessFields<'_>>,
    ) -> Self {
        let mut out = Writer::message(body.bulk.size_hint());
        out.field("id", id);
        let layout = Layout::Single { head_end: out.0.len() };
        out.key("result").result(body, stateless_fields);
        out.raw("}");
        Self { json: out.0, error_code: None, layout, task: None }
    }

    pub(crate) fn error(id: Option<&Id>, error: &Error, revision: Revision) -> Self {
        let code = error_code(error.kind(), revision);
        let mut out = Writer::message(error.message().len());
        // Until 2025-11-25 an id that could not be read is null. Since then it is left out.
        if id.is_some() || revision < Revision::V2025_11_25 {
            out.field("id", &id);
        }
        Self::finish_error(out, code, error.message(), error.data())
    }

    fn finish_error(mut out: Writer, code: i64, message: &str, data: Option<&Value>) -> Self {
        let layout = Layout::Single { head_end: out.0.len() };
        out.key("error").error(code, message, data);
        out.raw("}");
        Self { json: out.0, error_code: Some(code), layout, task: None }
    }

    pub(crate) fn batch(replies: &[Self]) -> Self {
        let (mut out, mut members) = (Writer(vec![b'[']), Vec::new());
        for reply in replies {
            out.comma();
            let start = out.0.len();
            out.raw(&reply.json);
            if let Layout::Single { head_end } = reply.layout {
                members.push((start..out.0.len(), head_end));
            }
        }
        out.raw("]");
        Self { json: out.0, error_code: None, layout: Layout::Batch(members), task: None }
    }
}

/// Puts an error in the place of a large reply, for a client that has too much waiting already. A
/// small reply stays as it is.
pub fn withhold(reply: Reply) -> Reply {
    let single = |json: &[u8], head_end: usize| {
        if json.len() <= NEVER_WITHHELD {
            return Reply {
                json: json.into(),
                error_code: None,
                layout: Layout::Single { head_end },
                task: None,
            };
        }
        let message = format!(
            "the request was carried out, but its reply of {} bytes was dropped, because too many \
             earlier replies are still unread",
            json.len()
        );
        let head = Writer(json.get(..head_end).unwrap_or_default().into());
        Reply::finish_error(head, code::INTERNAL_ERROR, &message, None)
    };
    match &reply.layout {
        _ if reply.json.len() <= NEVER_WITHHELD => reply,
        Layout::Single { head_end } => single(&reply.json, *head_end),
        Layout::Batch(members) => {
            let members = members.iter().filter_map(|(place, head_end)| {
                Some(single(reply.json.get(place.clone())?, *head_end))
            });
            Reply::batch(&members.collect::<Vec<_>>())
        }
    }
}

/// The result of a stateless request by itself, as a task keeps it.
pub(crate) fn result_json(body: Body, server_info: &ServerInfo) -> Arc<[u8]> {
    let mut out = Writer(Vec::new());
    out.result(body, Some(StatelessFields { result_type: "complete", cache: None, server_info }));
    out.0.into()
}

/// The same for its error.
pub(crate) fn error_json(error: &Error) -> Arc<[u8]> {
    let mut out = Writer(Vec::new());
    out.error(error_code(error.kind(), Revision::V2026_07_28), error.message(), error.data());
    out.0.into()
}

/// A notification or, with an id, a request.
pub(crate) fn outgoing(id: Option<&Id>, method: &str, params: &impl Serialize) -> Vec<u8> {
    let mut out = Writer::message(0);
    if let Some(id) = id {
        out.field("id", id);
    }
    out.field("method", method);
    out.field("params", params);
    out.raw("}");
    out.0
}

pub(crate) fn error_code(kind: ErrorKind, revision: Revision) -> i64 {
    match (kind, revision.is_stateless()) {
        (ErrorKind::UnknownResource, false) => code::RESOURCE_NOT_FOUND,
        (ErrorKind::MissingCapability, true) => code::MISSING_CAPABILITY,
        (ErrorKind::Code(code::RESOURCE_NOT_FOUND), true) => code::INVALID_PARAMS,
        (ErrorKind::Code(code::URL_ELICITATION_REQUIRED), true) => code::INTERNAL_ERROR,
        (ErrorKind::Code(code), _) => code,
        (
            ErrorKind::UnknownTool
            | ErrorKind::UnknownResource
            | ErrorKind::InvalidArguments
            | ErrorKind::InvalidParams,
            _,
        ) => code::INVALID_PARAMS,
        _ => code::INTERNAL_ERROR,
    }
}

impl Body {
    pub(crate) fn is_tool_error(&self) -> bool {
        matches!(self.bulk, Bulk::Content(_))
            && self.fields.get("isError").is_some_and(|flag| flag == true)
    }
}

impl From<Object> for Body {
    fn from(fields: Object) -> Self {
        Self { bulk: Bulk::Nothing, fields }
    }
}

impl Bulk {
    fn size_hint(&self) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Content(blocks) => blocks.iter().filter_map(Content::as_text).map(str::len).sum(),
            Self::Json(_, json) => json.len(),
        }
    }
}

impl ServerInfo {
    pub(crate) fn new(fields: Object) -> Self {
        let meta_json = serde_json::json!({meta::SERVER_INFO: fields}).to_string();
        Self { fields, meta_json }
    }
}

impl StatelessFields<'_> {
    fn write(&self, fields: &mut Object, out: &mut Writer) {
        fields.remove("resultType");
        out.key("resultType").text(self.result_type);
        if let Some(hint) = self.cache {
            fields.entry("ttlMs").or_insert(hint.ttl_ms().into());
            fields.entry("cacheScope").or_insert(hint.scope().into());
        }
        if let Some(Value::Object(own)) = fields.get_mut("_meta") {
            own.insert(meta::SERVER_INFO.to_owned(), self.server_info.fields.clone().into());
        } else {
            fields.remove("_meta");
            out.key("_meta").raw(&self.server_info.meta_json);
        }
    }

    /// A relayed result may have these fields from another server.
    fn erase(fields: &mut Object) {
        fields.retain(|key, value| match (key.as_str(), value) {
            ("resultType" | "ttlMs" | "cacheScope", _) => false,
            ("_meta", Value::Object(own)) => {
                own.remove(meta::SERVER_INFO).is_none() || !own.is_empty()
            }
            _ => true,
        });
    }
}

struct Writer(Vec<u8>);

impl Writer {
    /// Room for the envelope and the server's identity, so that most messages are allocated once.
    const OVERHEAD: usize = 256;

    fn message(size_hint: usize) -> Self {
        let mut out = Self(Vec::with_capacity(size_hint + Self::OVERHEAD));
        out.raw(r#"{"jsonrpc":"2.0""#);
        out
    }

    fn raw(&mut self, json: impl AsRef<[u8]>) {
        self.0.extend_from_slice(json.as_ref());
    }

    fn comma(&mut self) {
        if !matches!(self.0.last(), Some(b'{' | b'[')) {
            self.0.push(b',');
        }
    }

    /// One of our own keys, which need no escaping.
    fn key(&mut self, key: &'static str) -> &mut Self {
        self.comma();
        self.0.push(b'"');
        self.raw(key);
        self.raw("\":");
        self
    }

    fn field(&mut self, key: &'static str, value: &(impl Serialize + ?Sized)) {
        self.key(key).value(value);
    }

    fn value(&mut self, value: &(impl Serialize + ?Sized)) {
        // Neither a `Vec` nor our types, whose keys are all strings, can make this fail.
        let _ = serde_json::to_writer(&mut self.0, value);
    }

    /// `serde_json` looks at one byte at a time. A scan with no early exit is vectorised.
    fn text(&mut self, text: &str) {
        let is_special = |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\');
        let has_special = |chunk: &[u8]| chunk.iter().fold(false, |any, &b| any | is_special(b));
        if text.as_bytes().chunks(1024).any(has_special) {
            return self.value(text);
        }
        self.0.push(b'"');
        self.raw(text);
        self.0.push(b'"');
    }

    fn result(&mut self, body: Body, stateless_fields: Option<StatelessFields<'_>>) {
        let Body { bulk, mut fields } = body;
        self.raw("{");
        match bulk {
            Bulk::Nothing => {}
            Bulk::Content(blocks) => self.content(&blocks),
            Bulk::Json(key, json) => self.key(key).raw(json),
        }
        match stateless_fields {
            Some(stateless_fields) => stateless_fields.write(&mut fields, self),
            None => StatelessFields::erase(&mut fields),
        }
        for (key, value) in &fields {
            self.comma();
            self.text(key);
            self.raw(":");
            self.value(value);
        }
        self.raw("}");
    }

    fn error(&mut self, code: i64, message: &str, data: Option<&Value>) {
        self.raw("{");
        self.field("code", &code);
        self.field("message", message);
        if let Some(data) = data {
            self.field("data", data);
        }
        self.raw("}");
    }

    fn content(&mut self, blocks: &[Content]) {
        self.key("content").raw("[");
        for block in blocks {
            self.comma();
            if let Some(text) = block.as_bare_text() {
                self.raw(r#"{"type":"text","text":"#);
                self.text(text);
                self.raw("}");
            } else {
                self.value(block);
            }
        }
        self.raw("]");
    }
}
