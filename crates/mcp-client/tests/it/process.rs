// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Real child processes, and their ends.

use std::path::Path;
use std::time::Duration;

use mcp_client::{Client, ErrorKind, Program};
use serde_json::json;

use crate::{options, options_with, soon, until};

/// A legacy server that chatters, and runs `$ON_PROBE` and `$ON_CALL` for those requests.
const SERVER: &str = r#"
echo 'Welcome!'
while read -r line; do
  echo "got: $line"
  id=${line#*\"id\":}; id=${id%%,*}
  reply() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
  say() { reply '"result":{"content":[{"type":"text","text":"'"$1"'"}]}'; }
  case $line in
    *server/discover*) eval "$ON_PROBE"; reply '"error":{"code":-32601,"message":"no"}';;
    *'"initialize"'*) reply '"result":{"protocolVersion":"2024-11-05","capabilities":{}}';;
    *tools/call*) eval "$ON_CALL";;
  esac
done
eval "$ON_END"
"#;

/// Starts a grandchild that ignores SIGTERM, and an orphan in a session of its own.
const SPAWN_TREE: &str = r#"
trap '' TERM
sleep 600 & echo $$ $! > pids
sh -c 'setsid sleep 600 & echo $! >> pids' </dev/null >/dev/null 2>&1
"#;

fn server(on_call: &str) -> Program {
    Program::new("sh").with_args(["-c", SERVER]).with_env("ON_CALL", on_call)
}

async fn start_tree(folder: &Path, then: &str) -> Client {
    let program = server(&format!("{SPAWN_TREE}{then}")).with_env("ON_END", "wait");
    let options = options_with(|limits| limits.close_timeout = Duration::from_millis(50));
    Client::connect(program.with_current_dir(folder), options).await.unwrap()
}

fn living(folder: &Path) -> usize {
    let is_alive = |pid: &&str| {
        std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
    };
    let pids = std::fs::read_to_string(folder.join("pids")).unwrap_or_default();
    pids.split_whitespace().filter(is_alive).count()
}

#[tokio::test]
async fn a_clean_environment_keeps_path_and_what_was_set() {
    let program =
        server(r#"say "${CARGO_PKG_NAME-unset} ${PATH:+path} $MINE""#).with_env("MINE", "x");
    for (program, expected) in [
        (program.clone(), "housekey-mcp-client path x"),
        (program.with_clean_env(), "unset path x"),
    ] {
        let client = Client::connect(program, options()).await.unwrap();
        assert_eq!(client.call_tool("t", json!({})).await.unwrap().to_text(), expected);
    }
}

#[tokio::test]
async fn a_server_that_exits_on_the_probe_is_started_again() {
    let client = Client::connect(server("say hi").with_env("ON_PROBE", "exit 1"), options()).await;
    assert_eq!(client.unwrap().call_tool("t", json!({})).await.unwrap().to_text(), "hi");
}

#[tokio::test]
async fn a_failed_start_says_why_and_keeps_secrets() {
    let missing = Program::new("no-such-program").with_args(["--key=hunter2-hunter2"]);
    let error = Client::connect(missing, options()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unreachable);
    assert!(error.to_string().starts_with("cannot start `no-such-program`: No such file"));

    let elsewhere = server("").with_current_dir("/no/such/folder");
    let error = elsewhere.spawn().unwrap_err();
    assert!(error.to_string().contains("no directory `/no/such/folder`"), "{error}");
    let error = Client::connect(elsewhere, options()).await.unwrap_err();
    assert!(error.to_string().contains("no directory `/no/such/folder`"));

    let script = r#"seq 100000 >&2; echo "bad key $KEY" >&2; exit 3"#;
    let crash = Program::new("sh").with_args(["-c", script]).with_env("KEY", "hunter2-hunter2");
    assert!(!format!("{crash:?}").contains("hunter2"));
    let error = Client::connect(crash, options()).await.unwrap_err();
    assert_eq!(error.to_string(), "`sh` exited with status 3");
    assert!(error.stderr_tail().ends_with("100000\nbad key ***"), "{}", error.stderr_tail());
    assert!(error.stderr_tail().len() <= 4096);
}

#[tokio::test]
async fn no_part_of_a_secret_is_left_where_the_tail_is_cut() {
    for padding in 0..10 {
        let script = format!(r#"printf "$KEY$KEY$KEY%.{padding}s" .......... >&2"#);
        let program = Program::new("sh").with_args(["-c", &script]).with_env("KEY", "QQQQQQQQQZ");
        let error =
            Client::connect(program, options_with(|l| l.stderr_bytes = 16)).await.unwrap_err();
        assert!(!error.stderr_tail().contains(['Q', 'Z']), "{}", error.stderr_tail());
    }
}

#[tokio::test]
async fn a_reply_just_before_the_exit_is_not_lost() {
    let client = Client::connect(server("say last; exit"), options()).await.unwrap();
    assert_eq!(client.call_tool("t", json!({})).await.unwrap().to_text(), "last");
    assert_eq!(soon(client.closed()).await.to_string(), "`sh` exited with status 0");
    assert!(client.stderr_tail().starts_with("Welcome!"));
}

#[tokio::test]
async fn an_exit_fails_the_call_although_a_grandchild_holds_the_pipes() {
    let folder = tempfile::tempdir().unwrap();
    let client = start_tree(folder.path(), "exit 7").await;
    let error = client.call_tool("t", json!({})).await.unwrap_err();
    assert_eq!((error.kind(), error.may_have_acted()), (ErrorKind::Disconnected, true));
    until(|| living(folder.path()) == 0).await;
}

#[tokio::test]
async fn the_tree_ends_when_the_client_is_closed_or_dropped() {
    for is_closed in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let client = start_tree(folder.path(), "say up").await;
        client.call_tool("t", json!({})).await.unwrap();
        assert_eq!(living(folder.path()), 3);
        let _kept = is_closed.then(|| client.clone());
        if is_closed {
            soon(client.close()).await;
        }
        drop(client);
        until(|| living(folder.path()) == 0).await;
    }
}

/// Runs itself again, as the process that is killed.
#[tokio::test]
async fn the_tree_ends_when_this_process_is_killed() {
    if let Some(folder) = std::env::var_os("TREE_FOLDER") {
        let client = start_tree(folder.as_ref(), ":").await;
        return drop(client.call_tool("t", json!({})).await);
    }
    let folder = tempfile::tempdir().unwrap();
    let mut parent = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "process::the_tree_ends_when_this_process_is_killed"])
        .env("TREE_FOLDER", folder.path())
        .stdout(std::process::Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    until(|| living(folder.path()) == 3).await;
    parent.kill().await.unwrap();
    until(|| living(folder.path()) == 0).await;
}

