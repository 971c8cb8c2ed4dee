// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One word of `argv`, split into text and placeholders.

use std::collections::BTreeMap;

use serde_json::Value;

use super::param::Param;

/// Braces after these are another program's: `${HOME}`, `@{upstream}`, `%{http_code}`, `^{tree}`.
const FOREIGN_SIGILS: [char; 4] = ['$', '@', '%', '^'];

#[derive(Debug)]
pub(super) struct Template<'a> {
    pieces: Vec<Piece<'a>>,
    undeclared: Vec<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Slot(&'a str, Param<'a>),
}

impl<'a> Template<'a> {
    /// `{name}` is a placeholder and `\{name}` is the text `{name}`. Other braces are text as they
    /// stand, so that `{}`, `{{.Names}}` and JSON need no escapes.
    pub(super) fn parse(word: &'a str, params: &'a BTreeMap<String, Value>) -> Self {
        let mut template = Self { pieces: Vec::new(), undeclared: Vec::new() };
        let mut taken = 0;
        for (open, _) in word.match_indices('{') {
            let Some((name, after)) = name_in_braces(word.split_at(open).1) else { continue };
            let before = word.get(taken..open).unwrap_or_default();
            if before.ends_with('{') && after.starts_with('}') {
                continue;
            }
            if let Some(before) = before.strip_suffix('\\') {
                template.push_text(before);
                taken = open;
            } else if let Some(schema) = params.get(name) {
                template.push_text(before);
                template.pieces.push(Piece::Slot(name, Param(schema)));
                taken = word.len() - after.len();
            } else if !before.ends_with(FOREIGN_SIGILS) {
                template.undeclared.push(name);
            }
        }
        template.push_text(word.split_at(taken).1);
        template
    }

    pub(super) fn pieces(&self) -> &[Piece<'a>] {
        &self.pieces
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = (&'a str, Param<'a>)> {
        self.pieces.iter().filter_map(|piece| match *piece {
            Piece::Slot(name, param) => Some((name, param)),
            Piece::Text(_) => None,
        })
    }

    /// Names that look like placeholders but are no parameter's.
    pub(super) fn undeclared(&self) -> &[&'a str] {
        &self.undeclared
    }

    /// The word without its placeholders.
    pub(super) fn literal_text(&self) -> String {
        let texts = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text,
            Piece::Slot(..) => "",
        });
        texts.collect()
    }

    fn push_text(&mut self, text: &'a str) {
        if !text.is_empty() {
            self.pieces.push(Piece::Text(text));
        }
    }
}

pub(super) fn is_param_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(is_name_char)
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Splits `{name}rest`.
fn name_in_braces(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{')?;
    let (name, rest) = inner.split_at(inner.find(|c| !is_name_char(c))?);
    is_param_name(name).then_some((name, rest.strip_prefix('}')?))
}
