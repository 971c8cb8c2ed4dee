// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells every process on a store, for the price of one system call, that nothing has changed.
//!
//! A writer puts the next epoch here *before* it commits, while it holds the write lock. So the
//! file is never behind the store, and a snapshot whose epoch equals it is current. Any other
//! value, such as one left by a writer that crashed, only sends the reader to the store itself.

use std::fs::File;
use std::path::PathBuf;

use hub_api::{Error, Result};

use crate::files;

#[derive(Debug)]
pub(crate) struct EpochFile {
    path: PathBuf,
    file: File,
}

impl EpochFile {
    pub(crate) fn open(path: PathBuf) -> Result<Self> {
        let file = files::private().create(true).open(&path).map_err(Error::file(&path))?;
        Ok(Self { path, file })
    }

    pub(crate) fn read(&self) -> Option<i64> {
        let mut bytes = [0; 8];
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&self.file, &mut bytes, 0);
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(&self.file, &mut bytes, 0);
        (count.ok()? == bytes.len()).then(|| i64::from_le_bytes(bytes))
    }

    pub(crate) fn write(&self, epoch: i64) -> Result<()> {
        let bytes = epoch.to_le_bytes();
        #[cfg(unix)]
        let written = std::os::unix::fs::FileExt::write_all_at(&self.file, &bytes, 0);
        #[cfg(windows)]
        let written = std::os::windows::fs::FileExt::seek_write(&self.file, &bytes, 0).map(drop);
        written.map_err(Error::file(&self.path))
    }
}
