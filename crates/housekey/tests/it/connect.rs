// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey connect`.

mod disconnect;
mod hooks;
mod replace;

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::{BINARY, Home, Process, Session, WORKSHOP, column};

const CURSOR: &str = ".cursor/mcp.json";

fn read(home: &Home, path: &str) -> String {
    fs::read_to_string(home.path(path)).unwrap()
}

fn connect(home: &Home, client: &str) -> Value {
    home.json(&["connect", client, "--as", "reader"])
}

/// Starts `entry` as a client would, in a home and a folder of its own.
fn tools_through(entry: &Value) -> Vec<String> {
    let elsewhere = Home::empty();
    let mut command = elsewhere.command_of(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    let env = entry["env"].as_object().into_iter().flatten();
    command.envs(env.map(|(name, value)| (name, value.as_str().unwrap())));
    Session::open(Process::start(&mut command)).tool_names()
}

/// Whether `new` is `old` with text put in, and none taken out.
fn only_adds(old: &str, new: &str) -> bool {
    let mut new = new.chars();
    old.chars().all(|kept| new.any(|c| c == kept))
}

#[test]
fn each_client_gets_an_entry_that_works_from_anywhere() {
    let home = Home::with(WORKSHOP);
    for (client, file_name, table) in [
        ("claude-desktop", "Claude/claude_desktop_config.json", "mcpServers"),
        ("claude-code", ".claude.json", "mcpServers"),
        ("cursor", CURSOR, "mcpServers"),
        ("vscode", "Code/User/mcp.json", "servers"),
        ("gemini", ".gemini/settings.json", "mcpServers"),
    ] {
        let report = connect(&home, client);
        let path = report["file"].as_str().unwrap();
        assert!(path.ends_with(file_name) && report["backup"].is_null(), "{report}");
        let file: Value = serde_json::from_str(&read(&home, path)).unwrap();
        assert_eq!(tools_through(&file[table]["housekey"]), ["shop_say"]);
    }
}

#[test]
fn opencode_gets_an_entry_in_its_own_words_and_in_the_file_that_it_has() {
    let home = Home::with(WORKSHOP);
    home.write(".config/opencode/opencode.jsonc", "{}");
    assert_eq!(connect(&home, "opencode")["changed"], true);
    assert_eq!(connect(&home, "opencode")["changed"], false);
    let file: Value =
        serde_json::from_str(&read(&home, ".config/opencode/opencode.jsonc")).unwrap();
    let entry = &file["mcp"]["housekey"];
    assert!(entry["type"] == "local" && entry["timeout"].as_u64() > Some(300_000), "{entry}");
    let (program, args) = entry["command"].as_array().unwrap().split_first().unwrap();
    assert_eq!(tools_through(&json!({"command": program, "args": args})), ["shop_say"]);
}

#[test]
fn the_rest_of_a_json_file_stays_and_old_entries_are_named() {
    let home = Home::with(WORKSHOP);
    let old = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 12345678901234567890.50,\r\n\t\"mcpServers\": {\r\n\
               \t\t\"notes\": {\"command\": \"x\"}, /* keep */\r\n\
               \t\t\"off\": {\"command\": \"x\", \"disabled\": true},\r\n\t},\r\n}\r\n";
    home.write(CURSOR, old);
    let report = connect(&home, "cursor");
    let new = read(&home, CURSOR);
    assert!(only_adds(old, &new) && new.contains("\r\n\t\t\"housekey\": {\r\n"), "{new:?}");
    assert!(!new.replace("\r\n", "").contains('\n'), "{new:?}");
    assert_eq!(read(&home, report["backup"].as_str().unwrap()), old);
    assert_eq!(column(report["bypassing"].as_array().unwrap(), "name"), ["notes"]);
    home.run(&["connect", "cursor", "--as", "reader"]).succeeds().prints("bypass").prints("notes");
}

#[test]
fn the_rest_of_a_toml_file_stays() {
    for old in [
        "",
        "# mine\r\nmodel = 'm'\r\n\r\n[mcp_servers.notes] # keep\r\ncommand = \"x\"\r\n\r\n[tui]\r\na = 1\r\n",
        "mcp_servers = { notes = { command = 'x' } }\n",
        "mcp_servers.notes.command = 'x'\nmodel = 'm'",
    ] {
        let home = Home::with(WORKSHOP);
        home.write(".codex/config.toml", old);
        connect(&home, "codex");
        let new = read(&home, ".codex/config.toml");
        assert!(only_adds(old, &new), "{new:?}");
        let file: toml_edit::DocumentMut = new.parse().unwrap();
        assert_eq!(file["mcp_servers"]["housekey"]["command"].as_str(), Some(BINARY));
        assert_eq!(file["mcp_servers"]["housekey"]["args"][2].as_str(), Some("reader"));
        assert_eq!(file.contains_key("model"), old.contains("model"));
    }
}

#[test]
fn a_repeat_changes_nothing_and_a_change_keeps_every_backup() {
    let home = Home::with(WORKSHOP);
    let old = json!({"mcpServers": {"housekey": {"command": "housekey", "env": {"A": "b"}}}});
    home.write(CURSOR, old.to_string());
    let first = connect(&home, "cursor");
    let again = connect(&home, "cursor");
    assert_eq!(
        json!([first["changed"], again["changed"], again["backup"]]),
        json!([true, false, null])
    );

    let other = home.json(&["connect", "cursor", "--as", "careful"]);
    assert_ne!(other["backup"], first["backup"]);
    assert_eq!(read(&home, first["backup"].as_str().unwrap()), old.to_string());
    let entry =
        &serde_json::from_str::<Value>(&read(&home, CURSOR)).unwrap()["mcpServers"]["housekey"];
    assert_eq!(json!([entry["args"][2], entry["env"]]), json!(["careful", {"A": "b"}]));
    assert_eq!(fs::read_dir(home.path(".cursor")).unwrap().count(), 3);
}

#[test]
fn a_link_stays_a_link_and_the_mode_and_encoding_are_kept() {
    let home = Home::with(WORKSHOP);
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    home.write("dotfiles/claude.json", utf16("\u{feff}{}"));
    fs::set_permissions(home.path("dotfiles/claude.json"), Permissions::from_mode(0o640)).unwrap();
    symlink("dotfiles/claude.json", home.path(".claude.json")).unwrap();
    connect(&home, "claude-code");
    assert!(home.path(".claude.json").is_symlink());
    for path in ["dotfiles/claude.json", ".claude.json.bak"] {
        assert_eq!(fs::metadata(home.path(path)).unwrap().permissions().mode() & 0o777, 0o640);
    }
    let (new, name) = (fs::read(home.path(".claude.json")).unwrap(), utf16("housekey"));
    assert!(new.starts_with(&[0xFF, 0xFE]) && new.windows(name.len()).any(|part| part == name));
}

#[test]
fn a_file_that_is_not_understood_is_left_alone() {
    for (old, why) in [
        (r#"{"mcpServers": {"a": {"command": "x"}"#, "not valid JSON at line 1"),
        ("[]", "not a JSON object"),
        (r#"{"mcpServers": []}"#, "not a table"),
        (r#"{"mcpServers": {"housekey": {"command": "other"}}}"#, "another program"),
    ] {
        let home = Home::with("services: {}");
        home.write(CURSOR, old);
        home.run(&["connect", "cursor", "--as", "a"]).exits(2).says(why);
        assert_eq!(read(&home, CURSOR), old);
        assert_eq!(fs::read_dir(home.path(".cursor")).unwrap().count(), 1);
    }
}

#[test]
fn another_file_can_be_chosen() {
    let home = Home::with(WORKSHOP);
    home.run(&["connect", "vscode", "--as", "reader", "--project"]).succeeds();
    assert!(read(&home, ".vscode/mcp.json").contains("\"servers\""));
    home.write("empty.json", "// nothing yet\n");
    home.run(&["connect", "cursor", "--as", "reader", "--config", "empty.json"]).succeeds();
    let new = read(&home, "empty.json");
    assert!(new.starts_with("// nothing yet\n") && new.contains("\"housekey\""), "{new}");
    home.run(&["connect", "claude-desktop", "--as", "a", "--project"]).exits(2);
}

#[test]
fn with_a_remote_hub_the_entry_is_a_bridge_with_the_accounts_own_token() {
    let hub = Home::with(WORKSHOP);
    let (server, owner) = (hub.listen(&[]), hub.token("--owner"));
    let laptop = Home::empty().env("HOUSEKEY_TOKEN", &owner);
    let connect = |client| laptop.run(&["connect", client, "--as", "reader", "--hub", &server.url]);

    laptop.write(CURSOR, "{");
    connect("cursor").exits(2);
    assert_eq!(hub.json(&["token", "list"]).as_array().unwrap().len(), 1);

    laptop.write(CURSOR, "{}");
    let output = connect("cursor").succeeds();
    let file: Value = serde_json::from_str(&read(&laptop, CURSOR)).unwrap();
    let entry = &file["mcpServers"]["housekey"];
    let token = entry["env"]["HOUSEKEY_TOKEN"].as_str().unwrap();
    assert!(token != owner && !output.stdout.contains(token));
    assert_eq!(fs::metadata(laptop.path(CURSOR)).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(tools_through(entry), ["shop_say"]);

    connect("codex").succeeds();
    assert!(read(&laptop, ".codex/config.toml").contains("HOUSEKEY_TOKEN"));
    laptop.apply(WORKSHOP);
    for (client, path) in [("cursor", CURSOR), ("codex", ".codex/config.toml")] {
        laptop.run(&["connect", client, "--as", "reader"]).succeeds();
        assert!(!read(&laptop, path).contains("HOUSEKEY_TOKEN"));
    }
}

#[test]
fn a_renamed_binary_knows_its_own_entry() {
    let home = Home::with(WORKSHOP);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let renamed = folder.path().join("hk");
    fs::hard_link(BINARY, &renamed).unwrap();
    for is_changed in [true, false] {
        let mut command = home.command_of(&renamed);
        command.args(["--json", "connect", "cursor", "--as", "reader"]);
        let report = Process::start(&mut command).finish().succeeds().json();
        assert_eq!((&report["changed"], &report["bypassing"]), (&json!(is_changed), &json!([])));
    }
}

#[test]
fn a_client_may_be_named_by_an_alias_and_in_any_case() {
    let home = Home::with(WORKSHOP);
    for (name, file) in [("Claude", ".claude.json"), ("VS-Code", "mcp.json"), ("CODEX", ".toml")] {
        assert!(connect(&home, name)["file"].as_str().unwrap().ends_with(file), "{name}");
    }
    home.run(&["connect", "emacs", "--as", "a"]).exits(2).says("claude-desktop, claude-code");
}
