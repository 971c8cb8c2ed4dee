// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a library's README shows works when it is pasted into a new program.

use anyhow::{Context, Result, ensure};
use cargo_metadata::Package;

use super::layout::is_internal;
use super::outside::{self, CHECKOUT};
use crate::suite::{Suite, no_tools};
use crate::{cargo, repo};

pub(super) const GATE: Suite = Suite {
    name: "readmes",
    about: "Each library's README starts with its dependencies, and its examples build as pasted",
    install: no_tools,
    run,
};

/// Stands for wherever a reader's copy of the repository is.
const REPOSITORY: &str = "https://example.com/housekey.git";

fn run() -> Result<()> {
    let mut offences = Vec::new();
    for package in cargo::metadata(&repo::root(), &["--no-deps"])?.packages {
        if !is_public_library(&package) {
            continue;
        }
        let readme = package.manifest_path.with_file_name("README.md");
        if let Err(error) = repo::read(&readme).and_then(|text| check(&text)) {
            let readme = readme.strip_prefix(repo::root()).unwrap_or(&readme);
            offences.push(format!("{readme}: {error:#}"));
        }
    }
    super::report(&offences)
}

fn is_public_library(package: &Package) -> bool {
    package.name.starts_with("housekey-") && !is_internal(&package.name)
}

fn check(readme: &str) -> Result<()> {
    // Each block is its language, a line break and its text.
    let blocks = readme.split("\n```").skip(1).step_by(2);
    let blocks: Vec<_> = blocks.filter_map(|block| block.split_once('\n')).collect();
    let first = blocks.first().filter(|(_, text)| text.starts_with("[dependencies]\n"));
    let (_, dependencies) = first.context("its first block must be a whole `[dependencies]`")?;
    for (name, source) in dependencies.lines().filter_map(|line| line.split_once(" = ")) {
        let from_git = format!("# {name} = {{ git = \"{REPOSITORY}\" }}");
        ensure!(
            !source.contains(CHECKOUT) || dependencies.lines().any(|line| line == from_git),
            "`[dependencies]` lacks the line `{from_git}`"
        );
    }
    let is_rust = |language: &str| language.is_empty() || language.starts_with("rust");
    let examples = blocks.iter().filter(|(language, _)| is_rust(language));
    let examples: Vec<_> = examples.map(|(_, text)| *text).collect();
    ensure!(!examples.is_empty(), "it has no example");
    outside::check(dependencies, &examples).context("its examples do not build as pasted")
}
