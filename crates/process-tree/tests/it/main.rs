// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Real trees of processes, and hosts that are killed.

#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use process_tree::{CommandTree, ServerTree, clean_environment};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

/// Five processes: a shell, the two ends of a pipeline, of which one ignores SIGTERM, a child in
/// its own session, and an orphan in its own session that has cleared its environment.
const FAMILY: &str = r#"
    stay='echo $$ >>pids; exec sleep 120'
    sh -c "$stay" | sh -c "trap '' TERM; $stay" &
    setsid sh -c "$stay" &
    (setsid env -i /bin/sh -c "$stay" &)
    echo $$ >>pids; wait"#;

fn script(folder: &Path, text: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", text]).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null());
    command
}

/// The processes that have written their ids to the file `pids`, and still run.
fn living(folder: &Path) -> Vec<Pid> {
    let is_running = |id: &&str| {
        std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
    };
    let ids = std::fs::read_to_string(folder.join("pids")).unwrap_or_default();
    ids.lines().filter(is_running).filter_map(|id| Pid::from_raw(id.parse().unwrap())).collect()
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}

/// Runs the test `name` again as a host, and returns once the host has started its trees.
async fn start_host(name: &str, folder: &Path) -> Child {
    let mut host = Command::new(std::env::current_exe().unwrap());
    host.args(["--exact", name]).env("HOST_FOLDER", folder).stdout(Stdio::null());
    let host = host.kill_on_drop(true).spawn().unwrap();
    until(|| folder.join("started").exists()).await;
    host
}

/// In a host, runs `start` and waits to be killed. In the test that starts the host, does nothing.
async fn in_the_host<T>(start: impl AsyncFnOnce(&Path) -> T) {
    let Some(folder) = std::env::var_os("HOST_FOLDER") else { return };
    let _trees = start(folder.as_ref()).await;
    std::fs::write(Path::new(&folder).join("started"), "").unwrap();
    std::future::pending().await
}

async fn kill_the_host_of_a_family(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut host = start_host(name, folder.path()).await;
    until(|| living(folder.path()).len() == 5).await;
    host.kill().await.unwrap();
    until(|| living(folder.path()).is_empty()).await;
}

#[tokio::test]
async fn a_command_does_not_outlive_a_killed_host() {
    in_the_host(async |folder| CommandTree::spawn(script(folder, FAMILY)).unwrap()).await;
    kill_the_host_of_a_family("a_command_does_not_outlive_a_killed_host").await;
}

#[tokio::test]
async fn a_server_does_not_outlive_a_killed_host() {
    in_the_host(async |folder| ServerTree::spawn(script(folder, FAMILY)).unwrap()).await;
    kill_the_host_of_a_family("a_server_does_not_outlive_a_killed_host").await;
}

#[tokio::test]
async fn a_host_that_is_killed_as_part_of_a_tree_takes_its_own_trees_along() {
    in_the_host(async |folder| CommandTree::spawn(script(folder, FAMILY)).unwrap()).await;
    let folder = tempfile::tempdir().unwrap();
    let mut host = Command::new(std::env::current_exe().unwrap());
    host.args(["--exact", "a_host_that_is_killed_as_part_of_a_tree_takes_its_own_trees_along"]);
    host.env("HOST_FOLDER", folder.path()).stdout(Stdio::null());
    let (tree, _host) = ServerTree::spawn(host).unwrap();
    until(|| folder.path().join("started").exists() && living(folder.path()).len() == 5).await;
    tree.kill().await;
    until(|| living(folder.path()).is_empty()).await;
}

#[tokio::test]
async fn a_released_daemon_outlives_a_killed_host() {
    in_the_host(async |folder| {
        let daemon = script(folder, "sleep 120 2>/dev/null & echo $! >>pids");
        let (tree, mut child) = CommandTree::spawn(daemon).unwrap();
        child.wait().await.unwrap();
        tree.release().await;
        // When this one is gone, a keeper of the daemon would have acted too.
        CommandTree::spawn(script(folder, "trap '' TERM; echo $$ >>pids; exec sleep 120")).unwrap()
    })
    .await;
    let folder = tempfile::tempdir().unwrap();
    let mut host = start_host("a_released_daemon_outlives_a_killed_host", folder.path()).await;
    until(|| living(folder.path()).len() == 2).await;
    let daemon = living(folder.path()).remove(0);
    host.kill().await.unwrap();
    until(|| living(folder.path()).len() < 2).await;
    assert_eq!(living(folder.path()), [daemon]);
    kill_process(daemon, Signal::KILL).unwrap();
}

#[tokio::test]
async fn ending_one_tree_leaves_the_others() {
    let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let [first, second, third] = folders.each_ref().map(|folder| folder.path());
    let (server, _child) = ServerTree::spawn(script(first, FAMILY)).unwrap();
    let (command, _child) = CommandTree::spawn(script(second, FAMILY)).unwrap();
    let (dropped_server, _child) = ServerTree::spawn(script(third, FAMILY)).unwrap();
    let counts = || [first, second, third].map(|folder| living(folder).len());
    until(|| counts() == [5, 5, 5]).await;

    server.kill().await;
    until(|| counts() == [0, 5, 5]).await;
    command.end().await;
    assert_eq!(counts(), [0, 0, 5]);
    drop(dropped_server);
    until(|| counts() == [0, 0, 0]).await;
}

#[tokio::test]
async fn the_host_is_not_changed() {
    let state = || {
        let limits = std::fs::read_to_string("/proc/self/limits").unwrap();
        (limits, rustix::process::child_subreaper().unwrap(), rustix::process::getpgrp())
    };
    let before = state();
    CommandTree::spawn(Command::new("true")).unwrap().0.end().await;
    ServerTree::spawn(Command::new("true")).unwrap().0.kill().await;
    assert_eq!(state(), before);
}

#[test]
fn a_clean_environment_has_the_path_and_what_is_asked_for() {
    let has = |also, wanted: &str| clean_environment(also).iter().any(|(name, _)| name == wanted);
    assert!(has(&[], "PATH"));
    assert!(!has(&[], "CARGO_PKG_NAME"));
    assert!(has(&["CARGO_PKG_NAME"], "CARGO_PKG_NAME"));
}
