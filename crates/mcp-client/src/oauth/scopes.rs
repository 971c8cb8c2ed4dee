// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How much access a sign-in asks for, and for how long.

use std::collections::{BTreeMap, BTreeSet};

use super::Record;
use super::choices::Choices;
use super::discovery::Discovery;

/// Asks for a refresh token, and for no access of its own.
const OFFLINE: &str = "offline_access";
const GOOGLE: &str = "https://accounts.google.com";

#[derive(Default)]
pub(super) struct Scopes {
    pub(super) asked: BTreeSet<String>,
    /// Those that the server wants, and the filter has refused.
    pub(super) withheld: BTreeSet<String>,
}

impl Scopes {
    /// The chosen scopes, or else the server's and those of the `previous` sign-in.
    pub(super) fn choose(
        choices: &Choices,
        discovery: &Discovery,
        previous: Option<&Record>,
    ) -> Self {
        let (mut asked, withheld): (BTreeSet<_>, _) = match &choices.scopes {
            Some(chosen) => (chosen.clone(), BTreeSet::new()),
            None => {
                let previous = previous.filter(|record| discovery.has_issuer_of(record));
                let earlier = previous.into_iter().flat_map(|record| &record.scopes);
                let wanted = earlier.chain(&discovery.scopes).cloned();
                // If the filter leaves none of the server's, there is no lesser sign-in to be had.
                let is_left = |scope: &String| scope != OFFLINE && choices.may_ask_for(scope);
                let is_any_left = discovery.scopes.iter().any(is_left);
                wanted.partition(|scope| {
                    choices.may_ask_for(scope) || (!is_any_left && discovery.scopes.contains(scope))
                })
            }
        };
        // Alone, it would replace the server's default scopes with none.
        if !asked.is_empty() && discovery.metadata.lists("scopes_supported", OFFLINE) {
            asked.insert(OFFLINE.to_owned());
        }
        Self { asked, withheld }
    }

    /// The value of the parameter `scope`, if there is to be one.
    pub(super) fn parameter(&self) -> Option<String> {
        (!self.asked.is_empty()).then(|| join(&self.asked))
    }
}

impl Choices {
    pub(super) fn may_ask_for(&self, scope: &str) -> bool {
        match &self.scopes {
            Some(chosen) => scope == OFFLINE || chosen.contains(scope),
            None => self.scope_filter.is_none_or(|may_ask| may_ask(scope)),
        }
    }

    /// Whether `record` has asked for more than is now chosen.
    pub(super) fn is_exceeded_by(&self, record: &Record) -> bool {
        self.scopes.is_some() && !record.scopes.iter().all(|scope| self.may_ask_for(scope))
    }
}

/// The parameters that ask for a refresh token where no scope does. An issuer that does not know
/// one must ignore it: RFC 6749, section 3.1.
pub(super) fn offline_parameters(issuer: &str, scopes: &Scopes) -> BTreeMap<String, String> {
    let mut parameters = BTreeMap::new();
    if !scopes.asked.contains(OFFLINE) {
        parameters.insert("access_type".to_owned(), "offline".to_owned());
    }
    // Google gives one only with a page of consent, which it skips from the second sign-in on.
    // Elsewhere this may call for an administrator.
    if issuer == GOOGLE {
        parameters.insert("prompt".to_owned(), "consent".to_owned());
    }
    parameters
}

fn join(scopes: &BTreeSet<String>) -> String {
    scopes.iter().map(String::as_str).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_google_is_asked_to_show_its_consent_again() {
        let prompt = |issuer| offline_parameters(issuer, &Scopes::default()).remove("prompt");
        assert_eq!(prompt("https://accounts.google.com").as_deref(), Some("consent"));
        assert_eq!(prompt("https://accounts.google.com.example"), None);
    }
}
