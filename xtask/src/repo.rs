// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Places in the repository.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};

/// The checkout that holds the current folder, or else the one that this program was built in.
pub fn root() -> PathBuf {
    let here = env::current_dir().unwrap_or_default();
    let built_in = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut folders = here.ancestors().chain(built_in.ancestors());
    folders.find(|folder| folder.join("xtask/Cargo.toml").is_file()).unwrap_or(&here).to_owned()
}

/// Where Cargo builds. The side workspaces build here too, so that they share dependencies.
pub fn target_dir() -> PathBuf {
    folder_from_env("CARGO_TARGET_DIR").unwrap_or_else(|| root().join("target"))
}

/// An empty folder for one run's files. It stays afterwards, for whoever looks into a failure.
pub fn scratch(name: &str) -> Result<PathBuf> {
    let folder = target_dir().join("xtask").join(name);
    recreate(&folder)?;
    Ok(folder)
}

/// Makes `folder` exist and be empty.
pub fn recreate(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => fs::create_dir_all(folder),
    }
    .with_context(|| format!("cannot empty {}", folder.display()))
}

/// Reads a text file, and names it in the error.
pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file and the folders above it, and names it in the error.
pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn folder_from_env(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}
