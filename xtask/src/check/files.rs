// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The files that the gates read: what is committed, and what would be.

use anyhow::Result;
use ignore::WalkBuilder;

use crate::process::{CommandExt, command};
use crate::repo;

/// Every regular file that is not ignored, by its path from the root, sorted.
pub(super) fn list() -> Result<Vec<String>> {
    let (root, target) = (repo::root(), repo::target_dir());
    let mut walk = WalkBuilder::new(&root);
    // Git's rules alone, with or without git, and none from a repository around this one.
    walk.hidden(false).ignore(false).require_git(false).parents(false);
    walk.filter_entry(move |entry| entry.file_name() != ".git" && entry.path() != target);

    let mut files = Vec::new();
    for entry in walk.build() {
        let entry = entry?;
        if entry.file_type().is_some_and(|kind| kind.is_file()) {
            let parts = entry.path().strip_prefix(&root)?.iter();
            files.push(parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"));
        }
    }
    files.sort();
    Ok(files)
}

/// Whether git is installed and knows the root as the top of a work tree. A plain copy may well
/// lie inside some other repository.
pub(super) fn is_checkout() -> bool {
    let below_top = command("git").args(["rev-parse", "--show-prefix"]).read();
    below_top.is_ok_and(|prefix| prefix.trim().is_empty())
}
