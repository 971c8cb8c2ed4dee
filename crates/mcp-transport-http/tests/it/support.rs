// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use mcp_catalog::{Error, Object, Progress, Question};
use mcp_core::{Server, Tasks};
use mcp_registry::{Call, Command, Registry};
use mcp_transport_http::{Body, Endpoint, Rejection, Transport};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::sleep;

pub type Post = Request<Full<Bytes>>;

/// An endpoint whose caller is the `Authorization` header.
#[derive(Clone)]
pub struct Host {
    pub endpoint: Endpoint<String>,
    pub tools: Registry<String>,
    log: Log,
}

type Log = Arc<Mutex<Vec<&'static str>>>;

/// Logs `stopped` if it is dropped before it logs `finished`.
struct Watch(Log, &'static str);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.lock().unwrap().push(self.1);
    }
}

/// Takes `s` seconds, with progress before and after.
async fn work(log: Log, arguments: Object, call: Call<String>) -> String {
    log.lock().unwrap().push("began");
    let mut watch = Watch(log, "stopped");
    call.progress(Progress::new(1));
    sleep(seconds(arguments["s"].as_u64().unwrap())).await;
    call.progress(Progress::new(2));
    watch.1 = "finished";
    format!("took {}", arguments["s"])
}

async fn ask(call: Call<String>) -> Result<String, Error> {
    Ok(call.ask("roots", Question::roots()).await?.roots().collect())
}

async fn chatter(call: Call<String>) -> &'static str {
    (1..=1000).for_each(|step| call.progress(Progress::new(step)));
    "done"
}

impl Host {
    pub fn new(transport: Transport) -> Self {
        let (tools, log) = (Registry::<String>::default(), Log::default());
        let read = |name| Command::new(name).read_only();
        for command in [read("read"), Command::new("write"), read("job").task()] {
            let log = log.clone();
            tools
                .add_raw(command.timeout(seconds(300)), move |args, call| {
                    work(log.clone(), args, call)
                })
                .unwrap();
        }
        let mirrored = json!({"type": "object", "properties": {"room": {"type": "string", "x-mcp-header": "Room"}}});
        tools
            .add_raw(
                read("who").input_schema(mirrored),
                |_, call| async move { call.caller().clone() },
            )
            .unwrap();
        tools.add(read("ask"), ask).unwrap();
        tools.add(read("chatter"), chatter).unwrap();

        let server = Server::builder("host", "1", tools.clone(), tools.clone());
        let server = server.tasks(Tasks::new().lifetime(seconds(200))).build();
        let identify = |request: &Parts| match request.headers.get("authorization") {
            Some(name) => Ok(name.to_str().unwrap().to_owned()),
            None => Err(Rejection::unauthorized("say who you are")),
        };
        Self { endpoint: transport.endpoint(server, identify), tools, log }
    }

    pub fn log(&self) -> Vec<&'static str> {
        self.log.lock().unwrap().clone()
    }

    pub async fn send(&self, request: Post) -> Response<Body> {
        self.endpoint.handle(request).await
    }

    pub async fn status(&self, request: Post) -> StatusCode {
        self.send(request).await.status()
    }

    /// The status and the body, which must be plain JSON.
    pub async fn json(&self, request: Post) -> (StatusCode, Value) {
        let response = self.send(request).await;
        (response.status(), json_of(response).await)
    }

    pub async fn stream(&self, request: Post) -> Stream {
        Stream::of(self.send(request).await)
    }

    /// Sends on a task of its own. Aborting that is hanging up.
    pub async fn start(&self, request: Post) -> JoinHandle<Response<Body>> {
        let host = self.clone();
        let task = tokio::spawn(async move { host.send(request).await });
        tokio::task::yield_now().await;
        task
    }

    pub async fn open(&self, caller: &str, revision: &str) -> Session {
        let response = self.send(initialize(revision).with("authorization", caller)).await;
        let id = response.headers()["mcp-session-id"].to_str().unwrap().to_owned();
        Session { id, caller: caller.to_owned() }
    }
}

