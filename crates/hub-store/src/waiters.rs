// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells every process on a store which approvals a call is waiting for.
//!
//! Each waiting call locks a file of its own. A row in the store would outlive a killed process.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hub_api::{Error, Result};

use crate::files::{self, LOCK_PREFIX};
use crate::{Store, random_id};

/// A file that is younger than this may be about to be locked, and is not cleared away.
const LEFT_BEHIND_AFTER: Duration = Duration::from_secs(60);

/// Says that a call waits for an approval, until it is dropped or its process ends.
#[derive(Debug)]
pub struct Waiter {
    path: PathBuf,
    file: File,
}

impl Store {
    /// Begins to say that a call waits for the approval `id`.
    pub fn begin_waiting(&self, id: &str) -> Result<Waiter> {
        let path = self.folder.join(format!("{LOCK_PREFIX}-wait.{id}.{}", random_id()?));
        let file = files::private().create_new(true).open(&path).map_err(Error::file(&path))?;
        let waiter = Waiter { path, file };
        waiter.file.try_lock().map_err(|error| Error::file(&waiter.path)(error.into()))?;
        Ok(waiter)
    }

    /// The ids of the approvals that a call waits for. It clears away what killed processes left.
    pub fn awaited_approvals(&self) -> Result<HashSet<String>> {
        let prefix = format!("{LOCK_PREFIX}-wait.");
        let mut ids = HashSet::new();
        for entry in fs::read_dir(&self.folder).map_err(Error::file(&self.folder))?.flatten() {
            let name = entry.file_name();
            let parts = name.to_str().and_then(|name| name.strip_prefix(&prefix)?.split_once('.'));
            if let Some((id, _)) = parts
                && is_held(&entry.path())
            {
                ids.insert(id.to_owned());
            }
        }
        Ok(ids)
    }
}

fn is_held(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    if matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        return true;
    }
    let age = file.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
    if age.is_some_and(|age| age > LEFT_BEHIND_AFTER) {
        let _ = fs::remove_file(path);
    }
    false
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
