// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How long the hub waits for a stdio server, and how long the server lives.

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{self, Instant};

use crate::fixture::{Fixture, WAITING_SERVER, eventually};

async fn wait_for_file(f: &Fixture, name: &str) {
    eventually(async || f.root().join(name).exists().then_some(())).await;
}

fn create(f: &Fixture, name: &str) {
    std::fs::write(f.root().join(name), "").unwrap();
}

/// Starts the service, and returns its server's process id.
async fn start(f: &Fixture, slug: &str) -> String {
    f.admin::<Value>("status", json!({})).await;
    std::fs::read_to_string(f.root().join(format!("{slug}.pid"))).unwrap().trim().to_owned()
}

fn is_running(pid: &str) -> bool {
    let mut probe = Command::new("sh");
    probe.args(["-c", r#"kill -0 "$0""#, pid]).stderr(Stdio::null()).status().unwrap().success()
}

/// Has the hub load the change that was just applied.
fn reload(f: &Fixture) {
    f.hub.caller("claude").unwrap();
}

#[tokio::test]
async fn a_timeout_of_over_five_minutes_is_kept() {
    for (skipped_seconds, expected) in [(400, "done"), (700, "TIMEOUT")] {
        let f = Fixture::new(&[]).await;
        f.add_waiting_server("slow", json!({"timeout_ms": 600_000})).await;
        let (result, ()) = tokio::join!(f.call("slow_wait", json!({})), async {
            wait_for_file(&f, "slow.called").await;
            time::pause();
            time::advance(Duration::from_secs(skipped_seconds)).await;
            time::resume();
            tokio::task::yield_now().await;
            create(&f, "slow.go");
        });
        let text = result.unwrap().to_text();
        assert!(text.starts_with(expected), "{text}");
    }
}

/// The runtime's time is paused, so what is measured is the hub's own timers and not the machine.
#[tokio::test]
async fn a_call_waits_only_once_for_a_server_that_never_answers() {
    for remembers_tools in [false, true] {
        let f = Fixture::with(&[], |config| config.start_wait = Duration::from_secs(3)).await;
        let command =
            json!(["sh", "-c", r#"[ -e mute ] && exec sleep 600; . "$0""#, WAITING_SERVER, "w"]);
        let service = json!({"slug": "w", "kind": "stdio", "command": command, "cwd": f.root()});
        f.add_service(service, &["all"]).await;
        if remembers_tools {
            let earlier = f.other_hub();
            earlier.admin().call::<Value>("status", json!({})).await.unwrap();
            let tools_are_stored = "SELECT 1 FROM observations WHERE name = 'tools'";
            eventually(async || f.database().query_row(tools_are_stored, [], |_| Ok(())).ok())
                .await;
            earlier.close().await.unwrap();
        }
        create(&f, "mute");

        time::pause();
        for tool in ["w_wait", "w_other"] {
            let before = Instant::now();
            let answer = f.call(tool, json!({})).await;
            assert_eq!(before.elapsed().as_secs(), 3, "{tool}: {answer:?}");
            if tool == "w_wait" {
                assert!(answer.unwrap().to_text().contains("starting"));
            }
        }
        time::resume();
        f.hub.close().await.unwrap();
    }
}

#[tokio::test]
async fn a_call_that_waits_for_a_server_goes_on_with_the_one_that_replaces_it() {
    let f = Fixture::new(&[]).await;
    let hangs = json!(["sh", "-c", "touch began; exec sleep 600"]);
    let service = json!({"slug": "w", "kind": "stdio", "command": hangs, "cwd": f.root()});
    f.add_service(service, &["all"]).await;
    create(&f, "w.go");
    let (result, ()) = tokio::join!(f.call("w_wait", json!({})), async {
        wait_for_file(&f, "began").await;
        let mended = json!({"slug": "w", "command": ["sh", WAITING_SERVER, "w"]});
        f.admin::<Value>("service_update", mended).await;
        reload(&f);
    });
    assert_eq!(result.unwrap().to_text(), "done");
}

#[tokio::test]
async fn a_deleted_or_edited_server_ends_while_another_service_is_busy() {
    let edit = json!({"slug": "old", "env": {"NEW": "1"}});
    for (tool, arguments) in [("service_delete", json!({"slug": "old"})), ("service_update", edit)]
    {
        let f = Fixture::new(&[]).await;
        f.add_waiting_server("old", json!({})).await;
        f.add_waiting_server("busy", json!({})).await;
        let pid = start(&f, "old").await;
        let (result, ()) = tokio::join!(f.call("busy_wait", json!({})), async {
            wait_for_file(&f, "busy.called").await;
            assert!(is_running(&pid));
            f.admin::<Value>(tool, arguments).await;
            reload(&f);
            eventually(async || (!is_running(&pid)).then_some(())).await;
            create(&f, "busy.go");
        });
        assert_eq!(result.unwrap().to_text(), "done");
    }
}

#[tokio::test]
async fn a_deleted_server_finishes_its_own_call_and_is_gone_when_the_hub_has_closed() {
    let f = Fixture::new(&[]).await;
    f.add_waiting_server("old", json!({})).await;
    let pid = start(&f, "old").await;
    let (result, ()) = tokio::join!(f.call("old_wait", json!({})), async {
        wait_for_file(&f, "old.called").await;
        f.admin::<Value>("service_delete", json!({"slug": "old"})).await;
        reload(&f);
        // A whole exchange with the store, in which a server that was told to stop would hear it.
        f.records().await;
        create(&f, "old.go");
    });
    assert_eq!(result.unwrap().to_text(), "done");
    f.hub.close().await.unwrap();
    assert!(!is_running(&pid));
}

#[tokio::test]
async fn a_server_that_takes_minutes_to_start_is_waited_for() {
    let f = Fixture::new(&[]).await;
    let script = r#"echo >> starts; until [ -e ready ]; do sleep 0.02; done; . "$0""#;
    let command = json!(["sh", "-c", script, WAITING_SERVER, "w"]);
    let service = json!({"slug": "w", "kind": "stdio", "command": command, "cwd": f.root()});
    f.add_service(service, &["all"]).await;
    f.listed().await;
    wait_for_file(&f, "starts").await;
    let_pass(Duration::from_mins(10)).await;
    let text = f.call("w_wait", json!({})).await.unwrap().to_text();
    assert!(text.contains("is still starting"), "{text}");

    create(&f, "w.go");
    create(&f, "ready");
    eventually(async || f.call("w_wait", json!({})).await.ok().filter(|it| !it.is_error())).await;
    assert_eq!(std::fs::read_to_string(f.root().join("starts")).unwrap(), "\n");
}

async fn let_pass(duration: Duration) {
    time::pause();
    time::sleep(duration).await;
    time::resume();
}

fn signal(name: &str, pid: &str) {
    let mut kill = Command::new("sh");
    assert!(kill.args(["-c", r#"kill -s "$0" "$1""#, name, pid]).status().unwrap().success());
}

/// A stopped process is as silent as one that does one thing at a time.
#[tokio::test]
async fn a_silent_server_is_restarted_only_when_no_call_has_time_left() {
    let f = Fixture::new(&[]).await;
    f.add_waiting_server("w", json!({"timeout_ms": 3_600_000})).await;
    let pid = start(&f, "w").await;
    let (result, ()) = tokio::join!(f.call("w_wait", json!({})), async {
        wait_for_file(&f, "w.called").await;
        signal("STOP", &pid);
        let_pass(Duration::from_mins(50)).await;
        signal("CONT", &pid);
        create(&f, "w.go");
    });
    assert_eq!(result.unwrap().to_text(), "done");
    assert_eq!(start(&f, "w").await, pid);

    signal("STOP", &pid);
    let_pass(Duration::from_mins(15)).await;
    eventually(async || (!is_running(&pid)).then_some(())).await;
    eventually(async || f.call("w_wait", json!({})).await.ok().filter(|it| !it.is_error())).await;
}
