// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Services with `sandbox`, on the real kernel. The crate `sandbox` tests each way out.

use std::path::Path;
use std::{fs, thread};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::{Value, json};

use crate::harness::{Home, Session, column, is_error, text_of};

const CANARY: &str = "the canary sings";

/// Both services work in `work`, and have `sandbox` as given.
fn yaml(sandbox: &str) -> String {
    format!(
        r#"
services:
  repo:
    kind: process
    root: work
    sandbox: {sandbox}
    tools:
      do: {{argv: [sh, do.sh, "{{script}}"], params: {{script: {{type: string}}}}}}
    shell: {{allow: [cat]}}
  server:
    kind: stdio
    command: [sh, server.sh]
    cwd: work
    sandbox: {sandbox}
service_accounts:
  claude: {{grants: {{repo: [all], server: [all]}}}}
"#
    )
}

/// `None` if the test must be skipped.
fn home(sandbox: &str) -> Option<Home> {
    if sandbox::skips_test(sandbox::check_kernel()) {
        return None;
    }
    let home = Home::empty();
    // A hub that a test kills leaves its temporary folders behind.
    let temporary = home.path("");
    let home = home.env("HUB_ONLY", "in-the-hub").env("TMPDIR", temporary.to_str().unwrap());
    home.write("work/server.sh", include_str!("../data/shell-server.sh"));
    home.write("work/do.sh", "eval \"$1\"");
    home.write("outside/canary", CANARY);
    home.apply(&yaml(sandbox));
    home.run_with_input(&["secret", "set", "repo", "TOKEN"], "so-that-there-is-a-key").succeeds();
    Some(home)
}

fn run(session: &mut Session, service: &str, script: &str) -> Value {
    session.call(&format!("{service}_do"), json!({"script": script}))
}

fn line(home: &Home, line: &str) -> Value {
    home.call("claude", "repo_run", json!({"command": line})).json()
}

fn approve(home: &Home, command: &str, more: &[&str]) {
    let asked = line(home, command);
    let id = asked["_meta"]["housekey/approval"]["id"].as_str().unwrap();
    home.run(&[&["approve", id], more].concat()).succeeds();
}

fn outage(home: &Home, slug: &str) -> String {
    let status = home.run(&["--json", "status"]).json();
    let service = status.as_array().unwrap().iter().find(|it| it["service"] == slug).unwrap();
    assert_eq!(service["status"], "down");
    service["reason"].as_str().unwrap().to_owned()
}

#[test]
fn the_store_the_key_and_the_hub_are_out_of_reach_of_tools_and_servers() {
    for (sandbox, is_confined) in [("true", true), ("false", false)] {
        let Some(home) = home(sandbox) else { return };
        let hub = home.start(&["serve", "--as", "claude"]);
        let environ = format!("grep -qa in-the-hub /proc/{}/environ", hub.pid().as_raw_nonzero());
        let mut session = Session::open(hub);
        for service in ["repo", "server"] {
            for script in [
                "grep -q sings ../outside/canary",
                "head -c1 ../data/housekey.key | wc -c | grep -qx 1",
                "grep -qa SQLite ../data/housekey.db",
                "true >>../data/housekey.db",
                "touch ../data/planted",
                "true >>../housekey.yaml",
                &environ,
            ] {
                let reply = run(&mut session, service, script);
                assert_eq!(is_error(&reply), is_confined, "{service}: {script}: {reply}");
                assert_eq!(reply.to_string().contains("ran in a sandbox"), is_confined, "{reply}");
            }
        }
        assert_eq!(home.path("data/planted").exists(), !is_confined);
    }
}

#[test]
fn covered_and_approved_lines_are_confined_alike() {
    for (sandbox, is_confined) in [("true", true), ("false", false)] {
        let Some(home) = home(sandbox) else { return };
        let (covered, approved) = ("cat ../outside/canary", "echo $(cat ../outside/canary)");
        approve(&home, approved, &[]);
        for command in [covered, approved] {
            let result = line(&home, command).to_string();
            assert_eq!(result.contains(CANARY), !is_confined, "{result}");
            assert_eq!(result.contains("ran in a sandbox"), is_confined, "{result}");
        }
    }
}

