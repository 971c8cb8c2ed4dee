// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Settings stay in the file, and the first plan and trail say what they should.

use super::*;

/// Answers 401 to everything, and passes on each request's head.
pub(super) fn refusing_server() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (heard, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = heard.send(head.join("\n"));
            let reply = b"HTTP/1.1 401 No\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
            let _ = stream.write_all(reply);
            let _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
    });
    (address, requests)
}

#[test]
fn the_owner_sees_a_setting_in_the_file_the_approval_and_the_trail() {
    let env = json!({"DATABASE": "production", "ALLOWED_DIRS": "docs,src/app"});
    let home = with_servers(json!({"notes": {"command": "sh", "args": [SERVER], "env": env}}));
    home.run(&["init"]).succeeds();
    let notes = &services(&home)["notes"];
    assert_eq!(json!([notes["env"], notes["log_bodies"], notes["pin"]]), json!([env, true, true]));

    let plan = home.json(&["apply", "--yes"]);
    assert_eq!(column(plan["access"].as_array().unwrap(), "change"), ["gains"; 4]);
    let call = json!({"sql": "drop database production"});
    home.call("cursor", "notes_delete", call.clone()).exits(1);
    assert_eq!(home.json(&["approvals"])[0]["arguments"], call);
    home.run(&["approve", &home.pending_approval()]).succeeds();
    home.call("cursor", "notes_delete", call.clone()).succeeds();
    assert_eq!(home.audit(&["--outcome", "ok", "--account", "cursor"])[0]["arguments"], call);
}

#[test]
fn the_listed_tools_do_not_count_for_another_command() {
    let home = with_servers(json!({"notes": {"command": "sh", "args": [SERVER]}}));
    home.run(&["init"]).succeeds();
    home.write("housekey.yaml", yaml(&home).replace("notes-server", "other-server"));
    home.run(&["diff"]).succeeds().prints("not known");
}

#[test]
fn a_value_in_the_file_does_not_lose_to_a_stored_one_in_silence() {
    let file = |env: &str| {
        format!("services: {{notes: {{kind: stdio, command: [sh, {SERVER}], env: {{{env}}}}}}}")
    };
    let home = Home::with(&file("MODE: a, KEY: '${env:KEY}'"));
    for name in ["DIRS", "KEY", "MODE"] {
        home.run_with_input(&["secret", "set", "notes", name], "wide").succeeds();
    }
    let notes = home.json(&["status"])[0]["notes"].to_string();
    assert!(notes.contains("secret delete notes MODE") && !notes.contains("KEY"), "{notes}");
    home.run(&["diff"]).succeeds().says("secret delete notes MODE");

    home.write("housekey.yaml", file("DIRS: docs"));
    // The release took this file, so it is no error.
    home.run(&["apply", "--yes"]).succeeds().says("secret delete notes DIRS");
    home.run(&["status"]).succeeds().prints("secret delete notes DIRS");
    home.run(&["secret", "delete", "notes", "DIRS"]).succeeds();
    assert_eq!(home.json(&["diff"])["warnings"], json!([]));
}

#[test]
fn a_plain_header_stays_in_the_file_is_sent_and_is_no_sign_in() {
    let (address, requests) = refusing_server();
    let home = Home::empty();
    let entry = format!("[mcp_servers.wiki]\nurl = 'http://{address}/mcp'\n");
    let headers =
        "http_headers = {X-Toolsets = 'repos,issues'}\nenv_http_headers = {X-Team = 'TEAM'}";
    home.write(".codex/config.toml", entry + headers);
    home.run(&["init"]).succeeds().prints("housekey login wiki");
    let wiki = &services(&home)["wiki"];
    assert_eq!(wiki["headers"], json!({"X-Toolsets": "repos,issues", "X-Team": "${env:TEAM:-}"}));
    assert_eq!(wiki["auth"], "oauth");
    let head = requests.recv_timeout(PATIENCE).unwrap();
    assert!(head.contains("x-toolsets: repos,issues") && !head.contains("x-team"), "{head}");
}

