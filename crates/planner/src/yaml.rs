// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! YAML as a tree whose nodes know their place. Nothing here knows Housekey's keys.

mod load;
mod scalar;
mod syntax;
mod write;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use load::load;
pub(crate) use scalar::{Scalar, ScalarType};
pub(crate) use write::{Doc, write};

use crate::source::Span;

/// A value and where it is written. Aliases share their anchor's value.
#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) span: Span,
    value: Arc<Value>,
}

pub(crate) enum Value {
    Scalar(Scalar),
    List(Vec<Node>),
    /// Sorted by key, with merge keys already merged.
    Mapping(Vec<Entry>),
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) key: String,
    key_span: Span,
    /// Whether no colon follows the key, as in `{token:abc}`: it may be a value gone astray.
    is_bare: bool,
    pub(crate) node: Node,
}

impl Entry {
    /// The key, up to where a value, and so perhaps a secret, may have run into it.
    pub(crate) fn shown_key(&self) -> Cow<'_, str> {
        const LONGEST: usize = 160;
        let key = self.key.as_str();
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let end = match key.split_once(['=', ':', ' ']) {
            Some((name, _)) if self.is_bare => name.len() + 1,
            None if self.is_bare => 0,
            _ => match key.split_once('=') {
                Some((name, _)) if is_name(name) => name.len() + 1,
                _ => key.len(),
            },
        };
        match key.split_at(key.floor_char_boundary(end.min(LONGEST))) {
            (whole, "") => whole.into(),
            (start, _) => format!("{start}…").into(),
        }
    }

    /// Where the key starts, and as much of it as may be printed.
    pub(crate) fn shown_span(&self) -> Span {
        match self.shown_key() {
            Cow::Borrowed(_) => self.key_span,
            Cow::Owned(_) => Span::at(self.key_span.start),
        }
    }
}

impl Node {
    fn new(span: Span, value: Value) -> Self {
        Self { span, value: Arc::new(value) }
    }

    pub(crate) fn value(&self) -> &Value {
        &self.value
    }

    pub(crate) fn scalar(&self) -> Option<&Scalar> {
        match self.value() {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        self.scalar().is_some_and(|scalar| scalar.resolved == ScalarType::Null)
    }

    pub(crate) fn entry(&self, key: &str) -> Option<&Entry> {
        let Value::Mapping(entries) = self.value() else { return None };
        entries.get(entries.binary_search_by(|entry| entry.key.as_str().cmp(key)).ok()?)
    }

    /// What this is, for "expected ..., found ...".
    pub(crate) fn description(&self) -> &'static str {
        match self.value() {
            Value::List(_) => "a list",
            Value::Mapping(_) => "a mapping",
            Value::Scalar(scalar) => match scalar.resolved {
                ScalarType::Null => "nothing",
                ScalarType::Bool(_) => "a boolean",
                ScalarType::Number => "a number",
                ScalarType::Text => "text",
            },
        }
    }
}
