// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading what the suite wrote. Its exit code alone lets warnings and skipped checks pass.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::repo;

/// One run of one scenario.
pub(super) struct Scenario {
    /// Its folder: the side, the scenario's name and a time.
    pub(super) folder: String,
    checks: Vec<Check>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Check {
    id: String,
    status: String,
    error_message: Option<String>,
}

/// The scenarios that have a folder in `output`, or in its `auth`.
pub(super) fn read(output: &Path) -> Result<Vec<Scenario>> {
    let entries =
        fs::read_dir(output).with_context(|| format!("cannot read {}", output.display()))?;
    let mut scenarios = Vec::new();
    for entry in entries {
        let entry = entry?;
        if entry.file_name() == "auth" {
            scenarios.extend(read(&entry.path())?);
            continue;
        }
        let file = entry.path().join("checks.json");
        let checks = serde_json::from_str(&repo::read(&file)?);
        let checks = checks.with_context(|| format!("cannot read {}", file.display()))?;
        scenarios
            .push(Scenario { folder: entry.file_name().to_string_lossy().into_owned(), checks });
    }
    Ok(scenarios)
}

impl Scenario {
    /// The status of the check called `id`, such as `SUCCESS`.
    pub(super) fn status_of(&self, id: &str) -> Option<&str> {
        self.checks.iter().find(|check| check.id == id).map(|check| check.status.as_str())
    }

    /// A line for each check that failed, warned or was skipped, or one if none passed.
    pub(super) fn problems(&self) -> Vec<String> {
        let is_fine = |check: &&Check| matches!(check.status.as_str(), "SUCCESS" | "INFO");
        let describe = |Check { id, status, error_message }: &Check| {
            format!(
                "{}: {id}: {status} {}",
                self.folder,
                error_message.as_deref().unwrap_or_default()
            )
        };
        let mut problems: Vec<_> =
            self.checks.iter().filter(|check| !is_fine(check)).map(describe).collect();
        if problems.is_empty() && !self.checks.iter().any(|check| check.status == "SUCCESS") {
            problems.push(format!("{}: no check passed", self.folder));
        }
        problems
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::read;
    use crate::repo;

    #[test]
    fn only_a_clean_pass_has_no_problems() {
        let cases: [(&[&str], usize); 4] = [
            (&["SUCCESS", "INFO"], 0),
            (&["SUCCESS", "WARNING", "SKIPPED", "FAILURE"], 3),
            (&["INFO"], 1),
            (&[], 1),
        ];
        for (statuses, problems) in cases {
            let output = tempfile::tempdir().unwrap();
            let checks: Vec<_> =
                statuses.iter().map(|status| json!({"id": "a", "status": status})).collect();
            repo::write(output.path().join("ping/checks.json"), json!(checks).to_string()).unwrap();
            assert_eq!(read(output.path()).unwrap()[0].problems().len(), problems, "{statuses:?}");
        }
    }
}
