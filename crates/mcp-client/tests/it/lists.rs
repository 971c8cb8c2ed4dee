// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Lists from servers that page badly or offer what cannot be used.

use mcp_client::ErrorKind;
use serde_json::{Value, json};

use crate::wire::Wire;
use crate::{error, options, options_with};

fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

fn page(names: &[&str], cursor: Value) -> Value {
    json!({"tools": names.iter().copied().map(tool).collect::<Value>(), "nextCursor": cursor})
}

#[tokio::test]
async fn an_empty_cursor_is_followed_and_a_repeated_one_ends_the_list() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let (listing, ()) = tokio::join!(client.list_tools(), async {
        wire.answer("tools/list", page(&["b"], json!(""))).await;
        let second = wire.answer("tools/list", page(&[], json!("x"))).await;
        assert_eq!(second["params"]["cursor"], "");
        wire.answer("tools/list", page(&["a", "b"], json!("x"))).await;
    });
    let listing = listing.unwrap();
    assert_eq!(listing.items.iter().map(|tool| tool.name()).collect::<Vec<_>>(), ["b", "a"]);
}

#[tokio::test]
async fn an_empty_cursor_that_is_refused_was_the_end() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let (listing, ()) = tokio::join!(client.list_tools(), async {
        wire.answer("tools/list", page(&["a"], json!(""))).await;
        let request = wire.expect("tools/list").await;
        wire.send(error(&request, -32602, "bad cursor")).await;
    });
    assert_eq!(listing.unwrap().items.len(), 1);
}

#[tokio::test]
async fn an_endless_list_is_an_error() {
    for (pages, entries, unit) in [(3, 100, "3 pages"), (100, 2, "2 entries")] {
        let options = options_with(|limits| (limits.pages, limits.list_entries) = (pages, entries));
        let (client, mut wire) = Wire::legacy(options).await;
        let (listing, ()) = tokio::join!(client.list_tools(), async {
            for cursor in ["1", "2", "3"] {
                wire.answer("tools/list", page(&[cursor], json!(cursor))).await;
            }
        });
        let error = listing.unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(unit), "{error}");
    }
}

#[tokio::test]
async fn a_bad_entry_costs_only_itself() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let good = json!({"name": "a.b c", "inputSchema": {"type": "object"}, "x-new": [1]});
    let list = json!({"name": "list", "inputSchema": {"type": "array"}});
    let tools = json!({"tools": [7, {"inputSchema": {}}, list, good]});
    let (listing, _) = tokio::join!(client.list_tools(), wire.answer("tools/list", tools));
    let listing = listing.unwrap();
    assert_eq!(json!(listing.items), json!([good]));
    assert_eq!(listing.skipped.len(), 3);
    assert!(listing.skipped[2].reason.contains("input schema of `list`"));

    let null = json!({"prompts": null});
    let (listing, _) = tokio::join!(client.list_prompts(), wire.answer("prompts/list", null));
    assert!(listing.unwrap().items.is_empty());
}

#[tokio::test]
async fn a_sloppy_schema_is_mended_where_its_meaning_is_plain() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let with = |a: Value| json!({"type": "object", "properties": {"a": a}});
    let object = json!({"type": "object"});
    let draft_4 =
        json!({"minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false});
    let mut declared = with(draft_4.clone());
    declared["$schema"] = "http://json-schema.org/draft-04/schema#".into();
    let cases = [
        (Value::Null, Some(object.clone())),
        (json!({"properties": {"a": {}}}), Some(with(json!({})))),
        (json!({"type": "object", "properties": [], "required": null}), Some(object)),
        (with(draft_4), Some(with(json!({"exclusiveMinimum": 0, "maximum": 9})))),
        (declared.clone(), Some(declared)),
        (
            with(json!({"required": true, "title": null, "default": null, "writeOnly": true})),
            Some(json!({
                "type": "object",
                "properties": {"a": {"default": null, "writeOnly": true}},
                "required": ["a"],
            })),
        ),
        (
            with(
                json!({"items": [{"pattern": "^a$"}, {"pattern": r"^(?P<x>a)\Z"}], "additionalItems": false}),
            ),
            Some(with(json!({"prefixItems": [{"pattern": "^a$"}, {}], "items": false}))),
        ),
        (json!({"type": "string"}), None),
    ];
    for (sent, expected) in cases {
        let tools = json!({"tools": [{"name": "t", "inputSchema": sent}]});
        let (listing, _) = tokio::join!(client.list_tools(), wire.answer("tools/list", tools));
        let read = listing.unwrap().items.pop().map(|tool| tool.input_schema().json().clone());
        assert_eq!(read, expected, "{sent}");
    }
}

#[tokio::test]
async fn nulls_for_absent_fields_are_dropped_and_unknown_fields_kept() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let argument = json!({"name": "a", "required": null});
    let sent = json!({"name": "p", "description": null, "arguments": [argument], "x-new": null});
    let answer = wire.answer("prompts/list", json!({"prompts": [sent]}));
    let (listing, _) = tokio::join!(client.list_prompts(), answer);
    let expected = json!({"name": "p", "arguments": [{"name": "a"}], "x-new": null});
    assert_eq!(json!(listing.unwrap().items), json!([expected]));
}