#[test]
fn only_commands_write_in_their_folder_by_default_and_temporary_folders_go_with_the_hub() {
    let Some(home) = home("true") else { return };
    let mut session = home.serve("claude", &[]);
    assert!(!is_error(&run(&mut session, "repo", "touch by-command")));
    assert!(is_error(&run(&mut session, "server", "touch by-server")));

    for service in ["repo", "server"] {
        let script = json!({"script": "touch $TMPDIR/draft && printf %s $TMPDIR"});
        let reply = json!({"result": home.call("claude", &format!("{service}_do"), script).json()});
        assert!(!is_error(&reply) && !Path::new(text_of(&reply)).exists(), "{reply}");
    }

    home.apply(&yaml("{write: [work], read: [outside]}"));
    assert!(!is_error(&run(&mut session, "server", "cp ../outside/canary by-server")));
    assert_eq!(fs::read_to_string(home.path("work/by-server")).unwrap(), CANARY);
}

#[test]
fn a_sandbox_that_would_hold_the_store_or_the_key_is_an_error_of_the_plan() {
    let Some(home) = home("true") else { return };
    let path = format!("env: {{PATH: '/usr/bin:{}'}}\n    sandbox: true", home.path("").display());
    for (keys, place) in [
        ("sandbox: {read: [outside, .]}", "sandbox.read"),
        ("sandbox: {write: [data]}", "sandbox.write"),
        ("sandbox: {read: [data/housekey.key]}", "sandbox.read"),
        (&path, "PATH's folder"),
    ] {
        home.write("next.yaml", yaml("true").replace("sandbox: true", keys));
        home.run(&["diff", "-f", "next.yaml"]).exits(1).says("the sandbox could read").says(place);
        home.run(&["apply", "-f", "next.yaml", "--yes"]).exits(1).says("has 2 errors");
    }
    home.write("next.yaml", yaml("true").replace("root: work", "root: ."));
    home.run(&["diff", "-f", "next.yaml"]).exits(1).says("repo.root");
    home.run(&["diff"]).succeeds().prints("No changes");

    fs::rename(home.path("data/housekey.key"), home.path("work/key")).unwrap();
    let home = home.env("HOUSEKEY_KEY_FILE", "work/key");
    home.run(&["diff"]).exits(1).says("could read `work/key`");
    for slug in ["repo", "server"] {
        assert!(outage(&home, slug).contains("could read `work/key`"));
        home.call("claude", &format!("{slug}_do"), json!({"script": "cat key"}))
            .exits(1)
            .prints("could read");
    }
}

#[test]
fn a_file_that_the_sandbox_can_change_and_a_missing_path_draw_warnings() {
    let Some(home) = home("true") else { return };
    assert_eq!(home.json(&["diff"])["warnings"], json!([]));
    assert_eq!(home.json(&["diff", "-f", "work/../housekey.yaml"])["warnings"], json!([]));
    home.write("work/inside.yaml", yaml("true").replace(": work", ": ."));
    home.run(&["diff", "-f", "work/inside.yaml"]).succeeds().says("lets an agent change this file");
    home.apply(&yaml("{write: []}"));
    home.write("work/inside.yaml", yaml("{write: []}").replace(": work", ": ."));
    assert_eq!(home.json(&["diff", "-f", "work/inside.yaml"])["warnings"], json!([]));

    home.write("housekey.yaml", yaml("{read: [typo], write: [gone]}"));
    home.run(&["diff"]).succeeds().says("typo` does not exist").says("the service is down");
}

