// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The files that the gates read: what is committed, and what would be.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::glob;
use crate::process::{CommandExt, command};
use crate::repo;

/// Every regular file that is not ignored, by its path from the root, sorted.
pub(super) fn list() -> Result<Vec<String>> {
    let root = repo::root();
    let mut files = Vec::new();
    if is_checkout() {
        let args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        files.extend(command("git").args(args).read()?.split('\0').map(str::to_owned));
    } else {
        let ignored = fs::read_to_string(root.join(".gitignore")).unwrap_or_default();
        walk(&root, "", &ignored, &mut files)?;
    }
    files.retain(|file| root.join(file).symlink_metadata().is_ok_and(|entry| entry.is_file()));
    files.sort();
    files.dedup();
    Ok(files)
}

/// Whether git is installed and knows the root as the top of a work tree. A plain copy may well
/// lie inside some other repository.
pub(super) fn is_checkout() -> bool {
    let below_top = command("git").args(["rev-parse", "--show-prefix"]).read();
    below_top.is_ok_and(|prefix| prefix.trim().is_empty())
}

fn walk(folder: &Path, prefix: &str, ignored: &str, files: &mut Vec<String>) -> Result<()> {
    let entries = fs::read_dir(folder);
    for entry in entries.with_context(|| format!("cannot list {}", folder.display()))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = format!("{prefix}{name}");
        let is_ignored =
            ignored.lines().map(|line| line.trim().trim_end_matches('/')).any(|line| {
                let subject = if line.contains('/') { &path } else { &name };
                glob::matches(line.trim_start_matches('/'), subject)
            });
        if is_ignored || name == ".git" || entry.path() == repo::target_dir() {
            continue;
        }
        if entry.file_type()?.is_dir() {
            walk(&entry.path(), &format!("{path}/"), ignored, files)?;
        } else {
            files.push(path);
        }
    }
    Ok(())
}
