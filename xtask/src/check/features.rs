// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each combination of a protocol crate's features builds.

use std::collections::BTreeSet;

use anyhow::Result;
use cargo_metadata::Package;

use super::layout::is_protocol;
use super::outside::{self, CHECKOUT};
use crate::suite::{Suite, no_tools};
use crate::{cargo, repo};

pub(super) const GATE: Suite = Suite {
    name: "features",
    about: "The protocol crates build without a warning in each combination of their features",
    install: no_tools,
    run,
};

fn run() -> Result<()> {
    let mut offences = Vec::new();
    for package in cargo::metadata(&repo::root(), &["--no-deps"])?.packages {
        let name = &package.name;
        if !is_protocol(name) || package.features.is_empty() {
            continue;
        }
        let path = format!("{CHECKOUT}/crates/{}", name.trim_start_matches("housekey-"));
        for features in combinations(&package) {
            let features = Vec::from_iter(features);
            let dependency = format!(
                "[dependencies.{name}]\npath = '{path}'\ndefault-features = false\n\
                 features = {features:?}"
            );
            if let Err(error) = outside::check(&dependency, &["fn main() {}"]) {
                offences.push(format!("`{name}` does not build with {features:?}: {error}"));
            }
        }
    }
    super::report(&offences)
}

/// Every set of features that a program can end up with.
fn combinations(package: &Package) -> BTreeSet<BTreeSet<&str>> {
    let mut sets = BTreeSet::from([BTreeSet::new()]);
    for feature in package.features.keys().filter(|feature| *feature != "default") {
        for mut set in sets.clone() {
            turn_on(package, feature, &mut set);
            sets.insert(set);
        }
    }
    sets
}

fn turn_on<'a>(package: &'a Package, feature: &'a str, set: &mut BTreeSet<&'a str>) {
    if let Some(implied) = package.features.get(feature)
        && set.insert(feature)
    {
        implied.iter().for_each(|feature| turn_on(package, feature, set));
    }
}
