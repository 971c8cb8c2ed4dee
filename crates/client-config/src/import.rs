// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Turning the servers in clients' files into services.

mod draft;
mod reader;
mod secrets;
mod slug;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use house_model::{Kind, Service, State};
use serde::Serialize;

pub use self::reader::READER;
use self::variables::Answers;
pub use self::variables::Question;
use crate::Entry;

/// A server that will be a service in `housekey.yaml`.
pub struct Draft {
    /// What the client had.
    pub entry: Entry,
    /// What it becomes, with references in place of its secrets.
    pub service: Service,
    /// For the store, by name: variables for a `stdio` service, headers for a `proxy`.
    pub secrets: BTreeMap<String, String>,
    /// Secrets that it needs, and whose values only the user knows.
    pub missing: BTreeSet<String>,
    /// What the user should know or do. Each is printed, and is a comment in the file.
    pub notes: Vec<String>,
    /// Set once the server has listed its tools.
    pub tools: Option<ToolCount>,
    /// Why it did not list them. This may quote the server, so it stays out of the file.
    pub failure: Option<String>,
}

/// How many tools a server listed.
#[derive(Clone, Copy, Serialize)]
pub struct ToolCount {
    /// Every tool.
    pub all: usize,
    /// Those that went into the `reader` role.
    pub read_only: usize,
}

/// An entry, or a whole file, that was not imported.
#[derive(Serialize)]
pub struct Skipped {
    /// The entry's name, or `None` for a whole file.
    pub name: Option<String>,
    /// Where it is.
    pub file: String,
    /// Why it was left out.
    pub reason: String,
}

/// What has been taken from clients' files so far.
#[derive(Default)]
pub struct Import {
    /// The servers that become services.
    pub drafts: Vec<Draft>,
    /// What was left out.
    pub skipped: Vec<Skipped>,
    answers: Answers,
}

impl Import {
    /// The next value that `entry` needs and only the user knows, until each has its
    /// [`answer`](Self::answer). A value that is never asked for becomes a missing secret.
    pub fn next_question(&self, entry: &Entry) -> Option<Question> {
        if reason_to_skip(entry).is_some() {
            return None;
        }
        self.answers.next_question(entry)
    }

    /// Takes what the user typed. An empty text skips the question.
    pub fn answer(&mut self, question: Question, text: String) {
        self.answers.insert(question, text);
    }

    /// Adds `entry` to the drafts, or to those skipped. `stored` is what the store has already:
    /// its services keep their secrets.
    pub fn add(&mut self, entry: &Entry, stored: &State) {
        if let Some(reason) = reason_to_skip(entry) {
            self.skip(entry, reason);
            return;
        }
        let mut draft = match draft::from_entry(entry, &self.answers) {
            Ok(draft) => draft,
            Err(reason) => {
                self.skip(entry, reason);
                return;
            }
        };
        if let Some(same) = self.drafts.iter().find(|other| other.is_same_server_as(&draft)) {
            self.skip(entry, format!("it is the same as `{}`", same.service.slug));
            return;
        }
        let slug = slug::first_unused(&draft.service.slug, |slug| {
            self.drafts.iter().any(|other| other.service.slug == slug)
                || (!draft.secrets.is_empty() && stored.services.contains_key(slug))
        });
        draft.service.slug = slug;
        match draft.service.check().into_iter().find(authority::Problem::is_error) {
            Some(problem) => self.skip(entry, problem.message),
            None => self.drafts.push(draft),
        }
    }

    /// Notes that a whole file is left out.
    pub fn skip_file(&mut self, path: PathBuf, reason: impl Into<String>) {
        let reason = reason.into();
        self.skipped.push(Skipped { name: None, file: path.display().to_string(), reason });
    }

    /// Notes that an entry is left out.
    pub fn skip(&mut self, entry: &Entry, reason: impl Into<String>) {
        self.skipped.push(Skipped {
            name: Some(entry.name.clone()),
            file: entry.file.origin(),
            reason: reason.into(),
        });
    }
}

fn reason_to_skip(entry: &Entry) -> Option<&'static str> {
    if entry.is_housekey() {
        Some("it is Housekey itself")
    } else if entry.is_disabled() {
        Some("it is disabled")
    } else {
        None
    }
}

impl Draft {
    /// The notes, and how to supply each missing secret.
    pub fn advice(&self) -> impl Iterator<Item = String> {
        let slug = &self.service.slug;
        let supply = move |name| format!("it needs a secret: `housekey secret set {slug} {name}`");
        self.notes.iter().cloned().chain(self.missing.iter().map(supply))
    }

    /// Whether another client, or another scope of one, starts the same server under this name.
    fn is_same_server_as(&self, other: &Self) -> bool {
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
