// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Every secret that this process knows, in the sets that are masked in different places.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use authority::Secrets;
use hub_store::{TOKEN_LENGTH, TOKEN_PREFIX, hash_token};

/// A shorter value turns up in ordinary output, and masking it there would both spoil the output
/// and give the value away.
const SHORTEST_FOR_AGENTS: usize = 12;

/// The secrets of one snapshot.
#[derive(Default)]
pub(crate) struct KnownSecrets {
    each: Vec<KnownSecret>,
    /// Our own tokens are stored only as hashes. This has their ids, by hash.
    token_ids: HashMap<String, String>,
    /// All but the tokens: what is masked in copies that are stored or shown to the owner.
    pub(crate) all: Secrets,
    hidden_from_agents: Arc<Secrets>,
    /// In place of that, for each service that says `reveal_secrets`.
    hidden_by_revealing: HashMap<String, Arc<Secrets>>,
    in_lists: OnceLock<Secrets>,
}

/// One secret, and where it is from.
pub(crate) struct KnownSecret {
    pub(crate) value: String,
    /// Completes "it holds ...".
    pub(crate) description: String,
    /// The service that it is stored for. `None` for the value of a variable.
    pub(crate) stored_for: Option<String>,
    spellings: OnceLock<Secrets>,
}

impl KnownSecret {
    pub(crate) fn new(value: String, description: String, stored_for: Option<String>) -> Self {
        Self { value, description, stored_for, spellings: OnceLock::new() }
    }
}

impl KnownSecrets {
    /// Whether this is a lock's or an alarm's code, and so short that an agent could find it by
    /// having every code repeated and seeing which is masked. Only the house masks such a one.
    pub(crate) fn is_guessable_code(name: &str, value: &str) -> bool {
        house_tools::House::can_have_code(name) && value.len() < SHORTEST_FOR_AGENTS
    }

    /// `revealing` are the services that say `reveal_secrets`.
    pub(crate) fn new<'a>(
        each: Vec<KnownSecret>,
        token_ids: HashMap<String, String>,
        revealing: impl Iterator<Item = &'a String>,
    ) -> Self {
        let long_and_stored_except = |revealed: Option<&String>| {
            let hidden = each.iter().filter(|secret| {
                secret.stored_for.is_some() && secret.stored_for.as_ref() != revealed
            });
            Arc::new(Secrets::of_at_least(SHORTEST_FOR_AGENTS, hidden.map(|secret| &secret.value)))
        };
        Self {
            all: Secrets::new(each.iter().map(|secret| &secret.value)),
            hidden_from_agents: long_and_stored_except(None),
            hidden_by_revealing: revealing
                .map(|slug| (slug.clone(), long_and_stored_except(Some(slug))))
                .collect(),
            in_lists: OnceLock::new(),
            token_ids,
            each,
        }
    }

    /// What is masked in all that goes from the service `slug` to an agent.
    pub(crate) fn hidden_from_agents(&self, slug: &str) -> &Arc<Secrets> {
        self.hidden_by_revealing.get(slug).unwrap_or(&self.hidden_from_agents)
    }

    /// The same, with what was secret `earlier`: a call that began then may print a replaced value.
    pub(crate) fn hidden_from_agents_since(&self, earlier: &Self, slug: &str) -> Arc<Secrets> {
        let (now, then) = (self.hidden_from_agents(slug), earlier.hidden_from_agents(slug));
        if Arc::ptr_eq(now, then) { now.clone() } else { Arc::new(now.union(then)) }
    }

    /// What is masked where a server's tools are stored or shown to the owner. A variable with a
    /// short value, such as `info`, is rarely a secret and would spoil every description.
    pub(crate) fn in_lists(&self) -> &Secrets {
        self.in_lists.get_or_init(|| {
            let counts = |secret: &&KnownSecret| {
                secret.stored_for.is_some() || secret.value.len() >= SHORTEST_FOR_AGENTS
            };
            Secrets::new(self.each.iter().filter(counts).map(|secret| &secret.value))
        })
    }

    /// Describes each secret but a token that `text` holds.
    pub(crate) fn found_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let holds = move |secrets: &Secrets| secrets.mask_text(text) != text;
        let candidates = if holds(&self.all) { self.each.as_slice() } else { &[] };
        candidates
            .iter()
            .filter(move |secret| {
                holds(secret.spellings.get_or_init(|| Secrets::new([&secret.value])))
            })
            .map(|secret| secret.description.as_str())
    }

    /// Each of our own tokens that `text` holds, with its id. A word that only looks like one is
    /// left alone, or an agent could hide any part of a call by spelling it so.
    pub(crate) fn tokens_in<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let text = if self.token_ids.is_empty() { "" } else { text };
        text.match_indices(TOKEN_PREFIX).filter_map(|(start, _)| {
            let word = text.get(start..start + TOKEN_LENGTH)?;
            Some((word, self.token_ids.get(&hash_token(word))?.as_str()))
        })
    }
}

impl fmt::Debug for KnownSecrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KnownSecrets").finish_non_exhaustive()
    }
}
