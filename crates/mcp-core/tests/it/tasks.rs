// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tasks extension.

use std::future::{pending, ready};
use std::task::{Context as Waking, Poll, Waker};
use std::time::Duration;

use mcp_catalog::{
    BoxFuture, Cancellation, Context, Dispatch, Error, Progress, ToolCall, ToolList, ToolResult,
    ToolSpec,
};
use mcp_core::{Message, Server, Task, Tasks};
use serde_json::{Value, json};

use crate::client::{Client, ELAPSED, LEGACY, MODERN, finish};
use crate::host::form;

type User = &'static str;
type Running = BoxFuture<'static, ()>;

/// Its calls end once the signal is raised.
struct Jobs(Cancellation);

impl Dispatch<User> for Jobs {
    async fn call(&self, call: ToolCall, context: Context<User>) -> Result<ToolResult, Error> {
        if call.name() != "plain" {
            context.start_task()?;
        }
        match call.name() {
            "ask" => {
                let first = context.ask("word", form()).await?;
                let second = context.ask("word", form()).await?;
                return Ok(ToolResult::structured(json!([
                    first.value("word"),
                    second.value("word")
                ])));
            }
            "large" => return Ok(ToolResult::text("x".repeat(30_000))),
            "outlive" => context.outlive_cancellation(),
            "panic" => panic!("on purpose"),
            _ => context.progress(Progress::new(1).with_total(4)),
        }
        self.0.cancelled().await;
        Ok(ToolResult::text("done"))
    }
}

fn serve(tasks: Option<Tasks<User>>) -> (Server<User>, Cancellation) {
    let names = ["wait", "plain", "ask", "large", "outlive", "panic"];
    let tools = names.map(|name| ToolSpec::new(name, json!({"type": "object"})).unwrap());
    let release = Cancellation::new();
    let builder =
        Server::builder("jobs", "1", ToolList::new(tools).unwrap(), Jobs(release.clone()));
    let builder = match tasks {
        Some(tasks) => builder.tasks(tasks),
        None => builder,
    };
    (builder.build(), release)
}

