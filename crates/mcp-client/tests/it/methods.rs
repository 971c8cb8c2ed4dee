// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Methods of the host's own, in both directions.

use mcp_client::ErrorKind;
use serde::Deserialize;
use serde_json::json;

use crate::options;
use crate::wire::Wire;

#[derive(Debug, Deserialize, PartialEq)]
struct Indexed {
    files: u32,
}

#[tokio::test]
async fn a_call_has_the_hosts_types() {
    let (client, mut wire) = Wire::modern(options()).await;
    let (indexed, request) = tokio::join!(
        client.call::<Indexed>("acme/index", json!({"folder": "a"})),
        wire.answer("acme/index", json!({"resultType": "complete", "files": 3}))
    );
    assert_eq!(indexed.unwrap(), Indexed { files: 3 });
    assert_eq!(request["params"]["folder"], "a");

    let (indexed, _) = tokio::join!(
        client.call::<Indexed>("acme/index", ()),
        wire.answer("acme/index", json!({}))
    );
    let expected = "the server's result is malformed: missing field `files`";
    assert_eq!(indexed.unwrap_err().to_string(), expected);

    let error = client.call::<Indexed>("acme/index", [1]).await.unwrap_err();
    assert_eq!((error.kind(), error.may_have_acted()), (ErrorKind::Invalid, false));
    wire.expect_silence().await;
}

#[tokio::test]
async fn an_empty_result_is_the_unit() {
    let (client, mut wire) = Wire::modern(options()).await;
    let with_meta = json!({"resultType": "complete", "_meta": {"a": 1}});
    for (result, is_empty) in [(json!({}), true), (with_meta, true), (json!({"files": 3}), false)] {
        let (outcome, _) =
            tokio::join!(client.call::<()>("acme/reset", ()), wire.answer("acme/reset", result));
        assert_eq!(outcome.is_ok(), is_empty, "{outcome:?}");
    }
}

#[tokio::test]
async fn a_legacy_server_reaches_only_the_methods_that_the_host_has_added() {
    let options = options().with_method("acme/echo", |params| async { Ok(params.into()) });
    let (_client, mut wire) = Wire::legacy(options).await;
    let request = |method| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"a": 1}});
    wire.send(request("acme/echo")).await;
    assert_eq!(wire.next().await.unwrap()["result"], json!({"a": 1}));
    wire.send(request("acme/other")).await;
    assert_eq!(wire.next().await.unwrap()["error"]["code"], -32601);
}
