// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The server scenarios, against mcp-transport-http's `conformance` example.

use std::path::Path;

use anyhow::{Result, ensure};

use super::{results, suite_command};
use crate::process::{CommandExt, command};
use crate::service::Service;
use crate::suite::Suite;
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "server",
    about: "The server scenarios of 2025-11-25 and 2026-07-28, and those of tasks",
    install: super::install,
    run,
};

/// Each revision, with how many scenarios it requires, how many more run unscored, and how many test
/// the tasks extension.
const REVISIONS: [(&str, usize, usize, usize); 2] =
    [("2025-11-25", 30, 3, 0), ("2026-07-28", 37, 3, 9)];

/// How the folders of the tasks extension's scenarios start.
const TASKS_EXTENSION: &str = "server-tasks-";

/// The suite skips this scenario's only check, whatever the server does.
const ALWAYS_SKIPPED: &str = "tasks-status-notifications";

/// Whether the server under test has the tasks extension.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tasks {
    Offered,
    /// It must not announce the extension either.
    Absent,
}

fn run() -> Result<()> {
    let scratch = repo::scratch("conformance-server")?;
    let (_fixture, url) = start_fixture(&scratch)?;
    check_all(&url, &scratch, Tasks::Offered)
}

/// Returns the running fixture and its URL.
pub(super) fn start_fixture(scratch: &Path) -> Result<(Service, String)> {
    let mut fixture = command(cargo::example("conformance")?);
    let mut fixture = Service::start(fixture.arg("127.0.0.1:0"), &scratch.join("fixture.log"))?;
    let url = fixture.wait_for("printing its address", |log| {
        Some(log.split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
    })?;
    Ok((fixture, url))
}

pub(super) fn check_all(url: &str, scratch: &Path, tasks: Tasks) -> Result<()> {
    for (revision, required, unscored, of_tasks) in REVISIONS {
        let passed = check(url, revision, &scratch.join(revision), tasks)?;
        let of_tasks = if tasks == Tasks::Offered { of_tasks } else { 0 };
        let expected = required + unscored + of_tasks;
        ensure!(passed == expected, "{revision}: {passed} scenarios ran instead of {expected}");
        println!(
            "{revision}: all {required} required, {unscored} unscored and {of_tasks} task scenarios pass"
        );
    }
    Ok(())
}

/// Returns how many scenarios passed, if all did.
fn check(url: &str, revision: &str, output: &Path, tasks: Tasks) -> Result<usize> {
    let arguments = ["server", "--url", url, "--requirements", revision, "--output-dir"];
    suite_command()?.args(arguments).arg(output).read()?;
    let mut scenarios = results::read(output)?;
    scenarios.retain(|scenario| scenario.status_of(ALWAYS_SKIPPED) != Some("SKIPPED"));
    if tasks == Tasks::Absent {
        let mut announced = scenarios.iter().map(|it| it.status_of("tasks-extension-advertised"));
        ensure!(!announced.any(|status| status == Some("SUCCESS")), "{url} announces tasks");
        scenarios.retain(|scenario| !scenario.folder.starts_with(TASKS_EXTENSION));
    }
    let problems: Vec<_> = scenarios.iter().flat_map(results::Scenario::problems).collect();
    ensure!(problems.is_empty(), "in {}:\n{}", output.display(), problems.join("\n"));
    Ok(scenarios.len())
}
