// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The recorder: fills a store through the binary, and saves it in this version's folder.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use rustix::process::Signal;
use serde_json::{Map, Value, json};
use url::Url;

use super::mocks::{HOUSE_TOKEN, Mocks, WEB};
use super::{Owner, Release, WAITING_ROLES, interface, listing};
use crate::harness::{Home, column, wait_for};

const LISTINGS: &[&str] = &[
    "export",
    "tools",
    "tools --as trusted",
    "tools --as careful",
    "tools --as reader",
    "tools --as idle",
    "tools --proposed",
    "approvals",
    "approvals --all",
    "rules",
    "token list",
    "audit",
    "audit retention",
    "secret list lab",
    "secret list notes",
    "secret list feed",
    "secret list home",
    "secret list later",
    "webhook",
    // It prints the roles that wait.
    "accept laptop",
];

#[test]
#[ignore = "run once, at a release"]
fn record_this_version() {
    let release = Release(Release::folder().join(env!("CARGO_PKG_VERSION")));
    assert!(!release.0.join("store.sql").exists(), "this version has been recorded already");
    let save = |file: &str, text: &str| fs::write(release.0.join(file), text).unwrap();
    let save_json = |file: &str, value: Value| save(file, &format!("{value:#}\n"));

    let mocks = Mocks::start();
    let home = release.home(&mocks).env("HOUSEKEY_LIMITS", "approval-lifetime=36500d");
    let home = home.env("HOUSEKEY_CLIENT_SECRET", "made-up-client-secret");
    release.install_server(&home);
    add_settings(&release, &home);
    save_json("tokens.json", add_tokens(&home));
    add_calls(&release, &home);
    add_interrupted_calls(&home);
    let outcomes = home.audit(&[]);
    let outcomes: BTreeSet<_> = column(&outcomes, "outcome").into_iter().collect();
    assert_eq!(outcomes, hub::Outcome::ALL.iter().map(|outcome| outcome.as_str()).collect());

    save("store.sql", &dump(&home));
    for file in ["housekey.key", "housekey.epoch"] {
        fs::write(release.0.join(file), fs::read(home.data_dir().join(file)).unwrap()).unwrap();
    }
    // From the store itself, so that the tests also show that the dump has lost nothing.
    mocks.go_down();
    fs::remove_file(home.path("server.sh")).unwrap();
    save("exported.yaml", &home.run(&["export"]).succeeds().stdout);
    let listings = LISTINGS.iter().map(|line| json!({"of": line, "is": listing(&home, line)}));
    save_json("listings.json", listings.collect());
    save_json("admin-tools.json", interface::admin_tools());
    save_json("commands.json", json!(interface::commands()));
}

fn add_settings(release: &Release, home: &Home) {
    home.run(&["audit", "retention", "365000"]).succeeds();
    // A change to its service ends an open approval.
    let file = release.text("housekey.yaml");
    home.apply(&file.replace("name: The lab", "name: The old lab"));
    for (service, name, value) in [
        ("lab", "API_KEY", "made-up-lab-key"),
        ("notes", "API_KEY", "made-up-notes-key"),
        ("notes", "WORD", "made-up-word"),
        ("feed", "Authorization", "Bearer made-up-feed-key"),
        ("feed", "QUERY_KEY", "made-up-query-key"),
        ("home", "token", HOUSE_TOKEN),
    ] {
        home.run_with_input(&["secret", "set", service, name], value).succeeds();
    }
    home.call("careful", "lab_wipe", json!({"what": "expired"})).exits(1);
    home.apply(&file);

    let hook = format!("{}/hook/made-up-topic", WEB.replace("//", "//:made-up-password@"));
    home.run(&["webhook", "set", &hook, "--format=ntfy", "--console", WEB]).succeeds();

    let mut login = home.start(&["login", "wiki", "--no-browser", "--client-id=mine"]);
    let page = Url::parse(login.stderr_line("/authorize?").trim()).unwrap();
    let query: HashMap<_, _> = page.query_pairs().collect();
    login.write(&format!("{}?code=made-up&state={}\n", query["redirect_uri"], query["state"]));
    login.finish().succeeds();
}

fn add_tokens(home: &Home) -> Value {
    let mut tokens = Map::new();
    for (name, holder) in [
        ("trusted", "trusted --days=0"),
        ("careful", "careful --days=36500"),
        ("reader", "reader --days=0"),
        ("laptop", "--service=laptop"),
        ("owner", "--owner"),
        ("revoked", "trusted --days=0"),
    ] {
        let issued = listing(home, &format!("token issue {holder}"));
        tokens.insert(name.to_owned(), issued[0]["token"].clone());
    }
    home.run(&["token", "revoke", tokens["revoked"].as_str().unwrap()]).succeeds();
    tokens.into()
}

