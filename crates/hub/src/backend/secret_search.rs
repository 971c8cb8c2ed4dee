// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finds where in a JSON value the hub's secrets stand, so that the owner can be told.

use serde_json::Value;

use crate::base::KnownSecrets;

/// How many places with a secret are named.
pub(super) const MAX_NOTES: usize = 20;

/// A walk through a value that notes each secret in it.
pub(super) struct Search<'a> {
    known: &'a KnownSecrets,
    /// The keys and indexes that lead to where the walk is.
    path: Vec<Step<'a>>,
    /// Those of our own tokens that were found.
    pub(super) tokens: Vec<String>,
    /// Each place, and a description of the secret there.
    pub(super) places: Vec<(String, String)>,
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Search<'a> {
    pub(super) fn through(value: &'a Value, known: &'a KnownSecrets) -> Self {
        let mut search = Self { known, path: Vec::new(), tokens: Vec::new(), places: Vec::new() };
        search.look_in(value);
        search
    }

    fn look_in(&mut self, value: &'a Value) {
        match value {
            Value::String(text) => self.look_in_text(text),
            Value::Number(number) => self.look_in_text(number.as_str()),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.path.push(Step::Index(index));
                    self.look_in(item);
                    self.path.pop();
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.path.push(Step::Key(key));
                    self.look_in_text(key);
                    self.look_in(field);
                    self.path.pop();
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn look_in_text(&mut self, text: &str) {
        let mut found: Vec<_> = self.known.found_in(text).map(str::to_owned).collect();
        for (token, id) in self.known.tokens_in(text) {
            found.push(format!("the Housekey token `{id}`"));
            self.tokens.push(token.to_owned());
        }
        found.dedup();
        for description in found {
            // Only the first ones are named, and a path may be long.
            let place = if self.places.len() < MAX_NOTES { self.place() } else { String::new() };
            self.places.push((place, description));
        }
    }

    fn place(&self) -> String {
        let steps = self.path.iter().map(|step| match step {
            Step::Key(key) => (*key).to_owned(),
            Step::Index(index) => index.to_string(),
        });
        steps.collect::<Vec<_>>().join(".")
    }
}
