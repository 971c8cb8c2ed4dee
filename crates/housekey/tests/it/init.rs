// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey init`, on client files as people save them.

mod add;
mod restrictions;
mod settings;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::harness::{Home, PATIENCE, column};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/notes-server.sh");
const CANARY: &str = "canary-value-do-not-print";
const SETTINGS: &str =
    if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };

fn with_servers(servers: Value) -> Home {
    let home = Home::empty();
    home.write(".cursor/mcp.json", json!({"mcpServers": servers}).to_string());
    home
}

fn yaml(home: &Home) -> String {
    fs::read_to_string(home.path("housekey.yaml")).unwrap()
}

/// The arguments of each step that the written file plans, by the slug of its service.
fn planned(home: &Home, tool: &str) -> Value {
    let plan = home.json(&["diff"]);
    assert_eq!((&plan["errors"], &plan["warnings"]), (&json!([]), &json!([])));
    let steps = plan["steps"].as_array().unwrap().iter().filter(|step| step["tool"] == tool);
    let slug =
        |args: &Value| args.get("slug").unwrap_or(&args["service"]).as_str().unwrap().to_owned();
    steps.map(|step| (slug(&step["args"]), step["args"].clone())).collect()
}

fn services(home: &Home) -> Value {
    planned(home, "service_create")
}

#[test]
fn read_only_tools_become_the_reader_and_the_rest_ask() {
    let home = with_servers(json!({"My_Notes": {"command": "sh", "args": [SERVER]}}));
    home.run(&["init"])
        .succeeds()
        .says("[1/1] my-notes: 4 tools")
        .prints("2 of 4 tools read-only")
        .prints("housekey connect cursor --as cursor");
    let notes = &services(&home)["my-notes"];
    assert_eq!(notes["name"], "My_Notes");
    assert_eq!(notes["roles"], json!({"reader": [r"\x{2a}", "search"]}));
    assert_eq!(planned(&home, "grant_set")["my-notes"]["roles"], json!(["reader", "all:approval"]));
}

#[test]
fn literal_secrets_go_to_the_store_and_nowhere_else() {
    let home = with_servers(json!({"notes": {
        "command": "sh",
        "args": [SERVER, "--token", format!("{CANARY}-2")],
        "env": {"API_KEY": CANARY, "LOG_LEVEL": "debug"},
    }}));
    let output = home.run(&["init", "--log=trace"]).succeeds();
    let notes = &services(&home)["notes"];
    assert_eq!(notes["env"], json!({"LOG_LEVEL": "debug"}));
    assert_eq!(notes["command"], json!(["sh", SERVER, "--token", "${env:TOKEN}"]));

    home.run(&["apply", "--yes"]).succeeds();
    let lengths = format!("{} {}", CANARY.len(), CANARY.len() + 2);
    home.call("cursor", "notes_search", json!({})).succeeds().prints(&lengths);
    home.call("cursor", "notes_unmarked", json!({})).exits(1).prints("housekey/approval");
    let stored = fs::read_dir(home.data_dir()).unwrap().map(|entry| entry.unwrap().path());
    let stored = stored.filter_map(|path| fs::read(path).ok());
    let shown = [yaml(&home), output.stdout, output.stderr].map(String::into_bytes);
    for bytes in stored.chain(shown) {
        assert!(!String::from_utf8_lossy(&bytes).contains(CANARY));
    }
}

