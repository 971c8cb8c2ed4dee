// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What `connect --replace` leaves beside a client's file, so that it can be undone.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;

use crate::remove::restored;
use crate::{Backup, ClientFile, Entry, TextFile, entries};

/// A backup, and a list of the entries that were removed. The backup alone does not tell those from
/// the ones that the user has removed since.
pub struct Replacement {
    backup: PathBuf,
}

impl Replacement {
    /// Lists `removed` beside `backup`, which is a [`Backup::Replaced`].
    pub fn record(backup: &Path, removed: &[Entry]) -> io::Result<()> {
        let places = Vec::from_iter(removed.iter().map(|entry| (&entry.table, &entry.name)));
        fs::write(list_of(backup), json!(places).to_string())
    }

    /// The last one of `file` that has not been undone.
    pub fn latest(file: &ClientFile) -> Option<Self> {
        Self::all(file).pop()
    }

    /// All of them, the oldest first.
    pub(crate) fn all(file: &ClientFile) -> Vec<Self> {
        Backup::Replaced.all(&file.path).map(|backup| Self { backup }).collect()
    }

    /// `text`, the content of `file`, with the entries back and Housekey's as it was. What else has
    /// changed since stays. Also returns the entries that came back.
    pub fn undone(
        &self,
        file: &ClientFile,
        text: &str,
        most_bytes: usize,
    ) -> Result<(String, Vec<Entry>), String> {
        self.undone_after(file, text, most_bytes, |text| Ok(text.to_owned()))
    }

    /// As [`Self::undone`], once `edit` has been made to both `text` and the backup.
    pub(crate) fn undone_after(
        &self,
        file: &ClientFile,
        text: &str,
        most_bytes: usize,
        edit: impl Fn(&str) -> Result<String, String>,
    ) -> Result<(String, Vec<Entry>), String> {
        let unreadable = |why| format!("its backup {} is of no use: {why}", self.backup.display());
        let backup = TextFile::read(&self.backup, most_bytes);
        let backup = backup.map_err(|cause| unreadable(cause.to_string()))?.text;
        let mut removed = entries(file, &backup).map_err(unreadable)?;
        // Without the list, an entry too many is better than one too few.
        let list = TextFile::read(&list_of(&self.backup), most_bytes).ok();
        let places: Option<Vec<(Vec<String>, String)>> =
            list.and_then(|list| serde_json::from_str(&list.text).ok());
        removed.retain(|entry| {
            let place = (entry.table.clone(), entry.name.clone());
            places.as_ref().is_none_or(|places| places.contains(&place))
        });
        restored(file, &edit(text)?, &edit(&backup).map_err(unreadable)?, removed)
    }

    /// Ends it, once `file` has been undone. A backup that differs from the file may hold a comment or
    /// an entry that did not come back, so it stays as an ordinary backup, whose path is returned.
    pub fn forget(&self, file: &ClientFile) -> io::Result<Option<PathBuf>> {
        let is_needed = fs::read(&self.backup)? != fs::read(&file.path).unwrap_or_default();
        let kept = Backup::Private.next(&file.path).filter(|_| is_needed);
        match &kept {
            Some(path) => fs::rename(&self.backup, path)?,
            None => fs::remove_file(&self.backup)?,
        }
        let _ = fs::remove_file(list_of(&self.backup));
        Ok(kept)
    }
}

fn list_of(backup: &Path) -> PathBuf {
    backup.with_extension("list")
}
