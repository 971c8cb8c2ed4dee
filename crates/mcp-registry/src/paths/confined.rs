// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Using a checked path without trusting that it is still what was checked.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt as _, FollowSymlinks, OpenOptionsFollowExt as _};
use cap_std::fs::{Dir, OpenOptions};

/// A place inside a [`Root`](crate::Root), with every link already resolved.
///
/// Its methods walk down from the root and follow no link. If a folder or file on the way is
/// swapped for a link after the check, they fail instead of going where it leads. They block, as
/// `std::fs` does.
#[derive(Clone, Debug)]
pub struct ConfinedPath {
    root: PathBuf,
    absolute: PathBuf,
    relative: PathBuf,
}

impl ConfinedPath {
    pub(super) fn new(root: PathBuf, absolute: PathBuf, relative: PathBuf) -> Self {
        Self { root, absolute, relative }
    }

    /// Where the path led when it was checked. Opening this by name does not notice a swap.
    pub fn absolute(&self) -> &Path {
        &self.absolute
    }

    /// The same place relative to the root; empty for the root itself.
    pub fn relative(&self) -> &Path {
        &self.relative
    }

    /// Opens the file for reading.
    pub fn open(&self) -> io::Result<File> {
        self.open_with(OpenOptions::new().read(true))
    }

    /// Opens the file for writing, creating or emptying it. Its folder must exist.
    pub fn create(&self) -> io::Result<File> {
        self.open_with(OpenOptions::new().write(true).create(true).truncate(true))
    }

    /// Reads the whole file as UTF-8.
    pub fn read_to_string(&self) -> io::Result<String> {
        io::read_to_string(self.open()?)
    }

    /// Replaces the file's contents, creating it and the folders above it as needed.
    pub fn write(&self, contents: impl AsRef<[u8]>) -> io::Result<()> {
        self.descend(self.split()?.0, true)?;
        self.create()?.write_all(contents.as_ref())
    }

    /// Removes the file.
    pub fn remove_file(&self) -> io::Result<()> {
        let (folder, name) = self.split()?;
        self.descend(folder, false)?.remove_file(name)
    }

    /// Creates the folder and those above it.
    pub fn create_dir_all(&self) -> io::Result<()> {
        self.descend(&self.relative, true).map(drop)
    }

    /// The names in the folder, sorted.
    pub fn list(&self) -> io::Result<Vec<OsString>> {
        let entries = self.descend(&self.relative, false)?.entries()?;
        let mut names =
            entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    fn open_with(&self, options: &mut OpenOptions) -> io::Result<File> {
        let (folder, name) = self.split()?;
        let file =
            self.descend(folder, false)?.open_with(name, options.follow(FollowSymlinks::No))?;
        Ok(file.into_std())
    }

    fn split(&self) -> io::Result<(&Path, &OsStr)> {
        let parts = self.relative.parent().zip(self.relative.file_name());
        parts.ok_or_else(|| ErrorKind::IsADirectory.into())
    }

    fn descend(&self, folder: &Path, create: bool) -> io::Result<Dir> {
        let root = Dir::open_ambient_dir(&self.root, cap_std::ambient_authority())?;
        folder.iter().try_fold(root, |dir, name| {
            if create
                && let Err(error) = dir.create_dir(name)
                && error.kind() != ErrorKind::AlreadyExists
            {
                return Err(error);
            }
            dir.open_dir_nofollow(name)
        })
    }
}
