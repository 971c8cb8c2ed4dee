// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The entries through which a client still reaches a server directly.

use std::path::Path;

use client_config::{ClientFile, Entry};
use serde::Serialize;

use crate::app::App;
use crate::output::style;

pub(crate) const HEADING: &str =
    "These entries bypass Housekey, with no grants, approvals or audit:";

/// An entry, as a report names it.
#[derive(Serialize)]
pub(crate) struct Named {
    name: String,
    file: String,
}

impl From<&Entry> for Named {
    fn from(entry: &Entry) -> Self {
        Self { name: entry.name.clone(), file: entry.file.origin() }
    }
}

/// Those in `files`, for a user in `folder`. A file that cannot be read has none.
pub(crate) fn find(
    app: &App,
    files: impl Iterator<Item = ClientFile>,
    folder: &Path,
) -> Vec<Entry> {
    let read = |file: ClientFile| file.read(folder, app.limits.client_file_bytes).ok().flatten();
    files.filter_map(read).flatten().filter(Entry::bypasses_hub).collect()
}

/// A heading and a line for each entry, or nothing if there are none.
pub(crate) fn lines(heading: &str, entries: &[Named]) -> Vec<String> {
    let heading = entries.first().map(|_| format!("\n{}", style::caution(heading)));
    let line = |it: &Named| format!("  {} in {}", style::bold(&it.name), style::plain(&it.file));
    heading.into_iter().chain(entries.iter().map(line)).collect()
}
