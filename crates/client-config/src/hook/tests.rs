// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Events of each client. Those of Claude Code and Cursor are written from their docs.

use serde_json::json;

use super::HookClient::{ClaudeCode, Codex, Cursor, Gemini, Opencode};
use super::*;

/// The event before a use of `tool` in `/p`, with the fields of `more` added.
fn event(client: HookClient, tool: &str, input: Value, more: Value) -> Vec<u8> {
    let mut event = match client {
        ClaudeCode | Codex => json!({
            "session_id": "s", "transcript_path": "/t.jsonl", "permission_mode": "default",
            "tool_use_id": "c",
        }),
        Gemini => json!({"session_id": "s", "timestamp": "2026-01-01T00:00:00Z"}),
        Cursor => json!({
            "conversation_id": "s", "generation_id": "g", "cursor_version": "3.0.0",
            "workspace_roots": ["/p"], "tool_use_id": "c",
        }),
        Opencode => json!({"session_id": "s", "tool_use_id": "c", "mcp_servers": ["housekey"]}),
    };
    event["hook_event_name"] = json!(client.events()[0].0);
    (event["cwd"], event["tool_name"], event["tool_input"]) = (json!("/p"), json!(tool), input);
    for (key, value) in more.as_object().into_iter().flatten() {
        event[key] = value.clone();
    }
    event.to_string().into_bytes()
}

fn read(client: HookClient, event: &[u8]) -> Result<Event> {
    client.read(event, &["housekey".to_owned()])
}

/// The actions in a few words, or the error.
fn summary(client: HookClient, tool: &str, input: Value, more: Value) -> String {
    let words = |action| match action {
        Action::Run { command, folder } => {
            format!("run {command} in {}", folder.as_deref().unwrap_or("?"))
        }
        Action::Read { path } => format!("read {path}"),
        Action::Write { path } => format!("write {path}"),
        Action::Fetch { url } => format!("fetch {url}"),
        Action::Other { name } => format!("other {name}"),
    };
    match read(client, &event(client, tool, input, more)) {
        Ok(Event::Before(it)) => Vec::from_iter(it.actions.into_iter().map(words)).join(", "),
        Ok(Event::After { has_failed, .. }) => format!("failed: {has_failed:?}"),
        Ok(Event::NoOpinion) => "no opinion".to_owned(),
        Err(error) => error.to_string(),
    }
}

fn assert_tools(client: HookClient, rows: &[(&str, Value, &str)]) {
    for (tool, input, expected) in rows {
        assert_eq!(summary(client, tool, input.clone(), Value::Null), *expected, "{tool} {input}");
    }
}

const PATCH: &str =
    "*** Begin Patch\n*** Update File: a\n*** Move to: /b\n@@\n-x\n+y\n*** End Patch";

#[test]
fn claude_codes_tools_are_known() {
    let rows = [
        ("Bash", json!({"command": "ls", "description": "List"}), "run ls in /p"),
        ("Monitor", json!({"command": "ls"}), "run ls in /p"),
        ("Monitor", json!({"ws": {}}), "other Monitor"),
        ("PowerShell", json!({"command": "ls"}), "other PowerShell"),
        ("Read", json!({"file_path": "/a", "limit": 1}), "read /a"),
        ("Glob", json!({"pattern": "src/**/*.rs"}), "read /p"),
        ("Grep", json!({"pattern": "/etc/..", "path": "src"}), "read src"),
        ("Write", json!({"file_path": "/a", "content": ""}), "write /a"),
        ("Edit", json!({"file_path": "/a"}), "write /a"),
        ("MultiEdit", json!({"file_path": "/a", "edits": []}), "write /a"),
        ("NotebookEdit", json!({"notebook_path": "/a"}), "write /a"),
        ("WebFetch", json!({"url": "https://a.test", "prompt": "x"}), "fetch https://a.test"),
        ("WebSearch", json!({"query": "x"}), "other WebSearch"),
        ("TodoWrite", json!({"todos": []}), "no opinion"),
        ("ReadMcpResourceTool", json!({"server": "housekey"}), "no opinion"),
        ("ReadMcpResourceTool", json!({"server": "x"}), "other ReadMcpResourceTool"),
    ];
    assert_tools(ClaudeCode, &rows);
}

