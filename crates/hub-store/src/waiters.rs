// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells every process on a store which approvals a call is waiting for.

use std::collections::HashSet;
use std::path::Path;

use hub_api::{Error, Result};

use crate::files::WAITING_PREFIX;
use crate::{HeldFile, Store};

impl Store {
    /// Says that a call waits for the approval `id`, until the file is dropped or its process ends.
    pub fn begin_waiting(&self, id: &str) -> Result<HeldFile> {
        HeldFile::create(&self.folder, &format!("{WAITING_PREFIX}{id}."))
            .map_err(Error::file(&self.folder))
    }

    /// The ids of the approvals that a call waits for.
    pub fn awaited_approvals(&self) -> Result<HashSet<String>> {
        let held =
            HeldFile::all(&self.folder, WAITING_PREFIX).map_err(Error::file(&self.folder))?;
        Ok(held.iter().filter_map(|path| approval_in(path)).map(str::to_owned).collect())
    }
}

fn approval_in(path: &Path) -> Option<&str> {
    Some(path.file_name()?.to_str()?.strip_prefix(WAITING_PREFIX)?.split_once('.')?.0)
}
