// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finding the `echo` example.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// A plain `cargo test` has just built it. With a filter such as `--test stress`, Cargo has not.
pub static ECHO: LazyLock<PathBuf> = LazyLock::new(|| {
    let test = env::current_exe().unwrap();
    let beside_us = test.ancestors().nth(2).unwrap().join("examples/echo");
    if is_fresh(&beside_us) { beside_us } else { build() }
});

/// Whether it is newer than each source that Cargo lists for it.
fn is_fresh(program: &Path) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let rule = fs::read_to_string(program.with_extension("d")).unwrap_or_default();
    let (Some(built), Some((_, sources))) = (modified(program), rule.split_once(": ")) else {
        return false;
    };
    sources.split_whitespace().all(|source| modified(Path::new(source)).is_some_and(|t| t <= built))
}

fn build() -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--package", env!("CARGO_PKG_NAME"), "--example", "echo"])
        .arg("--message-format=json-render-diagnostics")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let executable = |message: serde_json::Value| message["executable"].as_str().map(PathBuf::from);
    messages.find_map(|message| executable(message.unwrap())).unwrap()
}
