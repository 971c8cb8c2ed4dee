// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey hook` and `kind: native`, on events as the clients send them.

mod failures;
mod files;
mod lines;
mod remote;

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Home, Output, column};

const LAPTOP: &str = r#"
services:
  laptop:
    kind: native
    root: src
    shell: {allow: [git status, cat, cp, ls, sort, env, sh]}
    roles:
      shell: [run]
      project: {tools: [read, write], when: {path: {under: [src]}}}
      notes: {tools: [read, write], when: {path: {under: [notes]}}}
      docs: {tools: [fetch], when: {url: {host: [docs.example.org]}}}
      search: {tools: [other], when: {name: {enum: [WebSearch]}}}
      twice: {tools: [write], when: {path: {under: [src]}}, limit: 2/hour}
service_accounts:
  coder:
    grants: {laptop: [shell, project, docs, search, "notes:approval"]}
  free:
    grants: {laptop: [all]}
  thrifty:
    grants: {laptop: [twice]}
  nobody: {}
"#;

/// What a hook has answered.
#[derive(Debug, PartialEq)]
enum Answer {
    Passes,
    Asks(String),
    Refuses(String),
}

/// A client that works in `src/app`, under one account.
struct Client<'a> {
    home: &'a Home,
    name: &'a str,
    options: Vec<String>,
}

fn laptop() -> Home {
    let home = Home::empty();
    home.write("src/app/lib/main.rs", "");
    home.write("notes/todo.txt", "");
    home.apply(LAPTOP);
    home
}

fn claude<'a>(home: &'a Home, account: &str) -> Client<'a> {
    Client { home, name: "claude-code", options: vec![format!("--as={account}")] }
}

fn codex<'a>(home: &'a Home, account: &str) -> Client<'a> {
    Client { name: "codex", ..claude(home, account) }
}

fn event(cwd: &Path, tool: &str, input: Value) -> Value {
    json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "turn_id": "t", "tool_use_id": "call_0",
        "cwd": cwd, "tool_name": tool, "tool_input": input,
    })
}

fn patch_of(files: &[&str]) -> String {
    let added: Vec<_> = files.iter().map(|file| format!("*** Add File: {file}\n+new\n")).collect();
    format!("*** Begin Patch\n{}*** End Patch", added.concat())
}

fn answer_of(output: Output) -> Answer {
    let output = output.succeeds();
    let reply = if output.stdout.is_empty() { Value::Null } else { output.json() };
    let reply = &reply["hookSpecificOutput"];
    let reason = reply["permissionDecisionReason"].as_str().unwrap_or_default().to_owned();
    match reply["permissionDecision"].as_str() {
        None | Some("allow") => Answer::Passes,
        _ if reason.contains("needs the owner's approval") => Answer::Asks(reason),
        _ => Answer::Refuses(reason),
    }
}

impl Client<'_> {
    fn arguments(&self, wait: &'static str) -> Vec<&str> {
        let options = self.options.iter().map(String::as_str);
        ["hook", self.name, wait].into_iter().chain(options).collect()
    }

    fn send(&self, event: &Value) -> Answer {
        let arguments = self.arguments("--approval-wait=0");
        answer_of(self.home.run_with_input(&arguments, &event.to_string()))
    }

    fn event(&self, tool: &str, input: Value) -> Value {
        event(&self.home.path("src/app"), tool, input)
    }

    fn uses(&self, tool: &str, input: Value) -> Answer {
        self.send(&self.event(tool, input))
    }

    fn runs(&self, line: &str) -> Answer {
        self.uses("Bash", json!({"command": line}))
    }

    fn reads(&self, path: impl AsRef<Path>) -> Answer {
        self.uses("Read", json!({"file_path": path.as_ref()}))
    }

    fn writes(&self, path: impl AsRef<Path>) -> Answer {
        self.uses("Write", json!({"file_path": path.as_ref(), "content": "new"}))
    }

    fn patches(&self, files: &[&str]) -> Answer {
        self.uses("apply_patch", json!({"command": patch_of(files)}))
    }
}

impl Answer {
    #[track_caller]
    fn passes(self) {
        assert_eq!(self, Self::Passes);
    }

    /// Returns the approval's id.
    #[track_caller]
    fn asks(self, why: &str) -> String {
        let Self::Asks(reason) = &self else { panic!("it does not ask: {self:?}") };
        assert!(reason.contains(why), "{reason}");
        reason.split('`').nth(1).unwrap().to_owned()
    }

    #[track_caller]
    fn refuses(self, why: &str) {
        assert!(matches!(&self, Self::Refuses(reason) if reason.contains(why)), "{self:?}");
    }
}

fn outcomes(home: &Home) -> Vec<String> {
    let records = home.audit(&["--service=laptop"]);
    column(&records, "outcome").into_iter().map(str::to_owned).collect()
}

#[test]
fn a_call_is_on_record_as_allowed_until_the_client_says_how_it_ended() {
    let home = laptop();
    let client = claude(&home, "coder");
    let mut events =
        ["git status", "ls", "cat x"].map(|line| client.event("Bash", json!({"command": line})));
    events.iter().for_each(|event| client.send(event).passes());
    assert_eq!(outcomes(&home), ["allowed"; 3]);

    events[0]["hook_event_name"] = json!("PostToolUse");
    events[1]["hook_event_name"] = json!("PostToolUseFailure");
    for event in [&events[0], &events[1], &events[1]] {
        client.send(event).passes();
    }
    let records = home.audit(&["--service=laptop"]);
    assert_eq!(column(&records, "outcome"), ["allowed", "ok", "error"]);
    assert_eq!(records[1]["tool"], "laptop_run");
    assert_eq!(records[1]["capability"], "native.git.status");
    assert_eq!(records[1]["arguments"]["command"], "git status");
}