#[test]
fn codexs_tools_are_known() {
    let through_shell = format!("apply_patch <<'EOF'\n{PATCH}\nEOF");
    let rows = [
        ("Bash", json!({"command": "ls"}), "run ls in ?"),
        ("Bash", json!({"command": through_shell}), "write a, write /b"),
        ("Bash", json!({"command": format!("cd c && {through_shell}")}), "write c/a, write /b"),
        ("apply_patch", json!({"command": PATCH}), "write a, write /b"),
        ("view_image", json!({"path": "a.png"}), "read a.png"),
        ("update_plan", json!({"plan": []}), "no opinion"),
    ];
    assert_tools(Codex, &rows);
}

#[test]
fn the_two_events_of_a_patch_in_codexs_shell_have_one_id() {
    let id = |tool, command: &str, turn, cwd| {
        let more = json!({"tool_use_id": tool, "turn_id": turn, "cwd": cwd});
        match read(Codex, &event(Codex, tool, json!({"command": command}), more)) {
            Ok(Event::Before(tool_use)) => tool_use.id.unwrap(),
            other => panic!("{other:?}"),
        }
    };
    let first = id("Bash", &format!("apply_patch <<'EOF'\n{PATCH}\nEOF\n"), "t", "/p");
    assert_eq!(first, id("apply_patch", PATCH, "t", "/p"));
    assert_ne!(first, id("apply_patch", &PATCH.replace("+y", "+z"), "t", "/p"));
    assert_ne!(first, id("apply_patch", PATCH, "u", "/p"));
}

#[test]
fn geminis_tools_are_known() {
    let prompt = "Compare https://a.test\u{feff}http://b.test/x and c.test";
    let rows = [
        ("run_shell_command", json!({"command": "ls"}), "run ls in /p"),
        ("run_shell_command", json!({"command": "ls", "dir_path": "a"}), "run ls in /p/a"),
        ("run_shell_command", json!({"command": "ls", "dir_path": "/a"}), "run ls in /a"),
        ("read_file", json!({"file_path": "a"}), "read a"),
        ("list_directory", json!({"dir_path": "a"}), "read a"),
        ("glob", json!({"pattern": "app/[...slug]/*.ts", "dir_path": "/a"}), "read /a"),
        ("glob", json!({"pattern": "../*", "dir_path": "/a"}), "read /a/.., read /"),
        ("grep_search", json!({"pattern": "x", "include_pattern": "/b/*"}), "read /b"),
        ("read_many_files", json!({"include": ["a", "*", "/b/*"]}), "read /p/a, read /p, read /b"),
        ("write_file", json!({"file_path": "%2egit/x"}), "write %2egit/x, write ./.git/x"),
        ("replace", json!({"file_path": "/a", "old_string": "x"}), "write /a"),
        ("replace", json!({"file_path": "a", "old_string": ""}), "write a"),
        ("web_fetch", json!({"prompt": prompt}), "fetch https://a.test, fetch http://b.test/x"),
        ("web_fetch", json!({"url": "https://a.test"}), "fetch https://a.test"),
        ("web_fetch", json!({"prompt": "x"}), "a call of `web_fetch` names no file or address"),
        ("write_todos", json!({}), "no opinion"),
    ];
    assert_tools(Gemini, &rows);
}

#[test]
fn gemini_may_not_look_for_the_file_to_edit() {
    let folder = tempfile::tempdir().unwrap();
    let input = json!({"file_path": "settings.json", "old_string": "x"});
    let edit = || summary(Gemini, "replace", input.clone(), json!({"cwd": folder.path()}));
    assert!(edit().ends_with("give its absolute path"), "{}", edit());
    std::fs::write(folder.path().join("settings.json"), "x").unwrap();
    assert_eq!(edit(), "write settings.json");
}

#[test]
fn cursors_tools_are_known() {
    let rows = [
        ("Shell", json!({"command": "ls", "working_directory": "/a"}), "run ls in /a"),
        ("Shell", json!({"command": "ls", "cwd": "a"}), "run ls in /p/a"),
        ("Read", json!({"file_path": "/a"}), "read /a"),
        ("Grep", json!({"pattern": "x"}), "read /p"),
        ("Glob", json!({"glob_pattern": "/b/*", "target_directory": "/a"}), "read /b"),
        ("Write", json!({"file_path": "/a", "path": "/b"}), "write /a, write /b"),
        ("Delete", json!({"file_path": "/a"}), "write /a"),
        ("Task", json!({}), "no opinion"),
    ];
    assert_tools(Cursor, &rows);
    let ls = |more| summary(Cursor, "Shell", json!({"command": "ls"}), more);
    assert_eq!(ls(json!({"cwd": ""})), "run ls in /p");
    assert_eq!(ls(json!({"cwd": null, "workspace_roots": ["/a", "/b"]})), "run ls in /");
}