fn capabilities() -> Value {
    json!({"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}})
}

fn connect(server: &Server<User>, user: User) -> Client<User> {
    Client::new(server, user, MODERN, capabilities())
}

fn poll<T>(future: impl Future<Output = T>) -> Poll<T> {
    std::pin::pin!(future).poll(&mut Waking::from_waker(Waker::noop()))
}

/// Returns the parameters that name the new task, and the task.
fn create(client: &Client<User>, tool: &str) -> (Value, Task) {
    let json = client.message("tools/call", json!({"name": tool})).to_string();
    let mut work = client.handle(Message::parse(json.as_bytes())).unwrap();
    let Poll::Ready(Some(mut reply)) = poll(&mut work) else { panic!("no reply") };
    // As a transport does when the client hangs up.
    work.cancellation().cancel();
    let created: Value = serde_json::from_slice(reply.json()).unwrap();
    assert_eq!(created["result"]["resultType"], "task", "{created}");
    (json!({"taskId": created["result"]["taskId"]}), reply.take_task().unwrap())
}

fn start(client: &Client<User>, tool: &str) -> (Value, Running) {
    let (id, task) = create(client, tool);
    (id, Box::pin(task.run(|_| pending::<()>())))
}

fn get(client: &Client<User>, id: &Value) -> Value {
    client.result("tasks/get", id.clone())
}

#[test]
fn a_task_outlasts_its_request_and_keeps_its_result() {
    let (server, release) = serve(Some(Tasks::new()));
    let client = connect(&server, "ada");
    ELAPSED.set(Duration::from_millis(1_709_251_199_250));
    let (id, mut task) = start(&client, "wait");
    client.cancel();
    assert!(poll(&mut task).is_pending());
    let working = get(&connect(&server, "ada"), &id);
    assert_eq!(
        (&working["status"], &working["statusMessage"]),
        (&json!("working"), &json!("1 of 4"))
    );

    ELAPSED.set(ELAPSED.get() + Duration::from_secs(1));
    release.cancel();
    assert!(poll(&mut task).is_ready());
    let done = get(&client, &id);
    assert_eq!(done["result"]["content"][0]["text"], "done");
    assert_eq!(done["createdAt"], "2024-02-29T23:59:59.250Z");
    assert_eq!(done["lastUpdatedAt"], "2024-03-01T00:00:00.250Z");
    assert_eq!(client.received(), [] as [Value; 0]);
}

#[test]
fn both_sides_must_have_the_extension() {
    let call = json!({"name": "wait"});
    let (server, _) = serve(None);
    let client = connect(&server, "ada");
    assert_eq!(client.result("server/discover", json!({}))["capabilities"].get("extensions"), None);
    assert_eq!(client.error_code("tasks/get", json!({"taskId": "a"})), -32601);
    assert_eq!(client.error_code("tools/call", call.clone()), -32603);

    let (server, _) = serve(Some(Tasks::new()));
    let client = Client::new(&server, "ada", MODERN, json!({}));
    assert_eq!(client.error_code("tools/call", call), -32021);
    let client = Client::new(&server, "ada", LEGACY, capabilities()).greet();
    assert_eq!(client.call("wait")["isError"], true);
    assert_eq!(client.error_code("tasks/get", json!({"taskId": "a"})), -32601);
}

#[test]
fn a_task_exists_only_for_its_owner() {
    let (server, _) = serve(Some(Tasks::new()));
    let (mut id, mut task) = start(&connect(&server, "ada"), "wait");
    id["inputResponses"] = json!({});
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_eq!(connect(&server, "ADA").error_code(method, id.clone()), -32602);
    }
    assert!(poll(&mut task).is_pending());

    let (server, _) =
        serve(Some(Tasks::new().same_owner(|a: &User, b: &User| a.eq_ignore_ascii_case(b))));
    let (id, _task) = start(&connect(&server, "ada"), "wait");
    assert_eq!(get(&connect(&server, "ADA"), &id)["status"], "working");
    assert_eq!(connect(&server, "bob").error_code("tasks/get", id), -32602);
}

#[test]
fn a_repeated_answer_does_not_answer_the_next_question() {
    let (server, _) = serve(Some(Tasks::new()));
    let client = connect(&server, "ada");
    let (id, mut task) = start(&client, "ask");
    for word in ["one", "two"] {
        let asking = get(&client, &id);
        assert_eq!(asking["status"], "input_required");
        let key = asking["inputRequests"].as_object().unwrap().keys().next().unwrap();
        let mut update = id.clone();
        update["inputResponses"] = json!({key: {"action": "accept", "content": {"word": word}}});
        client.result("tasks/update", update.clone());
        assert_eq!(poll(&mut task).is_ready(), word == "two");
        client.result("tasks/update", update);
    }
    assert_eq!(get(&client, &id)["result"]["structuredContent"], json!(["one", "two"]));
}

#[test]
fn the_status_says_how_a_task_really_ended() {
    for (tool, status) in [("wait", "cancelled"), ("ask", "cancelled"), ("outlive", "completed")] {
        let (server, release) = serve(Some(Tasks::new()));
        let client = connect(&server, "ada");
        let (id, mut task) = start(&client, tool);
        client.result("tasks/cancel", id.clone());
        release.cancel();
        assert!(poll(&mut task).is_ready());
        assert_eq!(get(&client, &id)["status"], status, "{tool}");
    }
    let client = connect(&serve(Some(Tasks::new())).0, "ada");
    let (id, task) = start(&client, "panic");
    assert!(poll(task).is_ready());
    assert_eq!(get(&client, &id)["error"]["code"], -32603);
}

#[test]
fn a_call_that_is_no_task_is_cancelled_as_any_other() {
    let client = connect(&serve(Some(Tasks::new())).0, "ada");
    let mut work = client.start("tools/call", json!({"name": "plain"}));
    client.cancel();
    assert_eq!(finish(&mut work), None);
}

#[test]
fn the_timer_and_an_abort_stop_a_task() {
    let client = connect(&serve(Some(Tasks::new().lifetime(Duration::from_secs(9)))).0, "ada");
    let expire = |lifetime: Duration| {
        assert_eq!(lifetime.as_secs(), 9);
        ready(())
    };
    assert!(poll(create(&client, "wait").1.run(expire)).is_ready());
    let (_, task) = start(&client, "wait");
    client.session.abort();
    assert!(poll(task).is_ready());
}

#[test]
fn number_and_age_are_bounded() {
    let (server, _) = serve(Some(Tasks::new().max_tasks(3, 2)));
    let (ada, bob) = (connect(&server, "ada"), connect(&server, "bob"));
    let is_full = |client: &Client<User>| {
        client.request("tools/call", json!({"name": "wait"}))["error"]["message"]
            == "there are too many tasks: try later"
    };
    let ((id, oldest), _second) = (start(&ada, "wait"), start(&ada, "wait"));
    assert!(is_full(&ada) && !is_full(&bob));
    let _third = start(&bob, "wait");
    assert!(is_full(&bob));

    ELAPSED.set(Duration::from_secs(3600));
    assert_eq!(get(&ada, &id)["status"], "working");
    ELAPSED.set(Duration::from_secs(3601));
    assert_eq!(ada.error_code("tasks/get", id), -32602);
    assert!(poll(oldest).is_ready() && !is_full(&ada));
}

#[test]
fn memory_is_bounded() {
    let (server, _) = serve(Some(Tasks::new().max_bytes(80_000, 50_000)));
    let statuses = ["ada", "ada", "bob", "eve"].map(|user| {
        let client = connect(&server, user);
        let (id, task) = start(&client, "large");
        assert!(poll(task).is_ready());
        get(&client, &id)["status"].clone()
    });
    assert_eq!(statuses, ["completed", "failed", "completed", "failed"]);
    let call = json!({"name": "wait", "arguments": {"text": "x".repeat(30_000)}});
    assert_eq!(connect(&server, "eve").error_code("tools/call", call), -32603);
}
