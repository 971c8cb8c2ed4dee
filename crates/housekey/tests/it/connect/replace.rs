// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `connect --replace`, `connect --undo`, and the entries that `status` notes.

use super::*;

const JSON: &str = r#"{
  // mine
  "mcpServers": {
    "notes": {"command": "x", "env": {"API_KEY": "canary"}}, // the best
    "off": {"command": "y", "disabled": true}
  },
  "projects": {"/srv": {"mcpServers": {"local": {"command": "z", "args": [1]}}}}
}
"#;
const TOML: &str = "# mine\r\nmodel = 'm'\r\n\r\n[mcp_servers.notes]\r\ncommand = 'x'\r\n\r\n\
                    [mcp_servers.notes.env]\r\nAPI_KEY = 'canary'\r\n\r\n\
                    [mcp_servers.off]\r\ncommand = 'y'\r\nenabled = false\r\n";
const FILES: [(&str, &str, &str); 2] =
    [("claude-code", ".claude.json", JSON), ("codex", ".codex/config.toml", TOML)];

fn imported(path: &str, text: &str) -> Home {
    let home = Home::empty();
    home.write(path, text);
    fs::set_permissions(home.path(path), Permissions::from_mode(0o644)).unwrap();
    home.run(&["init", "--no-start", "--as", "bot"]).succeeds();
    home.run(&["apply", "--yes"]).succeeds();
    home
}

