// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cargo xtask dist`: the release archive.

mod third_party;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::process::{CommandExt, command};
use crate::{cargo, repo};

/// Files that go in as they are: from the repository's root, to the archive's.
const COPIED: &[(&str, &str)] = &[
    ("LICENSES/Apache-2.0.txt", "share/doc/housekey/LICENSE"),
    ("NOTICE", "share/doc/housekey/NOTICE"),
    ("xtask/src/dist/housekey.service", "lib/systemd/system/housekey.service"),
];

/// Each shell, and where it looks for completions under a prefix.
const COMPLETIONS: &[(&str, &str)] = &[
    ("bash", "share/bash-completion/completions/housekey"),
    ("fish", "share/fish/vendor_completions.d/housekey.fish"),
    ("zsh", "share/zsh/site-functions/_housekey"),
];

pub(crate) fn run(args: &[String]) -> Result<()> {
    const USAGE: &str =
        "Usage: cargo xtask dist\n\nBuilds an archive for this platform in target/dist.";
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        println!("{USAGE}");
        return Ok(());
    }
    ensure!(args.is_empty(), "dist takes no arguments\n\n{USAGE}");
    let housekey = cargo::release_binary("housekey", "housekey")?;
    println!("{}", archive(&housekey, &repo::target_dir().join("dist"))?.display());
    Ok(())
}

/// Packs `housekey` into a `.tar.gz` in `out`, laid out like `/usr/local`, and returns its path.
pub(crate) fn archive(housekey: &Path, out: &Path) -> Result<PathBuf> {
    let version = command(housekey).arg("--version").read()?;
    let platform = command("rustc").args(["--print", "host-tuple"]).read()?;
    let name = format!("{}-{}", version.trim().replace(' ', "-"), platform.trim());
    let (root, prefix) = (repo::root(), out.join(&name));
    repo::recreate(&prefix)?;

    fs::create_dir(prefix.join("bin"))?;
    fs::copy(housekey, prefix.join("bin/housekey")).context("cannot copy the binary")?;
    for (from, to) in COPIED {
        repo::write(prefix.join(to), repo::read(root.join(from))?)?;
    }
    repo::write(prefix.join("share/doc/housekey/THIRD-PARTY"), third_party::licences()?)?;
    for (shell, to) in COMPLETIONS {
        repo::write(prefix.join(to), command(housekey).args(["completions", shell]).read()?)?;
    }
    command(housekey).arg("man").arg(prefix.join("share/man/man1")).run()?;

    // Otherwise the files would belong to the builder's user id wherever root unpacks them.
    let archive = out.join(format!("{name}.tar.gz"));
    let mut tar = command("tar");
    tar.args(["--owner=0", "--group=0", "-czf"]).arg(&archive).arg(name).current_dir(out).run()?;
    Ok(archive)
}
