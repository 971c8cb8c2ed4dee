// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A sandbox's private temporary folder.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;

use crate::Error;

/// It is made when first needed, and again if a cleaner has removed it. It is held open, so that
/// nothing that is put in its place becomes writable.
#[derive(Debug, Default)]
pub(crate) struct TemporaryFolder(Mutex<Option<(TempDir, File)>>);

impl TemporaryFolder {
    pub(super) fn open(&self) -> Result<(PathBuf, File), Error> {
        self.open_or_make().map_err(|error| Error::Unusable { path: std::env::temp_dir(), error })
    }

    fn open_or_make(&self) -> io::Result<(PathBuf, File)> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_there = |(folder, file): &(TempDir, File)| {
            let both = folder.path().symlink_metadata().ok().zip(file.metadata().ok());
            both.is_some_and(|(named, open)| (named.dev(), named.ino()) == (open.dev(), open.ino()))
        };
        let current = match held.take().filter(is_there) {
            Some(current) => current,
            None => make()?,
        };
        let (folder, file) = held.insert(current);
        Ok((folder.path().to_owned(), file.try_clone()?))
    }
}

fn make() -> io::Result<(TempDir, File)> {
    let mut builder = tempfile::Builder::new();
    let folder =
        builder.prefix("housekey-").permissions(Permissions::from_mode(0o700)).tempdir()?;
    let flags = libc::O_DIRECTORY | libc::O_NOFOLLOW;
    let file = File::options().read(true).custom_flags(flags).open(folder.path())?;
    Ok((folder, file))
}
