// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Cancellation, panics, reports, prompts, paging and change notifications.

use std::sync::Arc;
use std::task::Poll;

use mcp_catalog::{Change, Changes};
use mcp_core::meta;
use serde_json::{Value, json};

use crate::client::{Client, LEGACY, MODERN, finish, poll};
use crate::host::Host;

fn field(messages: &[Value], pointer: &str) -> Vec<Value> {
    messages.iter().filter_map(|message| message.pointer(pointer).cloned()).collect()
}

#[test]
fn a_panic_fails_its_own_call_only() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, LEGACY);
    let mut waiting = client.start("tools/call", json!({"name": "wait"}));
    assert_eq!(client.error_code("tools/call", json!({"name": "panic"})), -32603);
    host.release.cancel();
    assert_eq!(finish(&mut waiting).unwrap()["result"]["content"][0]["text"], "released");
}

#[test]
fn a_cancelled_call_is_dropped_and_gets_no_reply() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, MODERN);
    let mut waiting = client.start("tools/call", json!({"name": "wait"}));
    client.cancel();
    assert_eq!(finish(&mut waiting), None);
    assert_eq!(host.events(), ["ended"]);
}

#[test]
fn a_call_may_outlive_its_cancellation_but_says_nothing_more() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, LEGACY);
    let mut waiting = client.start("tools/call", json!({"name": "outlive"}));
    client.cancel();
    assert_eq!(poll(&mut waiting), Poll::Pending);
    host.release.cancel();
    assert_eq!(finish(&mut waiting), None);
    assert!(client.received().is_empty());
}

#[test]
fn a_result_that_breaks_the_output_schema_is_a_failure() {
    let client = Client::open(&Host::serve().1, MODERN);
    assert_eq!(client.call("rich")["isError"], true);
    let fitting = client.result("tools/call", json!({"name": "rich", "arguments": {"any": 1}}));
    assert_eq!(fitting["structuredContent"], json!({"any": 1}));
}

#[test]
fn progress_needs_a_token_and_must_rise() {
    let client = Client::open(&Host::serve().1, MODERN);
    client.call("report");
    assert!(client.received().is_empty());
    client.result("tools/call", json!({"name": "report", "_meta": {"progressToken": "t"}}));
    let received = client.received();
    assert_eq!(field(&received, "/params/progress"), [1.0, 2.0]);
    assert_eq!(field(&received, "/params/progressToken"), ["t", "t"]);
}

#[test]
fn logs_follow_the_level_of_the_request_or_session() {
    let server = Host::serve().1;
    let client = Client::open(&server, MODERN);
    client.result("tools/call", json!({"name": "report", "_meta": {meta::LOG_LEVEL: "warning"}}));
    assert_eq!(field(&client.received(), "/params/data"), ["loud"]);

    let client = Client::open(&server, LEGACY);
    assert_eq!(client.error_code("logging/setLevel", json!({"level": "shouting"})), -32602);
    client.result("logging/setLevel", json!({"level": "debug"}));
    client.call("report");
    assert_eq!(field(&client.received(), "/params/data"), ["quiet", "loud"]);
}

