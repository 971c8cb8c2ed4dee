// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The file that `init --add` adds to.

use std::path::{Path, PathBuf};

use client_config::{Backup, Client, Draft, Import, TextFile};

use super::file::{comment, state_of};
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::file::File;

pub(crate) struct Existing {
    path: PathBuf,
    /// As it was before any server was started.
    saved: TextFile,
    file: File,
}

impl Existing {
    pub(crate) fn read(app: &App, path: &Path) -> Result<Self> {
        let saved = TextFile::read(path, app.limits.file.file_bytes);
        let file = File::read(app, path)?;
        let saved = saved.map_err(|cause| cannot_add(path, cause))?;
        Ok(Self { path: std::path::absolute(path).map_err(Failure::new)?, saved, file })
    }

    pub(crate) fn import(&self) -> Import {
        Import::into_file(self.file.config.declared().clone(), self.saved.text.clone())
    }

    /// The file's only account, or else the client's.
    pub(crate) fn account_for(&self, client: Client) -> &str {
        match Vec::from_iter(self.file.config.declared().accounts.keys()).as_slice() {
            [only] => only,
            _ => client.account(),
        }
    }

    pub(crate) fn text_with(&self, app: &App, drafts: &[Draft], account: &str) -> Result<String> {
        let (more, comment) = (state_of(drafts, account), |path: &[&str]| comment(drafts, path));
        let text =
            self.file.config.text_with(&more, comment, app.limits.file).map_err(|problem| {
                let help = problem.help.as_deref().unwrap_or("the file is as it was");
                cannot_add(&self.path, &problem.message).help(help)
            })?;
        Ok(client_config::with_line_ends_of(&self.saved.text, text))
    }

    pub(crate) fn add(&self, app: &App, drafts: &[Draft], account: &str) -> Result {
        let text = self.text_with(app, drafts, account)?;
        let replaced = self.saved.replace(&self.path, &text, false, Backup::None);
        replaced.map(drop).map_err(|cause| cannot_add(&self.path, cause))
    }
}

fn cannot_add(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("cannot add to `{}`: {why}", path.display()))
}