#[test]
fn opencodes_tools_are_known() {
    let rows = [
        ("bash", json!({"command": "ls", "workdir": "a"}), "run ls in /p/a"),
        ("read", json!({"filePath": "/a"}), "read /a"),
        ("glob", json!({"pattern": "*", "path": "/a"}), "read /a"),
        ("grep", json!({"pattern": "x"}), "read /p"),
        ("write", json!({"filePath": "/a"}), "write /a"),
        ("edit", json!({"filePath": "link/../a"}), "write link/../a, write ./a"),
        ("apply_patch", json!({"patchText": PATCH}), "write a, write /b"),
        ("webfetch", json!({"url": "https://a.test"}), "fetch https://a.test"),
        ("todowrite", json!({}), "no opinion"),
        ("skill", json!({}), "other skill"),
    ];
    assert_tools(Opencode, &rows);
}

#[test]
fn a_glob_pattern_reads_where_it_leads() {
    let many = "{a,b}".repeat(30);
    for (pattern, expected) in [
        ("**/*.{rs,toml}", "read /p"),
        ("/etc/*.conf", "read /etc"),
        ("/*", "read /"),
        ("{/etc,src}/*", "read /etc, read /p"),
        (".{a,.}/x/*", "read /p, read /p/../x, read /x"),
        ("*/../../x", "read /"),
        ("[.][.]/*", "read /"),
        ("\\.\\./*", "read /"),
        ("{-../}", "read /"),
        ("{/etc}/*", "read /"),
        (&many, "read /"),
    ] {
        let found = summary(ClaudeCode, "Glob", json!({"pattern": pattern}), Value::Null);
        assert_eq!(found, expected, "{pattern}");
    }
}

#[test]
fn only_housekeys_own_server_goes_unjudged() {
    let context = |server| json!({"mcp_context": {"server_name": server, "tool_name": "x"}});
    let cursor = |server| json!({"hook_event_name": cursor::MCP_EVENT, "mcp_server_name": server});
    let servers = json!({"mcp_servers": ["housekey", "housekey.x"]});
    for (client, tool, more, is_own) in [
        (ClaudeCode, "mcp__housekey__notes_read", Value::Null, true),
        (ClaudeCode, "mcp__housekey2__read", Value::Null, false),
        (ClaudeCode, "mcp__housekey___read", Value::Null, false),
        (Codex, "mcp__housekey__notes_read", Value::Null, true),
        (Codex, "mcp__housekey__x__read", Value::Null, false),
        (Gemini, "mcp_housekey_x_read", context("housekey"), true),
        (Gemini, "mcp_housekey_x_read", context("housekey_x"), false),
        (Gemini, "mcp_housekey_x_read", Value::Null, false),
        (Cursor, "read", cursor(json!("housekey")), true),
        (Cursor, "Task", cursor(json!("notes")), false),
        (Cursor, "read", cursor(Value::Null), false),
        (Opencode, "housekey_notes_read", servers.clone(), true),
        (Opencode, "housekey_x_read", servers, false),
        (Opencode, "housekey_notes_read", json!({"mcp_servers": []}), false),
    ] {
        let found = summary(client, tool, json!({}), more);
        assert!(found.starts_with(if is_own { "no opinion" } else { "other" }), "{tool}: {found}");
    }
}

#[test]
fn one_use_in_cursor_is_judged_once() {
    assert_eq!(summary(Cursor, "MCP:read", json!({}), Value::Null), "no opinion");
    let event = event(Cursor, "Shell", json!({"command": "ls"}), Value::Null);
    assert_eq!(read(ClaudeCode, &event), Ok(Event::NoOpinion));
}

#[test]
fn a_use_keeps_its_input_and_has_an_id_where_the_client_gives_one() {
    for client in HookClient::ALL {
        let input = json!({"n": [1]});
        let expected = ToolUse {
            name: "new".to_owned(),
            input: input.clone(),
            cwd: "/p".to_owned(),
            id: (client != Gemini).then(|| "s/c".to_owned()),
            is_announced_again: false,
            actions: vec![Action::Other { name: "new".to_owned() }],
        };
        let found = read(client, &event(client, "new", input, Value::Null));
        assert_eq!(found, Ok(Event::Before(expected)));
        assert_eq!(client.name().parse(), Ok(client));
    }
}

