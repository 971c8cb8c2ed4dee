// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Hides the client's secrets wherever a server repeats them, as in errors and stderr.

use std::sync::Arc;

/// Shorter values, such as `true` or `debug`, would garble the text and hide nothing.
const MIN_BYTES: usize = 6;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Values of headers, variables and a URL's query, longest first.
    fixed: Vec<String>,
    /// The tokens of a sign-in.
    changing: Option<Arc<dyn Fn() -> Vec<String> + Send + Sync>>,
}

impl Secrets {
    /// Also hides whatever `current` returns at the time.
    pub(crate) fn add_changing(
        &mut self,
        current: impl Fn() -> Vec<String> + Send + Sync + 'static,
    ) {
        self.changing = Some(Arc::new(current));
    }

    /// Adds `value`, its form in JSON, and its last word: a server repeats `Bearer abc` as `abc`.
    pub(crate) fn add(&mut self, value: &str) {
        let as_json = serde_json::Value::from(value).to_string();
        let escaped = as_json.get(1..as_json.len() - 1).unwrap_or_default();
        for secret in [value, escaped, value.rsplit(' ').next().unwrap_or_default()] {
            if secret.len() >= MIN_BYTES && !self.fixed.iter().any(|known| known == secret) {
                let place = self.fixed.partition_point(|known| known.len() > secret.len());
                self.fixed.insert(place, secret.to_owned());
            }
        }
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        let tokens = self.changing.as_ref().map(|current| current()).unwrap_or_default();
        let tokens = tokens.iter().filter(|token| token.len() >= MIN_BYTES);
        tokens.chain(&self.fixed).fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }

    /// The length of the longest, by which a buffer must overlap so as not to cut one in two.
    pub(crate) fn longest(&self) -> usize {
        self.fixed.first().map_or(0, String::len)
    }
}
