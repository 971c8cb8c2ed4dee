// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeps what the client was given in confidence out of what a server says back.

/// Shorter values, such as `true` or `debug`, would garble the text and hide nothing.
const MIN_BYTES: usize = 6;

/// Values of headers, variables and a URL's query, longest first.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Adds `value`, and its last word: a server repeats `Bearer abc` as `abc`.
    pub(crate) fn add(&mut self, value: &str) {
        for secret in [value, value.rsplit(' ').next().unwrap_or_default()] {
            if secret.len() >= MIN_BYTES && !self.0.iter().any(|known| known == secret) {
                let place = self.0.partition_point(|known| known.len() > secret.len());
                self.0.insert(place, secret.to_owned());
            }
        }
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }

    /// The length of the longest, by which a buffer must overlap so as not to cut one in two.
    pub(crate) fn longest(&self) -> usize {
        self.0.first().map_or(0, String::len)
    }
}
