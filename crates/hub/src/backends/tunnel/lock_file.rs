// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells the other processes on a store which hub a tunnel is connected to.
//!
//! That hub holds a lock on a file with its URL. A row in the store would outlive a crash.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use hub_store::files;

/// The lock is taken for a moment by those who look, and for longer by a second hub.
const RETRY: Duration = Duration::from_millis(100);

pub(super) struct LockFile(PathBuf);

/// Withdraws the announcement when dropped.
pub(super) struct Announced<'a> {
    path: &'a Path,
    file: File,
}

impl LockFile {
    pub(super) fn new(data_dir: &Path, slug: &str) -> Self {
        Self(files::tunnel_lock(data_dir, slug))
    }

    pub(super) async fn announce(&self, url: &str) -> io::Result<Announced<'_>> {
        loop {
            let mut file = files::private().create(true).truncate(false).open(&self.0)?;
            match file.try_lock() {
                Ok(()) => {
                    file.set_len(0)?;
                    file.write_all(url.as_bytes())?;
                    return Ok(Announced { path: &self.0, file });
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(RETRY).await,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    /// The hub that has the tunnel, in words, if one does.
    pub(super) fn hub(&self) -> Option<String> {
        let mut file = File::open(&self.0).ok()?;
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)).then(|| {
            let mut url = String::new();
            match file.read_to_string(&mut url) {
                Ok(1..) => format!("the hub that listens on {url}"),
                _ => "the hub that listens".to_owned(),
            }
        })
    }
}

impl Drop for Announced<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.path);
        // A child that is being started shares the descriptor for a moment.
        let _ = self.file.unlock();
    }
}
