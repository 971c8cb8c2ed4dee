// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Using a checked path without trusting that it is still what was checked.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};

use super::folder::Folder;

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
        let (folder, name) = self.split()?;
        self.descend(folder, false)?.open_file(name)
    }

    /// Opens the file for writing, creating or emptying it. Its folder must exist.
    pub fn create(&self) -> io::Result<File> {
        let (folder, name) = self.split()?;
        self.descend(folder, false)?.create_file(name)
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
        let mut names = self.descend(&self.relative, false)?.names()?;
        names.sort();
        Ok(names)
    }

    fn split(&self) -> io::Result<(&Path, &OsStr)> {
        let parts = self.relative.parent().zip(self.relative.file_name());
        parts.ok_or_else(|| ErrorKind::IsADirectory.into())
    }

    fn descend(&self, folder: &Path, create: bool) -> io::Result<Folder> {
        let root = Folder::open(&self.root)?;
        folder.iter().try_fold(root, |dir, name| {
            if create
                && let Err(error) = dir.create_folder(name)
                && error.kind() != ErrorKind::AlreadyExists
            {
                return Err(error);
            }
            dir.open_folder(name)
        })
    }
}
