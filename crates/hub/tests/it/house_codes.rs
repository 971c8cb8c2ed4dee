// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The stored codes of locks. `cargo xtask interop` uses them on a real Home Assistant.

use serde_json::{Value, json};

use crate::fixture::{Fixture, step};

/// Its one tool fails with a message such as an agent could make many servers repeat.
const SERVER: &str = r#"
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","serverInfo":{"name":"s","version":"0"},"capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"find","inputSchema":{"type":"object"}}]}' ;;
    *) reply='"error":{"code":-32000,"message":"no match for 4710 4711 4712"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
"#;

#[tokio::test]
async fn masking_does_not_point_out_a_stored_code() {
    let fixture = Fixture::new(&["all"]).await;
    let house = json!({"slug": "home", "kind": "house", "url": "http://127.0.0.1", "entities": []});
    fixture.apply(json!([step("service_create", house)])).await;
    let secret = json!({"service": "home", "name": "lock.front", "value": "4711"});
    fixture.admin::<Value>("secret_set", secret).await;
    let server = json!({"slug": "notes", "kind": "stdio", "command": ["sh", "-c", SERVER]});
    fixture.add_service(server, &["all"]).await;

    let error = fixture.call("notes_find", json!({})).await.unwrap_err();
    assert!(error.message().ends_with("4710 4711 4712"), "{error}");
}
