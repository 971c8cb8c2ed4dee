// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `approvals`, `approve` and `reject`, with the calls in other processes.

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Home, WORKSHOP, column, is_error, text_of, wait_for};

/// Each run of `vault_open` leaves one more `ran.*` file.
const VAULT: &str = r#"
services:
  vault:
    kind: process
    redact: {open: [pin]}
    tools:
      open:
        argv: [sh, -c, "mktemp ran.XXXXXX", sh, "{door}", "{pin}"]
        params: {door: {type: string, default: front}, pin: {type: string, default: "0000"}}
service_accounts:
  a: {grants: {vault: ["all:approval"]}}
  b: {grants: {vault: ["all:approval"]}}
"#;

/// Makes a call that must be held back, and returns the id of its approval.
#[track_caller]
fn held(home: &Home, account: &str, arguments: Value) -> String {
    let result = home.call(account, "vault_open", arguments).exits(1).json();
    result["_meta"]["housekey/approval"]["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_waiting_call_runs_when_it_is_approved() {
    let home = Home::with(WORKSHOP);
    let call = home.start(&["call", "--as", "careful", "shop_make", r#"{"name": "made"}"#]);
    let id = home.pending_approval();
    call.stderr_line(&id);
    assert!(!home.path("made").exists());

    home.run(&["approve", &id]).succeeds().prints("shop_make");
    call.finish().succeeds();
    assert!(home.path("made").exists());
    assert_eq!(column(home.json(&["approvals", "--all"]).as_array().unwrap(), "status"), ["used"]);
}

#[test]
fn a_call_that_was_killed_has_stopped_waiting_and_its_approval_can_be_withdrawn() {
    let home = Home::with(WORKSHOP);
    let args = ["call", "--as", "careful", "shop_make", r#"{"name": "made"}"#];
    let call = home.start(&args);
    let id = home.pending_approval();
    call.stderr_line(&id);
    home.run(&["approvals"]).succeeds().prints("The agent is waiting");
    drop(call);
    home.run(&["approvals"]).succeeds().prints("The agent has stopped waiting");

    let approved = home.run(&["approve", &id]).succeeds();
    approved.prints("Approved, but the agent has stopped waiting").prints("housekey withdraw");
    home.run(&["approvals"]).succeeds().prints("Approved, and not run yet: 1 call");
    assert_eq!(home.json(&["approvals"]), json!([]));
    home.run(&["withdraw", &id]).succeeds().prints("Withdrawn");
    home.run(&args).exits(1);
    assert!(!home.path("made").exists());

    home.run(&["approve", &id]).succeeds();
    home.run(&args).succeeds();
    home.run(&["approvals", "--all"]).succeeds().prints("Ran.");
    home.run(&["withdraw", &id]).exits(1).says("a call has used it");
}

#[test]
fn a_held_call_prints_the_command_that_approves_it() {
    let home = Home::empty();
    home.write("housekey.yaml", VAULT);
    let call = "call -f housekey.yaml --data-dir other --approval-wait 0 --as a vault_open";
    let call = Vec::from_iter(call.split(' '));
    let advice = home.run(&call).exits(1).stderr;
    let approve = advice.split('`').find_map(|text| text.strip_prefix("housekey ")).unwrap();
    home.run(&Vec::from_iter(approve.split(' '))).succeeds();
    home.run(&call).succeeds();
}

#[test]
fn a_rejected_call_does_not_run() {
    let home = Home::with(WORKSHOP);
    let mut session = home.serve("careful", &[]);
    let call = session.send_call("shop_make", json!({"name": "made"}));
    let id = home.pending_approval();
    home.run(&["reject", &id, "--reason", "not today"]).succeeds().prints("not today");
    let reply = session.reply(call);
    assert!(is_error(&reply) && text_of(&reply).contains("not today"));
    assert!(!home.path("made").exists());

    home.run(&["reject", &id]).exits(1).says("rejected");
    home.run(&["approve", "nonsense"]).exits(1).says("nonsense");
}

#[test]
fn of_32_calls_from_4_processes_one_uses_the_approval() {
    let home = Home::with(VAULT);
    let mut sessions = [(); 4].map(|()| home.serve("a", &["--approval-wait", "0"]));
    let mut race = || {
        let mut sent = Vec::new();
        for index in (0..4).cycle().take(32) {
            sent.push((index, sessions[index].send_call("vault_open", json!({}))));
        }
        Vec::from_iter(sent.into_iter().map(|(index, id)| sessions[index].reply(id)))
    };

    let mut replies = race();
    for round in 1..=3 {
        // The losers of each round share one new approval, which the next round races for.
        let asked = replies.iter().filter(|reply| is_error(reply));
        let ids = asked.map(|reply| reply["result"]["_meta"]["housekey/approval"]["id"].as_str());
        let id = home.pending_approval();
        assert_eq!(BTreeSet::from_iter(ids), [Some(id.as_str())].into());
        home.run(&["approve", &id]).succeeds();

        replies = race();
        assert_eq!(replies.iter().filter(|reply| !is_error(reply)).count(), 1);
        assert_eq!(home.entries("ran.").len(), round);
    }
}

#[test]
fn of_32_waiting_calls_in_4_processes_one_uses_the_approval() {
    let home = Home::with(VAULT);
    let mut sessions = [(); 4].map(|()| home.serve("a", &["--approval-wait", "600"]));
    for session in &mut sessions {
        for token in 0..8 {
            let call = json!({"name": "vault_open", "_meta": {"progressToken": token}});
            session.send("tools/call", call);
        }
        let mut waiting = BTreeSet::new();
        while waiting.len() < 8 {
            let progress = session.notification("notifications/progress");
            waiting.insert(progress["params"]["progressToken"].as_u64());
        }
    }
    let id = home.pending_approval();
    home.run(&["approve", &id]).succeeds();
    wait_for("the run", || home.audit(&["--account", "a", "--outcome", "ok"]).pop());

    for session in sessions {
        session.process.signal(Signal::TERM);
        session.process.wait().succeeds();
    }
    assert_eq!(home.entries("ran.").len(), 1);
}

#[test]
fn an_approval_is_for_one_account_and_its_exact_arguments_masked_or_not() {
    let home = Home::with(VAULT);
    let arguments = json!({"door": "front", "pin": "1234"});
    let id = held(&home, "a", arguments.clone());
    home.run(&["approve", &id]).succeeds();

    assert_ne!(held(&home, "a", json!({"door": "back", "pin": "1234"})), id);
    assert_ne!(held(&home, "a", json!({"door": "front", "pin": "9999"})), id);
    assert_ne!(held(&home, "b", arguments.clone()), id);
    assert_eq!(home.entries("ran.").len(), 0);

    home.call("a", "vault_open", arguments.clone()).succeeds();
    assert_ne!(held(&home, "a", arguments), id);
    assert_eq!(home.entries("ran.").len(), 1);
}

#[test]
fn an_approval_does_not_survive_a_changed_tool_or_a_lost_grant() {
    let home = Home::with(VAULT);
    home.run(&["approve", &held(&home, "a", json!({}))]).succeeds();
    let changed = VAULT.replace("XXXXXX", "XXXXXXX");
    home.apply(&changed);

    home.run(&["approve", &held(&home, "a", json!({}))]).succeeds();
    home.apply(&changed.replace(r#"a: {grants: {vault: ["all:approval"]}}"#, "a:"));
    home.call("a", "vault_open", json!({})).exits(1);
    assert_eq!(home.entries("ran.").len(), 0);
}

#[test]
fn arguments_are_shown_whole_but_masked_and_escaped() {
    let home = Home::with(VAULT).env("CLICOLOR_FORCE", "1");
    let door = format!("{}\x1b[2K\u{202e}\u{9b}\nback", "x".repeat(500));
    let id = held(&home, "a", json!({"door": door, "pin": "secret-pin"}));

    let listed = home.json(&["approvals"]);
    assert_eq!(listed[0]["arguments"], json!({"door": door, "pin": "[redacted]"}));
    assert_eq!(listed[0]["status"], "pending");
    assert_eq!(listed[0]["tool_rule"]["when"], json!({"door": {"enum": [door]}, "pin": "any"}));
    for args in [&["approvals"][..], &["audit", "--verbose"], &["approve", &id]] {
        let shown = home.run(args).succeeds().prints(r"x\u001b[2K\u202e\u009b\nback").stdout;
        for raw in ["secret-pin", "\x1b[2K", "\u{202e}", "\u{9b}"] {
            assert!(!shown.contains(raw), "{args:?}: {shown:?}");
        }
    }
}

#[test]
fn arguments_are_shown_as_a_program_reads_them() {
    let home = Home::with(VAULT);
    held(&home, "a", json!({"door": "cat טיוטה > חוזה"}));
    held(&home, "a", json!({"door": "echo hi\u{a0}#; touch x"}));
    held(&home, "a", json!({"door": "می\u{200c}خواهم 👩\u{200d}💻"}));
    for args in [&["approvals"][..], &["audit"], &["audit", "--verbose"]] {
        home.run(args)
            .succeeds()
            .prints("cat \u{200e}טיוטה\u{200e} > \u{200e}חוזה\u{200e}")
            .prints(r"echo hi\u00a0#; touch x")
            .prints("می\u{200c}خواهم\u{200e} 👩\u{200d}💻");
    }
    home.run(&["approvals"]).prints(r"\u05d4 > \u05d7");
    assert!(!home.run(&["approvals", "--json"]).stdout.contains('\u{200e}'));
}

#[test]
fn rules_are_freed_added_and_printed_for_the_file() {
    let home = Home::with(&WORKSHOP.replace("    roles:", "    shell: {}\n    roles:"));
    home.call("careful", "shop_make", json!({"name": "one"})).exits(1);
    let id = home.pending_approval();
    home.run(&["approve", &id, "--always", "--free", "nmae"]).exits(1).says("did you mean `name`?");
    let learned = home.run(&["approve", &id, "--always", "--free", "name"]);
    learned.succeeds().prints("make with any name (no other arguments)  never");
    home.call("careful", "shop_make", json!({"name": "two"})).succeeds();

    let add = |rule| home.run(&["rules", "add", "careful", "shop", rule, "--for", "7d"]);
    add("pwd").succeeds().prints("in 7 days");
    add("sh").succeeds().says("dangerous");
    add("ls > x").exits(1).says("not valid");
    home.call("careful", "shop_run", json!({"command": "pwd"})).succeeds();
    let yaml = home.run(&["rules", "--yaml"]).succeeds();
    yaml.prints("allow: [pwd, sh]").prints("when: {name: any}").prints("learned for careful until");
}
