// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey init --coding`: a service in which an agent works on one project.

use std::env;
use std::path::{Path, PathBuf};

use authority::{ALL, Grant, Mode};
use house_model::{Account, State};
use sandbox::{Policy, Toolchains};
use serde_json::{Value, json};

use crate::app::App;
use crate::failure::{Failure, Result};

const SLUG: &str = "repo";

/// A project's folder, and what its toolchains need.
pub(super) struct Project {
    pub(super) root: PathBuf,
    pub(super) toolchains: Toolchains,
}

impl Project {
    pub(super) fn find(app: &App, folder: &Path) -> Result<Self> {
        let unusable =
            |why: &str| Failure::usage(format!("cannot use `{}`: {why}", folder.display()));
        let root = folder.canonicalize().map_err(|cause| unusable(&cause.to_string()))?;
        if !root.is_dir() || root.to_str().is_none() {
            return Err(unusable("it is not a folder, or its path is not UTF-8"));
        }
        if env::home_dir()
            .and_then(|home| home.canonicalize().ok())
            .is_some_and(|home| home.starts_with(&root))
        {
            return Err(unusable("the agent would have your whole home folder")
                .help("name one project's folder: `housekey init --coding DIR`"));
        }
        let hidden =
            Vec::from_iter([app.data_dir()?].into_iter().chain(app.options.key_file.clone()));
        let policy =
            Policy { write: vec![root.clone()], hidden: hidden.clone(), ..Policy::default() };
        if let Some(problem) = policy.problems().first() {
            return Err(
                Failure::usage(problem).help("keep the data folder and key outside the project")
            );
        }
        Ok(Self { toolchains: Toolchains::find(&root, &hidden), root })
    }

    /// What the owner should know before they apply the file.
    pub(super) fn notes(&self) -> Vec<String> {
        let credential = |file: &PathBuf| {
            format!(
                "The agent can read `{}`, which a tool needs. It may hold a credential.",
                short(file)
            )
        };
        let mut notes = Vec::from_iter(self.toolchains.credentials.iter().map(credential));
        if let Err(why) = sandbox::check_signals() {
            notes.push(format!("On this machine the service will be down: {why}."));
        }
        notes
    }

    /// The file's `services` and `service_accounts`. `account` is a valid slug.
    pub(super) fn yaml(&self, account: &str) -> Result<String> {
        let service = json!({
            "slug": SLUG,
            "kind": "process",
            "timeout_ms": 300_000,
            "root": short(&self.root),
            "env": self.toolchains.env,
            "sandbox": {"read": Vec::from_iter(self.toolchains.read.iter().map(|path| short(path)))},
            "shell": {"trust_sandbox": true},
        });
        let mut holder = Account::new(account);
        holder
            .grants
            .insert(SLUG.to_owned(), vec![Grant { role: ALL.to_owned(), mode: Mode::Allow }]);
        let mut state = State::default();
        state
            .services
            .insert(SLUG.to_owned(), serde_json::from_value(service).map_err(Failure::new)?);
        state.accounts.insert(account.to_owned(), holder);
        Ok(planner::export_with_comments(&state, |path| match path {
            ["services", _, "sandbox"] => {
                let about = "Commands write only in `root`, and have no network.".to_owned();
                Some([vec![about], self.notes()].concat().join("\n"))
            }
            ["services", _, "shell"] => Some(
                "A line runs at once, unless it needs the network or plainly destroys work.".into(),
            ),
            _ => None,
        }))
    }

    pub(super) fn describe(&self) -> Value {
        let read =
            Vec::from_iter(self.toolchains.read.iter().map(|path| path.display().to_string()));
        json!({"slug": SLUG, "root": self.root, "read": read, "notes": self.notes()})
    }
}

/// With `~` for the home folder.
fn short(path: &Path) -> String {
    match env::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => format!("~/{}", rest.display()),
        None => path.display().to_string(),
    }
}
