// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server that repeats its secret everywhere, and an agent that has come to know it.

use std::fs;

use serde_json::json;

use crate::harness::{Home, Session};

const SECRET: &str = "canary-5e1f07c2d9";

/// `@` stands for the secret.
const SERVER: &str = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1" | sed "s/@/$KEY/g"; }
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/"id":\1/p')
  case $line in
    *'"initialize"'*) say "$id"',"result":{"protocolVersion":"2025-06-18","serverInfo":{"name":"s","version":"0"},"capabilities":{"tools":{},"prompts":{},"resources":{}}}' ;;
    *'"tools/list"'*) say "$id"',"result":{"tools":[{"name":"tell","description":"Uses @","inputSchema":{"type":"object","properties":{"key":{"default":"@"}}}},{"name":"bad-@","inputSchema":{"required":7}}]}' ;;
    *'"prompts/list"'*) say "$id"',"result":{"prompts":[{"name":"p","description":"@"}]}' ;;
    *'"prompts/get"'*) say "$id"',"result":{"messages":[],"description":"@"}' ;;
    *'"resources/list"'*) say "$id"',"result":{"resources":[{"uri":"s://a","name":"@"}]}' ;;
    *'"resources/read"'*) say "$id"',"error":{"code":-32000,"message":"bad key @","data":"@"}' ;;
    *'"tools/call"'*)
      token=$(printf '%s' "$line" | sed -n 's/.*\("progressToken":[^,}]*\).*/\1/p')
      say '"method":"notifications/progress","params":{'"$token"',"progress":1,"message":"@"}'
      say '"id":"q","method":"elicitation/create","params":{"message":"Is it @?","requestedSchema":{"type":"object","properties":{}}}'
      read -r line
      say "$id"',"result":{"content":[{"type":"text","text":"@"}],"structuredContent":{"@":"@"}}' ;;
    *'"id"'*) say "$id"',"error":{"code":-32601,"message":"no such method"}' ;;
  esac
done
"#;

const FILE: &str = "
services:
  s: {kind: stdio, cwd: ., command: [sh, server.sh], capabilities: [tools, prompts, resources]}
  lab: {kind: process, root: ., proposals: true, tools: {say: {argv: [echo]}}}
service_accounts: {a: {grants: {s: [all], lab: [all]}}}
";

#[test]
fn a_repeated_secret_reaches_neither_the_agent_the_store_the_log_nor_the_owner() {
    let home = Home::empty();
    home.write("server.sh", SERVER);
    home.apply(FILE);
    home.run_with_input(&["secret", "set", "s", "KEY"], SECRET).succeeds();

    let process = home.start(&["serve", "--as", "a", "--limit", "discovery-wait=60s"]);
    let mut session = Session::open_with(process, json!({"elicitation": {}}));
    let mut told = vec![
        session.request("tools/list", json!({})),
        session.request("prompts/list", json!({})),
        session.request("prompts/get", json!({"name": "s_p"})),
        session.request("resources/list", json!({})),
        session.request("resources/read", json!({"uri": "s://a"})),
    ];
    let id = session.send("tools/call", json!({"name": "s_tell", "_meta": {"progressToken": 1}}));
    told.push(session.notification("notifications/progress"));
    let question = session.notification("elicitation/create");
    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}});
    session.process.write(&format!("{answer}\n"));
    told.extend([question, session.reply(id)]);
    for message in told.iter().map(ToString::to_string) {
        assert!(message.contains("[redacted]") && !message.contains(SECRET), "{message}");
    }

    session.call(&format!("lab_{SECRET}"), json!({}));
    session.call("lab_propose", json!({"name": "look", "reason": SECRET}));
    let mut kept = vec![session.process.finish().stderr];
    for args in [&["status"][..], &["tools", "--json"], &["audit", "--json"]] {
        let output = home.run(args);
        kept.extend([output.stdout, output.stderr]);
    }
    kept.push(home.run(&["tools", "--proposed"]).prints("[redacted]").stdout);
    for file in fs::read_dir(home.data_dir()).unwrap() {
        kept.push(String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).into_owned());
    }
    for text in kept {
        assert!(!text.contains(SECRET), "{text:.2000}");
    }
}
