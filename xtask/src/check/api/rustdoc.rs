// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A workspace's libraries as rustdoc's JSON, which is what cargo-semver-checks compares.
//!
//! rustdoc describes a re-export from another crate only by its path, and cargo-semver-checks then
//! takes the item to be missing. So each library's JSON is given the items of the workspace's
//! crates that it re-exports from. An item that has moved is then checked like one that has not.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::check::layout::is_internal;
use crate::process::{CommandExt, command};
use crate::{cargo, repo};

/// JSON needs unstable options. Set for Cargo as a whole, the variable would rebuild everything.
const RUSTDOC: &str = "#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format=json --cap-lints=allow \
  --document-hidden-items \"$@\"
";

/// Writes `NAME.json` in `out` for each library of `workspace` that makes a promise.
pub(super) fn describe(workspace: &Path, cargo: &mut Command, out: &Path) -> Result<()> {
    let rustdoc = repo::target_dir().join("xtask/rustdoc-json");
    repo::write(&rustdoc, RUSTDOC)?;
    command("chmod").arg("+x").arg(&rustdoc).read()?;
    // Cargo does not know of the JSON, and would leave an old one there.
    let written = repo::target_dir().join("doc");
    repo::recreate(&written)?;
    // With the examples, features merge as they did for Clippy, whose work is then reused.
    cargo.args(["doc", "--workspace", "--no-deps", "--lib", "--examples", "--quiet"]);
    cargo.arg("--document-private-items").env("RUSTDOC", rustdoc).current_dir(workspace).run()?;

    let mut libraries = Libraries::new();
    let mut promising = Vec::new();
    for package in cargo::metadata(workspace, &["--no-deps"])?.packages {
        let Some(target) = package.targets.iter().find(|target| target.is_lib()) else { continue };
        let file = written.join(format!("{}.json", target.name));
        let library = serde_json::from_slice(&fs::read(&file)?)
            .with_context(|| format!("cannot read {}", file.display()))?;
        libraries.insert(target.name.clone(), library);
        let is_published = package.publish.as_ref().is_none_or(|allowed| !allowed.is_empty());
        if is_published && !is_internal(&package.name) {
            promising.push(target.name.clone());
        }
    }
    for name in promising {
        let whole = serde_json::to_vec(&with_reexported_items(&name, &libraries)?)?;
        repo::write(out.join(format!("{name}.json")), whole)?;
    }
    Ok(())
}

type Libraries = BTreeMap<String, Library>;

/// One crate's JSON. Its items refer to one another by number.
#[derive(Clone, Serialize, Deserialize)]
struct Library {
    /// The items that it describes in full.
    index: BTreeMap<u64, Value>,
    /// Where each item that it mentions is defined, in whichever crate.
    paths: BTreeMap<u64, Definition>,
    external_crates: BTreeMap<u64, Value>,
    root: u64,
    format_version: u64,
    crate_version: Value,
    includes_private: bool,
    target: Value,
}

#[derive(Clone, Serialize, Deserialize)]
struct Definition {
    /// 0 for the library itself.
    crate_id: u64,
    path: Vec<String>,
    kind: String,
}

fn with_reexported_items(name: &str, libraries: &Libraries) -> Result<Library> {
    let mut library = libraries.get(name).context("no such library")?.clone();
    // What was added to the numbers of each crate that has been taken in.
    let mut offsets = BTreeMap::new();
    let mut unread: Vec<_> = library.index.keys().copied().collect();
    while let Some(id) = unread.pop() {
        let Some(target) = library.reexported_by(id).cloned() else { continue };
        let Some((home, other)) = target.path.first().and_then(|it| libraries.get_key_value(it))
        else {
            continue;
        };
        // If it is not found, the re-export stays as it is and counts as missing.
        let Some(number) = other.number_of(&target) else { continue };
        let offset = *offsets.entry(home).or_insert_with(|| {
            let offset = library.take_in(other);
            unread.extend(other.index.keys().map(|id| id + offset));
            offset
        });
        if let Some(id) = library.index.get_mut(&id).and_then(|it| it.pointer_mut("/inner/use/id"))
        {
            *id = json!(number + offset);
        }
    }
    Ok(library)
}

impl Library {
    /// The item of another crate that `id` re-exports, if it is a `pub use` of one.
    fn reexported_by(&self, id: u64) -> Option<&Definition> {
        let item =
            self.index.get(&id).filter(|item| item.get("visibility") == Some(&json!("public")))?;
        self.paths.get(&item.pointer("/inner/use/id")?.as_u64()?).filter(|it| it.crate_id != 0)
    }

    fn number_of(&self, wanted: &Definition) -> Option<u64> {
        let is_it =
            |it: &Definition| it.crate_id == 0 && it.path == wanted.path && it.kind == wanted.kind;
        self.paths.iter().find(|(_, it)| is_it(it)).map(|(number, _)| *number)
    }

    /// Adds all of `other`'s items, as if they were in a private module. Returns what it has added
    /// to their numbers.
    fn take_in(&mut self, other: &Self) -> u64 {
        /// Far more than a crate has items, or dependencies.
        const STEP: u64 = 1_000_000;
        let offset = (self.index.keys().next_back().unwrap_or(&0) / STEP + 1) * STEP;
        let crate_id = |id: u64| if id == 0 { 0 } else { id + offset };

        for (id, item) in &other.index {
            let mut item = item.as_object().cloned().unwrap_or_default();
            for (key, value) in &mut item {
                match key.as_str() {
                    "id" | "inner" | "links" => add_to_numbers(value, offset),
                    "crate_id" => *value = json!(value.as_u64().map(crate_id)),
                    _ => {}
                }
            }
            self.index.insert(id + offset, item.into());
        }
        for (id, definition) in &other.paths {
            let crate_id = crate_id(definition.crate_id);
            self.paths.insert(id + offset, Definition { crate_id, ..definition.clone() });
        }
        for (id, external) in &other.external_crates {
            self.external_crates.insert(crate_id(*id), external.clone());
        }
        offset
    }
}

/// In the parts of an item that this is given, every number refers to an item.
fn add_to_numbers(value: &mut Value, offset: u64) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| add_to_numbers(item, offset)),
        Value::Object(fields) => fields.values_mut().for_each(|it| add_to_numbers(it, offset)),
        _ => {
            if let Some(number) = value.as_u64() {
                *value = json!(number + offset);
            }
        }
    }
}
