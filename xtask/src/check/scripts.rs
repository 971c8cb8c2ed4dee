// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The usual linter and type checker of each language other than Rust.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files;
use crate::process::{CommandExt, command};
use crate::repo;
use crate::suite::Suite;
use crate::tools::{self, NODE, Program};

pub(super) const SHELL: Suite = Suite {
    name: "shell",
    about: "ShellCheck accepts the shell scripts",
    install: || SHELLCHECK.path().map(drop),
    run: shell,
};

pub(super) const PYTHON: Suite = Suite {
    name: "python",
    about: "Ruff and mypy accept the Python",
    install: || python_tools().map(drop),
    run: python,
};

pub(super) const JAVASCRIPT: Suite = Suite {
    name: "javascript",
    about: "Biome and tsc accept the TypeScript and JavaScript",
    install: || javascript_tools().map(drop),
    run: javascript,
};

const SHELLCHECK: Program =
    Program { name: "shellcheck", at_least: &[0, 9], conda: "shellcheck=0.11.0" };

fn python_tools() -> Result<PathBuf> {
    tools::pypi("python-linters", &tools::PYTHON, &["ruff==0.17.8", "mypy==2.5.0"])
}

/// The linters, and for their types the packages that our scripts import.
fn javascript_tools() -> Result<PathBuf> {
    let linters = ["@biomejs/biome@2.6.11", "typescript@7.1.2", "@types/node@22.20.8"];
    tools::npm("javascript-linters", &[&linters, tools::TYPESCRIPT_SDK, tools::PLAYWRIGHT].concat())
}

fn shell() -> Result<()> {
    let files = sources(&["sh", "bash"], &["sh", "bash", "dash"])?;
    if files.is_empty() {
        return Ok(());
    }
    SHELLCHECK.command()?.arg("--").args(files).run()
}

fn python() -> Result<()> {
    let files = sources(&["py"], &["python", "python3"])?;
    if files.is_empty() {
        return Ok(());
    }
    let bin = python_tools()?.join("bin");
    for task in [["check", "--extend-select=B,I,UP"], ["format", "--diff"]] {
        let options = ["--no-cache", "--line-length=100", "--target-version=py311", "--"];
        command(bin.join("ruff")).args(task).args(options).args(&files).run()?;
    }
    // One at a time, since each is a program of its own. What they import is not installed here.
    for file in files {
        command(bin.join("mypy"))
            .args(["--strict", "--ignore-missing-imports", "--allow-untyped-decorators"])
            .args(["--python-version=3.14", "--cache-dir"])
            .arg(repo::target_dir().join("mypy"))
            .args(["--", &file])
            .run()?;
    }
    Ok(())
}

fn javascript() -> Result<()> {
    let files = sources(&["js", "mjs", "cjs", "ts", "mts"], &["node"])?;
    if files.is_empty() {
        return Ok(());
    }
    let packages = javascript_tools()?;
    let bin = packages.join("node_modules/.bin");
    NODE.beside(bin.join("biome"))?
        .args(["ci", "--error-on-warnings", "--indent-style=space", "--line-width=100"])
        .args(&files)
        .run()?;
    let copy = tools::beside_packages(&packages, &files)?;
    NODE.beside(bin.join("tsc"))?
        .args(["--noEmit", "--strict", "--allowJs", "--checkJs", "--skipLibCheck"])
        .args(["--module", "nodenext", "--target", "es2023", "--types", "node"])
        .args(&files)
        .current_dir(copy.path())
        .run()
}

/// The files with one of the `extensions`, or with none and a `#!` line for an interpreter.
fn sources(extensions: &[&str], interpreters: &[&str]) -> Result<Vec<String>> {
    let root = repo::root();
    let mut files = files::list()?;
    files.retain(|file| match Path::new(file).extension() {
        Some(extension) => extensions.iter().any(|known| extension == *known),
        None => fs::read_to_string(root.join(file)).is_ok_and(|text| {
            let line = text.lines().next().and_then(|line| line.strip_prefix("#!"));
            line.unwrap_or_default().split([' ', '/']).any(|word| interpreters.contains(&word))
        }),
    });
    println!("files: {}", files.len());
    Ok(files)
}
