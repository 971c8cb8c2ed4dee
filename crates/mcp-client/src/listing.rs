// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whole lists, out of pages that may overlap, loop or hold entries that cannot be used.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use mcp_catalog::internal::ToolReader;
use mcp_catalog::{Object, Schema, ToolSpec};
use mcp_core::headers::MirroredArgument;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::connection::Connection;
use crate::incoming::{Cause, Members, from_json};
use crate::router::{Answerer, Event};
use crate::{Error, ErrorKind, Request, repair};

/// A whole list may take as much memory as this many messages.
const MESSAGES_PER_LIST: usize = 4;

/// Every page of a list, in the server's order. Of entries with one name, the first stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing<T> {
    /// The entries that can be used.
    pub items: Vec<T>,
    /// The others. One bad entry does not cost a server the rest.
    pub skipped: Vec<Skipped>,
}

/// An entry of a list that cannot be used.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skipped {
    /// The entry, as the server sent it.
    pub entry: Value,
    /// What is wrong with it.
    pub reason: String,
}

/// Attached to a tool whose schemas were mended: its entry as the server sent it.
#[derive(Debug)]
pub struct AsSent(pub Object);

/// A list's method, its key in the result, and the field that identifies an entry.
pub(crate) struct List(pub(crate) &'static str, pub(crate) &'static str, pub(crate) &'static str);

impl Connection {
    pub(crate) async fn list_tools(
        self: &Arc<Self>,
        mut reader: ToolReader,
    ) -> Result<Listing<ToolSpec>, Error> {
        let http = self.http().filter(|_| self.stateless.get().is_some());
        let mut mirrored = HashMap::new();
        let read = |fields: Object| {
            // Before the schema is compiled: a tool that is skipped for it can still be called.
            if let (Some(_), Some(Value::String(name)), Some(schema)) =
                (http, fields.get("name"), fields.get("inputSchema"))
            {
                let params = MirroredArgument::all(schema).map_err(|error| error.to_string())?;
                if !params.is_empty() {
                    mirrored.insert(name.clone(), params);
                }
            }
            let sent = fields.clone();
            let spec = repair::tool(fields, &mut reader).map_err(|error| error.to_string())?;
            let is_as_sent = sent.get("inputSchema") == Some(spec.input_schema().json())
                && sent.get("outputSchema") == spec.output_schema().map(Schema::json);
            Ok::<_, String>(if is_as_sent { spec } else { spec.with_attachment(AsSent(sent)) })
        };
        let listing = self.list(List("tools/list", "tools", "name"), read).await?;
        if let Some(http) = http {
            http.set_mirrored(mirrored);
        }
        Ok(listing)
    }

    pub(crate) async fn list<T: Send, E: Display>(
        self: &Arc<Self>,
        List(method, key, identity): List,
        mut read: impl FnMut(Object) -> Result<T, E> + Send,
    ) -> Result<Listing<T>, Error> {
        let mut listing = Listing { items: Vec::new(), skipped: Vec::new() };
        let mut seen = HashSet::new();
        let mut add = |entry: Value| {
            let name = entry.get(identity).and_then(Value::as_str);
            if name.is_some_and(|name| !seen.insert(name.to_owned())) {
                return;
            }
            let item = match entry.as_object().cloned() {
                Some(mut fields) => {
                    repair::entry(&mut fields);
                    read(fields).map_err(|error| error.to_string())
                }
                None => Err("it is not an object".to_owned()),
            };
            match item {
                Ok(item) => listing.items.push(item),
                Err(reason) => {
                    let reason = self.router.secrets.hide(&reason);
                    listing.skipped.push(Skipped { entry, reason });
                }
            }
        };
        self.each_entry(method, key, &mut add).await?;
        if !listing.skipped.is_empty() && self.router.is_new_complaint(method) {
            let count = listing.skipped.len();
            tracing::warn!(count, "skipped entries of {method} that cannot be used");
        }
        Ok(listing)
    }

    /// Builds one entry at a time, since a whole page would take twenty times its text.
    async fn each_entry(
        self: &Arc<Self>,
        method: &'static str,
        key: &str,
        add: &mut (dyn FnMut(Value) + Send),
    ) -> Result<(), Error> {
        let limits = self.router.options.limits;
        let too_long = |limit, unit| {
            Error::new(ErrorKind::Limit, format!("`{method}` is over the limit of {limit} {unit}"))
        };
        let most_bytes = limits.parsed_bytes().saturating_mul(MESSAGES_PER_LIST);
        let mut held_bytes = 0_usize;
        let mut build = |text: &RawValue| {
            let unreadable = |error| Cause::NotJson(error).describe(&self.router.secrets);
            let value = entry_in(text).map_err(unreadable)?;
            held_bytes = held_bytes.saturating_add(memory_of(&value));
            if held_bytes > most_bytes {
                return Err(too_long(most_bytes, "bytes in memory"));
            }
            Ok(value)
        };
        let mut request = Request::new(method);
        request.is_for_page = true;
        let mut count = 0;
        let mut cursors = HashSet::new();
        for _ in 0..limits.pages {
            let is_cursor_empty = request.params.get("cursor").is_some_and(|cursor| cursor == "");
            let page = match self.page(&request).await {
                // An empty cursor is a real one, but some servers mean "the end" and refuse it.
                Err(error) if is_cursor_empty && error.kind() == ErrorKind::Reply => return Ok(()),
                page => page?,
            };
            let entries = page.get(key).and_then(|list| entries_of(list));
            let entries = entries
                .ok_or_else(|| Error::protocol(format!("`{method}` gave no list of `{key}`")))?;
            count += entries.len();
            if count > limits.list_entries {
                return Err(too_long(limits.list_entries, "entries"));
            }
            let cursor = page.get("nextCursor").map_or(Ok(Value::Null), |text| build(text))?;
            for entry in entries {
                // Compiling a schema takes long, and there may be thousands.
                tokio::task::yield_now().await;
                add(build(entry)?);
            }
            if cursor.is_null() || !cursors.insert(cursor.to_string()) {
                return Ok(());
            }
            request = request.with_param("cursor", cursor);
        }
        Err(too_long(limits.pages, "pages"))
    }

    async fn page(self: &Arc<Self>, request: &Request) -> Result<Members, Error> {
        let as_text = |(key, value)| Some((key, to_raw_value::<Value>(&value).ok()?));
        match self.first_event(request, Answerer::Handler).await? {
            (_, Event::LongPage(members)) => Ok(members),
            (_, Event::Reply(reply)) => Ok(reply?.into_iter().filter_map(as_text).collect()),
            _ => Err(Error::protocol("the server sent something else than a reply")),
        }
    }
}

/// The entries of a list, each still as text. Go writes an empty list as null.
fn entries_of(list: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(list.get()).ok().map(Option::unwrap_or_default)
}

/// It is read as deep down as a message has it, so that what is taken can be passed on in one.
fn entry_in(text: &RawValue) -> Result<Value, serde_json::Error> {
    let [[[entry]]]: [[[Value; 1]; 1]; 1] = from_json(&format!("[[[{text}]]]"))?;
    Ok(entry)
}

/// Roughly the bytes that `value` takes. The parser has bounded its depth.
fn memory_of(value: &Value) -> usize {
    /// An object's first member pays for a node with room for eleven.
    const NODE_BYTES: usize = 640;
    let inside = match value {
        Value::Object(fields) => {
            let members = fields.iter().map(|(key, value)| key.len() + memory_of(value));
            NODE_BYTES + members.sum::<usize>()
        }
        Value::Array(items) => items.iter().map(memory_of).sum(),
        Value::String(text) => text.len(),
        _ => 0,
    };
    size_of::<Value>() + inside
}
