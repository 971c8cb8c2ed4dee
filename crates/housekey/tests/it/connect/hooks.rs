// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `connect --hooks`. The events are written from the clients' docs.

use super::*;
use crate::harness::Output;

pub(super) const NATIVE: &str = r#"
services:
  laptop:
    kind: native
    root: /
    shell: {allow: [git status]}
    roles: {shell: [run]}
service_accounts:
  coder:
    grants: {laptop: [shell]}
"#;

/// Each client with hooks in JSON, their file, and its events before and after a tool.
const CLIENTS: [(&str, &str, &str, &str); 4] = [
    ("claude-code", ".claude/settings.json", "PreToolUse", "PostToolUse"),
    ("codex", ".codex/hooks.json", "PreToolUse", "PostToolUse"),
    ("gemini", ".gemini/settings.json", "BeforeTool", "AfterTool"),
    ("cursor", ".cursor/hooks.json", "preToolUse", "postToolUse"),
];

fn install(home: &Home, client: &str) -> Value {
    home.json(&["connect", client, "--as", "coder", "--hooks"])
}

/// The last hook for `event`.
fn handler(home: &Home, path: &str, event: &str) -> Value {
    let file: Value = serde_json::from_str(&read(home, path)).unwrap();
    let item = file["hooks"][event].as_array().unwrap().last().unwrap();
    item.pointer("/hooks/0").unwrap_or(item).clone()
}

/// Runs a hook as a client would, in a home of its own, on a shell line.
fn fire(handler: &Value, client: &str, event: &str, line: &str) -> Output {
    let tool = match client {
        "gemini" => "run_shell_command",
        "cursor" => "Shell",
        _ => "Bash",
    };
    let elsewhere = Home::empty().env("HOUSEKEY_APPROVAL_WAIT", "0");
    let event = json!({
        "hook_event_name": event, "cwd": elsewhere.path(""), "tool_name": tool,
        "tool_input": {"command": line},
    });
    elsewhere.write("event", event.to_string());
    let script = format!("exec <event; {}", handler["command"].as_str().unwrap());
    Process::start(elsewhere.command_of("sh").args(["-c", &script])).finish()
}

#[test]
fn the_installed_hook_passes_a_covered_line_and_refuses_another() {
    // The store's path must survive the shell.
    let home = Home::empty();
    let store = home.path("it's a $HOME `store`");
    let home = home.env("HOUSEKEY_DATA_DIR", store.to_str().unwrap());
    home.apply(NATIVE);
    for (client, path, before, after) in CLIENTS {
        let report = install(&home, client);
        assert!(report["hooks"]["file"].as_str().unwrap().ends_with(path), "{report}");
        assert!(!report["warnings"].to_string().contains("no grant"), "{report}");
        let hook = handler(&home, path, before);
        let passed = fire(&hook, client, before, "git status").succeeds();
        assert!(!passed.stdout.contains("deny"), "{}", passed.stdout);
        fire(&handler(&home, path, after), client, after, "git status").succeeds();
        fire(&hook, client, before, "git push").succeeds().prints("deny").prints("approval");
        let fails_closed = hook["onFailure"] == "block" || hook["failClosed"] == true;
        assert_eq!(fails_closed, client != "gemini");
    }
}

#[test]
fn a_hook_whose_program_is_gone_blocks_the_tool_but_hides_no_result() {
    let home = Home::with(NATIVE);
    for (client, path, before, after) in CLIENTS {
        install(&home, client);
        home.write(path, read(&home, path).replace(BINARY, "/moved/housekey"));
        let fire = |event| fire(&handler(&home, path, event), client, event, "git status");
        fire(before).exits(2).says("the housekey hook failed");
        fire(after).succeeds();

        // It is still known as ours, and is mended in place.
        install(&home, client);
        let text = read(&home, path);
        assert!(!text.contains("/moved/housekey"), "{text}");
    }
}

