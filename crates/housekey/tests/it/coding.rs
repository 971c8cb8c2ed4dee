// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey init --coding`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::Home;

const CANARY: &str = "canary-value-do-not-print";

fn program(home: &Home, path: &str, script: &str) {
    home.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(home.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// A home with a project, and toolchains that have credentials beside them.
fn home(project: &str) -> Home {
    let home = Home::empty();
    home.write(&format!("{project}/README"), "calc");
    for path in [
        ".cargo/registry/index",
        "moved/toolchains/stable",
        "apps/node/lib/core",
        ".local/lib/site",
    ] {
        home.write(path, "needed");
    }
    for path in [".cargo/credentials.toml", ".npmrc", ".ssh/id", ".local/share/keyrings/login"] {
        home.write(path, CANARY);
    }
    program(
        &home,
        "apps/node/bin/node",
        "cat ~/apps/node/lib/core ~/.cargo/registry/index $RUSTUP_HOME/*/*",
    );
    program(&home, ".local/bin/python3", "");
    symlink(home.path("apps/node/bin/node"), home.path(".local/bin/node")).unwrap();
    home.write(
        ".gitconfig",
        "[include]\npath = work.gitconfig\n[core]\nexcludesFile = ~/ignored\n",
    );
    home.write("work.gitconfig", "[user]\nname = Ada\n");
    home.write("ignored", "secret*\n");
    let (path, moved) = (home.path(".local/bin"), home.path("moved"));
    home.env("PATH", &format!("{}:/usr/bin:/bin", path.display()))
        .env("RUSTUP_HOME", moved.to_str().unwrap())
}

fn service(home: &Home) -> Value {
    let plan = home.json(&["diff"]);
    assert_eq!(plan["errors"], json!([]));
    plan["steps"][0]["args"].clone()
}

#[test]
fn init_and_apply_give_an_agent_its_toolchains_and_no_credentials() {
    if sandbox::skips_test(sandbox::check_signals()) {
        return;
    }
    let home = home("src/calc");
    let output = home.run(&["init", "--coding", "src/calc"]).succeeds();
    assert!(
        !output.prints("housekey connect claude-code --as claude").stdout.contains("credential")
    );
    let read = [".cargo/registry", ".local/lib", "apps/node", "ignored", "moved", "work.gitconfig"];
    assert_eq!(service(&home)["sandbox"], json!({"read": read.map(|path| home.path(path))}));
    assert_eq!(home.json(&["diff"])["warnings"], json!([]));

    home.run(&["apply", "--yes"]).succeeds();
    let run = |line: &str| home.call("claude", "repo_run", json!({"command": line}));
    run("node >out && git config user.name >>out && cat out")
        .succeeds()
        .prints("neededneededneededAda");
    for path in [".cargo/credentials.toml", ".npmrc", ".ssh/id", ".local/share/keyrings/login"] {
        let refused = run(&format!("cat ~/{path}")).exits(1).prints("Permission denied");
        assert!(!refused.stdout.contains(CANARY));
    }
}

#[test]
fn a_needed_file_that_may_hold_a_credential_is_named() {
    let home = home("calc");
    home.write(".cargo/config.toml", format!("[registries.work]\ntoken = '{CANARY}'\n"));
    home.write(
        "work.gitconfig",
        format!("[url \"https://ada:{CANARY}@git.example/\"]\ninsteadOf = w:\n"),
    );
    let output = home.run(&["init", "--coding", "calc"]).succeeds();
    let output =
        output.prints("can read `~/.cargo/config.toml`").prints("can read `~/work.gitconfig`");
    let file = fs::read_to_string(home.path("housekey.yaml")).unwrap();
    assert!(file.contains("may hold a credential") && !(file + &output.stdout).contains(CANARY));
}

#[test]
fn any_name_of_a_folder_or_account_is_written_so_that_it_reads_back() {
    let name = "my: \"calc\" #1";
    let home = home(name);
    let report = home.json(&["init", "--coding", name, "--as", "123"]);
    assert_eq!(report["project"]["root"], json!(home.path(name)));
    assert_eq!(service(&home)["root"], json!(home.path(name)));
    assert_eq!(home.json(&["diff"])["steps"][1]["args"]["slug"], "123");
}

#[test]
fn a_folder_that_would_give_too_much_is_refused_or_left_out() {
    let home = home("calc");
    for (arguments, expected) in [
        (&["--coding"][..], "your whole home folder"),
        (&["--coding", "missing"], "cannot use `missing`"),
        (&["--coding", "calc/README"], "not a folder"),
        (&["--coding", "calc", "--data-dir", "calc/data"], "the sandbox could read"),
    ] {
        home.run(&[&["init"], arguments].concat()).exits(2).says(expected);
        assert!(!home.path("housekey.yaml").exists());
    }
    let report = home.json(&["init", "--coding", "calc", "--data-dir", "moved/data"]);
    let read = report["project"]["read"].to_string();
    assert!(read.contains("apps/node") && !read.contains("moved"), "{read}");
}
