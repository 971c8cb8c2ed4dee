// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Searching by whole words, so that `off` does not find the office.

/// The words of `text`, in lower case. `not_home` is one word, so that `home` does not find it.
pub(super) fn split(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace(['\'', '’'], "");
    let mut words: Vec<String> = Vec::new();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        match words.last_mut() {
            Some(last) if last == "not" => last.push_str(word),
            _ => words.push(word.to_owned()),
        }
    }
    words
}

/// Whether `word` is `wanted`, or its singular or plural.
pub(super) fn matches(wanted: &str, word: &str) -> bool {
    // Scripts without case, such as Chinese, often have no spaces either.
    let is_caseless = |c: char| c.is_alphabetic() && !c.is_lowercase();
    if wanted.chars().any(is_caseless) {
        return word.contains(wanted);
    }
    wanted == word || is_plural_of(wanted, word) || is_plural_of(word, wanted)
}

fn is_plural_of(plural: &str, singular: &str) -> bool {
    match plural.strip_prefix(singular) {
        Some("s") => singular.len() > 1,
        Some("es") => ["s", "x", "ch", "sh"].iter().any(|end| singular.ends_with(end)),
        _ => {
            plural.strip_suffix("ies").is_some_and(|stem| singular.strip_suffix('y') == Some(stem))
        }
    }
}
