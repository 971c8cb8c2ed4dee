// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What was done to one of a client's files.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use serde::Serialize;

use crate::{Backup, TextFile};

/// What was done to a file.
#[derive(Debug, Serialize)]
pub struct Change {
    /// Its path.
    pub file: String,
    /// Whether it was written or deleted.
    pub changed: bool,
    /// Whether it was deleted.
    pub deleted: bool,
    /// Where its old content is kept.
    pub backup: Option<String>,
}

impl Change {
    /// Puts `text` in place of `old`, unless they are the same. See [`TextFile::replace`].
    pub(crate) fn write(
        path: &Path,
        old: &TextFile,
        text: &str,
        private: bool,
        backup: Backup,
    ) -> Result<Self, String> {
        let changed = text != old.text;
        let backup = changed.then(|| old.replace(path, text, private, backup));
        let backup = backup.transpose().map_err(|cause| Self::failure(path, cause))?;
        let backup = backup.flatten().map(|path| path.display().to_string());
        Ok(Self { file: path.display().to_string(), changed, deleted: false, backup })
    }

    pub(crate) fn delete(path: &Path) -> Result<Self, String> {
        fs::remove_file(path).map_err(|cause| Self::failure(path, cause))?;
        Ok(Self { file: path.display().to_string(), changed: true, deleted: true, backup: None })
    }

    /// The message for a file that could not be changed.
    pub fn failure(path: &Path, why: impl Display) -> String {
        format!("cannot edit `{}`: {why}", path.display())
    }
}
