// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `under` and learned folders, against the official filesystem server.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::servers::servers;
use crate::bench::listening_hub::in_folder;
use crate::process::{CommandExt, command};
use crate::suite::Suite;
use crate::tools::NODE;
use crate::{cargo, repo};

pub(super) const SUITE: Suite = Suite {
    name: "folders",
    about: "A role for one folder holds against the filesystem server, with links and `..`",
    install: || servers().map(drop),
    run,
};

/// Each path under `docs`, and the file there that the server writes for it.
const INSIDE: [(&str, &str); 3] = [
    ("inbox/new.txt", "inbox/new.txt"),
    ("inbox/deep/../tidy.txt", "inbox/tidy.txt"),
    ("shortcut/linked.txt", "inbox/linked.txt"),
];
const OUTSIDE: [(&str, &str); 6] = [
    ("inbox/../a.txt", "a.txt"),
    ("inbox2/b.txt", "inbox2/b.txt"),
    ("inbox/out/c.txt", "private/c.txt"),
    ("inbox/diary", "private/diary.txt"),
    ("inbox/down/../../d.txt", "d.txt"),
    ("inbox/none/../out/e.txt", "private/e.txt"),
];
const LINKS: [(&str, &str); 4] = [
    ("shortcut", "inbox"),
    ("inbox/out", "../private"),
    ("inbox/diary", "../private/diary.txt"),
    ("inbox/down", "deep/er"),
];

fn run() -> Result<()> {
    let (housekey, folder) = (cargo::binary("housekey")?, repo::scratch("folders")?);
    let docs = folder.join("docs");
    for file in ["inbox/deep/er/file", "inbox2/file", "private/diary.txt"] {
        repo::write(docs.join(file), "old")?;
    }
    for (link, target) in LINKS {
        command("ln").args(["-s", target]).arg(docs.join(link)).run()?;
    }
    repo::write(folder.join("housekey.yaml"), config(&docs)?.to_string())?;
    let run = |args: &[&str]| -> Result<Value> {
        let output = in_folder(&housekey, &folder).arg("--json").args(args).output()?;
        serde_json::from_slice(&output.stdout)
            .with_context(|| format!("{args:?}: {}", String::from_utf8_lossy(&output.stderr)))
    };
    run(&["apply", "--yes"])?;

    // Returns the result, and whether `file` has the new content.
    let write = |account: &str, (path, file): (&str, &str)| -> Result<(Value, bool)> {
        let arguments = json!({"path": docs.join(path), "content": account}).to_string();
        let call = ["call", "--approval-wait=0", "--as", account, "files_write_file", &arguments];
        let result = run(&call)?;
        Ok((result, fs::read_to_string(docs.join(file)).is_ok_and(|content| content == account)))
    };

    let (asked, _) = write("learner", ("inbox/first.txt", ""))?;
    let id = asked.pointer("/_meta/housekey~1approval/id").and_then(Value::as_str);
    run(&["approve", id.context("the learner was not asked")?, "--always"])?;
    for account in ["narrow", "learner"] {
        for case in INSIDE {
            let (result, is_written) = write(account, case)?;
            ensure!(is_written, "{account} could not write {case:?}: {result}");
        }
    }
    for case in OUTSIDE {
        for (account, answer) in [("narrow", "path is under"), ("learner", "needs the owner")] {
            let (result, is_written) = write(account, case)?;
            ensure!(!is_written && result.to_string().contains(answer), "{case:?}: {result}");
        }
        let (result, is_written) = write("open", case)?;
        ensure!(is_written, "the server itself stops {case:?}, so it shows nothing: {result}");
    }
    println!("{} paths inside and {} outside: ok", INSIDE.len(), OUTSIDE.len());
    Ok(())
}

fn config(docs: &Path) -> Result<Value> {
    let server = servers()?.join("node_modules/.bin/mcp-server-filesystem");
    let when = json!({"path": {"under": "docs/inbox"}, "content": "any"});
    Ok(json!({
        "services": {
            "files": {
                "kind": "stdio",
                "command": [NODE.path()?, server, docs],
                "roles": {"inbox": {"tools": ["write_file"], "when": when}},
            },
        },
        "service_accounts": {
            "narrow": {"grants": {"files": ["inbox"]}},
            "learner": {"grants": {"files": ["all:approval"]}},
            "open": {"grants": {"files": ["all"]}},
        },
    }))
}