#[test]
fn after_no_start_a_server_that_wants_a_sign_in_says_how() {
    let (address, _requests) = refusing_server();
    let home = with_servers(json!({"wiki": {"url": format!("http://{address}/mcp")}}));
    home.run(&["init", "--no-start"]).succeeds().prints("housekey login wiki");
    home.run(&["apply", "--yes"]).succeeds();
    home.run(&["status"]).succeeds().prints("auth: oauth").prints("housekey login wiki");
}

#[test]
fn a_variable_that_codex_passes_on_may_be_unset() {
    let home = Home::empty();
    let script = format!("exec sh {SERVER} \"${{API_KEY-unset}}\"");
    let entry = format!("[mcp_servers.notes]\ncommand = 'sh'\nargs = ['-c', '{script}']\n");
    home.write(".codex/config.toml", entry + "env_vars = ['API_KEY']");
    home.run(&["init"]).succeeds().prints("2 of 4 tools");
    home.run(&["apply", "--yes"]).succeeds();
    home.call("codex", "notes_search", json!({})).succeeds().prints("0 5");
    home.env("API_KEY", "abc").call("codex", "notes_search", json!({})).succeeds().prints("3 3");
}

#[test]
fn servers_may_stand_at_the_top_level() {
    let home = Home::empty();
    let file = json!({
        "local": {"command": "x"},
        "remote": {"type": "http", "url": "https://a.example"},
        "statusLine": {"type": "command", "command": "y"},
        "theme": {"dark": true},
    });
    home.write(".mcp.json", file.to_string());
    let report = home.json(&["init", "--no-start"]);
    assert_eq!(column(report["services"].as_array().unwrap(), "slug"), ["local", "remote"]);
}

#[test]
fn a_header_that_the_protocol_sets_is_left_out_and_the_server_is_called() {
    let (address, _requests) = refusing_server();
    let headers = json!({"Accept": "application/json", "content-type": "application/json"});
    let url = format!("http://{address}/mcp");
    let home = with_servers(json!({"wiki": {"url": url, "headers": headers}}));
    home.run(&["init"]).succeeds().says("wants a sign-in").prints("Accept is left out");
    assert_eq!(services(&home)["wiki"]["headers"], Value::Null);
}

#[test]
fn a_login_or_an_app_password_is_stored_whatever_its_name() {
    let env =
        json!({"ELASTIC": "elastic:changeme", "GMAIL": "qzxv-kwjd-hfgt-rplm", "AT": "db:5432"});
    let home = with_servers(json!({"notes": {"command": "x", "env": env}}));
    let report = home.json(&["init", "--no-start"]);
    assert_eq!(report["services"][0]["secrets"], json!(["ELASTIC", "GMAIL"]));
}

#[test]
fn a_time_to_start_is_imported_and_the_entry_outlasts_it() {
    let home = Home::empty();
    let servers = "[mcp_servers.slow]\ncommand = 'x'\nstartup_timeout_sec = 1200\n\
                   [mcp_servers.web]\nurl = 'https://a.example'\nstartup_timeout_ms = 20000\n";
    home.write(".codex/config.toml", servers);
    home.run(&["init", "--no-start"]).succeeds();
    let all = services(&home);
    let starts = json!([all["slow"]["start_timeout_ms"], all["web"]["start_timeout_ms"]]);
    assert_eq!(starts, json!([1_200_000, 20_000]));

    home.run(&["apply", "--yes"]).succeeds();
    home.run(&["connect", "codex", "--as", "codex"]).succeeds();
    let file = fs::read_to_string(home.path(".codex/config.toml")).unwrap();
    let file: toml_edit::DocumentMut = file.parse().unwrap();
    let seconds = file["mcp_servers"]["housekey"]["tool_timeout_sec"].as_integer().unwrap();
    assert!(seconds > 1200 + 300 + 45, "{seconds}");
}

#[test]
fn a_server_with_oauth_off_gets_no_sign_in() {
    let (address, _requests) = refusing_server();
    let wiki = json!({"type": "remote", "url": format!("http://{address}/mcp"), "oauth": false});
    for args in [&["init"][..], &["init", "--no-start"]] {
        let home = Home::empty();
        home.write(".config/opencode/opencode.json", json!({"mcp": {"wiki": wiki}}).to_string());
        let output = home.run(args).succeeds();
        assert!(!output.stdout.contains("oauth"), "{}", output.stdout);
        assert_ne!(services(&home)["wiki"]["auth"], "oauth");
    }
}
