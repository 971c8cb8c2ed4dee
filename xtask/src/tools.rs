// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Other people's programs at pinned versions, from conda-forge, crates.io, npm and PyPI.
//!
//! Each is installed once, in a folder of its own under `$HOUSEKEY_TOOLS_DIR` (by default
//! `target/tools`), and again when its pins change.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::cargo::cargo;
use crate::process::{CommandExt, command, which};
use crate::repo;

/// Node.js, with npm beside it.
pub const NODE: Program = Program { name: "node", at_least: &[22], conda: "nodejs=22" };

/// Python, for the tools that come from PyPI.
pub const PYTHON: Program = Program { name: "python3", at_least: &[3, 11], conda: "python=3.13" };

/// The official TypeScript clients: version 2 speaks both eras, and most programs embed version 1.
pub const TYPESCRIPT_SDK: &[&str] =
    &["@modelcontextprotocol/client@2.6.0", "@modelcontextprotocol/sdk@1.32.3"];

/// Drives a browser, and downloads none.
pub const PLAYWRIGHT: &[&str] = &["playwright-core@1.64.1"];

/// The file, written last, that holds the pins of an install.
const STAMP: &str = ".pins";

/// A program that is taken from `PATH` if it is new enough there, and otherwise from conda-forge.
#[derive(Debug)]
pub struct Program {
    /// The name of its executable.
    pub name: &'static str,
    /// The oldest version that will do, compared with what `--version` prints.
    pub at_least: &'static [u32],
    /// The conda-forge package, as `name=version`.
    pub conda: &'static str,
}

impl Program {
    /// Finds or installs it.
    pub fn path(&self) -> Result<PathBuf> {
        if let Some(path) = self.find() {
            return Ok(path);
        }
        let prefix = conda(&self.folder_name(), &[self.conda]).with_context(|| {
            let version: Vec<_> = self.at_least.iter().map(u32::to_string).collect();
            format!("`{}` {} or later is not on PATH", self.name, version.join("."))
        })?;
        Ok(prefix.join("bin").join(self.name))
    }

    /// Finds it on `PATH` or among the installed tools, and installs nothing.
    pub fn find(&self) -> Option<PathBuf> {
        which(self.name).filter(|path| self.is_fit(path)).or_else(|| {
            let prefix = folder().join(self.folder_name());
            is_installed(&prefix, self.conda).then(|| prefix.join("bin").join(self.name))
        })
    }

    /// A command that runs it, with its folder first on `PATH`.
    pub fn command(&self) -> Result<Command> {
        self.beside(self.path()?)
    }

    /// A command for another `program` that finds this one first on its `PATH`.
    pub fn beside(&self, program: impl AsRef<Path>) -> Result<Command> {
        let mut command = command(program.as_ref());
        command.prepend_path(self.path()?.parent().context("a program has no folder")?);
        Ok(command)
    }

    fn folder_name(&self) -> String {
        self.conda.replace('=', "-")
    }

    fn is_fit(&self, path: &Path) -> bool {
        let printed = command(path).arg("--version").read().unwrap_or_default();
        version_in(&printed).is_some_and(|version| version.as_slice() >= self.at_least)
    }
}

