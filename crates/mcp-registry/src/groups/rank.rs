// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Ranking by whole words.

use std::collections::{BTreeSet, HashMap};

/// Words of a query that match prose without saying what is wanted.
const FILLER: &[&str] = &[
    "a", "an", "and", "for", "from", "i", "in", "is", "it", "my", "of", "on", "or", "that", "the",
    "this", "to", "with",
];

/// Where a word was found. The value is what a match there is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Description = 2,
    /// The name of a group's tool, or a topic of a tool.
    Topic = 3,
    Keyword = 6,
    Name = 8,
}

/// The words that one thing is found by, each with the best field that has it.
#[derive(Debug, Default)]
pub(super) struct Terms(HashMap<String, Field>);

impl Terms {
    pub(super) fn add(&mut self, field: Field, text: &str) {
        // `GitHub` is found by `github`, and `addNode` by `node`.
        for word in words(text).flat_map(|word| camel_case_parts(word).chain([word])) {
            let best = self.0.entry(word.to_lowercase()).or_insert(field);
            *best = field.max(*best);
        }
    }

    /// A word's singular or plural counts half as much as the word itself.
    fn worth(&self, word: &str) -> f64 {
        let worth = |form: &str| self.0.get(form).map_or(0.0, |field| f64::from(*field as u8));
        if FILLER.contains(&word) {
            return if self.0.get(word) >= Some(&Field::Keyword) { worth(word) } else { 0.0 };
        }
        let other_number = match word.strip_suffix('s') {
            Some(singular) if singular.len() >= 3 => worth(singular),
            None if word.len() >= 3 => worth(&format!("{word}s")),
            _ => 0.0,
        };
        worth(word).max(other_number / 2.0)
    }
}

/// The positions of the candidates that match `query`, best first, and in order among equals.
pub(super) fn rank<'a>(
    query: &str,
    candidates: impl Iterator<Item = &'a Terms> + Clone,
) -> Vec<usize> {
    let query: BTreeSet<String> = words(query).map(str::to_lowercase).collect();
    let mut scores: Vec<(usize, f64)> = candidates.clone().map(|_| 0.0).enumerate().collect();
    for word in query {
        let worths: Vec<f64> = candidates.clone().map(|terms| terms.worth(&word)).collect();
        // A word that few candidates have says more about which one is wanted.
        let matches = worths.iter().filter(|worth| **worth > 0.0).count().max(1);
        let rarity = (worths.len() as f64 / matches as f64).ln_1p();
        scores.iter_mut().zip(worths).for_each(|((_, score), worth)| *score += worth * rarity);
    }
    scores.retain(|(_, score)| *score > 0.0);
    scores.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    scores.into_iter().map(|(position, _)| position).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The parts of a camel-case word.
fn camel_case_parts(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut pairs = word.chars().zip(word.char_indices().skip(1));
        let boundary =
            pairs.find(|(before, (_, after))| before.is_lowercase() && after.is_uppercase());
        let hump;
        (hump, word) = word.split_at(boundary.map_or(word.len(), |(_, (at, _))| at));
        (!hump.is_empty()).then_some(hump)
    })
}
