// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An import allows no more than the client did, and says what it leaves out.

use super::*;
use crate::harness::Process;

fn notes_server() -> Value {
    json!({"command": "sh", "args": [SERVER]})
}

fn decisions(home: &Home, account: &str, slug: &str) -> Value {
    home.run(&["apply", "--yes"]).succeeds();
    let tools = home.json(&["tools", "--as", account]);
    let held = tools.as_array().unwrap().iter().filter(|tool| tool["service"] == slug);
    let name = |tool: &Value| tool["name"].as_str().unwrap().split_once('_').unwrap().1.to_owned();
    let named = held.filter(|tool| ["search", "delete", "unmarked"].contains(&name(tool).as_str()));
    named.map(|tool| (name(tool), tool["mode"].clone())).collect()
}

#[test]
fn a_server_that_its_client_has_turned_off_is_neither_started_nor_granted() {
    let home = Home::empty();
    let root = home.path("").canonicalize().unwrap().display().to_string();
    let marks = |names: &[&str]| -> Value {
        let entry = |name| json!({"command": "touch", "args": [format!("{root}/ran-{name}")]});
        names.iter().map(|name| (name.to_owned(), entry(name))).collect()
    };
    let code = json!({
        "mcpServers": marks(&["here", "elsewhere", "denied", "by command", "by rule", "on"]),
        "projects": {
            &root: {
                "mcpServers": marks(&["local"]),
                "disabledMcpServers": ["here", "local"],
                "disabledMcpjsonServers": ["rejected", "on"],
            },
            "/other": {"disabledMcpServers": ["elsewhere", "shared"]},
        },
    });
    home.write(".claude.json", code.to_string());
    home.write(
        ".mcp.json",
        json!({"mcpServers": marks(&["rejected", "mine", "shared"])}).to_string(),
    );
    home.write(".claude/settings.local.json", r#"{"disabledMcpjsonServers": ["mine"]}"#);
    let denied = json!([{"serverName": "denied"}, {"serverCommand": ["touch", format!("{root}/ran-by command")]}]);
    let settings = json!({"deniedMcpServers": denied, "permissions": {"deny": ["mcp__by_rule"]}});
    home.write(".claude/settings.json", settings.to_string());
    let mut cursor = marks(&["toggled", "spelled"]);
    cursor["spelled"]["disabled"] = json!("true");
    home.write(".cursor/mcp.json", json!({"mcpServers": cursor}).to_string());
    home.write(".cursor/projects/srv-app/mcp-disabled.json", r#"["toggled"]"#);

    let report = home.json(&["init"]);
    assert_eq!(column(report["services"].as_array().unwrap(), "slug"), ["on", "shared"]);
    assert_eq!(report["skipped"].as_array().unwrap().len(), 10);
    assert_eq!(home.entries("ran-").len(), 2);
}

#[test]
fn a_server_that_an_allow_list_leaves_out_is_skipped() {
    let home = Home::empty();
    let servers = json!({
        "named": {"command": "x"},
        "other": {"command": "y"},
        "ours": {"url": "https://mcp.home.example/a"},
        "theirs": {"url": "https://mcp.other.example/a"},
    });
    home.write(".claude.json", json!({"mcpServers": servers}).to_string());
    let allowed = json!([{"serverName": "named"}, {"serverName": "theirs"}, {"serverUrl": "https://*.home.example/*"}]);
    home.write(".claude/settings.json", json!({"allowedMcpServers": allowed}).to_string());
    let report = home.json(&["init", "--no-start"]);
    assert_eq!(column(report["services"].as_array().unwrap(), "slug"), ["named", "ours"]);
}

#[test]
fn tools_that_codex_had_off_stay_off_and_those_that_asked_still_ask() {
    for (keys, flags, expected) in [
        (
            "disabled_tools = ['delete']",
            &[][..],
            json!({"search": "allow", "unmarked": "approval"}),
        ),
        (
            "disabled_tools = ['delete']",
            &["--no-start"],
            json!({"search": "approval", "unmarked": "approval"}),
        ),
        (
            "enabled_tools = ['search', 'delete']\ndisabled_tools = ['delete']",
            &[],
            json!({"search": "allow"}),
        ),
        ("enabled_tools = []", &["--no-start"], json!({})),
        (
            "enabled_tools = ['search']\ntools.search.approval_mode = 'prompt'",
            &[],
            json!({"search": "approval"}),
        ),
        (
            "enabled_tools = ['search']\ndefault_tools_approval_mode = 'prompt'",
            &[],
            json!({"search": "approval"}),
        ),
        (
            "enabled_tools = ['search']\ndefault_tools_approval_mode = 'prompt'\ntools.search.approval_mode = 'auto'",
            &[],
            json!({"search": "allow"}),
        ),
    ] {
        let home = Home::empty();
        let entry = format!("[mcp_servers.notes]\ncommand = 'sh'\nargs = ['{SERVER}']\n{keys}");
        home.write(".codex/config.toml", entry);
        home.run(&[&["init"], flags].concat()).succeeds();
        assert_eq!(decisions(&home, "codex", "notes"), expected, "{keys}");
    }
}

#[test]
fn the_permission_rules_of_claude_code_and_cursor_are_kept() {
    let home = Home::empty();
    home.write(".mcp.json", json!({"mcpServers": {"my.notes": notes_server()}}).to_string());
    let rules = json!({"deny": ["Bash(rm:*)", "mcp__my_notes__del*", "mcp__other"], "ask": ["mcp__my_notes__search"]});
    home.write(".claude/settings.local.json", json!({"permissions": rules}).to_string());
    home.run(&["init"]).succeeds();
    let expected = json!({"search": "approval", "unmarked": "approval"});
    assert_eq!(decisions(&home, "claude", "my-notes"), expected);

    let home = with_servers(json!({"notes": notes_server()}));
    home.write(".cursor/cli-config.json", r#"{"permissions": {"deny": ["Mcp(*:delete)"]}}"#);
    home.run(&["init"]).succeeds();
    let expected = json!({"search": "allow", "unmarked": "approval"});
    assert_eq!(decisions(&home, "cursor", "notes"), expected);
}

#[test]
fn a_server_in_two_clients_gets_the_restrictions_of_both() {
    let home = with_servers(json!({"notes": notes_server()}));
    let entry = format!("[mcp_servers.notes]\ncommand = 'sh'\nargs = ['{SERVER}']\n");
    home.write(".codex/config.toml", entry + "disabled_tools = ['search', 'delete']");
    home.run(&["init"]).succeeds().prints("the same as `notes`");
    assert_eq!(decisions(&home, "cursor", "notes"), json!({"unmarked": "approval"}));
}

#[test]
fn a_list_of_tools_that_cannot_be_kept_costs_the_server() {
    let many: Vec<_> = (0..2000).map(|n| format!("some_tool_{n}")).collect();
    let home = with_servers(json!({
        "long": {"command": "x", "disabledTools": many},
        "odd": {"command": "x", "disabledTools": {"delete": true}},
    }));
    let report = home.json(&["init", "--no-start"]);
    assert_eq!(column(report["skipped"].as_array().unwrap(), "name"), ["long", "odd"]);
}

#[test]
fn a_sandboxed_server_stays_confined_and_is_not_started_outside() {
    let home = Home::empty();
    let root = home.path("").canonicalize().unwrap().display().to_string();
    let (work, keys) = (format!("{root}/work"), format!("{root}/keys"));
    let sandbox = json!({
        "filesystem": {"allowWrite": [work, keys]},
        "network": {"allowedDomains": ["api.example"]},
    });
    let file = json!({
        "sandbox": {"filesystem": {"denyRead": [format!("{keys}/private")]}},
        "servers": {
            "boxed": {"command": "touch", "args": [format!("{root}/ran")], "sandboxEnabled": true, "sandbox": sandbox},
            "inside": {"command": "x", "cwd": keys, "sandboxEnabled": true},
        },
    });
    home.write(&format!("{SETTINGS}/Code/User/mcp.json"), file.to_string());
    home.run(&["init"]).succeeds().prints("allowedDomains").prints("Skipped `inside`");
    assert!(!home.path("ran").exists());
    assert_eq!(home.json(&["diff"])["steps"][0]["args"]["sandbox"], json!({"write": [work]}));
}

#[test]
fn a_client_id_and_scopes_are_kept_in_each_clients_spelling() {
    let url = |name: &str| format!("https://{name}.example/mcp");
    let home = with_servers(json!({
        "claude": {"url": url("a"), "oauth": {"clientId": "id", "scopes": "read list", "callbackPort": 8123.0}},
        "cursor": {"url": url("b"), "auth": {"CLIENT_ID": "${env:ID}", "CLIENT_SECRET": CANARY, "scopes": ["read", "list"]}},
    }))
    .env("ID", "id");
    let codex = format!("[mcp_servers.codex]\nurl = '{}'\n", url("c"));
    home.write(".codex/config.toml", codex + "scopes = ['read', 'list']\noauth.client_id = 'id'");
    let output = home.run(&["init", "--no-start"]).succeeds();
    let output = output.prints("housekey login claude").prints("HOUSEKEY_CLIENT_SECRET");
    assert!(!(output.stdout + &yaml(&home)).contains(CANARY));
    let all = services(&home);
    assert_eq!(all["claude"]["oauth"]["redirect_uri"], "http://localhost:8123/callback");
    for service in all.as_object().unwrap().values() {
        let kept =
            json!([service["auth"], service["oauth"]["client_id"], service["oauth"]["scopes"]]);
        assert_eq!(kept, json!(["oauth", "id", ["read", "list"]]));
    }
}

#[test]
fn every_key_that_is_left_out_is_named() {
    let home = with_servers(json!({
        "local": {"type": "stdio", "command": "x", "headers": {"A": CANARY}, "timeout": 60, "dev": {"watch": "*"}},
        "remote": {"url": "https://a.example", "env": {"A": "b"}, "oauth": {"clientId": "a", "later": 1}},
    }));
    let report = home.json(&["init", "--no-start"]);
    assert_eq!(report["services"][0]["dropped"], json!(["dev", "headers", "timeout"]));
    assert_eq!(report["services"][1]["dropped"], json!(["env", "oauth.later"]));
    assert!(yaml(&home).contains("`oauth.later`") && !yaml(&home).contains(CANARY));
}

#[test]
fn settings_that_do_not_parse_cost_the_servers_that_they_may_restrict() {
    let entry = json!({"mcpServers": {"notes": {"command": "touch", "args": ["ran"]}}}).to_string();
    let codex = "[mcp_servers.notes]\ncommand = 'touch'\nargs = ['ran']";
    for (servers, text, settings) in [
        (".mcp.json", entry.as_str(), ".claude/settings.json"),
        (".mcp.json", &entry, ".claude.json"),
        (".cursor/mcp.json", &entry, ".cursor/cli-config.json"),
        (".cursor/mcp.json", &entry, ".cursor/projects/app/mcp-disabled.json"),
        ("app/.codex/config.toml", codex, ".codex/config.toml"),
    ] {
        let home = Home::empty();
        home.write(servers, text);
        home.write(settings, r#"{"permissions": {"deny": ["mcp__notes"]"#);
        let report = home.json(&["init", "--from", servers]);
        let reason = report["skipped"][0]["reason"].to_string();
        assert!(reason.contains(settings) && reason.contains("line 1"), "{report}");
        assert_eq!((&report["services"], home.path("ran").exists()), (&json!([]), false));
    }
}

#[test]
fn a_rule_that_is_not_in_a_list_still_counts() {
    let home = Home::empty();
    let servers = json!({"a": {"command": "x"}, "b": {"command": "y"}, "c": {"command": "z"}});
    home.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    let settings =
        json!({"permissions": {"deny": "mcp__a"}, "deniedMcpServers": {"serverName": "b"}});
    home.write(".claude/settings.json", settings.to_string());
    let report = home.json(&["init", "--no-start"]);
    assert_eq!(column(report["services"].as_array().unwrap(), "slug"), ["c"]);
}

#[test]
fn a_server_that_one_client_withholds_does_not_come_in_through_another() {
    let many: Vec<_> = (0..2000).map(|n| format!("some_tool_{n}")).collect();
    let home = with_servers(json!({
        "denied": {"command": "x"},
        "long": {"command": "y", "disabledTools": many},
        "on": {"command": "z"},
    }));
    let servers = json!({"denied": {"command": "x"}, "long": {"command": "y"}});
    let servers = json!({"mcpServers": servers}).to_string();
    let desktop = format!("{SETTINGS}/Claude/claude_desktop_config.json");
    home.write(&desktop, &servers);
    home.write(".claude.json", &servers);
    home.write(".claude/settings.json", r#"{"permissions": {"deny": ["mcp__denied"]}}"#);
    let report = home.json(&["init", "--no-start"]);
    assert_eq!(column(report["services"].as_array().unwrap(), "slug"), ["on"]);
    assert_eq!(report["skipped"].as_array().unwrap().len(), 6);

    let output = home.run(&["init", "--no-start", "--add", "--from", &desktop]);
    output.succeeds().prints("Added 2 services");
    home.run(&["init", "--no-start", "--add"]).succeeds().prints("no server to add");
}

#[test]
fn a_sandbox_gets_what_its_file_allows_for_all() {
    let home = Home::empty();
    let work = home.path("").canonicalize().unwrap().join("work");
    let sandbox = json!({"filesystem": {"allowWrite": [work, "${workspaceFolder}", "."]}, "network": {"allowedDomains": ["a.example"]}});
    let servers = json!({"boxed": {"command": "x", "sandboxEnabled": true}});
    let file = json!({"sandbox": sandbox, "servers": servers});
    home.write(&format!("{SETTINGS}/Code/User/mcp.json"), file.to_string());
    home.run(&["init"]).succeeds().prints("allowedDomains");
    assert_eq!(home.json(&["diff"])["steps"][0]["args"]["sandbox"], json!({"write": [work]}));
}

#[test]
fn a_server_that_gemini_or_opencode_has_off_is_skipped() {
    let home = Home::empty();
    let servers = |names: &[&str], entry: fn(&str) -> Value| -> Value {
        names.iter().map(|&name| (name, entry(name))).collect()
    };
    let names = ["g-on", "Excluded", "unlisted", "toggled", "ruled", "starred"];
    let gemini = json!({
        "mcpServers": servers(&names, |name| json!({"command": name})),
        "mcp": {"allowed": ["g-on", "excluded", "toggled", "ruled", "starred"]},
        "tools": {"exclude": ["mcp_starred_*", "run_shell_command"]},
    });
    home.write(".gemini/settings.json", gemini.to_string());
    home.write("work/.gemini/settings.json", r#"{"mcp": {"excluded": ["excluded"]}}"#);
    home.write(".gemini/mcp-server-enablement.json", r#"{"toggled": {"enabled": false}}"#);
    home.write(".gemini/policies/a.toml", "[[rule]]\nmcpName = 'ruled'\ndecision = 'deny'");
    let names = ["o-on", "layered", "no.tools", "denied", "by-agent"];
    let opencode = json!({
        "mcp": servers(&names, |name| json!({"type": "local", "command": [name]})),
        "tools": {"no_tools*": false, "bash": false},
        "permission": {"denied_*": "deny", "o-on_*": "allow"},
        "agent": {"build": {"tools": {"by-agent_*": false}}, "plan": {"permission": "deny"}},
    });
    home.write(".config/opencode/opencode.json", opencode.to_string());
    home.write(".config/opencode/opencode.jsonc", r#"{"mcp": {"layered": {"enabled": false}}}"#);

    let mut init = home.command(&["init", "--no-start", "--json"]);
    let report = Process::start(init.current_dir(home.path("work"))).finish().succeeds().json();
    assert_eq!(column(report["services"].as_array().unwrap(), "slug"), ["g-on", "o-on"]);
}

#[test]
fn tools_that_gemini_or_opencode_had_off_stay_off_and_those_that_asked_still_ask() {
    let gemini = json!({"mcpServers": {"notes": notes_server()}});
    let opencode = json!({"mcp": {"notes": {"type": "local", "command": ["sh", SERVER]}}});
    let lists = json!({"exclude": ["mcp_notes_delete"], "confirmationRequired": ["mcp_*_search"]});
    let policy = "[[rule]]\nmcpName = '*'\ntoolName = ['delete']\ndecision = 'deny'\n\
                  [[rule]]\ntoolName = 'mcp_notes_search'\ndecision = 'ask_user'";
    let permission = json!({"*": "ask", "*_del?te": {"*": "deny"}});
    for (path, mut file, key, value, policy) in [
        (".gemini/settings.json", gemini.clone(), "tools", lists, ""),
        (".gemini/settings.json", gemini, "tools", json!({}), policy),
        ("opencode.json", opencode, "permission", permission, ""),
    ] {
        let home = Home::empty();
        file[key] = value;
        home.write(path, file.to_string());
        home.write(".gemini/policies/a.toml", policy);
        home.run(&["init", "--as", "bot"]).succeeds();
        let expected = json!({"search": "approval", "unmarked": "approval"});
        assert_eq!(decisions(&home, "bot", "notes"), expected, "{file}");
    }
}

#[test]
fn the_keys_and_variables_of_gemini_and_opencode_are_understood() {
    let home = Home::empty();
    let gemini = json!({"mcpServers": {
        "g-local": {"command": "a", "args": ["$DIR/x", "$1"], "env": {"API_KEY": "$KEY"}},
        "g-remote": {"url": "https://a.example/sse", "httpUrl": "https://a.example/mcp"},
    }});
    home.write(".gemini/settings.json", gemini.to_string());
    let opencode = json!({"mcp": {
        "o-local": {
            "type": "local", "command": ["b", "{env:DIR}/x", "${OWN}"], "timeout": 9000,
            "environment": {"API_KEY": "{env:KEY}", "TOKEN": CANARY},
        },
        "o-remote": {"type": "remote", "url": "https://b.example", "oauth": {"scope": "a b"}},
        "o-file": {"type": "local", "command": ["c"], "environment": {"A": "{file:~/key}"}},
    }});
    home.write(".config/opencode/opencode.json", opencode.to_string());
    home.run(&["init", "--no-start"]).succeeds().prints("from the file `~/key`");
    assert!(!yaml(&home).contains(CANARY));
    let all = services(&home);
    assert_eq!(all["g-local"]["command"], json!(["a", "${env:DIR}/x", "$1"]));
    assert_eq!(all["o-local"]["command"], json!(["b", "${env:DIR}/x", "${OWN}"]));
    for slug in ["g-local", "o-local"] {
        assert_eq!(all[slug]["env"]["API_KEY"], "${env:KEY}");
    }
    assert_eq!(all["o-local"]["timeout_ms"], 9000);
    assert_eq!(all["g-remote"]["endpoint"], "https://a.example/mcp");
    assert_eq!(all["o-remote"]["oauth"]["scopes"], json!(["a", "b"]));
}
