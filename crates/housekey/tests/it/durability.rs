// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What survives `kill -9`, and what happens when the store cannot be written.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Home, Session, WORKSHOP, is_error};

/// A file in which every service and grant differs from those of any other version.
fn generation(version: usize) -> String {
    let (mut services, mut grants) = (String::new(), String::new());
    for index in 0..100 {
        writeln!(services, "  s{version}-{index}: {{description: {}}}", "x".repeat(500)).unwrap();
        writeln!(grants, "      s{version}-{index}: [all]").unwrap();
    }
    format!("services:\n{services}service_accounts:\n  a:\n    grants:\n{grants}")
}

fn assert_intact(home: &Home) {
    let verdict = home.open_store().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(verdict, Ok("ok".to_owned()));
}

#[test]
fn killing_apply_leaves_the_old_state_or_the_new() {
    let home = Home::with(&generation(0));
    let start_applying = |version| {
        home.write("housekey.yaml", generation(version));
        let apply = home.start(&["apply", "--yes", "--allow-destructive"]);
        apply.stdout_line("Plan:");
        apply
    };
    // The kills are spread over the time that the write takes on this machine.
    let apply = start_applying(1);
    let started = Instant::now();
    apply.finish().succeeds();
    let window = started.elapsed();

    let mut rng = fastrand::Rng::with_seed(9);
    let mut old = home.run(&["export"]).succeeds().stdout;
    let changes = || home.audit(&["--service", "housekey"]).len();
    for version in 2..14 {
        let recorded = changes();
        let apply = start_applying(version);
        thread::sleep(window.mul_f64(rng.f64()));
        apply.signal(Signal::KILL);
        apply.finish();

        let now = home.run(&["export"]).succeeds().stdout;
        assert_intact(&home);
        assert_eq!(changes() > recorded, now != old, "version {version}");
        if now != old {
            assert_eq!(home.json(&["diff"])["steps"], json!([]), "version {version}");
        }
        old = now;
    }
}

#[test]
fn after_a_kill_during_calls_each_mutation_that_started_has_its_record() {
    let home = Home::with(WORKSHOP);
    let mut rng = fastrand::Rng::with_seed(9);
    for round in 0..10 {
        let mut session = home.serve("trusted", &[]);
        let make = |index| json!({"name": format!("made-{round}-{index}")});
        let calls =
            Vec::from_iter((0..12).map(|index| session.send_call("shop_make", make(index))));
        session.reply(calls[rng.usize(..6)]);
        thread::sleep(Duration::from_micros(rng.u64(..5000)));
        session.process.signal(Signal::KILL);
        session.process.wait();
    }

    let made = home.entries("made-");
    let records = home.audit(&["--tool", "shop_make"]);
    let recorded = BTreeSet::from_iter(records.iter().map(|r| r["arguments"]["name"].as_str()));
    assert!(made.len() >= 10);
    for name in &made {
        assert!(recorded.contains(&Some(name.as_str())), "{name} has no record");
    }
    assert_intact(&home);
}

#[test]
fn a_mutation_that_kills_the_hub_at_once_has_its_record() {
    let home = Home::with(
        r#"
services: {s: {kind: process, tools: {crash: {argv: [sh, -c, "kill -9 $(cat hub.pid)"]}}}}
service_accounts: {a: {grants: {s: [all]}}}"#,
    );
    let mut session = home.serve("a", &[]);
    home.write("hub.pid", session.process.pid().as_raw_nonzero().to_string());
    session.send_call("s_crash", json!({}));
    assert_eq!(session.process.wait().code, None);
    assert_eq!(home.audit(&["--account", "a"])[0]["outcome"], "started");
}

/// Calls while `set_writable(false)` holds, and again after it.
fn assert_no_mutation_runs(home: &Home, session: &mut Session, set_writable: impl Fn(bool)) {
    assert!(!is_error(&session.call("shop_make", json!({"name": "before"}))));
    set_writable(false);
    for _ in 0..3 {
        assert!(is_error(&session.call("shop_make", json!({"name": "during"}))));
    }
    set_writable(true);
    assert!(!is_error(&session.call("shop_make", json!({"name": "after"}))));
    assert!(!home.path("during").exists());
}

#[test]
fn no_mutation_runs_while_another_process_holds_the_store() {
    let home = Home::with(WORKSHOP);
    let store = home.open_store();
    let mut session = home.serve("trusted", &["--limit", "store-wait=100ms"]);
    assert_no_mutation_runs(&home, &mut session, |is_writable| {
        store.execute_batch(if is_writable { "ROLLBACK" } else { "BEGIN IMMEDIATE" }).unwrap();
    });
}

/// A file size limit of zero fails every write as a full disk would, for root too.
#[cfg(target_os = "linux")]
#[test]
fn no_mutation_runs_while_the_disk_refuses_writes() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    use crate::harness::{BINARY, Process};

    let home = Home::with(WORKSHOP);
    let mut command = home.command_of("sh");
    command.args(["-c", r#"trap "" XFSZ; exec "$0" serve --as trusted"#, BINARY]);
    let mut session = Session::open(Process::start(&mut command));
    let server = session.process.pid();
    assert_no_mutation_runs(&home, &mut session, |is_writable| {
        let usual = getrlimit(Resource::Fsize);
        let limit = if is_writable { usual } else { Rlimit { current: Some(0), ..usual } };
        prlimit(Some(server), Resource::Fsize, limit).unwrap();
    });
}
