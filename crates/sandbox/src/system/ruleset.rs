// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The Landlock rules.

use std::fs::File;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};

use super::places::Place;
use crate::{Origin, Sandbox};

/// The last ABI whose rights on files are used. Unix sockets are left to seccomp, so that a
/// program does not work on one kernel and fail on another.
const FILE_RIGHTS: ABI = ABI::V5;

pub(super) fn create(
    sandbox: &Sandbox,
    places: Vec<Place>,
    temporary: File,
) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V3))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(FILE_RIGHTS))?
        .scope(Scope::Signal)?;
    // seccomp refuses to make these sockets. This also holds for one that is passed in.
    if !sandbox.has_network {
        ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V4))?;
    }
    if !sandbox.policy.sockets {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket)?;
    }

    let read = AccessFs::from_read(FILE_RIGHTS);
    let write = AccessFs::from_all(FILE_RIGHTS) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut ruleset = ruleset.create()?.add_rule(PathBeneath::new(temporary, write))?;
    for Place { file, origin } in places {
        let rights = match origin {
            Origin::Write if !sandbox.is_read_only => write,
            Origin::Device => write,
            _ => read,
        };
        // For a file, the crate leaves out the rights that only a folder can have.
        ruleset = ruleset.add_rule(PathBeneath::new(file, rights))?;
    }
    Ok(ruleset)
}
