// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `run`, its rules, and `housekey prefix`, with real commands.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::harness::{Home, column, is_error, text_of, wait_for};

const YAML: &str = r#"
services:
  repo:
    kind: process
    root: work
    shell:
      allow: [cd, echo, printf, ls, cat, wc, sort, "true", "false", pwd, printenv, make, ln, sleep]
      programs: ["labctl: subcommands status"]
service_accounts:
  claude: {grants: {repo: [all]}}
  other: {grants: {repo: [all]}}
  gated: {grants: {repo: ["all:approval"]}}
"#;

fn home() -> Home {
    let home = Home::empty();
    for name in ["a.txt", "b c.txt", "B1.md", ".hidden", "[x]", "sub/d.txt", "sub/deep/e.txt"] {
        home.write(&format!("work/{name}"), "one\ntwo\n");
    }
    home.apply(YAML);
    home
}

pub fn run(home: &Home, account: &str, line: &str) -> Value {
    // In the shape of a response, which is what the harness reads.
    json!({"result": home.call(account, "repo_run", json!({"command": line})).json()})
}

/// The id of the approval that the line waits for.
#[track_caller]
pub fn ask(home: &Home, account: &str, line: &str) -> String {
    let result = run(home, account, line);
    let id = result["result"]["_meta"]["housekey/approval"]["id"].as_str();
    assert!(id.is_some(), "`{line}` did not ask: {result}");
    id.unwrap().to_owned()
}

#[test]
fn a_covered_line_prints_what_bash_prints() {
    let home = home();
    let mut session = home.serve("claude", &["--approval-wait", "0"]);
    for line in [
        "cat a.txt | sort -r | wc -l",
        "false && echo no || echo yes; true || echo no\necho 'a;b' \"\\$(x)\" # echo no",
        "ls missing 2>&1 >/dev/null | wc -l; ls missing |& wc -l",
        "cd sub && cd deep && ls && cd ../.. && ls sub",
        "cd missing 2>/dev/null || echo stayed",
        "CI='1' printenv CI; timeout 60 echo wrapped; time echo timed",
        "echo \"$(cat <<'EOF'\n$HOME `x` (it's)\nEOF\n)\"",
        "printf '<%s>' * .h* */ */*.txt ./s*/../?.txt [a-b]* [!a]* *[[:digit:]]* '['x* [ no* 'b '*",
    ] {
        let mut bash = home.command_of("bash");
        let expected = bash.args(["-c", line]).current_dir(home.path("work")).output().unwrap();
        let result = session.call("repo_run", json!({"command": line}));
        assert!(!is_error(&result), "{line}: {result}");
        assert_eq!(text_of(&result), String::from_utf8_lossy(&expected.stdout), "{line}");
    }
    let failed = session.call("repo_run", json!({"command": "echo partial; false"}));
    assert_eq!(text_of(&failed), "the line exited with status 1\nstdout:\npartial\n");
}

#[test]
fn a_glob_cannot_become_an_option_or_a_dangerous_argument() {
    let home = home();
    home.write("work/-omarker", "planted\n");
    let result = run(&home, "claude", "sort *marker a.txt");
    assert_eq!(text_of(&result), "one\nplanted\ntwo\n");
    assert!(!home.path("work/marker").exists());

    home.write("work/SHELL=x", "");
    let result = run(&home, "claude", "make S*");
    assert!(text_of(&result).contains("with its globs expanded, `make SHELL=`"), "{result}");

    let arguments = json!({"command": "echo *"}).to_string();
    let call =
        ["--json", "--limit", "glob-paths=2", "call", "--as", "claude", "repo_run", &arguments];
    home.run(&call).exits(1).prints("more than 2 paths");
}

#[test]
fn cd_cannot_leave_the_root() {
    let home = home();
    symlink(home.path(""), home.path("work/out")).unwrap();
    for line in ["cd .. && ls", "cd /; ls", "cd sub/../..; ls", "cd out; ls", "cd; ls", "cd -"] {
        ask(&home, "claude", line);
    }
    assert!(
        home.json(&["approvals"]).as_array().unwrap().iter().all(|a| a["suggest"] == json!([]))
    );

    // These look as if they stay inside until they run.
    for line in ["ln -s .. up; cd up; ls", "false && cd sub; cd ..; ls", "cd o*; ls"] {
        let result = run(&home, "claude", line);
        let text = text_of(&result);
        assert!(text.contains("PATH_DENIED") && !text.contains("housekey.yaml"), "{line}: {text}");
    }
}