fn add_calls(release: &Release, home: &Home) {
    let hub = Owner { server: home.listen(&[]), token: release.token("owner") };
    let early = json!({
        "service": "later", "name": "Authorization", "value": "Bearer made-up-early-key",
        "early": true, "origin": WEB,
    });
    hub.admin("secret_set", early);
    drop(release.connect_tunnel(&hub, &release.token("laptop"), "reader: [read_note]"));
    hub.wait_for_tunnel("down");
    let _tunnel = release.connect_tunnel(&hub, &release.token("laptop"), WAITING_ROLES);

    let call = |account, tool: &str, arguments| {
        hub.server.call("/mcp", &release.token(account), tool, arguments).json()
    };
    let ask = |tool: &str, arguments, decision: &str| {
        let reply = call("careful", tool, arguments);
        let id = reply["result"]["_meta"]["housekey/approval"]["id"].as_str();
        listing(home, &format!("{decision} {}", id.unwrap_or_else(|| panic!("{reply}"))));
    };
    for wanted in release.json("calls.json")["approvals"].as_array().unwrap() {
        if wanted["outcome"] == "ok" {
            let arguments = wanted.get("arguments").cloned().unwrap_or(json!({}));
            ask(wanted["tool"].as_str().unwrap(), arguments, "approve");
        }
    }
    ask("lab_wipe", json!({"what": "rejected"}), "reject");
    ask("lab_wipe", json!({"what": "used"}), "approve");
    ask("lab_run", json!({"command": "wc -c /dev/null"}), "approve --always");
    ask("lab_run", json!({"command": "ls lib"}), "approve --always --for=36500d");
    for (account, tool, arguments) in [
        ("careful", "lab_wipe", json!({"what": "used"})),
        ("careful", "lab_wipe", json!({"what": "pending"})),
        ("reader", "lab_say", json!({"text": "hush"})),
        ("reader", "lab_say", json!({"text": 7})),
        ("reader", "lab_wipe", json!({"what": "all"})),
        ("reader", "no_such_tool", json!({})),
        ("trusted", "lab_propose", json!({"name": "disk usage", "reason": "Backups \"fail\""})),
        ("trusted", "lab_fail", json!({})),
        ("trusted", "lab_slow", json!({})),
        ("trusted", "attic_dust", json!({})),
        ("trusted", "feed_whoami", json!({})),
        ("trusted", "wiki_whoami", json!({})),
        ("trusted", "laptop_ask", json!({})),
        ("trusted", "notes_crash", json!({})),
    ] {
        call(account, tool, arguments);
    }
    hub.server.process.signal(Signal::TERM);
    hub.server.process.finish().succeeds();
}

/// One call that its client cancels, and one whose hub is killed.
fn add_interrupted_calls(home: &Home) {
    let wait_for_record = |outcome| {
        wait_for(outcome, || home.audit(&["--tool=notes_hang", "--outcome", outcome]).pop());
    };
    let mut session = home.serve("trusted", &[]);
    let id = session.send_call("notes_hang", json!({}));
    wait_for_record("started");
    session.notify("notifications/cancelled", json!({"requestId": id}));
    wait_for_record("cancelled");
    session.send_call("notes_hang", json!({}));
    wait_for_record("started");
    session.process.signal(Signal::KILL);
    session.process.wait();
}

/// SQL that makes the same database again.
fn dump(home: &Home) -> String {
    let store = home.open_store();
    let texts = |sql: &str| -> Vec<String> {
        let mut query = store.prepare(sql).unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let mut statements =
        texts("SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version");
    statements.push("PRAGMA journal_mode = WAL".to_owned());
    statements.extend(texts("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL"));
    for table in texts("SELECT name FROM sqlite_schema WHERE type = 'table'") {
        let columns =
            texts(&format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"));
        let row = columns.join(" || ', ' || ");
        let rows = texts(&format!("SELECT {row} FROM {table} ORDER BY rowid"));
        assert!(!rows.is_empty(), "the recorder puts nothing in the table `{table}`");
        statements.extend(rows.iter().map(|row| format!("INSERT INTO {table} VALUES ({row})")));
    }
    let sql = statements.join(";\n") + ";\n";
    assert!(!sql.contains(home.path("").to_str().unwrap().trim_end_matches('/')), "{sql}");
    sql
}
