// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An open folder, whose entries are used without following links.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, Mode, OFlags, mkdirat, open, openat, unlinkat};

/// Linux can pass through a folder that it may not read.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::DIRECTORY.union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::DIRECTORY;

/// Each `name` is one entry of the folder: never `..`, and without a separator.
pub(super) struct Folder(OwnedFd);

impl Folder {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(open(path, PASS_THROUGH | OFlags::CLOEXEC, Mode::empty())?))
    }

    pub(super) fn open_folder(&self, name: &OsStr) -> io::Result<Self> {
        self.open_entry(name, PASS_THROUGH).map(Self)
    }

    pub(super) fn create_folder(&self, name: &OsStr) -> io::Result<()> {
        Ok(mkdirat(&self.0, name, Mode::from_raw_mode(0o777))?)
    }

    pub(super) fn open_file(&self, name: &OsStr) -> io::Result<File> {
        self.open_entry(name, OFlags::RDONLY).map(File::from)
    }

    pub(super) fn create_file(&self, name: &OsStr) -> io::Result<File> {
        self.open_entry(name, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC).map(File::from)
    }

    pub(super) fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        Ok(unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub(super) fn names(&self) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in Dir::new(self.open_entry(".".as_ref(), OFlags::DIRECTORY)?)? {
            names.push(OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned());
        }
        names.retain(|name| name != "." && name != "..");
        Ok(names)
    }

    fn open_entry(&self, name: &OsStr, flags: OFlags) -> io::Result<OwnedFd> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(openat(&self.0, name, flags, Mode::from_raw_mode(0o666))?)
    }
}
