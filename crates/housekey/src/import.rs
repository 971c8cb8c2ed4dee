// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From the servers in clients' files to a first `housekey.yaml`.

mod draft;
mod file;
mod probe;
mod reader;
mod secrets;
mod slug;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use house_model::{Kind, Service, State};
use serde::Serialize;

pub(crate) use self::file::first_file;
pub(crate) use self::probe::probe_all;
use self::variables::Answers;
use crate::clients::Entry;
use crate::failure::Result;

/// A server on its way into the file.
pub(crate) struct Draft {
    pub(crate) entry: Entry,
    pub(crate) service: Service,
    /// For the store, by name: variables for a `stdio` service, headers for a `proxy`.
    pub(crate) secrets: BTreeMap<String, String>,
    /// Secrets that it needs, and whose values only the user knows.
    pub(crate) missing: BTreeSet<String>,
    /// What the user should know or do. Each is printed, and is a comment in the file.
    pub(crate) notes: Vec<String>,
    /// Set once the server has listed its tools.
    pub(crate) tools: Option<ToolCount>,
    /// Why it did not. These may be the server's own words, so they stay out of the file.
    pub(crate) failure: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct ToolCount {
    pub(crate) all: usize,
    pub(crate) read_only: usize,
}

/// An entry, or a whole file, that was not imported.
#[derive(Serialize)]
pub(crate) struct Skipped {
    pub(crate) name: Option<String>,
    pub(crate) file: String,
    pub(crate) reason: String,
}

#[derive(Default)]
pub(crate) struct Import {
    pub(crate) drafts: Vec<Draft>,
    pub(crate) skipped: Vec<Skipped>,
    answers: Answers,
}

impl Import {
    /// `stored` is what the store has already: its services keep their secrets.
    pub(crate) async fn add(&mut self, entry: Entry, stored: &State) -> Result {
        if entry.is_housekey() {
            self.skip(&entry, "it is Housekey itself");
            return Ok(());
        }
        if entry.is_disabled() {
            self.skip(&entry, "it is disabled");
            return Ok(());
        }
        self.answers.ask_for(&entry).await?;
        let mut draft = match draft::from_entry(&entry, &self.answers) {
            Ok(draft) => draft,
            Err(reason) => {
                self.skip(&entry, reason);
                return Ok(());
            }
        };
        if let Some(twin) = self.drafts.iter().find(|other| other.is_twin_of(&draft)) {
            self.skip(&entry, format!("it is the same as `{}`", twin.service.slug));
            return Ok(());
        }
        let slug = slug::free(&draft.service.slug, |slug| {
            self.drafts.iter().any(|other| other.service.slug == slug)
                || (!draft.secrets.is_empty() && stored.services.contains_key(slug))
        });
        draft.service.slug = slug;
        match draft.service.check().into_iter().find(authority::Problem::is_error) {
            Some(problem) => self.skip(&entry, problem.message),
            None => self.drafts.push(draft),
        }
        Ok(())
    }

    pub(crate) fn skip_file(&mut self, path: PathBuf, reason: impl Into<String>) {
        let reason = reason.into();
        self.skipped.push(Skipped { name: None, file: path.display().to_string(), reason });
    }

    fn skip(&mut self, entry: &Entry, reason: impl Into<String>) {
        self.skipped.push(Skipped {
            name: Some(entry.name.clone()),
            file: entry.file.origin(),
            reason: reason.into(),
        });
    }
}

impl Draft {
    /// The notes, and how to supply each missing secret.
    pub(crate) fn advice(&self) -> impl Iterator<Item = String> {
        let slug = &self.service.slug;
        let supply = move |name| format!("it needs a secret: `housekey secret set {slug} {name}`");
        self.notes.iter().cloned().chain(self.missing.iter().map(supply))
    }

    /// Whether another client, or another scope of one, starts the same server under this name.
    fn is_twin_of(&self, other: &Self) -> bool {
        let (here, there) = (&self.entry.file, &other.entry.file);
        let starts_alike = match (&self.service.kind, &other.service.kind) {
            (Kind::Stdio(a), Kind::Stdio(b)) => {
                let in_other_folders = a.cwd.is_some() && b.cwd.is_some() && a.cwd != b.cwd;
                a.command == b.command && a.env == b.env && !in_other_folders
            }
            (a, b) => a == b,
        };
        (here.path != there.path || here.project != there.project)
            && slug::of(&self.entry.name) == slug::of(&other.entry.name)
            && self.secrets == other.secrets
            && starts_alike
    }
}
