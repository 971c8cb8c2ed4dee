// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Files in the data folder that say something for as long as their process lives.
//!
//! The process holds a lock on each, which ends when it is killed. A row in the store would outlive it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::{files, random_id};

/// Ends the name of a file that is not locked yet.
const DRAFT: &str = ".new";

/// A file that this process has locked. It is removed when dropped.
#[derive(Debug)]
pub struct HeldFile {
    path: PathBuf,
    file: File,
}

impl HeldFile {
    /// Creates one whose name is `prefix` and a random id.
    pub fn create(folder: &Path, prefix: &str) -> io::Result<Self> {
        let name = format!("{prefix}{}", random_id().map_err(io::Error::other)?);
        let (draft, path) = (folder.join(format!("{name}{DRAFT}")), folder.join(name));
        let file = files::private().create_new(true).open(&draft)?;
        // It is locked before it has its name, or another process could take it for a dead one's.
        let mut held = Self { path: draft, file };
        held.file.try_lock()?;
        fs::rename(&held.path, &path)?;
        held.path = path;
        Ok(held)
    }

    /// Each file whose name starts with `prefix` and that a process holds. It removes those that killed
    /// processes have left.
    pub fn all(folder: &Path, prefix: &str) -> io::Result<Vec<PathBuf>> {
        let is_meant = |name: &str| name.starts_with(prefix) && !name.ends_with(DRAFT);
        let mut held = Vec::new();
        for entry in fs::read_dir(folder)?.flatten() {
            if entry.file_name().to_str().is_some_and(is_meant)
                && let Ok(file) = File::open(entry.path())
            {
                match file.try_lock_shared() {
                    Ok(()) => drop(fs::remove_file(entry.path())),
                    Err(TryLockError::WouldBlock) => held.push(entry.path()),
                    Err(TryLockError::Error(_)) => {}
                }
            }
        }
        Ok(held)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The open file, to write to.
    pub fn file(&self) -> &File {
        &self.file
    }
}

impl Drop for HeldFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