#[test]
fn every_client_is_found_and_read_as_it_is_saved() {
    let home = Home::empty().env("SET", "yes");
    let root = home.path("").canonicalize().unwrap().display().to_string();
    home.write(
        &format!("{SETTINGS}/Claude/claude_desktop_config.json"),
        "\u{feff}{\r\n\"mcpServers\": {\"Küche (alt)\": {\"command\": \"sh\", \"args\": [\"-c\", \"x ${HOME}\"]}}}",
    );
    let code = json!({
        "mcpServers": {"code": {"command": "x", "args": ["${SET}", "${SET:-a}", "${UNSET:-b}", 8080]}},
        "projects": {&root: {"mcpServers": {"local": {"command": "y"}}}},
    });
    let utf16 =
        format!("\u{feff}{code}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    home.write(".claude.json", utf16);
    home.write(
        ".cursor/mcp.json",
        r#"{ // mine
          "mcpServers": {
            "cursor": {"command": "npx -y x", "env": {"KEY": "${env:KEY}"},}, /* twice: */
            "local": {"command": "y"},
          },
        }"#,
    );
    home.write(".env", format!("# keys\nexport FILE_TOKEN=\"{CANARY}\"\nPORT=80 # web\n"));
    home.write(
        ".vscode/mcp.json",
        r#"{"inputs": [{"id": "api-key", "password": true}, {"id": "port", "default": "81"}],
            "servers": {"code": {"type": "stdio", "command": "z", "envFile": "${workspaceFolder}/.env",
              "args": ["${workspaceFolder}${/}a", "${input:port}"], "env": {"KEY": "${input:api-key}"}}}}"#,
    );
    home.write(
        ".codex/config.toml",
        "\u{feff}model = 'm'\n[mcp_servers.pmcp]\ncommand = 'c'\nenv_vars = ['PASSED']\n\
         tool_timeout_sec = '600'\ncwd = '/srv'\n[mcp_servers.pmcp.env]\nMODE = 'fast'\n",
    );

    let output = home.run(&["init", "--no-start"]).succeeds();
    output.prints("the same as `local`").prints("housekey secret set code-2 API_KEY");
    let all = services(&home);
    let slugs = Vec::from_iter(all.as_object().unwrap().keys());
    assert_eq!(slugs, ["code", "code-2", "cursor", "kuche-alt", "local", "pmcp-2"]);
    assert_eq!(all["kuche-alt"]["command"], json!(["sh", "-c", "x ${HOME}"]));
    assert_eq!(all["code"]["command"], json!(["x", "${env:SET}", "${env:SET}", "b", "8080"]));
    assert_eq!(all["local"]["cwd"], root);
    assert_eq!(all["cursor"]["command"], json!(["npx", "-y", "x"]));
    assert_eq!(all["cursor"]["env"], json!({"KEY": "${env:KEY}"}));
    assert_eq!(all["code-2"]["command"], json!(["z", format!("{root}/a"), "81"]));
    assert_eq!(all["code-2"]["env"], json!({"KEY": "${env:API_KEY}", "PORT": "80"}));
    assert_eq!(all["pmcp-2"]["env"], json!({"MODE": "fast", "PASSED": "${env:PASSED:-}"}));
    assert_eq!(
        json!([all["pmcp-2"]["timeout_ms"], all["pmcp-2"]["cwd"]]),
        json!([600_000, "/srv"])
    );
    assert!(!yaml(&home).contains(CANARY));
}

#[test]
fn what_cannot_be_imported_is_reported() {
    let home = with_servers(json!({
        "empty": {},
        "editor": {"command": "x", "args": ["${command:pick}"]},
        "hub": {"command": "/opt/bin/housekey", "args": ["serve", "--as", "a"]},
        "kept": {"command": "x"},
        "off": {"command": "x", "disabled": true},
        "pipe": {"url": "unix:///run/mcp.sock"},
        "remote-hub": {"command": "ssh", "args": ["box", "housekey serve --as a"]},
        "socket": {"type": "ws", "url": "ws://127.0.0.1:1"},
        "wrong": {"command": "x", "args": "a b"},
    }));
    home.write(".claude.json", format!("{{\"mcpServers\": {{\n\"key\": \"{CANARY}\" \"x\": 1}}}}"));
    home.write(".codex/config.toml", format!("\ntoken = {CANARY}\n"));
    let report = home.json(&["init", "--no-start"]);
    assert_eq!(column(report["services"].as_array().unwrap(), "slug"), ["kept"]);
    let reasons = column(report["skipped"].as_array().unwrap(), "reason");
    let expected = [
        "JSON at line 2",
        "TOML at line 2",
        "editor",
        "neither",
        "Housekey itself",
        "disabled",
        "`unix:`",
        "Housekey itself",
        "WebSocket",
        "not a list",
    ];
    assert_eq!(reasons.len(), expected.len(), "{reasons:?}");
    for (reason, words) in reasons.iter().zip(expected) {
        assert!(reason.contains(words) && !reason.contains(CANARY), "{reason}");
    }
}

#[test]
fn a_server_that_fails_or_hangs_is_kept_and_every_tool_asks() {
    let home = with_servers(json!({
        "absent": {"command": "/no/such/program"},
        "crash": {"command": "sh", "args": ["-c", "exec >&2; echo Error: bad $K; echo v22; exit 3"], "env": {"K": CANARY}},
        "hang": {"command": "sleep", "args": ["600"]},
    }));
    let output = home.run(&["init", "--timeout", "2"]).succeeds();
    assert_eq!(output.stdout.matches("every tool will ask").count(), 3, "{}", output.stdout);
    assert!(output.stdout.contains("Error: bad") && !output.stdout.contains(CANARY));
    for service in services(&home).as_object().unwrap().values() {
        assert_eq!(service["roles"], json!({"reader": []}));
    }
}

