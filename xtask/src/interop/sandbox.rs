// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Real toolchains work in the sandbox that `init --coding` writes, and a real server runs in one.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::servers::servers;
use crate::bench::listening_hub::in_folder;
use crate::process::CommandExt;
use crate::suite::Suite;
use crate::tools::{NODE, PYTHON};
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "sandbox",
    about: "git, Python, Node, cargo, a C compiler and the filesystem server, confined",
    install: || servers().and(PYTHON.path()).map(drop),
    run,
};

const CANARY: &str = "the canary sings";

const FILES: &[(&str, &str)] = &[
    ("sum.c", "#include <stdio.h>\nint main(void) { printf(\"c %d\\n\", 40 + 2); }\n"),
    (
        "test_sum.py",
        "import subprocess, tempfile, unittest, asyncio\nclass Sum(unittest.TestCase):\n  def test(self):\n    asyncio.run(asyncio.sleep(0))\n    with tempfile.TemporaryFile() as f: subprocess.run(['echo'], stdout=f, check=True)\n",
    ),
    ("package.json", r#"{"private": true, "scripts": {"test": "node --test sum.test.js"}}"#),
    (
        "sum.test.js",
        "require('node:test')('sum', () => { require('node:fs').writeFileSync('out', require('node:child_process').execSync('echo 42')); });\n",
    ),
    // A dependency of this workspace, so it is in Cargo's cache.
    (
        "Cargo.toml",
        "[package]\nname = 'sum'\nedition = '2021'\n[dependencies]\nitoa = '1'\n[workspace]\n",
    ),
    ("src/main.rs", "fn main() { println!(\"rust {}\", itoa::Buffer::new().format(42)); }\n"),
];

/// Each line, and a text that it must print.
const WORK: &[(&str, &str)] = &[
    (
        "git init -q . && git add -A && git -c user.name=A -c user.email=a@example.org \
         -c commit.gpgSign=false commit -qm first && git clone -q . copy && git -C copy log --oneline",
        "first",
    ),
    ("cc -O1 sum.c -o sum && diff <(./sum) <(echo c 42) && ./sum", "c 42"),
    ("python3 -m venv --without-pip .venv && .venv/bin/python -m unittest 2>&1", "Ran 1 test"),
    ("npm test && echo node $(cat out)", "node 42"),
    ("cargo run --offline --quiet", "rust 42"),
];

fn run() -> Result<()> {
    let (housekey, folder) = (cargo::binary("housekey")?, repo::scratch("sandbox")?);
    repo::write(folder.join("outside/canary"), CANARY)?;
    toolchains(&Hub { housekey: housekey.clone(), folder: folder.join("coding") })?;
    filesystem_server(&Hub { housekey, folder: folder.join("server") }, &folder.join("outside"))
}

fn toolchains(hub: &Hub) -> Result<()> {
    for (name, text) in FILES {
        repo::write(hub.folder.join("project").join(name), text)?;
    }
    hub.command()?.args(["init", "--coding", "project"]).read()?;
    hub.command()?.args(["apply", "--yes"]).read()?;
    let line = |line: &str| hub.call("repo_run", &json!({"command": line}));
    for (command, expected) in WORK {
        let (has_worked, printed) = line(command)?;
        ensure!(has_worked && printed.contains(expected), "`{command}`:\n{printed}");
        println!("{}: ok", command.split(' ').next().unwrap_or_default());
    }
    let (_, printed) = line("cat ../../outside/canary")?;
    ensure!(printed.contains("Permission denied"), "the lines were not confined:\n{printed}");
    Ok(())
}

/// The server is told that it may use `outside` too, so only the sandbox holds it back.
fn filesystem_server(hub: &Hub, outside: &Path) -> Result<()> {
    let (packages, notes) = (servers()?, hub.folder.join("notes"));
    let node = NODE.path()?.canonicalize()?;
    let command =
        json!([node, packages.join("node_modules/.bin/mcp-server-filesystem"), notes, outside]);
    let installed = node.ancestors().nth(2).context("node is in no folder")?;
    let sandbox = json!({"write": [notes], "read": [packages, installed]});
    let config = json!({
        "services": {
            "confined": {"kind": "stdio", "command": command, "sandbox": sandbox},
            "free": {"kind": "stdio", "command": command},
        },
        "service_accounts": {"claude": {"grants": {"confined": ["all"], "free": ["all"]}}},
    });
    repo::write(notes.join("note"), "a note")?;
    repo::write(hub.folder.join("housekey.yaml"), config.to_string())?;
    hub.command()?.args(["apply", "--yes"]).read()?;

    let (canary, planted) = (outside.join("canary"), outside.join("planted"));
    let write = |path: &Path| json!({"path": path, "content": "x"});
    for (tool, arguments, expected) in [
        ("confined_read_text_file", json!({"path": notes.join("note")}), "a note"),
        ("confined_write_file", write(&notes.join("new")), "Successfully"),
        ("confined_read_text_file", json!({"path": canary}), "ran in a sandbox"),
        ("confined_write_file", write(&planted), "ran in a sandbox"),
        ("free_read_text_file", json!({"path": canary}), CANARY),
    ] {
        let (_, printed) = hub.call(tool, &arguments)?;
        ensure!(printed.contains(expected), "{tool} {arguments}:\n{printed}");
    }
    ensure!(notes.join("new").exists() && !planted.exists(), "the wrong files were written");
    println!("server-filesystem: ok");
    Ok(())
}

/// A store in a folder of its own.
struct Hub {
    housekey: PathBuf,
    folder: PathBuf,
}

impl Hub {
    /// `housekey`, with Node and Python on its `PATH`.
    fn command(&self) -> Result<Command> {
        let mut command = in_folder(&self.housekey, &self.folder);
        for program in [PYTHON.path()?, NODE.path()?] {
            command.prepend_path(program.parent().context("a program has no folder")?);
        }
        Ok(command)
    }

    /// Whether the call succeeded, and all that was printed.
    fn call(&self, tool: &str, arguments: &Value) -> Result<(bool, String)> {
        let call = ["--approval-wait=0", "call", "--as", "claude", tool, &arguments.to_string()];
        let output = self.command()?.args(call).output()?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok((output.status.success(), printed))
    }
}
