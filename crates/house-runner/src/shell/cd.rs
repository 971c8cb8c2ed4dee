// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cd`, which Housekey carries out itself, and only inside the root.

use std::path::{Path, PathBuf};

use command_prefix::{Command, Script};
use mcp_registry::Root;

/// The part of a line that needs rules. A `cd` needs none if the line has other commands.
pub(super) fn without_plain_cds(script: &Script) -> Script {
    let mut rest = script.clone();
    rest.pipelines.retain(|it| as_cd(&it.commands).is_none_or(|cd| !cd.variables.is_empty()));
    if rest.pipelines.is_empty() { script.clone() } else { rest }
}

/// In a longer pipeline `cd` has a subshell to itself, and no effect.
pub(super) fn as_cd(commands: &[Command]) -> Option<&Command> {
    let [command] = commands else { return None };
    command.words.first().is_some_and(|word| word.text == "cd").then_some(command)
}

/// The one folder that `cd` is given.
pub(super) fn folder_named(cd: &Command) -> Result<&str, String> {
    let words: Vec<_> = cd.words.iter().skip(1).map(|word| word.text.as_str()).collect();
    match words.as_slice() {
        [name] if !name.starts_with('-') => Ok(name),
        ["--", name] if *name != "-" => Ok(name),
        _ => Err("`cd` may leave the root unless it is given just one folder".to_owned()),
    }
}

/// Where `cd` leads from the folder `from`, unless that is outside the root.
pub(super) fn destination(root: &Root, from: &Path, cd: &Command) -> Result<PathBuf, String> {
    let path = from.join(folder_named(cd)?);
    let resolved = root.resolve(&path.to_string_lossy());
    resolved
        .map(|place| place.absolute().to_owned())
        .map_err(|why| format!("`cd` is refused: {why}"))
}
