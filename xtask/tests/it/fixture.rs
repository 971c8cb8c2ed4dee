// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// A plain folder that xtask takes for the repository.
pub struct Repo(TempDir);

impl Repo {
    pub fn new() -> Self {
        let repo = Self(TempDir::new().unwrap());
        repo.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['crates/*', 'xtask']\n");
        repo.write(".gitignore", "target/\n");
        repo.package("xtask", "xtask");
        repo.member("mcp-catalog");
        repo
    }

    pub fn member(&self, name: &str) {
        self.package(&format!("crates/{name}"), &format!("housekey-{name}"));
    }

    pub fn package(&self, folder: &str, name: &str) {
        let manifest = format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2024'\n");
        self.write(&format!("{folder}/Cargo.toml"), &manifest);
        self.write(&format!("{folder}/src/lib.rs"), "//! A crate.\n");
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn write(&self, file: &str, text: &str) {
        tasks::repo::write(self.path(file), text).unwrap();
    }

    pub fn append(&self, file: &str, text: &str) {
        let old = fs::read_to_string(self.path(file)).unwrap();
        self.write(file, &format!("{old}{text}\n"));
    }

    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        let output = self.command("git").args(identity).args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn gate(&self, name: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_xtask"));
        command.args(["check", name]);
        command
    }

    #[track_caller]
    pub fn passes(&self, gate: &str) {
        passes(&mut self.gate(gate));
    }

    #[track_caller]
    pub fn fails(&self, gate: &str, saying: &str) {
        fails(&mut self.gate(gate), saying);
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        // Under a git hook, or with a shared target folder, these lead to the real repository.
        for name in ["CARGO_TARGET_DIR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            command.env_remove(name);
        }
        command
    }
}

#[track_caller]
pub fn passes(gate: &mut Command) {
    let (passed, printed) = run(gate);
    assert!(passed, "the gate failed:\n{printed}");
}

#[track_caller]
pub fn fails(gate: &mut Command, saying: &str) {
    let (passed, printed) = run(gate);
    assert!(!passed && printed.contains(saying), "expected `{saying}`, got:\n{printed}");
}

fn run(gate: &mut Command) -> (bool, String) {
    let output = gate.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success(), printed)
}
