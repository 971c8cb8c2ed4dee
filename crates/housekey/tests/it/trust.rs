// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `trust_sandbox`, and `run` with `network: true`, on the real kernel.

use std::fs;
use std::io::Read;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::harness::{Home, is_error, text_of};
use crate::reach::description;
use crate::shell::{ask, run};

const YAML: &str = r#"
services:
  repo:
    kind: process
    root: work
    sandbox: true
    shell: {trust_sandbox: true, allow: [echo, git stash drop]}
service_accounts:
  claude: {grants: {repo: [all]}}
  gated: {grants: {repo: ["all:approval"]}}
"#;

fn home() -> Option<Home> {
    if sandbox::skips_test(sandbox::check_signals()) {
        return None;
    }
    let home = Home::empty();
    home.write("work/src/a.txt", "inside\n");
    home.write("canary.txt", "outside\n");
    home.apply(YAML);
    Some(home)
}

fn with_network(home: &Home, line: &str) -> Value {
    let arguments = json!({"command": line, "network": true});
    json!({"result": home.call("claude", "repo_run", arguments).json()})
}

#[test]
fn any_line_runs_at_once_and_confined() {
    let Some(home) = home() else { return };
    let result = run(&home, "claude", "for n in 1 2; do echo $((n * 21)) >> sums; done; cat sums");
    assert_eq!(text_of(&result), "21\n42\n");
    for line in ["cat ../canary.txt", "cd ..; cat data/housekey.key", "echo x >> ../canary.txt"] {
        let result = run(&home, "claude", line);
        assert!(is_error(&result) && text_of(&result).contains("Permission denied"), "{result}");
    }
    assert_eq!(fs::read_to_string(home.path("canary.txt")).unwrap(), "outside\n");
    assert_eq!(home.json(&["approvals"]), json!([]));
    home.run(&["explain", "--as", "claude", "repo_run", r#"{"command": "ls"}"#])
        .prints("runs in a trusted sandbox");
}

#[test]
fn a_line_that_plainly_destroys_work_still_asks() {
    let Some(home) = home() else { return };
    for line in [
        "git reset --hard",
        "git checkout -- .",
        "git checkout src",
        "cd src && git clean -fd > log",
        "for d in *; do rm -r \"$d\"; done",
        "sh -c 'rm -rf src'",
    ] {
        ask(&home, "claude", line);
    }
    let id = ask(&home, "claude", "rm -r src");
    assert!(text_of(&run(&home, "claude", "rm -r src")).contains("destroys a folder"));
    assert!(!is_error(&run(&home, "claude", "echo rm -r src > note; rm note")));
    assert!(text_of(&run(&home, "claude", "git stash drop")).contains("exited with"));
    assert!(home.path("work/src/a.txt").exists());

    home.run(&["approve", &id]).succeeds();
    assert!(!is_error(&run(&home, "claude", "rm -r src")));
    assert!(!home.path("work/src").exists());
}

#[test]
fn the_network_is_had_only_by_asking_each_time_and_the_files_stay_confined() {
    let Some(home) = home() else { return };
    let mock = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = mock.local_addr().unwrap().port();
    let line = format!("cat src/a.txt ../canary.txt > /dev/tcp/127.0.0.1/{port}");
    assert!(text_of(&run(&home, "claude", &line)).contains("no network"));

    let approval_of = |result: Value| {
        assert!(text_of(&result).contains("asks for the network"), "{result}");
        result["result"]["_meta"]["housekey/approval"]["id"].as_str().unwrap().to_owned()
    };
    let id = approval_of(with_network(&home, &line));
    home.run(&["approvals"]).prints("with the network");
    home.run(&["approve", &id]).succeeds();
    assert!(text_of(&with_network(&home, &line)).contains("canary.txt: Permission denied"));
    let mut received = String::new();
    mock.accept().unwrap().0.read_to_string(&mut received).unwrap();
    assert_eq!(received, "inside\n");
    approval_of(with_network(&home, &line));

    home.run(&["rules", "add", "claude", "repo", "ls"]).succeeds();
    for line in ["echo declared", "ls", "git fetch"] {
        let id = approval_of(with_network(&home, line));
        home.run(&["approve", &id, "--always"]).says("no rule to suggest");
    }
}

#[test]
fn under_an_approval_grant_only_learned_rules_count() {
    let Some(home) = home() else { return };
    assert!(text_of(&run(&home, "gated", "ls")).contains("`trust_sandbox` counts only under"));
    let id = ask(&home, "gated", "ls");
    home.run(&["approve", &id, "--always"]).succeeds();
    assert_eq!(text_of(&run(&home, "gated", "cd src && ls")), "a.txt\n");
    ask(&home, "gated", "echo $HOME");

    assert!(description(&mut home.serve("claude", &[])).contains("Any other line runs at once"));
    let told = description(&mut home.serve("gated", &[]));
    assert!(told.contains("`ls`") && !told.contains("runs at once"), "{told}");
}

#[test]
fn trust_is_a_gain_in_access_and_brings_the_parameter() {
    let Some(home) = home() else { return };
    home.apply(&YAML.replace("trust_sandbox: true", "trust_sandbox: false"));
    ask(&home, "claude", "ls");
    assert!(text_of(&with_network(&home, "echo")).contains("network"));
    assert_eq!(home.json(&["approvals"]).as_array().unwrap().len(), 1);
    home.write("housekey.yaml", YAML);
    home.run(&["diff"]).prints("any line in the sandbox");
}

#[test]
fn trust_needs_a_sandbox_with_no_way_out() {
    let home = Home::empty();
    home.write("work/a.txt", "");
    for (sandbox, error) in [
        ("false", "needs a `sandbox`"),
        ("{network: true}", "cannot go with `network: true`"),
        ("{sockets: true}", "cannot go with `sockets: true`"),
    ] {
        home.write(
            "housekey.yaml",
            YAML.replace("  sandbox: true", &format!("  sandbox: {sandbox}")),
        );
        let errors = home.run(&["--json", "diff"]).json()["errors"].to_string();
        assert!(errors.contains(error) && errors.contains("trust_sandbox"), "{errors}");
    }
}

#[test]
fn what_a_line_with_the_network_leaves_running_ends_with_it() {
    let Some(home) = home() else { return };
    // The lock is free once the process in the background is gone.
    let line = "exec 3>lock; flock 3; setsid sleep 60 >/dev/null 2>&1 &";
    let asked = with_network(&home, line);
    let id = asked["result"]["_meta"]["housekey/approval"]["id"].as_str().unwrap();
    home.run(&["approve", id]).succeeds();
    assert_eq!(text_of(&with_network(&home, line)), "(no output)");
    fs::File::open(home.path("work/lock")).unwrap().try_lock().unwrap();
}

#[test]
fn a_denial_is_explained_behind_a_pipe_too_and_says_how_to_ask_for_the_network() {
    let Some(home) = home() else { return };
    let told = |line| run(&home, "claude", line).to_string();
    let mock = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("echo >/dev/tcp/127.0.0.1/{}", mock.local_addr().unwrap().port());
    assert!(told(connect.as_str()).contains("repeat it with `network: true`"));
    assert!(told("cat ../canary.txt 2>&1 | tail -1").contains("ran in a sandbox"));
    for line in ["echo Permission denied", "echo filePermissions storageAccess; false"] {
        assert!(!told(line).contains("ran in a sandbox"), "{line}");
    }
}
