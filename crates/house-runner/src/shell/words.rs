// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The parts of a word that a program may take for a path.
//!
//! No list of options says which take a path, so every reading counts.

/// What stands between paths in a word such as `--files=a,b` or `key=@file`.
const SEPARATORS: [char; 6] = ['=', ',', ':', '@', '<', ';'];
/// The longest name of a file.
const NAME_BYTES: usize = 255;

/// One reading of a word.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub(super) text: &'a str,
    pub(super) part: Part,
}

/// How much of its word a candidate is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// All of it, or all of an option's value after `=`.
    Whole,
    /// What follows a short option, or stands between separators.
    Piece,
    /// A word inside a message or a program's text.
    Mention,
}

pub(super) fn candidates(word: &str) -> Vec<Candidate<'_>> {
    let mut all = vec![Candidate { text: word, part: Part::Whole }];
    let mut add = |text, part| all.push(Candidate { text, part });
    if let Some((name, value)) = word.split_once('=') {
        add(value, if name.starts_with('-') { Part::Whole } else { Part::Piece });
    }
    if let Some(letters) = word.strip_prefix('-').filter(|rest| !rest.starts_with('-')) {
        // Any letter of `-xvf../a` may be the one that takes a value.
        let end = letters.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(letters.len());
        let values = (end.saturating_sub(NAME_BYTES).max(1)..=end).flat_map(|at| letters.get(at..));
        // That of `cut -d/` is no path.
        values.filter(|value| *value != "/").for_each(|value| add(value, Part::Piece));
    }
    if let Some(path) = file_url(word) {
        add(path, Part::Whole);
    }

    let is_text = |c: char| c.is_whitespace() || "\"'()".contains(c);
    if word.contains(is_text) {
        let pieces = word.split(|c| is_text(c) || SEPARATORS.contains(&c));
        pieces.filter(|piece| piece.contains('/')).for_each(|piece| add(piece, Part::Mention));
    } else if word.contains(SEPARATORS) {
        let part = if word.contains("://") { Part::Mention } else { Part::Piece };
        word.split(SEPARATORS).filter(|piece| *piece != "/").for_each(|piece| add(piece, part));
    }
    all.retain(|candidate| !candidate.text.is_empty());
    all
}

/// The path of a `file:` URL in the word.
pub(super) fn file_url(word: &str) -> Option<&str> {
    let start = word.to_ascii_lowercase().find("file:/")?;
    let rest = word.get(start + "file:".len()..)?;
    match rest.strip_prefix("//") {
        Some(with_host) => with_host.get(with_host.find('/')?..),
        None => Some(rest),
    }
}
