// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Every commit certifies the Developer Certificate of Origin.

use anyhow::Result;

use super::files;
use crate::process::{CommandExt, command};
use crate::suite::{Suite, no_tools};

pub(super) const GATE: Suite =
    Suite { name: "signoff", about: "Every commit has a DCO sign-off", install: no_tools, run };

fn run() -> Result<()> {
    if !files::is_checkout() {
        println!("not a git checkout, so there are no commits to check");
        return Ok(());
    }
    // `--ignore-missing` is for a repository with no commit yet.
    let args = ["rev-list", "--no-merges", "--no-commit-header", "--format=%H %B%x00"];
    let log = command("git").args(args).args(["--ignore-missing", "HEAD", "--"]).read()?;
    let commits = log.split('\0').filter_map(|commit| commit.trim_start().split_once(' '));
    let (signed, unsigned): (Vec<_>, Vec<_>) = commits.partition(|(_, text)| is_signed(text));

    let mut offences = Vec::new();
    for (id, message) in unsigned {
        let late = format!("Sign-off-for: {id}");
        if signed.iter().any(|(_, text)| text.lines().any(|line| line == late)) || is_merge(id)? {
            continue;
        }
        let subject = message.lines().next().unwrap_or_default();
        offences.push(format!(
            "commit {id:.12} ({subject:?}) has no `Signed-off-by: Name <address>` line\n  help: \
             run `git rebase --signoff {id:.12}^`; if it is already published, its author signs \
             off a new commit that has the line `{late}`"
        ));
    }
    super::report(&offences)
}

fn is_signed(message: &str) -> bool {
    let mut signers = message.lines().filter_map(|line| line.strip_prefix("Signed-off-by: "));
    signers.any(|signer| signer.contains(" <") && signer.trim_end().ends_with('>'))
}

/// Reads the commit itself, because a shallow clone hides the parents of its oldest commits.
fn is_merge(id: &str) -> Result<bool> {
    let commit = command("git").args(["cat-file", "commit", id]).read()?;
    let headers = commit.lines().take_while(|line| !line.is_empty());
    Ok(headers.filter(|line| line.starts_with("parent ")).count() > 1)
}
