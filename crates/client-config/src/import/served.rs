// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether a client's entry is a service already.

use house_model::{Kind, Service, State};
use house_tools::env;

use super::variables::Answers;
use super::{Draft, draft, slug};
use crate::Entry;

impl Entry {
    /// The services that start or call the same server.
    pub fn served_by<'a>(&self, state: &'a State) -> Vec<&'a Service> {
        let Ok(draft) = draft::from_entry(self, &Answers::default()) else { return Vec::new() };
        state.services.values().filter(|service| draft.reaches_server_of(service)).collect()
    }
}

impl Draft {
    /// Stored secrets cannot be compared, so under another name it may be another account's.
    pub(super) fn reaches_server_of(&self, service: &Service) -> bool {
        let (starts_alike, is_set_alike) = match (&self.service.kind, &service.kind) {
            (Kind::Stdio(a), Kind::Stdio(b)) => {
                let words = |command: &[String]| Vec::from_iter(command.iter().map(|it| bare(it)));
                let in_other_folders = a.cwd.is_some() && b.cwd.is_some() && a.cwd != b.cwd;
                (words(&a.command) == words(&b.command) && !in_other_folders, a.env == b.env)
            }
            (Kind::Proxy(a), Kind::Proxy(b)) => {
                (bare(&a.endpoint) == bare(&b.endpoint), a.headers == b.headers)
            }
            _ => return false,
        };
        let name = slug::of(&self.entry.name);
        let has_name = service.slug == name || slug::of(&service.name) == name;
        starts_alike && (has_name || (is_set_alike && self.secrets.is_empty()))
    }

    /// Whether `service` has another value for one of its variables or headers.
    pub(super) fn is_set_otherwise_in(&self, service: &Service) -> bool {
        let (ours, theirs) = match (&self.service.kind, &service.kind) {
            (Kind::Stdio(a), Kind::Stdio(b)) => (&a.env, &b.env),
            (Kind::Proxy(a), Kind::Proxy(b)) => (&a.headers, &b.headers),
            _ => return true,
        };
        ours.iter().any(|(name, value)| theirs.get(name).is_some_and(|it| bare(it) != bare(value)))
    }
}

/// Without its references, whose names depend on what was asked and stored.
fn bare(text: &str) -> String {
    env::expand(text, |_| Some(String::new())).unwrap_or_default()
}
