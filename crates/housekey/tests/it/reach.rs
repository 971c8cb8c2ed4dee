// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How far a shell rule reaches with no sandbox, and what the owner and the agent are told of it.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::harness::{Home, Session, is_error, text_of};
use crate::shell::{ask, run};

const YAML: &str = r#"
services:
  repo:
    kind: process
    root: work
    shell:
      allow: [cat, grep, ls, ln, cp, curl, tar, echo, sh show.sh, git checkout]
service_accounts:
  claude: {grants: {repo: [all]}}
  gated: {grants: {repo: ["all:approval"]}}
"#;

fn home() -> Home {
    let home = Home::empty();
    home.write("work/a.txt", "inside\n");
    home.write("work/sub/b.txt", "below\n");
    home.write("other/canary.txt", "outside\n");
    home.apply(YAML);
    home
}

fn explain(home: &Home, account: &str, line: &str) -> Value {
    home.json(&["explain", "--as", account, "repo_run", &json!({"command": line}).to_string()])
}

/// Every line asks, is offered no rule, and has `reason` among its reasons.
#[track_caller]
fn assert_no_rule_covers(home: &Home, reason: &str, lines: &[&str]) {
    for line in lines {
        let line = line.replace("HOME", home.path("").to_str().unwrap());
        let explained = explain(home, "claude", &line);
        assert_eq!(
            (&explained["decision"], &explained["suggest"]),
            (&json!("ask"), &json!([])),
            "{line}"
        );
        assert!(explained["reasons"].to_string().contains(reason), "{line}: {explained}");
    }
}

#[test]
fn no_rule_covers_a_word_that_leads_into_the_data_folder() {
    let home = home();
    symlink("../../data", home.path("work/sub/store")).unwrap();
    symlink(home.path("data/housekey.key"), home.path("work/k")).unwrap();
    assert_no_rule_covers(
        &home,
        "own data",
        &[
            "cat HOMEdata/housekey.key",
            "ls ../data",
            "cat missing/../../data/housekey.db",
            "cat k",
            "cat sub/store/../data/housekey.key",
            "cd sub && cat store/housekey.key",
            "cat ../d*/*.key",
            "cat '~/data/housekey.key'",
            "grep --file=../data/housekey.key a.txt",
            "grep -vf../data/housekey.key a.txt",
            "grep -fk a.txt",
            "curl -s FILE://localhostHOMEdata/housekey.key",
            "cp a.txt ../data/new",
            "grep -r . ..",
            "cp -a HOME copy",
            "tar cf all.tar ..",
            "git diff .. sub",
            "grep -R . sub",
            "grep -R .",
        ],
    );
    assert_no_rule_covers(&home, "cannot be told", &["curl -s file://HOME%64ata/housekey.key"]);
    for line in ["ls ..", "grep -r below sub", "cat ../other/canary.txt", "echo 'the ../ data'"] {
        assert!(!is_error(&run(&home, "claude", line)), "{line}");
    }
}

#[test]
fn a_slash_in_a_pattern_is_no_folder_to_read() {
    let home = home();
    home.write("work/sub/c.rs", "// TODO: a / b, http://\n");
    for line in ["grep -r '// TODO' sub", "grep -R 'a / b' sub", "grep -r http:// sub"] {
        assert!(text_of(&run(&home, "claude", line)).starts_with("sub/c.rs:"), "{line}");
    }
}

#[test]
fn a_key_elsewhere_and_a_data_folder_in_the_root_are_kept_out_of_reach() {
    let home = Home::empty();
    home.write("work/a.txt", "inside\n");
    let key = home.path("work/own.key");
    let home = home.env("HOUSEKEY_KEY_FILE", key.to_str().unwrap());
    home.apply(&YAML.replace("root: work", "root: ."));
    let lines = ["cat work/own.key", "cat data/housekey.db", "grep -r x", "grep -r x work"];
    assert_no_rule_covers(&home, "own data", &lines);
    assert_eq!(text_of(&run(&home, "claude", "grep -r in work/a.txt")), "inside\n");
}

#[cfg(target_os = "linux")]
#[test]
fn no_rule_covers_another_process() {
    let home = home();
    let test = format!("/proc/{}", std::process::id());
    symlink(&test, home.path("work/p")).unwrap();
    let lines = [&format!("cat {test}/environ"), "cat p/cmdline", "cat /proc/[0-9]*/environ"];
    assert_no_rule_covers(&home, "another process", &lines);
    assert_no_rule_covers(&home, "other processes", &["grep -r x /proc"]);
    let lines = ["cat /proc/self/cwd/a.txt", "cat /dev/fd/../root/x", "cat /proc/net/../../x"];
    assert_no_rule_covers(&home, "cannot be told", &lines);
    assert!(!is_error(&run(&home, "claude", "cat /proc/self/status /proc/version")));
}

#[test]
fn a_link_that_the_line_makes_is_seen_when_its_turn_comes() {
    let home = home();
    let result = run(&home, "claude", "ln -s .. up && cat up/data/housekey.key");
    assert!(text_of(&result).contains("PATH_DENIED"), "{result}");

    home.run(&["rules", "add", "claude", "repo", "head"]).succeeds();
    let result = run(&home, "claude", "cd missing/deeper; head ../other/canary.txt");
    assert!(text_of(&result).contains("PATH_DENIED"), "{result}");
}

