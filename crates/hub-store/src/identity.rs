// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Notices that the files which this process has open are no longer the store's.
//!
//! SQLite goes on with a database that has been deleted or replaced. Decisions made on it would
//! honour tokens and grants that the owner believes gone, and their records would be lost.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hub_api::{Error, Result};

/// Which files were the store's when it was opened.
#[derive(Debug)]
pub(crate) struct Identity {
    database: OpenFile,
    /// SQLite's log, which exists for as long as any connection is open.
    log: OpenFile,
    /// Once set, the store stays refused.
    lost: OnceLock<&'static str>,
}

#[derive(Debug)]
struct OpenFile {
    path: PathBuf,
    id: Option<(u64, u64)>,
}

pub(crate) const REPLACED: &str = "the data folder was deleted or restored";
pub(crate) const NEW_KEY: &str = "the key was replaced";

impl Identity {
    /// Call it while a connection is open.
    pub(crate) fn of(database: &Path) -> Self {
        let file = |path: PathBuf| OpenFile { id: file_id(&path), path };
        let mut log = database.as_os_str().to_owned();
        log.push("-wal");
        Self { database: file(database.to_owned()), log: file(log.into()), lost: OnceLock::new() }
    }

    /// One system call, for each call.
    pub(crate) fn check_database(&self) -> Result<()> {
        self.require(self.database.is_unchanged(), REPLACED)
    }

    /// Also notices a restore that kept the database's file and removed its log.
    pub(crate) fn check_all(&self) -> Result<()> {
        self.require(self.database.is_unchanged() && self.log.is_unchanged(), REPLACED)
    }

    /// Fails, from now on, unless `holds`.
    pub(crate) fn require(&self, holds: bool, otherwise: &'static str) -> Result<()> {
        if !holds {
            self.lost.get_or_init(|| otherwise);
        }
        self.check_not_lost()
    }

    /// Fails if an earlier check has, without a look at the files.
    pub(crate) fn check_not_lost(&self) -> Result<()> {
        match self.lost.get() {
            Some(what) => {
                Err(Error::Store(format!("{what} while this process was running; restart it")))
            }
            None => Ok(()),
        }
    }
}

impl OpenFile {
    fn is_unchanged(&self) -> bool {
        self.id.is_none() || file_id(&self.path) == self.id
    }
}

/// The device and inode. Neither is used again while the file is open. Other systems do not let an
/// open database be deleted.
fn file_id(path: &Path) -> Option<(u64, u64)> {
    let about = fs::metadata(path).ok()?;
    #[cfg(unix)]
    return Some((
        std::os::unix::fs::MetadataExt::dev(&about),
        std::os::unix::fs::MetadataExt::ino(&about),
    ));
    #[cfg(not(unix))]
    return about.is_file().then_some((0, 0));
}
