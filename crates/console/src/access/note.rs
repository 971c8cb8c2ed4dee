// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A line under a tool's name, which is folded if it is long.

use std::cmp::Reverse;

use super::search::Search;

/// A text of more characters than this is folded.
const LONG_CHARS: usize = 120;
/// About two lines on a phone.
const START_CHARS: usize = 72;

pub(super) struct Note {
    /// Whose it is, where several accounts are shown.
    pub(super) accounts: Vec<String>,
    pub(super) text: String,
    /// Whether it says on what terms an account holds the tool, and not what the tool is.
    pub(super) is_terms: bool,
}

impl Note {
    pub(super) fn of_tool(text: String) -> Self {
        Self { accounts: Vec::new(), text, is_terms: false }
    }

    pub(super) fn of_terms(text: String) -> Self {
        Self { is_terms: true, ..Self::of_tool(text) }
    }

    /// What is shown while it is folded. `None` if it is short enough to be shown whole.
    pub(super) fn start(&self) -> Option<&str> {
        self.text.chars().nth(LONG_CHARS)?;
        let start = self.text.get(..self.text.char_indices().nth(START_CHARS)?.0)?;
        // Half of an id would name another entity.
        Some(start.rsplit_once(' ').map_or(start, |(whole_words, _)| whole_words))
    }
}

/// `items` in one line. Those that were searched for come first, where folding leaves them in view.
pub(super) fn listed(mut items: Vec<String>, between: &str, search: &Search) -> String {
    if !search.is_empty() {
        items.sort_by_cached_key(|item| Reverse(search.words_in(item)));
    }
    items.join(between)
}
