// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finding text on the page.

/// The words that were typed. Each must occur somewhere in an entry, in any case and any order.
pub(super) struct Search(Vec<String>);

/// More would cost time, and find nothing more.
const MAX_WORDS: usize = 32;

impl Search {
    pub(super) fn new(typed: &str) -> Self {
        Self(typed.split_whitespace().take(MAX_WORDS).map(str::to_lowercase).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether an entry that shows these texts has every word.
    pub(super) fn finds(&self, texts: &[&str]) -> bool {
        self.is_empty() || self.words_in(&texts.join("\n")) == self.0.len()
    }

    /// How many of the words `text` has.
    pub(super) fn words_in(&self, text: &str) -> usize {
        let text = text.to_lowercase();
        self.0.iter().filter(|word| text.contains(*word)).count()
    }
}
