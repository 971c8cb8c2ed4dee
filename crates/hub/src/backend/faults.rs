// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a look at the file system finds wrong with a service: a folder or a program that is gone.

use std::path::Path;

/// What a backend has found. Its texts are for the owner, and may hold a credential.
#[derive(Clone, Debug, Default)]
pub(crate) struct Faults {
    /// Why the service as a whole cannot work.
    pub(crate) outage: Option<String>,
    /// The tools that cannot run, by the service's own names. A note says why.
    pub(crate) broken_tools: Vec<String>,
    pub(crate) notes: Vec<String>,
}

/// The `PATH` of a process that runs a service. `None` if it has none.
pub(crate) type SearchPath = Option<String>;

/// Where `execvp` looks when there is no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";

impl Faults {
    pub(crate) fn down(reason: String) -> Self {
        Self { outage: Some(reason), ..Self::default() }
    }
}

/// Why `folder` cannot be used, if it cannot. `what` is its name in that sentence, such as "root".
pub(crate) fn folder_fault(what: &str, folder: &Path) -> Option<String> {
    let problem = match folder.metadata() {
        Ok(found) if found.is_dir() => return None,
        Ok(_) => "is not a folder".to_owned(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => "is gone".to_owned(),
        Err(error) => format!("cannot be used: {error}"),
    };
    Some(format!("its {what} `{}` {problem}", folder.display()))
}

/// Why `program` would not start in `folder` with this `PATH`, if it would not.
pub(crate) fn program_fault(program: &str, path: Option<&str>, folder: &Path) -> Option<String> {
    // Other systems have rules of their own, such as endings that are added to the name.
    if !cfg!(unix) {
        return None;
    }
    let (path, is_bare) = (path.unwrap_or(DEFAULT_PATH), !program.contains('/'));
    let places = if is_bare { path } else { "" };
    let candidates = places.split(':').map(|place| folder.join(place).join(program));
    let mut found = candidates.filter(|file| file.is_file()).peekable();
    match found.peek().cloned() {
        None if is_bare => Some(format!("`{program}` is not on the PATH `{path}`")),
        None => Some(format!("there is no program `{program}`")),
        Some(_) if found.any(|file| is_executable(&file)) => None,
        Some(first) => Some(format!("`{}` is not executable", first.display())),
    }
}

#[cfg(unix)]
fn is_executable(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_executable(_file: &Path) -> bool {
    true
}
