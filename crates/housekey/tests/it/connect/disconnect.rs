// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey disconnect`.

use super::hooks::NATIVE;
use super::*;

/// Each client's file of servers, and that of its hooks.
const FILES: [(&str, &str, &str); 5] = [
    ("claude-code", ".claude.json", ".claude/settings.json"),
    ("codex", ".codex/config.toml", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json", ".gemini/settings.json"),
    ("cursor", CURSOR, ".cursor/hooks.json"),
    ("opencode", ".config/opencode/opencode.json", ".config/opencode/plugins/housekey.js"),
];

fn connect_with_hooks(home: &Home, client: &str, more: &[&str]) {
    home.run(&[&["connect", client, "--as", "coder", "--hooks"], more].concat()).succeeds();
}

#[test]
fn files_that_connect_created_are_deleted() {
    let home = Home::with(NATIVE);
    fs::create_dir(home.path("work")).unwrap();
    for (client, servers, hooks) in FILES {
        connect_with_hooks(&home, client, &[]);
        assert!(home.path(servers).exists() && home.path(hooks).exists());
        home.run(&["disconnect", client]).succeeds().prints("Deleted");
        assert!(!home.path(servers).exists() && !home.path(hooks).exists(), "{client}");
        home.run(&["disconnect", client]).succeeds().prints("is not connected");

        let in_project = |args: &[&str]| {
            let mut command = home.command(args);
            command.args([client, "--project", "--json"]).current_dir(home.path("work"));
            Process::start(&mut command).finish().succeeds().json()
        };
        let report = in_project(&["connect", "--as", "coder", "--hooks"]);
        let files = [&report["file"], &report["hooks"]["file"]].map(|it| it.as_str().unwrap());
        assert!(files.iter().all(|file| file.contains("/work/") && home.path(file).exists()));
        in_project(&["disconnect"]);
        assert!(files.iter().all(|file| !home.path(file).exists()), "{client}");
    }
}

#[test]
fn a_file_comes_back_to_the_byte() {
    let json = [
        "",
        "{}",
        "\u{feff}{ }\r\n",
        "// only a comment\n",
        r#"{"a":1,"hooks":{"PreToolUse":[],"Stop":[{"command":"x"}]},"mcpServers":{},"mcp":{}}"#,
        "{\n\t\"hooks\": {\"BeforeTool\": [/* none */], \"preToolUse\": [{\"command\": \"x\"},]},\n}",
        "{\n  \"version\": 1, // one\n  \"hooks\": null\n}\n",
    ];
    let toml = ["", "a = 1", "# mine\r\n[mcp_servers]\r\n", "mcp_servers = {}\n"];
    for (client, servers, hooks) in FILES {
        for (text, toml) in json.into_iter().zip(toml.into_iter().cycle()) {
            let home = Home::with(NATIVE);
            let mut files = vec![(servers, if client == "codex" { toml } else { text })];
            files.extend((client != "opencode").then_some((hooks, text)));
            files.iter().for_each(|(path, text)| home.write(path, text));
            connect_with_hooks(&home, client, &[]);
            connect_with_hooks(&home, client, &["--approval-wait", "900"]);
            home.run(&["disconnect", client]).succeeds();
            for (path, text) in files {
                assert_eq!(read(&home, path), text, "{path}");
            }
        }
    }
}

#[test]
fn later_edits_stay() {
    let home = Home::with(NATIVE);
    let path = ".gemini/settings.json";
    home.write(path, "{\n  \"theme\": \"dark\"\n}\n");
    connect_with_hooks(&home, "gemini", &[]);
    let mine = r#""BeforeTool": [{"hooks": [{"command": "lint"}]}, // mine"#;
    home.write(path, read(&home, path).replace("dark", "light").replace("\"BeforeTool\": [", mine));
    home.run(&["disconnect", "gemini"]).succeeds().prints("Took Housekey out of");
    let text = read(&home, path);
    assert!(["light", "lint", "// mine"].iter().all(|kept| text.contains(kept)), "{text}");
    assert!(!text.contains("housekey") && !text.contains("AfterTool"), "{text}");
}

#[test]
fn replaced_entries_come_back_whenever_the_hook_was_added() {
    let gemini =
        "{\"mcpServers\": {\n  \"notes\": {\"command\": \"x\", \"args\": [\"$A\"]} // best\n}}";
    let opencode = r#"{"mcp": {"notes": {"type": "local", "command": ["x", "{env:A}"]}}}"#;
    for ((client, path, _), old) in [(FILES[2], gemini), (FILES[4], opencode)] {
        let home = Home::empty();
        home.write(path, old);
        home.run(&["init", "--no-start", "--as", "coder"]).succeeds();
        home.run(&["apply", "--yes"]).succeeds();
        for first in [&["--hooks"][..], &["--replace"], &["--hooks", "--replace"]] {
            home.run(&[&["connect", client, "--as", "coder"], first].concat()).succeeds();
            connect_with_hooks(&home, client, &["--replace"]);
            assert!(!read(&home, path).contains("notes"));
            home.run(&["disconnect", client]).succeeds();
            assert_eq!(read(&home, path), old, "{first:?}");
        }

        // After another edit, the entry is written anew, in its client's words.
        connect_with_hooks(&home, client, &["--replace"]);
        home.write(path, read(&home, path).replacen('{', "{\"new\": 1,", 1));
        home.run(&["disconnect", client]).succeeds();
        let text = read(&home, path);
        assert!(
            text.contains("\"notes\"") && text.contains("new") && !text.contains("${"),
            "{text}"
        );
    }
}

#[test]
fn nothing_is_changed_if_one_file_does_not_parse() {
    let home = Home::with(NATIVE);
    connect_with_hooks(&home, "cursor", &[]);
    home.write(CURSOR, "{");
    home.run(&["disconnect", "cursor"]).exits(1).says("mcp.json").says("not valid JSON");
    assert!(read(&home, ".cursor/hooks.json").contains("hook cursor"));
}
