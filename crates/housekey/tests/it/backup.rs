// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `backup`, and restoring as docs/backup.md says.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::harness::{Home, Process, WORKSHOP, text_of, wait_for};

const VAULT: &str = r#"
services:
  vault:
    kind: process
    tools:
      check: {argv: [sh, -c, 'test "$KEY" = kept-in-the-store && echo opened']}
service_accounts:
  agent: {grants: {vault: [all]}}
"#;

#[test]
fn a_backup_made_under_load_restores_with_its_key() {
    let home = Home::with(VAULT);
    home.run_with_input(&["secret", "set", "vault", "KEY"], "kept-in-the-store").succeeds();
    let (server, token) = (home.listen(&[]), home.token("agent"));
    let is_done = AtomicBool::new(false);
    let (before, output) = std::thread::scope(|scope| {
        let (home, is_done) = (&home, &is_done);
        let backup = scope.spawn(move || {
            let calls = || home.audit(&["--account=agent", "--outcome=ok"]).len();
            let before = wait_for("some calls", || Some(calls()).filter(|count| *count >= 3));
            let script = ["-c", "umask 0; exec \"$0\" backup copy.db", crate::harness::BINARY];
            let output = Process::start(home.command_of("sh").args(script)).finish();
            is_done.store(true, Ordering::Relaxed);
            (before, output)
        });
        while !is_done.load(Ordering::Relaxed) && !backup.is_finished() {
            let reply = server.call("/mcp", &token, "vault_check", json!({})).json();
            assert_eq!(text_of(&reply).trim(), "opened");
        }
        backup.join().unwrap()
    });
    output.succeeds().prints("housekey.key");
    assert_eq!(home.path("copy.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!((home.entries("copy"), home.entries(".housekey")), (vec!["copy.db".into()], vec![]));

    let restored = Home::empty();
    restored.write("data/housekey.db", fs::read(home.path("copy.db")).unwrap());
    restored.run(&["status"]).exits(1).says("there is no key");
    restored.write("data/housekey.key", fs::read(home.path("data/housekey.key")).unwrap());
    let check = restored.open_store().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(check, Ok("ok".to_owned()));
    assert_eq!(restored.json(&["export"]), home.json(&["export"]));
    assert!(restored.audit(&["--account=agent", "--outcome=ok"]).len() >= before);
    let reply = restored.listen(&[]).call("/mcp", &token, "vault_check", json!({})).json();
    assert_eq!(text_of(&reply).trim(), "opened");
}

#[test]
fn it_replaces_a_file_only_when_told_and_never_one_of_a_live_store() {
    let home = Home::with(WORKSHOP);
    home.write("old.db", "old");
    home.run(&["backup", "old.db"]).exits(1).says("--force");
    assert_eq!(fs::read(home.path("old.db")).unwrap(), b"old");
    let report = home.json(&["backup", "--force", "old.db"]);
    assert_eq!(report["bytes"], home.path("old.db").metadata().unwrap().len());

    fs::rename(home.path("data/housekey.key"), home.path("real.key")).unwrap();
    symlink(home.path("real.key"), home.path("data/housekey.key")).unwrap();
    symlink(home.data_dir(), home.path("alias")).unwrap();
    for own in
        ["data/housekey.db", "alias/housekey.db-wal", "data/../data/housekey.key", "real.key"]
    {
        home.run(&["backup", "--force", own]).exits(1).says("the store's own files");
    }
    let other = Home::with(WORKSHOP);
    let running = other.listen(&[]);
    let in_use = other.path("data/housekey.db");
    home.run(&["backup", "--force", in_use.to_str().unwrap()]).exits(1).says("in use");
    for unfit in ["data", "alias", "new/", "nowhere/copy.db"] {
        home.run(&["backup", "--force", unfit]).exits(1).says(unfit);
    }
    home.run(&["backup", "--hub", &running.url, "copy.db"]).exits(2).says("local store");
    home.run(&["backup", "-"]).exits(2).says("stdout");
    home.call("reader", "shop_say", json!({"text": "still here"})).succeeds();
}

#[test]
fn a_copy_that_fails_leaves_the_earlier_one_and_nothing_else() {
    let home = Home::with(WORKSHOP);
    home.write("copy.db", "earlier");
    let _keeps_the_log_open = home.listen(&[]);
    let script = "trap '' XFSZ; ulimit -f 80; exec \"$0\" backup --force copy.db";
    let full = Process::start(home.command_of("sh").args(["-c", script, crate::harness::BINARY]));
    full.finish().exits(1).says("was not written");
    assert_eq!(fs::read(home.path("copy.db")).unwrap(), b"earlier");
    assert_eq!(home.entries(".housekey"), [""; 0]);
}

#[test]
fn the_store_of_an_earlier_release_is_copied_as_it_is() {
    let home = Home::empty();
    home.write("data/housekey.key", include_str!("../data/releases/0.1.0/housekey.key"));
    home.open_store().execute_batch(include_str!("../data/releases/0.1.0/store.sql")).unwrap();
    let version = |file| {
        let store = rusqlite::Connection::open(home.path(file)).unwrap();
        store.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0)).unwrap()
    };
    home.run(&["backup", "copy.db"]).succeeds();
    assert_eq!(["data/housekey.db", "copy.db"].map(version), [1, 1]);
}