pub struct Session {
    pub id: String,
    caller: String,
}

impl Session {
    pub fn post(&self, message: Value) -> Post {
        post(message).with("mcp-session-id", &self.id).with("authorization", &self.caller)
    }

    pub fn ping(&self) -> Post {
        self.post(rpc("ping", json!({})))
    }

    pub fn bare(&self, method: Method) -> Post {
        let mut request = self.ping().map(|_| Full::default());
        *request.method_mut() = method;
        request
    }
}

pub trait Headers {
    fn with(self, name: &'static str, value: &str) -> Self;
    fn without(self, name: &str) -> Self;
}

impl<B> Headers for Request<B> {
    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers_mut().insert(name, value.parse().unwrap());
        self
    }

    fn without(mut self, name: &str) -> Self {
        self.headers_mut().remove(name);
        self
    }
}

pub fn post(body: impl ToString) -> Post {
    let request = Request::post("/mcp").body(Full::from(body.to_string())).unwrap();
    request
        .with("host", "localhost")
        .with("authorization", "ada")
        .with("content-type", "application/json")
        .with("accept", "application/json, text/event-stream")
}

pub fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

pub fn initialize(revision: &str) -> Post {
    post(rpc("initialize", json!({"protocolVersion": revision, "capabilities": {"roots": {}}})))
}

pub fn call(name: &str, seconds: u64) -> Value {
    let takes_time = matches!(name, "read" | "write" | "job");
    rpc(
        "tools/call",
        json!({"name": name, "arguments": if takes_time { json!({"s": seconds}) } else { json!({}) }}),
    )
}

pub fn with_progress(mut message: Value) -> Value {
    message["params"]["_meta"]["progressToken"] = "p".into();
    message
}

pub fn listen() -> Post {
    stateless(rpc("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}})))
}

/// A request of 2026-07-28, with all of its headers.
pub fn stateless(mut message: Value) -> Post {
    message["params"]["_meta"][mcp_core::meta::PROTOCOL_VERSION] = "2026-07-28".into();
    let capabilities = &mut message["params"]["_meta"][mcp_core::meta::CLIENT_CAPABILITIES];
    if capabilities.is_null() {
        *capabilities = json!({});
    }
    let request = post(&message)
        .with("mcp-protocol-version", "2026-07-28")
        .with("mcp-method", message["method"].as_str().unwrap());
    message["params"]["name"]
        .as_str()
        .into_iter()
        .fold(request, |request, name| request.with("mcp-name", name))
}

pub async fn json_of(response: Response<Body>) -> Value {
    assert_eq!(response.headers()["content-type"], "application/json");
    serde_json::from_slice(&response.into_body().collect().await.unwrap().to_bytes()).unwrap()
}

pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap()
}

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Server-sent events. In process, each frame of the body is one event.
pub struct Stream {
    body: Body,
    pub last_id: Option<String>,
}

impl Stream {
    pub fn of(response: Response<Body>) -> Self {
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        assert_eq!(response.headers()["x-accel-buffering"], "no");
        Self { body: response.into_body(), last_id: None }
    }

    pub async fn event(&mut self) -> Option<String> {
        let frame = self.body.frame().await?.unwrap().into_data().unwrap();
        let event = str::from_utf8(&frame).unwrap().strip_suffix("\n\n").unwrap().to_owned();
        let id = event.lines().find_map(|line| line.strip_prefix("id: "));
        self.last_id = id.map(str::to_owned).or(self.last_id.take());
        Some(event)
    }

    /// The next message, past comments and empty events.
    pub async fn message(&mut self) -> Option<Value> {
        let mut data = None;
        for _ in 0..100 {
            data = self
                .event()
                .await?
                .lines()
                .find_map(|line| line.strip_prefix("data: "))
                .map(serde_json::from_str);
            if data.is_some() {
                break;
            }
        }
        Some(data.unwrap().unwrap())
    }

    pub async fn rest(mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.message().await {
            messages.push(message);
        }
        messages
    }
}
