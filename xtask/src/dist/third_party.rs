// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The licence texts of what is linked into the binary, which must travel with it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::cargo::{self, cargo};
use crate::process::CommandExt;
use crate::repo;

/// A list of the crates, then each distinct text once, under the names of those that carry it.
pub(super) fn licences() -> Result<String> {
    let tree = ["tree", "--package=housekey", "--edges=normal,no-proc-macro", "--prefix=none"];
    let tree = cargo().args(tree).arg("--color=never").read()?;
    let linked: HashSet<_> = tree.lines().filter_map(|line| line.split(" (").next()).collect();
    let metadata = cargo::metadata(&repo::root(), &[])?;

    let mut list = String::from("The housekey binary contains these crates.\n\n");
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    for package in metadata.packages.iter().filter(|package| package.source.is_some()) {
        let name = format!("{} v{}", package.name, package.version);
        if linked.contains(name.as_str()) {
            // A few crates ship no text, and their source is then the only place to find it.
            let facts = [&package.license, &package.repository].into_iter().flatten();
            list += &format!("{name}: {}\n", facts.cloned().collect::<Vec<_>>().join(", "));
            let folder = package.manifest_path.parent().context("a manifest has no folder")?;
            for text in texts_in(folder.as_std_path(), false)? {
                texts.entry(text).or_default().insert(name.clone());
            }
        }
    }
    // The licences of the data in our own crates, which NOTICE credits.
    for text in texts_in(&repo::root().join("LICENSES"), true)? {
        texts.entry(text).or_default().insert("Housekey and the data credited in NOTICE".into());
    }

    let rule = "=".repeat(80);
    for (text, names) in texts {
        let names = Vec::from_iter(names).join("\n");
        list += &format!("\n{rule}\n{names}\n{rule}\n\n{text}\n");
    }
    Ok(list)
}

/// The licence files in `folder`: `all` its files, or those whose names say so.
fn texts_in(folder: &Path, all: bool) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?
    {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if all || ["licen", "copying", "copyright", "notice"].iter().any(|s| name.starts_with(s)) {
            if path.is_dir() {
                texts.extend(texts_in(&path, true)?);
            } else {
                texts.push(String::from_utf8_lossy(&fs::read(&path)?).trim().replace('\r', ""));
            }
        }
    }
    Ok(texts)
}