#[test]
fn any_other_line_asks_and_then_runs_once_as_written() {
    let home = home();
    let line = "echo $((6 * 7)) > answer";
    let id = ask(&home, "claude", line);
    assert!(!home.path("work/answer").exists());
    home.run(&["approve", &id, "--always"]).says("no rule to suggest");
    home.run(&["approve", &id]).succeeds();
    assert!(!is_error(&run(&home, "claude", line)));
    assert_eq!(std::fs::read_to_string(home.path("work/answer")).unwrap(), "42\n");
    ask(&home, "claude", line);

    let smuggled = json!({"command": "touch marker", "rules": ["touch"]});
    home.call("claude", "repo_run", smuggled).exits(1);
    assert!(!home.path("work/marker").exists());
}

#[test]
fn a_learned_rule_serves_one_account_until_it_is_revoked() {
    let home = home();
    let id = ask(&home, "claude", "mkdir first");
    assert_eq!(home.json(&["approvals"])[0]["suggest"], json!(["mkdir"]));
    home.run(&["approve", &id, "--always"]).succeeds();
    assert!(!is_error(&run(&home, "claude", "mkdir second && ls")));
    assert!(home.path("work/second").is_dir());
    ask(&home, "other", "mkdir third");

    let explained =
        home.json(&["explain", "--as", "claude", "repo_run", r#"{"command":"mkdir x"}"#]);
    assert!(explained["reasons"].to_string().contains("`mkdir`"), "{explained}");

    let rule = home.json(&["rules"])[0]["id"].as_str().unwrap().to_owned();
    home.run(&["rules", "revoke", &rule]).succeeds();
    ask(&home, "claude", "mkdir fourth");
}

#[test]
fn under_an_approval_grant_only_learned_rules_count() {
    let home = home();
    let id = ask(&home, "gated", "echo one");
    home.run(&["approve", &id, "--always"]).succeeds();
    assert_eq!(text_of(&run(&home, "gated", "echo two")), "two\n");
    ask(&home, "gated", "echo three | wc");
}

#[test]
fn a_rule_can_be_wide_and_can_expire() {
    let home = home();
    let id = ask(&home, "claude", "git stash list; git stash show");
    home.run(&["approve", &id, "--always", "--wide", "--for", "7d"]).succeeds();
    let rules = home.json(&["rules"]);
    assert_eq!(column(rules.as_array().unwrap(), "rule"), ["git stash"]);
    assert!(rules[0]["expires_at"].is_string());

    let id = ask(&home, "claude", "labctl status");
    home.run(&["approve", &id, "--always", "--for", "1s"]).succeeds();
    let explain = ["explain", "--as", "claude", "repo_run", r#"{"command":"labctl status x"}"#];
    wait_for("expiry", || (home.json(&explain)["decision"] == "ask").then_some(()));
}

#[test]
fn the_audit_shows_each_commands_capability() {
    let home = home();
    run(&home, "claude", "git --no-pager log secret | timeout 5 wc -l");
    let records = home.audit(&["--account", "claude"]);
    assert_eq!(records[0]["capability"], "homelab.git.log homelab.wc.run");
}

#[test]
fn the_timeout_is_for_the_whole_line() {
    let home = home();
    home.apply(&YAML.replace("root: work", "root: work\n    timeout_ms: 1000"));
    let result = run(&home, "claude", "sleep 600; ln -s a.txt marker");
    assert!(text_of(&result).contains("TIMEOUT"), "{result}");
    assert!(!home.path("work/marker").exists());
}

#[test]
fn diff_warns_of_a_dangerous_rule_and_refuses_a_broken_one() {
    let home = Home::empty();
    let plan = |shell: &str| {
        home.write(
            "housekey.yaml",
            format!("services: {{repo: {{kind: process, shell: {shell}}}}}"),
        );
        home.run(&["--json", "diff"]).json()
    };
    assert_eq!(plan("{allow: [git status, python -m pytest]}")["warnings"], json!([]));
    assert!(plan("{allow: [ls, bash]}")["warnings"].to_string().contains("`bash` is a shell"));
    assert!(plan("{allow: ['git *']}")["errors"].to_string().contains("not valid"));
    assert!(plan("{programs: ['lab: frob']}")["errors"].to_string().contains("`frob`"));
}

#[test]
fn prefix_answers_without_a_store() {
    let home = Home::empty();
    assert_eq!(
        home.json(&["prefix", "--rule", "gh pr view", "--", "gh pr view 1 && gh pr diff 1"]),
        json!({
            "suggest": ["gh pr view", "gh pr diff"],
            "collapsed": ["gh pr"],
            "covered": false,
            "reason": "no rule covers `gh pr diff`",
        })
    );
    let answer =
        home.json(&["prefix", "--shell", "powershell", "--rule", "dir", "--", "gci -Force"]);
    assert_eq!(answer["covered"], true);

    home.write("ours.txt", "lab: subcommands up\n");
    assert_eq!(
        home.json(&["prefix", "--programs", "ours.txt", "lab up"])["suggest"],
        json!(["lab up"])
    );
    home.run(&["prefix", "--rule", "a; b", "--", "a"]).exits(2).says("is not a rule");
    assert!(!home.data_dir().exists());
}
