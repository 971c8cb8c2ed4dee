// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells every process on a store, for the price of one system call, that nothing has changed.
//!
//! A writer puts the next epoch here *before* it commits, while it holds the write lock. So the
//! beacon is never behind the store, and a snapshot whose epoch equals it is current. Any other
//! value, such as one left by a writer that crashed, only sends the reader to the store itself.

use std::fs::File;
use std::io;
use std::path::Path;

use super::files;

#[derive(Debug)]
pub(super) struct Beacon(File);

impl Beacon {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        files::private().create(true).open(path).map(Self)
    }

    pub(super) fn read(&self) -> Option<i64> {
        let mut bytes = [0; 8];
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&self.0, &mut bytes, 0);
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(&self.0, &mut bytes, 0);
        (count.ok()? == bytes.len()).then(|| i64::from_le_bytes(bytes))
    }

    pub(super) fn write(&self, epoch: i64) -> io::Result<()> {
        let bytes = epoch.to_le_bytes();
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::write_all_at(&self.0, &bytes, 0);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_write(&self.0, &bytes, 0).map(drop);
    }
}
