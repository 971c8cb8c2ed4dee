// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Plants an offence for each gate that runs an outside tool. `cargo test` covers the other gates.

use std::env;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::{check, repo, tools};

pub(super) const SUITE: Suite = Suite {
    name: "linters",
    about: "The gates that run outside tools fail on planted offences",
    install,
    run,
};

struct Plant {
    gate: &'static str,
    file: &'static str,
    text: &'static str,
    /// What the tool must say of it.
    complaint: &'static str,
}

const PLANTS: &[Plant] = &[
    Plant { gate: "shell", file: "script", text: "#!/bin/sh\nls $1\n", complaint: "SC2086" },
    Plant { gate: "python", file: "a.py", text: "import os\n", complaint: "F401" },
    Plant { gate: "python", file: "a.py", text: "def f(x):\n    pass\n", complaint: "untyped" },
    Plant { gate: "javascript", file: "a.js", text: "debugger;\n", complaint: "noDebugger" },
    Plant {
        gate: "javascript",
        file: "a.mjs",
        text: "export const twice = (x) => x * 2;\n",
        complaint: "TS7006",
    },
    Plant {
        gate: "deny",
        file: "Cargo.toml",
        text: "[package]\nname = 'a'\nlicense = 'GPL-3.0-only'\n[workspace]\n",
        complaint: "rejected",
    },
    Plant {
        gate: "platforms",
        file: "src/lib.rs",
        text: "pub use std::os::linux;\n",
        complaint: "does not type-check for aarch64-apple-darwin",
    },
    Plant {
        gate: "platforms",
        file: "src/lib.rs",
        text: "pub use std::os::unix;\n",
        complaint: "does not type-check for x86_64-pc-windows-msvc",
    },
];

const PROTOCOL_CRATE: &str =
    "[package]\nname = 'housekey-mcp-core'\nedition = '2024'\n[workspace]\n";

fn install() -> Result<()> {
    let gates = PLANTS.iter().map(|plant| plant.gate);
    check::run(&gates.chain(["--install"]).map(str::to_owned).collect::<Vec<_>>())
}

fn run() -> Result<()> {
    install()?;
    for Plant { gate, file, text, complaint } in PLANTS {
        let copy = repo::scratch("linters")?;
        repo::write(copy.join("xtask/Cargo.toml"), "")?;
        repo::write(copy.join("Cargo.toml"), PROTOCOL_CRATE)?;
        repo::write(copy.join("src/lib.rs"), "")?;
        repo::write(copy.join("deny.toml"), repo::read(repo::root().join("deny.toml"))?)?;
        repo::write(copy.join(file), text)?;
        let Err(error) = run_gate(gate, &copy) else { bail!("`{gate}` accepted:\n{text}") };
        ensure!(format!("{error}").contains(complaint), "expected `{complaint}`, but {error}");
    }
    Ok(())
}

/// Runs a gate in another repository, with the tools of this one.
pub(super) fn run_gate(gate: &str, repository: &Path) -> Result<String> {
    command(env::current_exe()?)
        .args(["check", gate])
        .current_dir(repository)
        .env("HOUSEKEY_TOOLS_DIR", tools::folder())
        .env_remove("CARGO_TARGET_DIR")
        .read()
}
