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

#[test]
fn a_reconnect_moves_the_hook_to_the_new_account_and_keeps_its_options() {
    let home = Home::with(&format!("{NATIVE}  other:\n    grants: {{laptop: [shell]}}\n"));
    let plugin = ("opencode", ".config/opencode/plugins/housekey.js");
    for (client, path) in CLIENTS.map(|it| (it.0, it.1)).into_iter().chain([plugin]) {
        let flags = ["--hooks", "--service", "laptop", "--approval-wait", "900"];
        home.json(&[&["connect", client, "--as", "coder"][..], &flags].concat());
        let named = read(&home, path).replace(" --deadline", " --mcp-name hub --deadline");
        home.write(path, named.replace("\"--deadline", r#""--mcp-name","hub","--deadline"#));
        let words = || read(&home, path).replace("\",\"", " ");
        home.json(&["connect", client, "--as", "other"]);
        assert!(words().contains("--as other") && !words().contains("coder"), "{}", words());
        assert!(words().contains("laptop --mcp-name hub --approval-wait 900 --deadline 930"));
        home.json(&["connect", client, "--as", "other", "--approval-wait", "7"]);
        assert!(words().contains("--approval-wait 7 "), "{}", words());
    }
}

#[test]
fn a_setting_that_keeps_tools_from_the_hook_is_named() {
    let home = Home::with(NATIVE);
    let connect = |client| home.run(&["connect", client, "--as", "coder", "--hooks"]).succeeds();
    home.write(".codex/config.toml", "[features]\nhooks = false\n");
    connect("codex").prints("remove `features.hooks`").prints("default_tools_approval_mode");
    home.write(".gemini/settings.json", r#"{"hooksConfig": {"disabled": ["housekey"]}}"#);
    connect("gemini").prints("`hooksConfig.disabled`");
    let path = ".claude/settings.json";
    home.write(path, "{}");
    connect("claude-code").prints("does not ask again").prints("settings.json.bak");
    home.write(
        path,
        read(&home, path).replace(r#""hooks": ["#, r#""matcher": "Bash", "hooks": ["#),
    );
    connect("claude-code").prints("`matcher` `Bash`");
}

#[test]
fn a_command_that_the_user_wrote_is_neither_replaced_nor_removed() {
    let (home, path) = (Home::with(NATIVE), ".cursor/hooks.json");
    for command in [
        "housekey hook cursor --as strict && my-check",
        "housekey hook cursor --as strict&&my-check || echo 'the housekey hook failed' >&2",
    ] {
        let text = json!({"hooks": {"preToolUse": [{"command": command}]}}).to_string();
        home.write(path, &text);
        home.run(&["connect", "cursor", "--as", "coder", "--hooks"]).exits(2).says("did not write");
        home.run(&["disconnect", "cursor"]).succeeds().prints("stays");
        assert_eq!(read(&home, path), text);
    }
}

#[test]
fn no_token_stays_on_disk() {
    let hub = Home::with(NATIVE);
    let server = hub.listen(&[]);
    for (client, folder) in [("cursor", ".cursor"), ("codex", ".codex"), ("gemini", ".gemini")] {
        let home = Home::with(NATIVE).env("HOUSEKEY_TOKEN", &hub.token("--owner"));
        home.write(".gemini/settings.json", r#"{"theme": "dark"}"#);
        let connect = |more: &[&str]| {
            home.json(
                &[&["connect", client, "--as", "coder", "--hub", &server.url], more].concat(),
            );
            read(&home, &format!("{folder}/housekey.token"))
        };
        let is_on_disk = |token: &str| {
            let mut files = fs::read_dir(home.path(folder)).unwrap();
            files.any(|it| fs::read_to_string(it.unwrap().path()).unwrap().contains(token))
        };
        let (first, second) = (connect(&["--hooks"]), connect(&[]));
        assert!(!is_on_disk(&first) && is_on_disk(&second), "{client}");
        home.json(&["connect", client, "--as", "coder"]);
        assert!(!is_on_disk(&second), "{client}");
        let third = connect(&[]);
        home.run(&["disconnect", client]).succeeds().prints("token revoke");
        assert!(!is_on_disk(&third), "{client}");
    }
}

#[test]
fn the_user_hears_of_hooks_that_remain() {
    let home = Home::with(NATIVE);
    home.json(&["connect", "claude-code", "--as", "coder", "--hooks", "--project"]);
    home.run(&["disconnect", "claude-code"]).succeeds().prints("add `--project`");
    install(&home, "gemini");
    let undone = home.run(&["connect", "gemini", "--undo"]).succeeds();
    undone.prints("hooks remain").prints("disconnect gemini");
}

#[test]
fn a_hooks_file_that_cannot_be_written_is_found_before_the_entry_is_added() {
    let (home, path) = (Home::with(NATIVE), ".cursor/hooks.json");
    let connect = || home.run(&["connect", "cursor", "--as", "coder", "--hooks"]).exits(2);
    home.write(path, "{}");
    fs::set_permissions(home.path(path), Permissions::from_mode(0o444)).unwrap();
    connect().says("read-only");
    fs::remove_file(home.path(path)).unwrap();
    symlink("gone.json", home.path(path)).unwrap();
    connect().says("a link to `gone.json`, which does not exist");
    assert!(!home.path(CURSOR).exists());
}
