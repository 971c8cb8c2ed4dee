// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Every file says who holds its copyright and under which licence, by the REUSE specification.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};
use toml_edit::{DocumentMut, Item, Table};

use super::files;
use crate::repo;
use crate::suite::{Suite, no_tools};

pub(super) const GATE: Suite = Suite {
    name: "reuse",
    about: "Every file has a copyright holder and a licence, and every package a licence text",
    install: no_tools,
    run,
};

const COPYRIGHT: &str = "SPDX-FileCopyrightText";
const LICENCE: &str = "SPDX-License-Identifier";
const IGNORE_FROM: &str = "REUSE-IgnoreStart";
const PROJECT_LICENCE: &str = "LICENSES/Apache-2.0.txt";

/// A header is at the top: a tag further down is text about tags.
const HEADER_LINES: usize = 10;

fn run() -> Result<()> {
    let root = repo::root();
    let files = files::list()?;
    let annotations = annotations(&root)?;
    let mut offences = Vec::new();
    let mut first_use = BTreeMap::new();

    for file in files.iter().filter(|file| needs_terms(file)) {
        let bytes = fs::read(root.join(file)).with_context(|| format!("cannot read {file}"))?;
        let header = Terms::of_header(&String::from_utf8_lossy(&bytes));
        // Of several entries that match, the last counts.
        let entry = annotations.iter().rfind(|entry| entry.paths.is_match(file));
        let terms = [Some(&header), entry.map(|entry| &entry.terms)].into_iter().flatten();
        let licences: Vec<_> = terms.clone().flat_map(|terms| &terms.licences).collect();
        let lacks = match (terms.clone().any(|terms| terms.has_holder), !licences.is_empty()) {
            (true, true) => None,
            (true, false) => Some(format!("{LICENCE} line")),
            (false, true) => Some(format!("{COPYRIGHT} line")),
            (false, false) => Some("SPDX header".to_owned()),
        };
        offences.extend(lacks.map(|lacks| {
            format!(
                "{file}: no {lacks}\n  help: start it with the first two lines of Cargo.toml, in \
                 its own comment syntax, or give it an entry in REUSE.toml"
            )
        }));
        for licence in licences {
            first_use.entry(format!("LICENSES/{licence}.txt")).or_insert(file);
        }
    }

    for (text, file) in first_use.iter().filter(|(text, _)| !files.contains(text)) {
        offences.push(format!("{file}: its licence has no text\n  help: add {text}"));
    }
    for text in files.iter().filter(|file| file.starts_with("LICENSES/")) {
        if !first_use.contains_key(text) {
            offences.push(format!("{text}: no file has this licence\n  help: remove it"));
        }
    }
    offences.extend(packages_without_licence(&root, &files));
    super::report(&offences)
}

/// Licence texts and REUSE.toml are outside the specification's reach.
fn needs_terms(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    let is_text = name == "LICENSE" || name.starts_with("LICENSE-");
    !(is_text || file.starts_with("LICENSES/") || file == "REUSE.toml")
}

/// `cargo package` takes only what is in a crate's folder, and follows links.
fn packages_without_licence(root: &Path, files: &[String]) -> Vec<String> {
    let folders = files.iter().filter_map(|file| file.strip_suffix("/Cargo.toml"));
    let mut offences = Vec::new();
    for folder in folders.filter(|folder| Path::new(folder).parent() == Some("crates".as_ref())) {
        for (name, original) in [("LICENSE", PROJECT_LICENCE), ("NOTICE", "NOTICE")] {
            let copy = fs::read(root.join(folder).join(name)).ok();
            if copy.is_none() || copy != fs::read(root.join(original)).ok() {
                offences.push(format!(
                    "{folder}/{name}: missing, or not the same as {original}\n  help: run \
                     `ln -sf ../../{original} {folder}/{name}`"
                ));
            }
        }
    }
    offences
}

struct Terms {
    has_holder: bool,
    licences: Vec<String>,
}

impl Terms {
    fn of_header(text: &str) -> Self {
        let values = |tag: &'static str| {
            let lines = text.lines().take(HEADER_LINES);
            let lines = lines.take_while(|line| !line.contains(IGNORE_FROM));
            lines.filter_map(move |line| line.split_once(tag)?.1.strip_prefix(':'))
        };
        Self::new(values(COPYRIGHT), values(LICENCE))
    }

    fn new<'a>(
        mut holders: impl Iterator<Item = &'a str>,
        expressions: impl Iterator<Item = &'a str>,
    ) -> Self {
        // What is not a name here is an operator or the end of a comment.
        let is_name = |word: &&str| {
            word.starts_with(char::is_alphanumeric) && !matches!(*word, "AND" | "OR" | "WITH")
        };
        let words = expressions.flat_map(|text| text.split([' ', '\t', '(', ')', '+']));
        Self {
            has_holder: holders.any(|holder| holder.contains(char::is_alphanumeric)),
            licences: words.filter(is_name).map(str::to_owned).collect(),
        }
    }
}

/// An `[[annotations]]` entry of REUSE.toml.
struct Annotation {
    paths: GlobSet,
    terms: Terms,
}

fn annotations(root: &Path) -> Result<Vec<Annotation>> {
    let text = repo::read(root.join("REUSE.toml"))?;
    let document: DocumentMut = text.parse().context("cannot read REUSE.toml")?;
    let entries = document.get("annotations").and_then(Item::as_array_of_tables);
    let mut annotations = Vec::new();
    for entry in entries.into_iter().flatten() {
        let mut paths = GlobSet::builder();
        for pattern in strings(entry, "path") {
            // In REUSE.toml only `*` and `**` are wildcards, and one `*` stops at a `/`.
            let pattern = pattern.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
            paths.add(GlobBuilder::new(&pattern).literal_separator(true).build()?);
        }
        let terms = Terms::new(strings(entry, COPYRIGHT), strings(entry, LICENCE));
        annotations.push(Annotation { paths: paths.build()?, terms });
    }
    Ok(annotations)
}

/// The value of `key`, which is a string or a list of them.
fn strings<'a>(entry: &'a Table, key: &str) -> impl Iterator<Item = &'a str> {
    let item = entry.get(key);
    let list = item.and_then(Item::as_array).into_iter().flatten();
    item.and_then(Item::as_str).into_iter().chain(list.filter_map(|value| value.as_str()))
}
