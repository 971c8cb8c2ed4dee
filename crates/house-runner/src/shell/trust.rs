// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `trust_sandbox`: the sandbox stands in for rules.

use authority::Coverage;
use command_prefix::{Command, Refusal};
use house_tools::ShellLine;
use mcp_catalog::Cancellation;

use super::{ShellSetup, cd};

/// Lets any line through that does not plainly destroy work.
pub(super) fn extend(setup: &ShellSetup, line: &str, judged: &mut ShellLine, stop: &Cancellation) {
    // Learned rules say more, since they count under an approval grant too.
    if matches!(judged.coverage, Coverage::Learned { .. }) {
        return;
    }
    match (loss(setup, line, stop), &mut judged.coverage) {
        (None, coverage) => *coverage = Coverage::Declared { rules: Vec::new() },
        (Some(loss), Coverage::Uncovered { reason }) => *reason = loss.to_string(),
        // The owner has written a rule for it.
        (Some(_), _) => {}
    }
}

fn loss(setup: &ShellSetup, line: &str, stop: &Cancellation) -> Option<Refusal> {
    let (programs, mut folder) = (setup.policy.programs(), setup.root.path().to_owned());
    Command::sketch(line).into_iter().find_map(|mut command| {
        if let Some(change) = cd::as_cd(std::slice::from_ref(&command))
            && let Ok(next) = cd::destination(&setup.root, &folder, change)
        {
            folder = next;
        }
        setup.bounds.survey(programs, &command, &folder, stop).mark_files(&mut command);
        programs.loss(&command)
    })
}
