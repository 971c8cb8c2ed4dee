// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The stored codes of locks. `cargo xtask interop` uses them on a real Home Assistant.

use serde_json::{Value, json};

use crate::fixture::{Fixture, failing_server, step};

#[tokio::test]
async fn masking_does_not_point_out_a_stored_code() {
    let fixture = Fixture::new(&["all"]).await;
    let house = json!({"slug": "home", "kind": "house", "url": "http://127.0.0.1", "entities": []});
    fixture.apply(json!([step("service_create", house)])).await;
    let secret = json!({"service": "home", "name": "lock.front", "value": "4711"});
    fixture.admin::<Value>("secret_set", secret).await;
    // A message such as an agent could make many servers repeat.
    let error = json!({"code": -32000, "message": "no match for 4710 4711 4712"});
    let command = failing_server(&json!({"type": "object"}), &error);
    let server = json!({"slug": "notes", "kind": "stdio", "command": command});
    fixture.add_service(server, &["all"]).await;

    let error = fixture.call("notes_find", json!({})).await.unwrap_err();
    assert!(error.message().ends_with("4710 4711 4712"), "{error}");
}