#[test]
fn an_outcome_is_known_where_the_client_tells_it() {
    let gemini = |text| json!({"llmContent": text});
    for (client, tool, name, response, expected) in [
        (ClaudeCode, "Bash", "PostToolUse", json!({}), Some(false)),
        (ClaudeCode, "Bash", "PostToolUseFailure", Value::Null, Some(true)),
        (Codex, "Bash", "PostToolUse", json!("a"), None),
        (Gemini, "run_shell_command", "AfterTool", gemini("Output: a"), Some(false)),
        (Gemini, "run_shell_command", "AfterTool", gemini("Output: \nExit Code: 1"), Some(true)),
        (Gemini, "new", "AfterTool", json!({"error": {"message": "no"}}), Some(true)),
        (Cursor, "Shell", "postToolUse", json!(r#"{"exitCode":0}"#), Some(false)),
        (Cursor, "Shell", "postToolUse", json!(r#"{"exitCode":1}"#), Some(true)),
        (Cursor, "Shell", "postToolUseFailure", Value::Null, Some(true)),
        (Opencode, "bash", "tool.execute.after", json!({"exit": 0}), Some(false)),
        (Opencode, "bash", "tool.execute.after", json!({"exit": null}), Some(true)),
    ] {
        let key = if client == Cursor { "tool_output" } else { "tool_response" };
        let more = json!({"hook_event_name": name, key: response});
        let found = summary(client, tool, json!({"command": "ls"}), more);
        assert_eq!(found, format!("failed: {expected:?}"), "{name} {response}");
    }
}

#[test]
fn an_unreadable_event_is_an_error_that_names_the_place() {
    for (tool, input, more, expected) in [
        ("Bash", json!({}), Value::Null, "`Bash`, the event's `tool_input.command` is missing"),
        ("Bash", json!({"command": ["ls"]}), Value::Null, "`tool_input.command` is not text"),
        ("Grep", json!("x"), Value::Null, "`tool_input.path` is not in an object"),
        ("Write", json!({"file_path": ""}), Value::Null, "`tool_input.file_path` is empty"),
        ("Bash", json!({}), json!({"cwd": "p"}), "`p` is not an absolute path"),
        ("Bash", json!({}), json!({"hook_event_name": "Stop"}), "not `Stop`"),
    ] {
        let found = summary(ClaudeCode, tool, input, more);
        assert!(found.ends_with(expected), "{found}");
    }
}

#[test]
fn a_refusal_blocks_the_tool_whatever_the_event() {
    for client in HookClient::ALL {
        let (verdict, reason) = match client {
            ClaudeCode | Codex => (
                "/hookSpecificOutput/permissionDecision",
                "/hookSpecificOutput/permissionDecisionReason",
            ),
            Gemini | Opencode => ("/decision", "/reason"),
            Cursor => ("/permission", "/agent_message"),
        };
        let reply = client.refuse(&event(client, "x", json!({}), Value::Null), "no");
        let answer: Value = serde_json::from_str(&reply.stdout).unwrap();
        assert_eq!(answer.pointer(verdict).unwrap(), "deny");
        assert_eq!((answer.pointer(reason).unwrap(), reply.exit_code), (&json!("no"), 0));

        for event in [&b""[..], b"[]", b"{", b"\xff", br#"{"hook_event_name": "x"}"#] {
            assert!(read(client, event).is_err());
            let reply = client.refuse(event, "");
            assert_eq!((reply.exit_code, reply.stderr.trim()), (2, "Housekey refused this"));
        }

        let after = json!({"hook_event_name": client.events().last().unwrap().0});
        let reply = client.refuse(&event(client, "x", json!({}), after), "no");
        assert!(reply.exit_code == 0 && !reply.stdout.contains("deny"), "{reply:?}");
    }
}

#[test]
fn a_pass_spares_claude_codes_question_unless_that_is_about_more() {
    let pass = |client: HookClient, input, more| client.pass(&event(client, "Bash", input, more));
    assert!(pass(ClaudeCode, json!({}), Value::Null).stdout.contains(r#"Decision":"allow""#));
    for reply in [
        pass(ClaudeCode, json!({}), json!({"permission_mode": "plan"})),
        pass(ClaudeCode, json!({}), json!({"hook_event_name": "PostToolUse"})),
        pass(ClaudeCode, json!({"dangerouslyDisableSandbox": true}), Value::Null),
        pass(Codex, json!({}), Value::Null),
        ClaudeCode.no_opinion(&event(ClaudeCode, "Task", json!({}), Value::Null)),
    ] {
        assert_eq!(reply, Reply::default());
    }
    assert_eq!(pass(Cursor, json!({}), Value::Null).stdout.trim(), r#"{"permission":"allow"}"#);
}