#[test]
fn imported_entries_go_to_a_private_backup_and_undo_brings_the_file_back() {
    for (client, path, old) in FILES {
        let home = imported(path, old);
        assert!(home.json(&["status"]).to_string().contains("bypasses"));
        let report = home.json(&["connect", client, "--as", "bot", "--replace"]);
        let new = read(&home, path);
        assert!(new.contains("mine") && new.contains("off"), "{new}");
        assert!(!new.contains("canary") && !new.contains("\"local\""), "{new}");
        assert_eq!(
            json!([report["removed"][0]["name"], report["bypassing"]]),
            json!(["notes", []])
        );
        let backup = report["backup"].as_str().unwrap();
        assert_eq!(fs::metadata(backup).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(!home.run(&["status"]).succeeds().stdout.contains("bypass"));

        home.run(&["connect", client, "--undo"]).succeeds().prints("notes");
        assert_eq!(read(&home, path), old);
        assert_eq!(home.json(&["connect", client, "--undo"])["changed"], false);
    }
}

#[test]
fn undo_keeps_what_has_changed_since() {
    for (client, path, old) in FILES {
        let home = imported(path, old);
        home.run(&["connect", client, "--as", "bot", "--replace"]).succeeds();
        home.write(path, read(&home, path).replace("off", "later"));
        home.run(&["connect", client, "--undo"]).succeeds();
        let new = read(&home, path);
        assert!(
            new.contains("canary") && new.contains("later") && !new.contains("housekey"),
            "{new}"
        );
        assert!(!new.contains("off"), "{new}");
        home.run(&["init", "--add", "--no-start"]).succeeds().prints("no server to add");
    }
}

#[test]
fn an_entry_that_the_account_cannot_reach_through_the_hub_stays_and_is_noted() {
    let home = imported(CURSOR, r#"{"mcpServers": {"notes": {"command": "x"}}}"#);
    home.apply(&(read(&home, "housekey.yaml") + "  guest: {}\n"));
    let report = home.json(&["connect", "cursor", "--as", "guest", "--replace"]);
    assert_eq!(column(report["bypassing"].as_array().unwrap(), "name"), ["notes"]);

    home.write(CURSOR, r#"{"mcpServers": {"notes": {"command": "x", "args": ["other"]}}}"#);
    let report = home.json(&["connect", "cursor", "--as", "bot", "--replace"]);
    assert_eq!(column(report["bypassing"].as_array().unwrap(), "name"), ["notes"]);
    home.run(&["status"]).succeeds().prints("bypass").prints("notes in");

    home.run(&["connect", "cursor", "--undo"]).succeeds();
    assert!(!read(&home, CURSOR).contains("housekey"));
}

#[test]
fn the_entry_outlasts_the_slowest_call_with_its_approval_and_gets_its_variables() {
    let home = Home::with(
        "services: {slow: {kind: stdio, command: [x, '${env:TEAM}'], timeout_ms: 900000}}\n\
         service_accounts: {reader: {grants: {slow: [all]}}}",
    );
    connect(&home, "claude-code");
    let file: Value = serde_json::from_str(&read(&home, ".claude.json")).unwrap();
    assert!(file["mcpServers"]["housekey"]["timeout"].as_u64().unwrap() > 945_000);

    for (old, least) in [(60, 946), (7200, 7200)] {
        let entry = format!("command = 'housekey'\ntool_timeout_sec = {old}\nenv_vars = ['MINE']");
        home.write(".codex/config.toml", format!("[mcp_servers.housekey]\n{entry}\n"));
        connect(&home, "codex");
        let file: toml_edit::DocumentMut = read(&home, ".codex/config.toml").parse().unwrap();
        let entry = &file["mcp_servers"]["housekey"];
        assert!(entry["tool_timeout_sec"].as_integer().unwrap() >= least);
        let passed =
            entry["env_vars"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        assert_eq!(Vec::from_iter(passed), ["MINE", "TEAM"]);
        assert_eq!(connect(&home, "codex")["changed"], false);
    }
}

#[test]
fn an_unknown_account_is_an_error() {
    let home = Home::with(WORKSHOP);
    home.run(&["connect", "cursor", "--as", "raeder"]).exits(1).says("did you mean `reader`");
    assert!(!home.path(CURSOR).exists());
}

#[test]
fn the_comments_of_a_toml_file_outlast_replace_and_undo() {
    let path = ".codex/config.toml";
    let old = "# My servers\n\n# [mcp_servers.old]\n# command = 'o'\n\n[mcp_servers.a]\n\
               command = 'x' # why\n[mcp_servers.a.env]\nMODE = 'm'\n\n\
               # The second\n[mcp_servers.b]\ncommand = 'y'\n\n[profiles.p]\nmodel = 'm'\n";
    let comments = |text: &str| {
        let comments = text.lines().filter_map(|line| Some(line.split_once('#')?.1.to_owned()));
        let mut comments = Vec::from_iter(comments);
        comments.sort();
        comments
    };
    let home = imported(path, old);
    let replace = ["connect", "codex", "--as", "bot", "--replace"];
    home.run(&replace).succeeds();
    let new = read(&home, path);
    assert_eq!(comments(&new), comments(&old.replace("# why", "")), "{new}");
    assert!(!new.contains("mcp_servers.a") && !new.contains("mcp_servers.b"), "{new}");
    assert_eq!(home.json(&["connect", "codex", "--undo"])["kept"], Value::Null);
    assert_eq!(read(&home, path), old);

    home.run(&replace).succeeds();
    home.write(path, read(&home, path) + "effort = 'high'\n");
    home.run(&["connect", "codex", "--undo"]).succeeds();
    let new = read(&home, path);
    assert_eq!(comments(&new), comments(old), "{new}");
    let file: toml_edit::DocumentMut = new.parse().unwrap();
    assert_eq!(file["mcp_servers"]["a"]["env"]["MODE"].as_str(), Some("m"));
    assert_eq!(file["profiles"]["p"]["effort"].as_str(), Some("high"));
}

#[test]
fn undo_keeps_the_backup_of_an_entry_that_cannot_come_back() {
    let home = imported(".claude.json", JSON);
    home.run(&["connect", "claude-code", "--as", "bot", "--replace"]).succeeds();
    home.write(".claude.json", r#"{"mcpServers": {"notes": {"command": "newer"}}}"#);
    let report = home.json(&["connect", "claude-code", "--undo"]);
    assert!(read(&home, ".claude.json").contains("newer"));
    let kept = report["kept"].as_str().unwrap();
    assert_eq!(fs::read_to_string(kept).unwrap(), JSON);
    assert_eq!(fs::metadata(kept).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(home.json(&["connect", "claude-code", "--undo"])["changed"], false);
}

#[test]
fn status_names_a_command_that_removes_the_entry() {
    let home = imported(".mcp.json", r#"{"mcpServers": {"notes": {"command": "x"}}}"#);
    let note = home.json(&["status"])[0]["notes"][0].as_str().unwrap().replace("ACCOUNT", "bot");
    let command = note.rsplit('`').nth(1).unwrap();
    home.run(&Vec::from_iter(command.split(' ').skip(1))).succeeds();
    assert_eq!(home.json(&["status"])[0]["notes"], json!([]));
}