#[test]
fn a_wider_sandbox_is_a_gain_in_access_and_ends_learned_rules() {
    let Some(home) = home("{read: [outside]}") else { return };
    home.run(&["status"]).succeeds();
    approve(&home, "wc -l do.sh", &["--always"]);
    let access = |sandbox| {
        home.write("next.yaml", yaml(sandbox));
        let plan = home.json(&["diff", "-f", "next.yaml"]);
        let lines = plan["access"].as_array().unwrap().iter();
        let line = |it: &Value| {
            format!("{}: {}", it["change"].as_str().unwrap(), it["summary"].as_str().unwrap())
        };
        lines.map(line).collect::<Vec<_>>().join("\n")
    };
    let wider = access("{read: [outside], network: true}");
    for expected in [
        "gains: claude gains, in the sandbox of repo: the network",
        "gains: claude gains, in the sandbox of server: the network",
        "loses: claude loses a learned rule on repo, because `sandbox` changes",
    ] {
        assert!(wider.contains(expected), "{wider}");
    }
    assert!(
        access("false").contains("gains: claude gains all that the hub's user can reach: repo")
    );
    let narrower = access("true");
    assert!(narrower.lines().all(|line| line.contains("loses, in the sandbox of")), "{narrower}");

    let rules = || column(home.json(&["rules"]).as_array().unwrap(), "rule").len();
    home.apply(&yaml("true"));
    assert_eq!(rules(), 1);
    home.apply(&yaml("{read: [outside]}"));
    assert_eq!(rules(), 0);
}

#[test]
fn without_landlock_the_services_are_down_and_nothing_runs() {
    let Some(home) = home("{write: [work]}") else { return };
    let touch = |slug| home.call("claude", &format!("{slug}_do"), json!({"script": "touch ran"}));
    let rules = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let absent = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, absent, architecture).unwrap();
    thread::scope(|scope| {
        // For this thread and the programs that it starts, the kernel has no Landlock.
        scope.spawn(|| {
            seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
            home.run(&["diff"]).succeeds().says("the sandbox needs Landlock");
            for slug in ["repo", "server"] {
                assert!(outage(&home, slug).contains("the sandbox needs Landlock"));
                touch(slug).exits(1);
            }
        });
    });
    assert!(!home.path("work/ran").exists());
    touch("server").succeeds();
}

#[test]
fn a_server_that_cannot_read_its_own_program_says_so() {
    let Some(home) = home("true") else { return };
    home.write("outside/server.sh", include_str!("../data/shell-server.sh"));
    home.apply(&yaml("true").replace("[sh, server.sh]", "[sh, ../outside/server.sh]"));
    assert!(outage(&home, "server").contains("ran in a sandbox"));
}

#[test]
fn a_link_that_one_service_plants_does_not_widen_another() {
    let Some(home) = home("true") else { return };
    let nested = "
services:
  outer: {kind: process, root: work, sandbox: true, shell: {allow: [mv, ln]}}
  inner: {kind: process, root: work/docs, sandbox: true, shell: {allow: [cat]}}
  server: {kind: stdio, command: [sh, server.sh], cwd: work, sandbox: {read: [work/docs]}}
service_accounts:
  claude: {grants: {outer: [all], inner: [all], server: [all]}}
";
    home.write("work/docs/canary", "inside");
    home.apply(nested);
    let call = |tool, line| home.call("claude", tool, json!({"command": line}));
    let mut session = home.serve("claude", &[]);
    let mut read_in_session = || session.call("inner_run", json!({"command": "cat canary"}));
    assert_eq!(text_of(&read_in_session()), "inside");

    call("outer_run", "mv docs old && ln -s ../outside docs").succeeds();
    call("inner_run", "cat canary").exits(1).prints("leads through the link");
    assert!(text_of(&read_in_session()).contains("leads through the link"));
    home.run(&["diff"]).exits(1).says("leads through the link").says("inner.root");
    assert!(outage(&home, "server").contains("leads through the link"));
}

#[test]
fn a_file_that_an_agent_could_have_written_draws_a_warning_whatever_it_says() {
    let Some(home) = home("true") else { return };
    for text in [yaml("false").replace(": work", ": ."), "services: {}".to_owned()] {
        home.write("work/planted.yaml", text);
        home.run(&["diff", "-f", "work/planted.yaml"]).says("an agent may have written this file");
    }
    home.write("next.yaml", yaml("false"));
    assert_eq!(home.json(&["diff", "-f", "next.yaml"])["warnings"], json!([]));
}
