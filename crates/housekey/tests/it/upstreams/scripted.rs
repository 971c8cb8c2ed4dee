// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The service `s`, whose server lists and answers what a test has written down.

use std::fs;

use serde_json::{Value, json};

use crate::harness::Home;

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/scripted-server.sh");

/// `s` has `more` settings and the one `tool`, named `t`, which answers `done`. The account `a`
/// holds `roles`.
pub fn home_with(mut tool: Value, more: &str, roles: &str) -> Home {
    let home = Home::empty();
    tool["name"] = "t".into();
    home.write("tools.json", json!([tool]).to_string());
    answer_with(&home, &json!({"content": [{"type": "text", "text": "done"}]}));
    home.apply(&format!(
        "services: {{s: {{kind: stdio, cwd: ., command: [sh, {SERVER:?}], {more}}}}}\n\
         service_accounts: {{a: {{grants: {{s: [{roles}]}}}}}}"
    ));
    home
}

pub fn answer_with(home: &Home, result: &Value) {
    home.write("result.json", result.to_string());
}

/// The lines of one of the server's files.
pub fn lines(home: &Home, file: &str) -> Vec<String> {
    fs::read_to_string(home.path(file)).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// The arguments of each call that has reached the server.
pub fn calls(home: &Home) -> Vec<Value> {
    let received = lines(home, "received");
    let messages = received.iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let calls = messages.filter(|message| message["method"] == "tools/call");
    calls.map(|call| call["params"]["arguments"].clone()).collect()
}
