// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The four lists: their order, their pages, and reuse of the serialised tools.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use mcp_catalog::{Error, Object, ToolList};
use serde_json::Value;

use crate::reply::{Body, Bulk};
use crate::{Revision, adapt, lock};

/// Makes a guessed or mangled cursor an error instead of a place in the list.
const CURSOR_PREFIX: &str = "after:";

/// Which page of a list is wanted.
pub(crate) struct Paging {
    pub(crate) cursor: Option<String>,
    pub(crate) size: usize,
    pub(crate) revision: Revision,
}

/// The pages of tools that were last sent, as JSON.
#[derive(Default)]
pub(crate) struct ToolPages(Mutex<VecDeque<(PageKey, Arc<[u8]>)>>);

type PageKey = (u64, Revision, Range<usize>);

impl ToolPages {
    /// A few callers, each with a list of their own, in a revision or two.
    const KEPT: usize = 16;

    pub(crate) fn page(&self, tools: &ToolList, paging: &Paging) -> Result<Body, Error> {
        let (range, fields) = paging.locate(tools, |tool| tool.name())?;
        let key = (tools.id(), paging.revision, range.clone());
        let kept =
            lock(&self.0).iter().find(|(kept, _)| *kept == key).map(|(_, json)| json.clone());
        if let Some(json) = kept {
            return Ok(Body { bulk: Bulk::Json("tools", json), fields });
        }
        let page = tools.iter().take(range.end).skip(range.start);
        let page = page.map(|tool| serde_json::to_value(&**tool).unwrap_or_default());
        let json = serialise(page, |tool| adapt::tool(tool, paging.revision));
        let mut pages = lock(&self.0);
        pages.truncate(Self::KEPT - 1);
        pages.push_front((key, json.clone()));
        Ok(Body { bulk: Bulk::Json("tools", json), fields })
    }
}

impl Paging {
    /// A page of prompts, resources or templates, under the key `list`.
    pub(crate) fn page<T: Into<Value>>(
        &self,
        list: &'static str,
        mut entries: Vec<T>,
        key: impl Fn(&T) -> &str,
    ) -> Result<Body, Error> {
        entries.sort_by(|a, b| key(a).cmp(key(b)));
        let (range, fields) = self.locate(&entries, key)?;
        let page = entries.drain(range).map(Into::into);
        let json = serialise(page, |entry| adapt::entry(entry, self.revision));
        Ok(Body { bulk: Bulk::Json(list, json), fields })
    }

    /// A cursor holds the last key sent, so a list that changes between pages skips nothing else.
    fn locate<T>(
        &self,
        sorted: &[T],
        key: impl Fn(&T) -> &str,
    ) -> Result<(Range<usize>, Object), Error> {
        let after = self.cursor.as_deref().map(read_cursor).transpose()?;
        let start = after.map_or(0, |after| sorted.partition_point(|entry| key(entry) <= &*after));
        let end = start.saturating_add(self.size).min(sorted.len());
        let mut fields = Object::new();
        if let Some((page, [_, ..])) = sorted.split_at_checked(end)
            && let Some(last) = page.last()
        {
            let cursor = BASE64.encode(format!("{CURSOR_PREFIX}{}", key(last)));
            fields.insert("nextCursor".to_owned(), cursor.into());
        }
        Ok((start..end, fields))
    }
}

fn read_cursor(cursor: &str) -> Result<String, Error> {
    let text = BASE64.decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let after = text.and_then(|text| Some(text.strip_prefix(CURSOR_PREFIX)?.to_owned()));
    after.ok_or_else(|| Error::invalid_params("`cursor` did not come from this server"))
}

/// One entry at a time, so that a long list is never a tree all at once.
fn serialise(entries: impl Iterator<Item = Value>, adapt: impl Fn(&mut Object)) -> Arc<[u8]> {
    let entries = entries.map(|mut entry| {
        entry.as_object_mut().map(&adapt);
        entry.to_string()
    });
    format!("[{}]", entries.collect::<Vec<_>>().join(",")).as_bytes().into()
}
