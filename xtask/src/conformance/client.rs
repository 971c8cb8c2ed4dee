// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The client scenarios, against mcp-client's `conformance-client` example.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::results::{self, Scenario};
use crate::process::CommandExt;
use crate::suite::Suite;
use crate::tools::NODE;
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "client",
    about: "The client scenarios of 2025-11-25 and 2026-07-28",
    install: super::install,
    run,
};

const CLIENT: &str = "conformance-client";

/// Each revision, with how many scenarios it requires.
const REVISIONS: [(&str, usize); 2] = [("2025-11-25", 18), ("2026-07-28", 32)];

/// These run too, but no revision requires them. All but the last test optional extensions, which
/// the client does not offer.
const UNSCORED: [&str; 5] = [
    "client-credentials-",
    "dpop-",
    "enterprise-managed-authorization-",
    "wif-jwt-bearer-",
    "json-schema-2020-12-preservation-",
];

fn run() -> Result<()> {
    let scratch = repo::scratch("conformance-client")?;
    let client = cargo::example(CLIENT)?;
    for (revision, required) in REVISIONS {
        let passed = check(&client, revision, &scratch.join(revision))?;
        ensure!(passed == required, "{revision}: {passed} scenarios ran instead of {required}");
        println!("{revision}: all {required} required scenarios pass");
    }
    Ok(())
}

/// Returns how many required scenarios passed, if all did.
fn check(client: &Path, revision: &str, output: &Path) -> Result<usize> {
    NODE.command()?
        .arg("--import")
        .arg("./xtask/src/conformance/loopback.mjs")
        .arg(super::suite_script()?)
        // A shell reads the command, so the client's folder, which may have spaces, stays out of it.
        .prepend_path(client.parent().context("the client has no folder")?)
        .args(["client", "--command", CLIENT, "--requirements", revision, "--timeout", "150000"])
        .arg("--output-dir")
        .arg(output)
        .read()?;
    let mut scenarios = results::read(output)?;
    scenarios.retain(|scenario| !UNSCORED.iter().any(|name| scenario.folder.starts_with(name)));
    let problems: Vec<_> = scenarios.iter().flat_map(Scenario::problems).collect();
    ensure!(problems.is_empty(), "in {}:\n{}", output.display(), problems.join("\n"));
    Ok(scenarios.len())
}