#[test]
fn a_repeat_changes_nothing_and_the_users_hooks_and_comments_stay() {
    let home = Home::with(NATIVE);
    for (client, path, before, _) in CLIENTS {
        let old = format!(
            "{{\r\n\t// mine\r\n\t\"hooks\": {{\r\n\t\t\"{before}\": [\r\n\t\t\t{{\"hooks\": \
             [{{\"command\": \"lint\"}}]}} /* keep */\r\n\t\t]\r\n\t}}\r\n}}\r\n"
        );
        home.write(path, &old);
        assert_eq!(install(&home, client)["hooks"]["changed"], true);
        let new = read(&home, path);
        assert!(only_adds(&old, &new) && !new.replace("\r\n", "").contains('\n'), "{new:?}");
        let again = install(&home, client);
        assert_eq!(json!([again["changed"], again["hooks"]["changed"]]), json!([false, false]));
        assert_eq!(read(&home, path), new);
    }
    assert_eq!(install(&home, "opencode")["hooks"]["changed"], true);
    assert_eq!(install(&home, "opencode")["hooks"]["changed"], false);
}

#[test]
fn the_client_waits_longer_than_the_hook_and_the_hook_longer_than_the_owner() {
    let home = Home::with(NATIVE);
    let flags = ["--hooks", "--service", "laptop", "--approval-wait", "900"];
    home.json(&[&["connect", "gemini", "--as", "coder"][..], &flags].concat());
    let hook = handler(&home, ".gemini/settings.json", "BeforeTool");
    let command = hook["command"].as_str().unwrap();
    assert!(command.contains("--service laptop --approval-wait 900 --deadline 930"), "{command}");
    assert_eq!(hook["timeout"], 960_000);
}

#[test]
fn the_user_hears_what_would_keep_the_hook_from_working() {
    let home = Home::with(WORKSHOP);
    let connect = |client| home.run(&["connect", client, "--as", "reader", "--hooks"]);
    connect("codex").succeeds().prints("/hooks").prints("no grant on a `native` service");
    home.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    connect("claude-code").succeeds().prints("remove `disableAllHooks`");
    connect("vscode").exits(2).says("no hook for VS Code");
}

#[test]
fn a_file_that_cannot_take_the_hook_stops_every_edit() {
    for (client, path, text, cause) in [
        ("cursor", ".cursor/hooks.json", "{", "not valid JSON"),
        ("cursor", ".cursor/hooks.json", r#"{"hooks": []}"#, "`hooks` is not a table"),
        ("codex", ".codex/hooks.json", r#"{"hooks": {"PreToolUse": {}}}"#, "is not a list"),
        ("opencode", ".config/opencode/plugins/housekey.js", "// mine", "another plugin"),
    ] {
        let home = Home::with(NATIVE);
        home.write(path, text);
        home.run(&["connect", client, "--as", "coder", "--hooks"]).exits(2).says(path).says(cause);
        assert_eq!(read(&home, path), text);
        assert!(home.json(&["connect", client, "--as", "coder"])["changed"] == true);
    }
}

#[test]
fn the_token_for_a_hub_is_in_a_private_file_and_not_in_the_command() {
    let hub = Home::with(NATIVE);
    let server = hub.listen(&[]);
    let url = format!("http://{}", server.address());
    let home = Home::empty().env("HOUSEKEY_TOKEN", &hub.token("--owner"));
    home.json(&["connect", "cursor", "--as", "coder", "--hooks", "--hub", &url]);
    let (path, token) = (".cursor/hooks.json", ".cursor/housekey.token");
    assert!(!read(&home, path).contains(&read(&home, token)));
    assert_eq!(fs::metadata(home.path(token)).unwrap().permissions().mode() & 0o077, 0);
    let hook = handler(&home, path, "preToolUse");
    fire(&hook, "cursor", "preToolUse", "git status").succeeds().prints("allow");
    home.run(&["disconnect", "cursor"]).succeeds();
    assert_eq!(fs::read_dir(home.path(".cursor")).unwrap().count(), 0);
}