#[tokio::test]
async fn a_long_page_is_read_as_a_short_one_is() {
    // Around the lengths from which a page stays text, and from which another thread reads it.
    for count in [3, 400, 6000] {
        let (client, mut wire) = Wire::legacy(options()).await;
        let mut tools: Vec<_> = (0..count).map(|number| tool(&format!("tool_{number}"))).collect();
        let usable = json!(tools);
        tools.extend([tool("tool_0"), json!("no object"), json!({"inputSchema": {}})]);
        let (listing, ()) = tokio::join!(client.list_tools(), async {
            wire.answer("tools/list", json!({"tools": tools, "nextCursor": 7})).await;
            let next = wire.answer("tools/list", json!({"tools": null, "pad": usable})).await;
            assert_eq!(next["params"]["cursor"], 7);
        });
        let listing = listing.unwrap();
        assert_eq!(json!(listing.items), usable);
        let skipped = listing.skipped.iter().map(|skipped| &skipped.entry);
        assert!(skipped.eq(&tools[count + 1..]));

        let (listing, _) =
            tokio::join!(client.list_tools(), wire.answer("tools/list", json!({"pad": usable})));
        assert!(listing.unwrap_err().to_string().contains("gave no list of `tools`"));
    }
}

#[tokio::test]
async fn a_long_result_beside_a_list_is_not_taken_for_its_page() {
    let (client, mut wire) = Wire::legacy(options()).await;
    let long = json!({"tools": [tool("a")], "pad": "x".repeat(64 << 10)});
    let mut listing = std::pin::pin!(client.list_tools());
    tokio::select! {
        _ = &mut listing => panic!("nothing has answered the list"),
        _ = wire.expect("tools/list") => {}
    }
    let (result, _) = tokio::join!(
        client.send(mcp_client::Request::new("own")),
        wire.answer("own", long.clone())
    );
    assert_eq!(json!(result.unwrap()), long);
}

#[tokio::test]
async fn a_page_of_any_length_may_have_half_a_pair_and_is_as_limited_in_depth() {
    for pad in [0, 64 << 10] {
        for (depth, is_readable) in [(123, true), (124, false)] {
            let (client, mut wire) = Wire::legacy(options()).await;
            let (listing, ()) = tokio::join!(client.list_tools(), async {
                let id = wire.expect("tools/list").await["id"].clone();
                let mut entry = tool("a");
                entry["description"] = "HALF".into();
                entry["deep"] = (0..depth).fold(Value::Null, |inner, _| json!([inner]));
                let result = json!({"tools": [entry], "pad": "x".repeat(pad)});
                let reply = json!({"jsonrpc": "2.0", "id": id, "result": result, "error": null});
                wire.send(reply.to_string().replace("HALF", r"\ud83d")).await;
            });
            let description = listing.map(|it| it.items[0].description().map(str::to_owned));
            let expected = is_readable.then(|| Some("\u{FFFD}".to_owned()));
            assert_eq!(description.ok(), expected, "{pad} {depth}");
        }
    }
}