#[test]
fn a_prompt_is_checked_against_its_list_and_completed() {
    let client = Client::open(&Host::serve().1, MODERN);
    let filled =
        client.result("prompts/get", json!({"name": "greet", "arguments": {"who": "Ada"}}));
    assert_eq!(filled["messages"][0]["content"]["text"], "Ada");
    for params in [
        json!({"name": "greet"}),
        json!({"name": "no"}),
        json!({"name": "greet", "arguments": {"who": 1}}),
    ] {
        assert_eq!(client.error_code("prompts/get", params), -32602);
    }
    let typing = json!({"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "who", "value": "A"}});
    assert_eq!(
        client.result("completion/complete", typing)["completion"]["values"],
        json!(["Ada"])
    );
}

#[test]
fn pages_add_up_to_the_sorted_list() {
    let whole = Client::open(&Host::serve().1, MODERN);
    let paged = Client::open(&Arc::<Host>::default().builder().page_size(2).build(), MODERN);
    for (method, list) in [("tools/list", "tools"), ("prompts/list", "prompts")] {
        let (mut entries, mut cursor) = (Vec::new(), Value::Null);
        while entries.is_empty() || !cursor.is_null() {
            let page = paged.result(method, json!({"cursor": cursor}));
            assert!(matches!(page[list].as_array().unwrap().len(), 1..=2));
            entries.extend(page[list].as_array().unwrap().clone());
            cursor = page["nextCursor"].clone();
        }
        assert!(entries.is_sorted_by_key(|entry| entry["name"].as_str()));
        assert_eq!(json!(entries), whole.result(method, json!({}))[list]);
        for bad in [json!(""), json!("abcd"), json!(2)] {
            assert_eq!(paged.error_code(method, json!({"cursor": bad})), -32602);
        }
    }
}

#[test]
fn a_session_hears_of_lists_once_and_of_what_it_watches() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, LEGACY);
    client.result("resources/subscribe", json!({"uri": "note://1"}));
    assert_eq!(client.error_code("resources/subscribe", json!({"uri": "no://1"})), -32002);
    let changed = |uri: &str| host.changes.notify(&Change::Resource(uri.to_owned()));
    host.changes.notify(&Change::Tools);
    ["note://1", "note://2", "no://1"].into_iter().for_each(changed);
    client.result("resources/unsubscribe", json!({"uri": "note://1"}));
    changed("note://1");
    let heard = field(&client.received(), "/method");
    assert_eq!(heard, ["notifications/tools/list_changed", "notifications/resources/updated"]);
}

#[test]
fn a_subscription_is_acknowledged_filtered_and_ended() {
    let (host, server) = Host::serve();
    let client = Client::open(&server, MODERN);
    let wanted =
        json!({"promptsListChanged": true, "resourceSubscriptions": ["note://1", "no://1"]});
    let mut listening = client.start("subscriptions/listen", json!({"notifications": wanted}));
    host.changes.notify(&Change::Tools);
    host.changes.notify(&Change::Prompts);

    let received = client.received();
    let agreed = json!({"promptsListChanged": true, "resourceSubscriptions": ["note://1"]});
    assert_eq!(received[0]["params"]["notifications"], agreed);
    assert_eq!(field(&received[1..], "/method"), ["notifications/prompts/list_changed"]);
    assert!(received.iter().all(|message| message["params"]["_meta"][meta::SUBSCRIPTION_ID] == 1));

    client.session.close();
    assert_eq!(finish(&mut listening).unwrap()["result"]["_meta"][meta::SUBSCRIPTION_ID], 1);
    host.changes.notify(&Change::Prompts);
    assert!(client.received().is_empty());
}

#[test]
fn a_host_can_tell_each_caller_only_of_its_own_changes() {
    let host = Arc::<Host>::default();
    let by_caller = [Arc::new(Changes::new()), Arc::new(Changes::new())];
    let weak = by_caller.each_ref().map(Arc::downgrade);
    let changes_of = move |caller: &usize| weak[*caller].upgrade().unwrap();
    let server = host.builder().changes_by_caller(changes_of).build();
    let with_session = Client::new(&server, 0, LEGACY, json!({})).greet();
    let stateless = Client::new(&server, 1, MODERN, json!({}));
    let wanted = json!({"notifications": {"toolsListChanged": true}});
    let listening = stateless.start("subscriptions/listen", wanted);
    stateless.received();

    host.changes.notify(&Change::Tools);
    for (changes, heard) in by_caller.iter().zip([[1, 0], [0, 1]]) {
        changes.notify(&Change::Tools);
        assert_eq!([with_session.received().len(), stateless.received().len()], heard);
    }

    assert_eq!(by_caller.each_ref().map(Arc::strong_count), [2, 2]);
    with_session.session.close();
    drop(listening);
    assert_eq!(by_caller.each_ref().map(Arc::strong_count), [1, 1]);
}

#[test]
fn watched_resources_are_limited() {
    let server = Arc::<Host>::default().builder().max_watched_resources(1).build();
    let client = Client::open(&server, LEGACY);
    client.result("resources/subscribe", json!({"uri": "note://1"}));
    client.result("resources/subscribe", json!({"uri": "note://1"}));
    assert_eq!(client.error_code("resources/subscribe", json!({"uri": "note://2"})), -32602);
}