/// Installs conda-forge packages (`name=version`) and returns the folder that holds their `bin`.
pub fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    install(name, &packages.join(" "), |folder| {
        let micromamba = which("micromamba").with_context(|| {
            format!("micromamba, which would install {}, is not on PATH", packages.join(" "))
        })?;
        // micromamba refuses a folder that it did not make.
        fs::remove_dir(folder)?;
        command(micromamba)
            .args(["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(folder)
            .args(packages)
            .read()
            .map(drop)
    })
}

/// Builds a program from crates.io and returns its path. It is not optimised, because it would
/// never win back the time that optimising takes.
pub fn cargo_install(name: &str, version: &str) -> Result<PathBuf> {
    let package = format!("{name}@{version}");
    let folder = install(name, &package, |folder| {
        let build = TempDir::with_prefix_in("build-", folder)?;
        cargo()
            .args(["install", "--locked", "--debug", &package])
            .args(["--config", "profile.dev.package.'*'.opt-level=0"])
            .args(["--config", "profile.dev.debug=false"])
            .arg("--root")
            .arg(folder)
            .env("CARGO_TARGET_DIR", build.path())
            .env("CARGO_INCREMENTAL", "0")
            .read()
            .map(drop)
    })?;
    Ok(folder.join("bin").join(name))
}

/// Installs npm packages (`name@version`) and returns the folder that holds `node_modules`.
///
/// Run one of their programs with `NODE.beside(folder.join("node_modules/.bin/NAME"))`.
pub fn npm(name: &str, packages: &[&str]) -> Result<PathBuf> {
    install(name, &packages.join(" "), |folder| {
        repo::write(folder.join("package.json"), r#"{"private": true, "type": "module"}"#)?;
        NODE.beside("npm")?
            .args(["install", "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund"])
            .args(packages)
            .current_dir(folder)
            .read()
            .map(drop)
    })
}

/// Copies repository `files`, under the same paths, to where their imports find `packages`.
pub fn beside_packages(packages: &Path, files: &[impl AsRef<Path>]) -> Result<TempDir> {
    let copy = TempDir::with_prefix_in("copy-", packages)?;
    for file in files {
        repo::write(copy.path().join(file), repo::read(repo::root().join(file))?)?;
    }
    Ok(copy)
}

/// Installs PyPI packages (`name==version`) in a virtual environment and returns its folder.
pub fn pypi(name: &str, python: &Program, packages: &[&str]) -> Result<PathBuf> {
    install(name, &packages.join(" "), |folder| {
        python.command()?.args(["-m", "venv"]).arg(folder).read()?;
        command(folder.join("bin/python"))
            .args(["-m", "pip", "install", "--quiet", "--no-compile"])
            .args(packages)
            .read()
            .map(drop)
    })
}

/// Has `fill` fill the empty folder of the tool `name`, unless it was filled for the same `pins`.
///
/// Several processes may ask at once, and an install that was cut short is done again.
pub fn install(name: &str, pins: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let tools = folder();
    fs::create_dir_all(&tools).with_context(|| format!("cannot make {}", tools.display()))?;
    let lock = File::create(tools.join(format!("{name}.lock")))?;
    lock.lock()?;

    let folder = tools.join(name);
    if !is_installed(&folder, pins) {
        eprintln!("installing {name} in {}", folder.display());
        repo::recreate(&folder)?;
        fill(&folder).with_context(|| format!("cannot install {name}"))?;
        repo::write(folder.join(STAMP), pins)?;
    }
    Ok(folder)
}

/// The folder that holds all installed tools.
pub fn folder() -> PathBuf {
    repo::folder_from_env("HOUSEKEY_TOOLS_DIR").unwrap_or_else(|| repo::target_dir().join("tools"))
}

fn is_installed(folder: &Path, pins: &str) -> bool {
    fs::read_to_string(folder.join(STAMP)).is_ok_and(|stamp| stamp == pins)
}

/// The first dotted number in what a program prints for `--version`.
fn version_in(text: &str) -> Option<Vec<u32>> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.')
        .filter(|word| word.contains('.'))
        .find_map(|word| word.split('.').map(|part| part.parse().ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn versions_are_found_however_they_are_printed() {
        assert_eq!(version_in("v22.4.0\n"), Some(vec![22, 4, 0]));
        assert_eq!(version_in("Python 3.11.7"), Some(vec![3, 11, 7]));
        assert_eq!(version_in("A tool for x86. \nversion: 0.10.0"), Some(vec![0, 10, 0]));
        assert_eq!(version_in("unknown option"), None);
    }
}
