// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Turning the servers in clients' files into services.

mod draft;
mod dropped;
mod reader;
mod secrets;
mod served;
mod slug;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use house_model::{Auth, Kind, Service, State};
use mcp_catalog::ToolSpec;
use serde::Serialize;

pub use self::reader::{ENABLED, READER};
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
    /// The entry's keys that the service has no place for, as dotted paths.
    pub dropped: Vec<String>,
    /// The [source](Entry::source) of each entry that it stands for.
    pub sources: Vec<String>,
    /// The tools that its server listed.
    pub listed: Vec<ToolSpec>,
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
    /// The servers that some client withholds, each with the reason.
    withheld: Vec<(Draft, String)>,
    answers: Answers,
    /// What the file that is added to declares, and its text.
    declared: State,
    text: String,
}

impl Import {
    /// An import into a file with this text, which declares `declared`.
    pub fn into_file(declared: State, text: String) -> Self {
        Self { declared, text, ..Self::default() }
    }

    /// The next value that `entry` needs and only the user knows, until each has its
    /// [`answer`](Self::answer). A value that is never asked for becomes a missing secret.
    pub fn next_question(&self, entry: &Entry) -> Option<Question> {
        if self.reason_to_skip(entry).is_some() || entry.restrictions.refusal.is_some() {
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
        if let Some(reason) = self.reason_to_skip(entry) {
            self.skip(entry, reason);
            return;
        }
        let mut draft = match draft::from_entry(entry, &self.answers) {
            Ok(draft) => draft,
            Err(reason) => {
                self.skip(entry, entry.restrictions.refusal.clone().unwrap_or(reason));
                return;
            }
        };
        if let Some(reason) = entry.restrictions.refusal.clone().or(draft.restrict().err()) {
            self.withhold(draft, reason);
            return;
        }
        let is_it = |it: &&Service| draft.reaches_server_of(it) && !draft.is_set_otherwise_in(it);
        if let Some(known) = self.declared.services.values().find(is_it) {
            let mut reason = format!("the file has it already, as `{}`", known.slug);
            if entry.restrictions.are_on_tools() {
                reason += ", which may allow tools that this client has off or asks for";
            }
            self.skip(entry, reason);
            return;
        }
        if let Some((_, why)) = self.withheld.iter().find(|(it, _)| it.is_same_server_as(&draft)) {
            self.skip(entry, why.clone());
            return;
        }
        if let Some(same) = self.drafts.iter_mut().find(|other| other.is_same_server_as(&draft)) {
            let reason = format!("it is the same as `{}`", same.service.slug);
            match same.take_in(&draft) {
                Ok(()) => self.skip(entry, reason),
                Err(reason) => self.withhold(draft, reason),
            }
            return;
        }
        let slug = slug::first_unused(&draft.service.slug, |slug| {
            self.drafts.iter().any(|other| other.service.slug == slug)
                || self.declared.services.contains_key(slug)
                || (!draft.secrets.is_empty() && stored.services.contains_key(slug))
        });
        draft.service.slug = slug;
        match draft.service.check().into_iter().find(authority::Problem::is_error) {
            Some(problem) => self.skip(entry, problem.message),
            None => self.drafts.push(draft),
        }
    }

    fn reason_to_skip(&self, entry: &Entry) -> Option<String> {
        if entry.is_housekey() {
            return Some("it is Housekey itself".to_owned());
        }
        // The owner may have narrowed that service since, and must not get the wide one again.
        self.text.contains(&entry.source()).then(|| "the file has it already".to_owned())
    }

    /// Skips a server in every client that has it, since one account gets all that is imported.
    fn withhold(&mut self, draft: Draft, reason: String) {
        let why = format!(
            "the same server is skipped in {}; `--add --from FILE` imports one file alone",
            draft.entry.file.origin()
        );
        let twins = Vec::from_iter(self.drafts.extract_if(.., |it| it.is_same_server_as(&draft)));
        for twin in twins {
            self.skip(&twin.entry, why.clone());
        }
        self.skip(&draft.entry, reason);
        self.withheld.push((draft, why));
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

impl Draft {
    /// The notes, what was left out, and how to sign in and supply each missing secret.
    pub fn advice(&self) -> impl Iterator<Item = String> {
        let slug = &self.service.slug;
        let mut advice = self.notes.clone();
        if !self.dropped.is_empty() {
            advice.push(format!("these keys are left out: `{}`", self.dropped.join("`, `")));
        }
        if let Kind::Proxy(proxy) = &self.service.kind {
            let login = format!("sign in with `housekey login {slug}`");
            if proxy.auth == Auth::Oauth {
                advice.push(format!("after applying, {login}"));
            } else if self.tools.is_none()
                && !self.has_credentials()
                && !self.entry.declines_oauth()
            {
                advice
                    .push(format!("if it wants a sign-in, set `auth: oauth`, apply, and {login}"));
            }
        }
        let supply = move |name| format!("it needs a secret: `housekey secret set {slug} {name}`");
        advice.into_iter().chain(self.missing.iter().map(supply))
    }

    /// Whether one of its secrets is named like a credential. Others are stored only for their look.
    pub fn has_credentials(&self) -> bool {
        self.secrets.keys().chain(&self.missing).any(|name| secrets::suggests_secret(name))
    }

    /// Stands for `other` too, which is the same server, and allows only what both clients did.
    fn take_in(&mut self, other: &Self) -> Result<(), String> {
        self.entry.restrictions.add(other.entry.restrictions.clone());
        self.restrict()?;
        match (&mut self.service.kind, &other.service.kind) {
            (Kind::Stdio(ours), Kind::Stdio(theirs))
                if ours.sandbox.is_none() && theirs.sandbox.is_some() =>
            {
                ours.clone_from(theirs);
            }
            (Kind::Proxy(ours), Kind::Proxy(theirs)) if ours.auth != Auth::Oauth => {
                ours.clone_from(theirs);
            }
            _ => {}
        }
        for (ours, theirs) in [(&mut self.notes, &other.notes), (&mut self.dropped, &other.dropped)]
        {
            let new = Vec::from_iter(theirs.iter().filter(|item| !ours.contains(item)).cloned());
            ours.extend(new);
        }
        self.sources.extend_from_slice(&other.sources);
        Ok(())
    }

    /// Whether another client, or another scope of one, starts the same server under this name.
    fn is_same_server_as(&self, other: &Self) -> bool {
        let (here, there) = (&self.entry.file, &other.entry.file);
        let starts_alike = match (&self.service.kind, &other.service.kind) {
            (Kind::Stdio(a), Kind::Stdio(b)) => {
                let in_other_folders = a.cwd.is_some() && b.cwd.is_some() && a.cwd != b.cwd;
                a.command == b.command && a.env == b.env && !in_other_folders
            }
            (Kind::Proxy(a), Kind::Proxy(b)) => {
                (&a.endpoint, &a.headers) == (&b.endpoint, &b.headers)
            }
            _ => false,
        };
        (here.path != there.path || here.project != there.project)
            && slug::of(&self.entry.name) == slug::of(&other.entry.name)
            && self.secrets == other.secrets
            && starts_alike
    }
}