#[test]
fn a_held_call_passes_when_it_is_approved_and_hears_why_it_was_rejected() {
    let home = laptop();
    let client = claude(&home, "coder");
    for (line, decision) in
        [("make a", &["approve"][..]), ("make b", &["reject", "--reason=not now"])]
    {
        let event = client.event("Bash", json!({"command": line})).to_string();
        let arguments = client.arguments("--approval-wait=60");
        let answer = std::thread::scope(|scope| {
            let held = scope.spawn(|| home.run_with_input(&arguments, &event));
            home.run(&[decision, &[&home.pending_approval()]].concat()).succeeds();
            answer_of(held.join().unwrap())
        });
        if decision == ["approve"] { answer.passes() } else { answer.refuses("not now") }
    }
    assert_eq!(outcomes(&home), ["approved", "allowed", "rejected", "rejected"]);
}

#[test]
fn an_approval_is_for_the_whole_input_in_one_folder_and_serves_once() {
    let home = laptop();
    let client = claude(&home, "coder");
    let write = |content: &str| {
        client.event("Write", json!({"file_path": home.path("notes/a"), "content": content}))
    };
    let id = client.send(&write("seen by the owner")).asks("");
    home.run(&["approvals"]).succeeds().prints("seen by the owner");
    home.run(&["approve", &id]).succeeds();

    let mut elsewhere = write("seen by the owner");
    elsewhere["cwd"] = json!(home.path("src"));
    assert_ne!(client.send(&elsewhere).asks(""), id);
    assert_ne!(client.send(&write("something else")).asks(""), id);
    client.send(&write("seen by the owner")).passes();
    assert_ne!(client.send(&write("seen by the owner")).asks(""), id);
}

#[test]
fn addresses_and_unknown_tools_go_by_their_conditions() {
    let home = laptop();
    let client = claude(&home, "coder");
    client
        .uses("WebFetch", json!({"url": "https://docs.example.org/a", "prompt": "read"}))
        .passes();
    client
        .uses("WebFetch", json!({"url": "https://example.org/a", "prompt": "read"}))
        .refuses("docs.example.org");
    client.uses("WebSearch", json!({"query": "rust"})).passes();
    client.uses("mcp__other__wipe", json!({})).refuses("WebSearch");
    claude(&home, "thrifty").uses("Teleport", json!({})).refuses("holds no grant for `other`");
    assert_eq!(home.audit(&["--account=thrifty"])[0]["arguments"]["name"], "Teleport");

    let before = outcomes(&home);
    client.uses("mcp__housekey__shop_say", json!({})).passes();
    client.uses("TodoWrite", json!({"todos": []})).passes();
    assert_eq!(outcomes(&home), before);
}

#[test]
fn the_tools_are_explained_and_shown_to_the_owner_but_never_served() {
    let home = laptop();
    let explain = |tool, arguments: Value| {
        let arguments = arguments.to_string();
        home.run(&["--json", "explain", "--as=coder", tool, &arguments]).json()["decision"].clone()
    };
    assert_eq!(explain("laptop_run", json!({"command": "git status"})), "allow");
    assert_eq!(explain("laptop_run", json!({"command": "git status", "cwd": "/"})), "ask");
    assert_eq!(explain("laptop_write", json!({"path": "app/.git/config"})), "ask");
    assert_eq!(explain("laptop_write", json!({"path": "/etc/passwd"})), "deny");
    home.run(&["tools", "--as=coder"]).succeeds().prints("laptop_write");

    assert!(home.serve("free", &[]).tool_names().is_empty());
    home.call("free", "laptop_read", json!({"path": "a"})).exits(1).prints("laptop_read");
    assert!(!outcomes(&home).contains(&"allowed".to_owned()));
    let (server, token) = (home.listen(&[]), home.token("free"));
    let called = server.call("/mcp/laptop", &token, "read", json!({"path": "a"}));
    assert_eq!(called.json()["error"]["code"], -32602);
}

#[test]
fn of_several_services_the_nearest_root_counts() {
    let home = laptop();
    home.apply(
        "services:
           wide: {kind: native, root: src}
           narrow: {kind: native, root: src/app, shell: {allow: [ls]}}
         \nservice_accounts: {coder: {grants: {wide: [all], narrow: [all]}}}",
    );
    let mut client = claude(&home, "coder");
    client.runs("ls").passes();
    let ls_in = |folder| event(&home.path(folder), "Bash", json!({"command": "ls"}));
    client.send(&ls_in("src")).asks("");
    client.send(&ls_in("notes")).refuses("--service");
    client.options.push("--service=wide".to_owned());
    client.runs("ls").asks("");
}

#[test]
fn hooks_alone_keep_the_stores_log_short_and_delete_only_old_records() {
    let home = laptop();
    let old = "UPDATE audit SET service = 'laptop', time = 1000";
    assert!(home.open_store().execute(old, []).unwrap() > 0);
    let content = "a".repeat(15_000);
    for _ in 0..60 {
        claude(&home, "coder")
            .uses("Write", json!({"file_path": "a", "content": content}))
            .passes();
    }
    let log = home.data_dir().join("housekey.db-wal").metadata().unwrap();
    assert!(log.len() < 500 << 10, "{}", log.len());
    assert_eq!(outcomes(&home).len(), 60);
}