#[tokio::test]
async fn a_preparation_changes_the_command_or_keeps_it_from_starting() {
    let folder = tempfile::tempdir().unwrap();
    let program =
        Program::new("sh").with_args(["-c", "touch \"$NAME\""]).with_current_dir(folder.path());
    let refused = program.clone().with_env("NAME", "refused");
    let refused = refused.with_preparation(|_| Err(std::io::Error::other("not today")));
    let error = soon(Client::connect(refused, options())).await.unwrap_err();
    assert_eq!(error.to_string(), "cannot start `sh`: not today");

    let prepared = program.with_preparation(|command| {
        command.env("NAME", "prepared");
        Ok(())
    });
    soon(Client::connect(prepared, options())).await.unwrap_err();
    assert!(folder.path().join("prepared").exists() && !folder.path().join("refused").exists());
}

#[tokio::test]
async fn stderr_is_streamed_a_line_at_a_time_without_secrets() {
    let (sender, lines) = std::sync::mpsc::channel();
    let noise = r#"
        printf 'first\r\n'; echo "key: $KEY"; head -c 70000 /dev/zero | tr '\0' x; printf '\nlast'
    "#;
    let program = server(&format!("({noise}) >&2; say done"))
        .with_env("KEY", "canary-one\ncanary-two")
        .with_stderr(move |line| sender.send(line.to_owned()).unwrap());
    let client = Client::connect(program, options()).await.unwrap();
    client.call_tool("t", json!({})).await.unwrap();
    client.close().await;
    let lines = Vec::from_iter(lines.try_iter());
    assert_eq!(lines, ["first", "key: ***", "***", "(a line of over 64 KiB)", "last"]);
    assert!(client.stderr_tail().ends_with("last"));
}

#[tokio::test]
async fn stderr_is_inherited_only_on_request() {
    let ours = std::fs::read_link("/proc/self/fd/2").unwrap();
    let program = server(r#"say "$(readlink /proc/$$/fd/2)""#);
    for (program, is_ours) in [(program.clone(), false), (program.with_inherited_stderr(), true)] {
        let client = Client::connect(program, options()).await.unwrap();
        let its = client.call_tool("t", json!({})).await.unwrap().to_text();
        assert_eq!(Path::new(&its) == ours, is_ours, "{its}");
    }
}