#[test]
fn credentials_of_a_url_reach_its_server_and_a_bare_401_means_oauth() {
    let (address, requests) = settings::refusing_server();
    let home = with_servers(json!({
        "keyed": {
            "url": format!("http://me:p%40ss@{address}/keyed?v=2&key={CANARY}"),
            "headers": {"X-Key": "${env:KEY}", "X-Later": "${env:UNSET}x"},
        },
        "open": {"url": format!("http://{address}/open")},
        "sent": {"url": format!("http://me:p%40ss@{address}/sent?key={CANARY}"), "headers": {"X-Key": "${env:KEY}"}},
    }))
    .env("KEY", "from-env");
    let output = home.run(&["init"]).succeeds();
    output.prints("housekey login open").prints("housekey secret set keyed X-Later");

    let all = services(&home);
    assert_eq!(all["keyed"]["endpoint"], format!("http://{address}/keyed?v=2&key=${{env:KEY_2}}"));
    assert_eq!(json!([all["sent"]["auth"], all["open"]["auth"]]), json!(["headers", "oauth"]));
    let mut requests = std::iter::from_fn(|| requests.recv_timeout(PATIENCE).ok());
    let sent = requests.find(|head| head.contains("/sent")).unwrap();
    for part in [CANARY, "x-key: from-env", "authorization: Basic bWU6cEBzcw=="] {
        assert!(sent.contains(part), "{sent}");
    }
    home.run(&["apply", "--yes"]).succeeds();
    assert_eq!(home.json(&["secret", "list", "sent"]), json!(["Authorization", "KEY_2", "X-Key"]));
}

#[test]
fn nothing_is_overwritten() {
    let home = with_servers(json!({"notes": {"command": "x", "env": {"API_KEY": CANARY}}}));
    home.apply("services: {notes: {kind: process}}");
    home.run(&["init"]).exits(1).says("exists already");
    assert_eq!(yaml(&home), "services: {notes: {kind: process}}");

    home.run(&["init", "--no-start", "-f", "new.yaml"]).succeeds().prints("store is not empty");
    assert_eq!(home.json(&["secret", "list", "notes"]), json!([]));
    assert!(fs::read_to_string(home.path("new.yaml")).unwrap().contains("notes-2:"));
}

#[test]
fn a_locked_store_stops_it_before_a_file_is_written_or_a_secret_is_dropped() {
    let home = with_servers(json!({"notes": {"command": "x", "env": {"API_KEY": CANARY}}}));
    home.token("--owner");
    let store = home.open_store();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    let output = home.run(&["init", "--no-start", "--limit", "store-wait=100ms"]);
    output.exits(1).says("the store failed").says("locked");
    assert!(!home.path("housekey.yaml").exists());

    store.execute_batch("ROLLBACK").unwrap();
    home.run(&["init", "--no-start"]).succeeds();
    home.run(&["apply", "--yes"]).succeeds();
    assert_eq!(home.json(&["secret", "list", "notes"]), json!(["API_KEY"]));
}

#[test]
fn a_secret_that_the_hub_refuses_is_left_out_with_a_note() {
    let home = with_servers(json!({"notes": {"command": "x", "env": {"API_KEY": "a\0b"}}}));
    home.run(&["init", "--no-start"]).succeeds().prints("`API_KEY` is left out");
}

#[test]
fn from_reads_one_file_which_must_parse() {
    let home = with_servers(json!({"found": {"command": "x"}}));
    home.run(&["init", "--from", "absent.json"]).exits(2).says("no such file");
    home.write("one.json", r#"{"servers": {"named": {"command": "x"}"#);
    home.run(&["init", "--from", "one.json"]).exits(2).says("line 1");
    assert!(!home.path("housekey.yaml").exists());

    home.write("one.json", r#"{"servers": {"named": {"command": "x"}}}"#);
    home.run(&["init", "--from", "one.json", "--no-start", "--as", "bot"]).succeeds();
    let grants = planned(&home, "grant_set");
    assert_eq!(Vec::from_iter(grants.as_object().unwrap().keys()), ["named"]);
    assert_eq!(grants["named"]["account"], "bot");
}

#[test]
fn with_no_client_the_example_has_a_free_call_and_one_that_asks() {
    let home = Home::empty();
    home.run(&["init"]).succeeds().prints("example");
    home.run(&["apply", "--yes"]).succeeds();
    home.call("claude", "box_disk_free", json!({})).succeeds();
    home.call("claude", "box_leave_note", json!({})).exits(1);
    home.run(&["approve", &home.pending_approval()]).succeeds();
    home.call("claude", "box_leave_note", json!({})).succeeds();
}