#[test]
fn the_key_is_masked_if_a_command_prints_it_anyway() {
    let home = home();
    home.apply(&YAML.replace("root: work", "root: work\n    reveal_secrets: true"));
    home.write("work/show.sh", "echo \"it is $(cat ../data/housekey.key).\"");
    let key = fs::read_to_string(home.path("data/housekey.key")).unwrap();
    let result = run(&home, "claude", "sh show.sh");
    assert_eq!(text_of(&result), format!("it is {}.\n", authority::MASKED));
    assert!(!json!(home.audit(&[])).to_string().contains(key.trim()));
}

#[test]
fn a_learned_rule_stays_in_the_root_and_says_so() {
    let home = home();
    symlink("../other", home.path("work/out")).unwrap();
    let id = ask(&home, "claude", "head a.txt");
    home.run(&["approvals"]).prints("would allow `head` for paths in the root");
    home.run(&["approve", &id, "--always"]).succeeds();
    for rule in ["sed", "mkdir", "cut"] {
        home.run(&["rules", "add", "claude", "repo", rule]).prints("for paths in the root");
    }
    assert_eq!(home.json(&["rules"])[0]["stays_in_root"], true);

    let absolute = format!("head {}", home.path("work/a.txt").display());
    for line in [
        &absolute,
        "cd sub && head ../a.txt *.txt /dev/null",
        "sed -n /inside/p a.txt | cut -d/ -f1",
        "mkdir -p 'see /tmp'",
    ] {
        assert!(!is_error(&run(&home, "claude", line)), "{line}");
    }
    assert_no_rule_covers(
        &home,
        "leads outside the root",
        &[
            "head ../other/canary.txt",
            "head HOMEother/missing.txt",
            "head out/canary.txt",
            "head o*/*",
            "head '~/other/canary.txt'",
            "cd sub; head ../../other/canary.txt",
            "mkdir /no-such-folder",
            "cat ../other/canary.txt | head",
            "wc --files0-from=../other/canary.txt",
        ],
    );
    let reasons = explain(&home, "claude", "head ../other/canary.txt")["reasons"].to_string();
    assert!(!reasons.contains("no rule covers `head`"), "{reasons}");
}

#[test]
fn a_rule_that_was_learned_before_keeps_its_reach() {
    let home = home();
    let sql = "INSERT INTO rules (id, account, service, rule, created_at) \
               VALUES ('old', 'claude', 'repo', 'head', 0)";
    home.open_store().execute(sql, []).unwrap();
    home.run(&["rules", "add", "claude", "repo", "head"]).prints("for any path");
    assert_eq!(text_of(&run(&home, "claude", "head ../other/canary.txt")), "outside\n");
    ask(&home, "claude", "head ../data/housekey.key");
}

#[test]
fn cd_needs_no_rule_beside_covered_commands() {
    let home = home();
    assert_eq!(text_of(&run(&home, "claude", "cd sub && cat b.txt")), "below\n");
    assert_eq!(explain(&home, "claude", "cd sub && wc b.txt")["suggest"], json!(["wc"]));
    for line in ["cd sub", "cd .. && ls", "PATH=x cd sub; ls", "cd sub | ls"] {
        ask(&home, "claude", line);
    }
    home.run(&["rules", "add", "gated", "repo", "cat"]).succeeds();
    assert_eq!(text_of(&run(&home, "gated", "cd sub && cat b.txt")), "below\n");
}

#[test]
fn checking_out_a_folder_is_told_from_checking_out_a_branch() {
    let home = home();
    assert_eq!(explain(&home, "claude", "git checkout main")["decision"], "allow");
    assert_no_rule_covers(&home, "discards", &["git checkout sub"]);
}

#[test]
fn an_unreadable_line_has_the_highest_risk_and_a_reader_the_lowest() {
    let home = home();
    for (line, risk) in [
        ("cd sub && git log | head", "read"),
        ("cat a.txt; touch b", "write"),
        ("sed -i s/a/b/ a.txt", "write"),
        ("git checkout -- .", "critical"),
        ("rm -r sub > log", "critical"),
        ("$(echo rm) -r sub", "critical"),
    ] {
        assert_eq!(explain(&home, "claude", line)["risk"], risk, "{line}");
    }
    ask(&home, "claude", "echo $x");
    home.run(&["approvals"]).prints("run a line that could not be read");
}

pub fn description(session: &mut Session) -> String {
    let listed = session.request("tools/list", json!({}));
    listed["result"]["tools"][0]["description"].as_str().unwrap().to_owned()
}

#[test]
fn the_agent_is_told_its_rules_and_hears_when_they_change() {
    let home = home();
    let mut gated = home.serve("gated", &[]);
    assert!(description(&mut gated).contains("You hold no rules"));
    let mut claude = home.serve("claude", &[]);
    assert!(description(&mut claude).contains("Your rules: `cat`, `grep`"));

    let rule = home.json(&["rules", "add", "claude", "repo", "git log", "--for", "1h"]);
    claude.notification("notifications/tools/list_changed");
    assert!(description(&mut claude).contains("project's folder: `git log` (until "));
    assert!(!description(&mut gated).contains("git log"));

    home.run(&["rules", "revoke", rule["id"].as_str().unwrap()]).succeeds();
    claude.notification("notifications/tools/list_changed");
    assert!(!description(&mut claude).contains("git log"));
}

#[test]
fn a_line_that_asks_tells_the_agent_why() {
    let home = home();
    for (account, line, why) in [
        ("claude", "ls | wc", "no rule covers `wc`"),
        ("claude", "ls $x", "could not be read: a variable at line 1, column 4"),
        ("claude", "ls ../da*", "`../da*` leads into Housekey's own data"),
        ("gated", "ls", "count only under an allow grant"),
    ] {
        let result = run(&home, account, line);
        assert!(text_of(&result).contains(why), "{line}: {result}");
    }
}
