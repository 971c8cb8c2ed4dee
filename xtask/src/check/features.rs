// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each combination of a protocol crate's features builds, and no library chooses rustls's provider.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use cargo_metadata::Package;

use super::layout::is_protocol;
use super::outside::{self, CHECKOUT};
use crate::cargo::{self, cargo};
use crate::process::CommandExt;
use crate::repo;
use crate::suite::{Suite, no_tools};

pub(super) const GATE: Suite = Suite {
    name: "features",
    about: "Each combination of a protocol crate's features builds, and no library picks a provider",
    install: no_tools,
    run,
};

/// Features of rustls. Cargo would merge one with the host's, and rustls panics if it has both.
const PROVIDERS: [&str; 2] = ["aws_lc_rs", "ring"];

fn run() -> Result<()> {
    let mut offences = Vec::new();
    for package in cargo::metadata(&repo::root(), &["--no-deps"])?.packages {
        if package.name.starts_with("housekey-") {
            offences.extend(chosen_providers(&package.name)?);
        }
        if is_protocol(&package.name) && !package.features.is_empty() {
            offences.extend(broken_combinations(&package)?);
        }
    }
    super::report(&offences)
}

/// Asks about one library at a time, since the binary does choose.
fn chosen_providers(name: &str) -> Result<Vec<String>> {
    let tree = format!("tree --package {name} --all-features --edges normal");
    let tree = cargo().args(tree.split(' ')).args(["--prefix=none", "--format={p} {f}"]).read()?;
    let rustls = tree.lines().filter(|line| line.starts_with("rustls v"));
    let words: BTreeSet<_> = rustls.flat_map(|line| line.split([' ', ','])).collect();
    let offence = |provider| {
        format!(
            "`{name}` turns on rustls's feature `{provider}`\n  help: use `tls_config::provider`. \
             `cargo tree --package {name} --edges normal,features --invert rustls` shows the cause"
        )
    };
    Ok(PROVIDERS.into_iter().filter(|provider| words.contains(provider)).map(offence).collect())
}

fn broken_combinations(package: &Package) -> Result<Vec<String>> {
    let name = &package.name;
    let path = format!("{CHECKOUT}/crates/{}", name.trim_start_matches("housekey-"));
    let source = read_all(package.manifest_path.with_file_name("src").as_std_path())?;
    let mut offences = Vec::new();
    for features in combinations(package, &source) {
        let features = Vec::from_iter(features);
        let dependency = format!(
            "[dependencies.{name}]\npath = '{path}'\ndefault-features = false\n\
             features = {features:?}"
        );
        if let Err(error) = outside::check(&dependency, &["fn main() {}"]) {
            offences.push(format!("`{name}` does not build with {features:?}: {error}"));
        }
    }
    Ok(offences)
}

/// The text of all the files under `path`.
fn read_all(path: &Path) -> Result<String> {
    if !path.is_dir() {
        return repo::read(path);
    }
    fs::read_dir(path)?.map(|entry| read_all(&entry?.path())).collect()
}

/// Every set of the features that `source` names, and the set of all. A feature that it does not
/// name only adds to a dependency, and would double the builds of the same code.
fn combinations<'a>(package: &'a Package, source: &str) -> BTreeSet<BTreeSet<&'a str>> {
    let all = package.features.keys().map(String::as_str).filter(|feature| *feature != "default");
    let all: BTreeSet<_> = all.collect();
    let mut sets = BTreeSet::from([BTreeSet::new()]);
    for feature in all.iter().filter(|feature| source.contains(&format!("\"{feature}\""))) {
        for mut set in sets.clone() {
            turn_on(package, feature, &mut set);
            sets.insert(set);
        }
    }
    sets.insert(all);
    sets
}

fn turn_on<'a>(package: &'a Package, feature: &'a str, set: &mut BTreeSet<&'a str>) {
    if let Some(implied) = package.features.get(feature)
        && set.insert(feature)
    {
        implied.iter().for_each(|feature| turn_on(package, feature, set));
    }
}
