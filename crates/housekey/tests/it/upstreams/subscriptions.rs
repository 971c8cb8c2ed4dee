// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A subscription lasts as long as the grant on its resource.

use serde_json::json;

use crate::harness::Home;

/// Its tool announces a change to both of its resources.
const SERVER: &str = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/"id":\1/p')
  case $line in
    *'"initialize"'*) say "$id"',"result":{"protocolVersion":"2025-06-18","serverInfo":{"name":"s","version":"0"},"capabilities":{"tools":{},"resources":{"subscribe":true}}}' ;;
    *'"tools/list"'*) say "$id"',"result":{"tools":[{"name":"change","inputSchema":{"type":"object"}}]}' ;;
    *'"resources/list"'*) say "$id"',"result":{"resources":[{"uri":"s://a","name":"a"},{"uri":"s://b","name":"b"}]}' ;;
    *'"resources/subscribe"'*) say "$id"',"result":{}' ;;
    *'"tools/call"'*)
      for name in a b; do say '"method":"notifications/resources/updated","params":{"uri":"s://'$name'"}'; done
      say "$id"',"result":{"content":[]}' ;;
    *'"id"'*) say "$id"',"error":{"code":-32601,"message":"no such method"}' ;;
  esac
done
"#;

fn file(role: &str) -> String {
    format!(
        "services:
  s:
    kind: stdio
    cwd: .
    command: [sh, server.sh]
    capabilities: [tools, resources]
    roles: {{some: {{tools: [change], resources: ['s://b']}}}}
service_accounts: {{a: {{grants: {{s: [{role}]}}}}}}"
    )
}

#[test]
fn a_subscription_ends_with_its_grant() {
    let home = Home::empty();
    home.write("server.sh", SERVER);
    home.apply(&file("all"));
    let mut session = home.serve("a", &["--limit", "discovery-wait=60s"]);
    for uri in ["s://a", "s://b"] {
        let reply = session.request("resources/subscribe", json!({"uri": uri}));
        assert!(reply["result"].is_object(), "{reply}");
    }

    // The second round under `some` shows that no update of `a` came late in the first.
    let rounds = [("all", &["s://a", "s://b"][..]), ("some", &["s://b"]), ("some", &["s://b"])];
    for (role, expected) in rounds {
        home.apply(&file(role));
        session.call("s_change", json!({}));
        let mut next = || session.notification("notifications/resources/updated");
        let mut told: Vec<_> = expected.iter().map(|_| next()["params"]["uri"].clone()).collect();
        told.sort_by_key(ToString::to_string);
        assert_eq!(told, expected, "{role}");
    }
}
