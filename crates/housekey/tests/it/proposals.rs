// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `propose`, `tools --proposed` and `dismiss`.

use serde_json::{Value, json};

use crate::harness::{Home, column};

const LAB: &str = r#"
service_accounts:
  claude: {grants: {lab: [asker]}}
  nightly: {grants: {lab: [all]}}
services:
  lab:
    kind: process
    proposals: true
    roles: {asker: [propose]}
    tools:
      uptime: {argv: [echo, up]}
"#;

fn propose(home: &Home, account: &str, name: &str) -> crate::harness::Output {
    home.call(account, "lab_propose", json!({"name": name, "reason": "the TV hangs"}))
}

fn proposed(home: &Home) -> Vec<Value> {
    serde_json::from_value(home.json(&["tools", "--proposed"])).unwrap()
}

#[test]
fn a_proposal_has_an_id_and_can_never_run() {
    let home = Home::with(LAB);
    propose(&home, "nightly", "Restart Plex!").prints("homelab.unknown.restart_plex");
    assert_eq!(column(&proposed(&home), "capability"), ["homelab.unknown.restart_plex"]);
    home.run(&["tools", "--proposed"]).prints("the TV hangs").prints("restart_plex:\n");
    assert_eq!(home.json(&["tools", "--proposed", "--as", "claude"]), json!([]));

    home.call("nightly", "lab_restart_plex", json!({})).exits(1).prints("no tool named");
    home.call("nightly", "lab_uptime", json!({})).prints("up");
    home.call("nightly", "lab_propose", json!({"name": "x", "reason": "y", "argv": ["id"]}))
        .exits(1);
}

#[test]
fn it_stays_until_the_tool_is_added_or_it_is_dismissed() {
    let home = Home::with(LAB);
    for (account, name) in [("claude", "backup"), ("claude", "prune"), ("nightly", "prune")] {
        propose(&home, account, name).exits(0);
    }
    home.apply(&format!("{LAB}      backup: {{argv: [echo]}}"));
    home.apply(LAB);
    assert_eq!(column(&proposed(&home), "name"), ["prune", "prune"]);
    home.run(&["dismiss", "lab", "prune"]).exits(0);
    assert_eq!(proposed(&home), [] as [Value; 0]);
    home.run(&["dismiss", "lab", "prune"]).exits(1).says("prune");
}

#[test]
fn dismissing_one_accounts_proposal_leaves_anothers() {
    let home = Home::with(LAB);
    for account in ["claude", "nightly"] {
        propose(&home, account, "prune").exits(0);
    }
    home.run(&["tools", "--proposed"]).prints("housekey dismiss lab prune --account claude");
    let dismiss = |account| home.run(&["dismiss", "lab", "prune", "--account", account]);
    dismiss("cluade").exits(1).says("did you mean `claude`?");
    dismiss("claude").exits(0).prints("prune from claude");
    dismiss("claude").exits(1).says("no proposal `prune` from `claude`");
    assert_eq!(column(&proposed(&home), "account"), ["nightly"]);
}

#[test]
fn each_account_has_its_own_bound_and_a_repeat_counts_once() {
    let home = Home::with(LAB).env("HOUSEKEY_LIMITS", "proposals=1");
    propose(&home, "claude", "a").exits(0);
    propose(&home, "claude", "a").exits(0);
    propose(&home, "claude", "b").exits(1).prints("open proposals");
    propose(&home, "nightly", "b").exits(0);
    assert_eq!(column(&proposed(&home), "account"), ["claude", "nightly"]);
}

#[test]
fn proposing_does_not_reveal_a_tool_that_is_not_granted() {
    let home = Home::with(LAB);
    propose(&home, "claude", "uptime").prints("Proposed `uptime`");
    assert_eq!(proposed(&home), [] as [Value; 0]);
}

#[test]
fn a_reason_stays_text_in_the_yaml_and_holds_no_credential() {
    let home = Home::with(LAB);
    home.run_with_input(&["secret", "set", "lab", "KEY"], "canary-value").exits(0);
    let reason = "x\", argv: [rm] # \u{1b}[2J canary-value\n        argv: [rm]";
    home.call("claude", "lab_propose", json!({"name": "true", "reason": reason})).exits(0);
    let proposal = proposed(&home).remove(0);
    assert!(!proposal.to_string().contains("canary-value"));

    let yaml =
        proposal["yaml"].as_str().unwrap().replace("    tools:", "    kind: process\n    tools:");
    home.write("next.yaml", &yaml);
    home.run(&["diff", "-f", "next.yaml"]).exits(1).says("must start with a program");
    home.write("next.yaml", yaml.replace("argv: []", "argv: [echo]"));
    home.run(&["diff", "-f", "next.yaml"]).exits(0).prints(r#"tools.true.argv = ["echo"]"#);
}
