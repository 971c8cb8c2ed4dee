// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The release archive works when it is unpacked far from the checkout.

use anyhow::{Context, Result, ensure};

use crate::process::{CommandExt, command};
use crate::suite::{Suite, no_tools};
use crate::{cargo, dist, repo};

pub(super) const SUITE: Suite = Suite {
    name: "archive",
    about: "What `dist` packs, here around a debug binary, is whole and makes a call",
    install: no_tools,
    run,
};

/// Files of the archive, each with something that it must say.
const CONTENTS: &[(&str, &str)] = &[
    ("share/doc/housekey/LICENSE", "Apache License"),
    ("share/doc/housekey/NOTICE", "The Housekey contributors"),
    ("share/doc/housekey/THIRD-PARTY", "Tokio Contributors"),
    ("share/fish/vendor_completions.d/housekey.fish", "approvals"),
    ("share/man/man1/housekey.1", ".TH"),
    ("share/man/man1/housekey-apply.1", "destructive"),
    ("share/zsh/site-functions/_housekey", "#compdef housekey"),
];

fn run() -> Result<()> {
    let archive = dist::archive(&cargo::binary("housekey")?, &repo::scratch("archive")?)?;
    let prefix = tempfile::tempdir()?;
    let prefix = prefix.path();
    command("tar").args(["--strip-components=1", "-xzf"]).arg(archive).current_dir(prefix).run()?;
    for (file, words) in CONTENTS {
        ensure!(repo::read(prefix.join(file))?.contains(words), "{file} does not say `{words}`");
    }

    let complete = ". share/bash-completion/completions/housekey
        COMP_WORDS=(housekey exp) COMP_CWORD=1; _housekey housekey exp housekey; echo ${COMPREPLY[*]}";
    let offered = command("bash").args(["-c", complete]).current_dir(prefix).read()?;
    ensure!(offered.contains("explain"), "bash completes `exp` to `{offered}`");

    let unit = repo::read(prefix.join("lib/systemd/system/housekey.service"))?;
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=/usr/local/"));
    let mut words = start.context("the unit starts nothing in /usr/local")?.split(' ');
    let housekey = prefix.join(words.next().unwrap_or_default());
    let words = words.map(|word| if word.starts_with('$') { "127.0.0.1:0" } else { word });
    command(&housekey).args(words).arg("--help").read().context("the unit's flags are refused")?;

    let quickstart = repo::read(repo::root().join("examples/quickstart.yaml"))?;
    repo::write(prefix.join("home/housekey.yaml"), quickstart)?;
    let greeting = command(&housekey)
        .args(["--data-dir", "data", "call", "-f", "housekey.yaml", "--as", "claude", "demo_greet"])
        .current_dir(prefix.join("home"))
        .read()?;
    ensure!(greeting.contains("Hello, world!"), "the quickstart printed `{greeting}`");
    Ok(())
}
