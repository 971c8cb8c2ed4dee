// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Adding services and grants to a file, while all of its text stays.

use authority::Problem;
use house_model::State;
use serde_json::{Map, Value as Json};

use crate::grammar::ROOT;
use crate::yaml::{self, Doc, Node, Value};
use crate::{Config, Limits, export};

type Comment<'a> = &'a dyn Fn(&[&str]) -> Option<String>;

impl Config {
    /// The file's text with the services, accounts and grants of `more`, and with comments as for
    /// [`export_with_comments`](crate::export_with_comments). Lines end in `\n`.
    ///
    /// # Errors
    ///
    /// If the file has one of those services or grants, or if the result would declare anything else,
    /// as it may where an anchor is shared.
    #[doc(hidden)]
    pub fn text_with(
        &self,
        more: &State,
        comment: impl Fn(&[&str]) -> Option<String>,
        limits: Limits,
    ) -> Result<String, Problem> {
        let parse = |text: &str| Self::parse_within(text.as_bytes(), limits).ok();
        let refusal = || {
            Problem::error("its layout leaves no safe place for new keys").help(
                "write `services` and the account's `grants` as plain mappings, with no alias",
            )
        };
        let mut text = self.source.text().to_owned();
        // Read again, since `located_in` may have changed `self`.
        let mut expected = parse(&text).ok_or_else(refusal)?.desired;
        for (slug, service) in &more.services {
            if expected.services.insert(slug.clone(), service.clone()).is_some() {
                return Err(Problem::error(format!("it has a service `{slug}` already")));
            }
        }
        for (slug, account) in &more.accounts {
            let known = expected.accounts.entry(slug.clone()).or_insert_with(|| account.clone());
            known.grants.extend(account.grants.clone());
        }

        let content = export::content(more);
        let mut edits = Vec::new();
        let editor = Editor { text: &text, comment: &comment };
        editor.merge(&self.root, &[], export::record(&content, ROOT.iter()), &mut edits);
        // From the end, so that the earlier places stay right. Of two at one place, the inner leads.
        edits.sort_by_key(|edit| edit.start);
        for Edit { start, end, new } in edits.into_iter().rev() {
            text.get(start..end).ok_or_else(refusal)?;
            text.replace_range(start..end, &new);
        }
        parse(&text).filter(|new| new.desired == expected).map(|_| text).ok_or_else(refusal)
    }
}

struct Edit {
    start: usize,
    end: usize,
    new: String,
}

struct Editor<'a> {
    text: &'a str,
    comment: Comment<'a>,
}

impl Editor<'_> {
    /// Adds `entries` to `node`, which is the mapping, or the empty value, at `path`.
    fn merge<'d>(
        &self,
        node: &Node,
        path: &[Key<'d>],
        entries: Vec<(&'d str, Doc<'d>)>,
        edits: &mut Vec<Edit>,
    ) {
        let mut new = Vec::new();
        for (name, value) in entries {
            match (node.entry(name), value) {
                (Some(entry), Doc::Mapping(inner)) => {
                    let key = Key { name, start: entry.shown_span().start };
                    self.merge(&entry.node, &[path, &[key]].concat(), inner, edits);
                }
                (_, value) => new.push((name, value)),
            }
        }
        if !new.is_empty() {
            self.insert(node, path, &new, edits);
        }
    }

    fn insert(
        &self,
        node: &Node,
        path: &[Key<'_>],
        new: &[(&str, Doc<'_>)],
        edits: &mut Vec<Edit>,
    ) {
        let (start, key) = (node.span.start, path.last());
        let rest = self.text.get(start..).unwrap_or_default();
        if rest.starts_with('{') && matches!(node.value(), Value::Mapping(_)) {
            let is_own_line = key.is_some_and(|key| self.before(key.start).trim().is_empty())
                && rest.lines().next().is_some_and(|line| {
                    line.split('#').next().is_some_and(|value| value.trim_end() == "{}")
                })
                && !self.text.trim_start().starts_with('{');
            if !is_own_line {
                let mut flow = String::new();
                for (name, value) in new {
                    flow += &format!("{}: {}, ", Json::from(*name), as_json(value));
                }
                if rest.get(1..).is_some_and(|rest| rest.trim_start().starts_with('}')) {
                    flow.truncate(flow.len() - ", ".len());
                }
                edits.push(Edit { start: start + 1, end: start + 1, new: flow });
                return;
            }
            let spaces = self.before(start).len() - self.before(start).trim_end().len();
            edits.push(Edit { start: start - spaces, end: start + "{}".len(), new: String::new() });
        }

        let (end, indent) = self.end_of_block(key.map(|key| key.start), start);
        let names: Vec<_> = path.iter().map(|key| key.name).collect();
        let block = yaml::write(new, &|inner| (self.comment)(&[&names, inner].concat()));
        let mut new: String = block.lines().map(|line| format!("{:indent$}{line}\n", "")).collect();
        if !self.before(end).is_empty() && !edits.iter().any(|edit| edit.start == end) {
            new.insert(0, '\n');
        }
        edits.push(Edit { start: end, end, new });
    }

    /// Where the lines under the key at `key` end, and how far they are indented. Without a key, the
    /// same for the whole document, whose content is at `start`.
    fn end_of_block(&self, key: Option<usize>, start: usize) -> (usize, usize) {
        let Some(key) = key else { return (self.text.len(), self.before(start).len()) };
        let outer = self.before(key).len();
        let mut lines = self.text.get(key..).unwrap_or_default().split_inclusive('\n');
        let mut at = key + lines.next().map_or(0, str::len);
        let (mut end, mut inner) = (at, None);
        for line in lines {
            at += line.len();
            let content = line.trim_start();
            let indent = line.len() - content.len();
            let is_key_or_value = !content.is_empty() && !content.starts_with('#');
            if is_key_or_value && indent <= outer {
                break;
            }
            if is_key_or_value {
                inner = inner.or(Some(indent));
            }
            if !content.is_empty() && indent > outer {
                end = at;
            }
        }
        (end, inner.unwrap_or(outer + 2))
    }

    /// The part of a line before `offset`.
    fn before(&self, offset: usize) -> &str {
        self.text.get(..offset).and_then(|text| text.rsplit('\n').next()).unwrap_or_default()
    }
}

/// A key that the file has, and where.
#[derive(Clone, Copy)]
struct Key<'a> {
    name: &'a str,
    start: usize,
}

fn as_json(doc: &Doc<'_>) -> Json {
    match doc {
        Doc::Json(json) => Json::clone(json),
        Doc::Mapping(entries) => {
            let entries = entries.iter().map(|(key, value)| ((*key).to_owned(), as_json(value)));
            Map::from_iter(entries).into()
        }
    }
}
