// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What holds for every command: exit codes, streams and global options.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{Home, Process, WORKSHOP};

#[test]
fn bad_usage_exits_2_and_opens_no_store() {
    let home = Home::empty();
    for (args, cause) in [
        (&["frobnicate"][..], "frobnicate"),
        (&["serve"], "--as"),
        (&["call", "--as", "a", "t", "{oops"], "not JSON"),
        (&["call", "--as", "a", "t", "[]"], "object"),
        (&["tools", "house..lock"], "empty segment"),
        (&["audit", "--since", "soon"], "soon"),
        (&["token", "issue", "claude", "--owner"], "--owner"),
        (&["status", "--limit", "nope=1"], "store-wait"),
        (&["status", "--limit", "store-wait=soon"], "duration"),
        (&["diff"], "housekey.yaml"),
    ] {
        assert_eq!(home.run(args).exits(2).says(cause).stdout, "");
    }
    assert!(!home.data_dir().exists());
}

#[test]
fn the_store_is_private_and_defaults_to_the_state_folder() {
    let home = Home::empty();
    home.write("housekey.yaml", WORKSHOP);
    let mut command = home.command(&["apply", "--yes"]);
    command.env_remove("HOUSEKEY_DATA_DIR").env("XDG_STATE_HOME", home.path("state"));
    Process::start(&mut command).finish().succeeds();

    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(home.path("state/housekey")), 0o700);
    assert_eq!(mode(home.path("state/housekey/housekey.db")), 0o600);

    home.run(&["apply", "--yes", "--data-dir", "chosen"]).succeeds();
    assert!(home.path("chosen").exists() && !home.data_dir().exists());
}

#[test]
fn a_store_that_cannot_be_opened_is_named() {
    let home = Home::empty();
    home.write("data/housekey.db", "not a database, though long enough to have a header");
    home.run(&["status"]).exits(1).says("housekey.db");
}

#[test]
fn colour_is_for_terminals_unless_forced() {
    let home = Home::empty();
    home.write("housekey.yaml", WORKSHOP);
    assert!(!home.run(&["diff"]).succeeds().stdout.contains('\x1b'));

    let home = home.env("CLICOLOR_FORCE", "1");
    home.run(&["diff"]).prints("\x1b[32m");
    assert!(!home.run(&["diff", "--json"]).stdout.contains('\x1b'));
}

#[test]
fn a_limit_can_be_set() {
    let home = Home::empty().env("HOUSEKEY_LIMITS", "store-wait=1s,file-size=64");
    home.write("housekey.yaml", WORKSHOP);
    home.run(&["diff"]).exits(2);
    home.run(&["diff", "--limit", "file-size=1MiB"]).succeeds();
}

#[test]
fn output_that_cannot_be_written_is_a_failure_and_not_a_panic() {
    let home = Home::with(WORKSHOP);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = home.command(&["export"]).stdout(writer).output().unwrap();
    assert_eq!((closed.status.code(), closed.stderr), (Some(141), Vec::new()));

    if let Ok(full) = fs::File::options().write(true).open("/dev/full") {
        let output = home.command(&["export"]).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn the_schema_needs_no_store() {
    let home = Home::empty();
    assert!(home.run(&["schema"]).succeeds().json()["properties"]["services"].is_object());
    assert!(!home.data_dir().exists());
}
