// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An HTTP server on loopback that answers by a closure and records what it is sent.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use mcp_client::Endpoint;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

pub struct Mock {
    pub origin: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    _serving: AbortOnDropHandle<()>,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub verb: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Mock {
    pub async fn start(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let (log, answer) = (seen.clone(), Arc::new(answer));
        let app = axum::Router::new().fallback(move |verb, uri, headers, body| async move {
            let request = Seen { verb, uri, headers, body };
            let response = answer(&request);
            log.lock().unwrap().push(request);
            response
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let serving = tokio::spawn(async { axum::serve(listener, app).await.unwrap() });
        Self { origin, seen, _serving: AbortOnDropHandle::new(serving) }
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint::new(&format!("{}/mcp", self.origin)).unwrap()
    }

    pub fn all(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn seen(&self, what: &str) -> Vec<Seen> {
        self.all().into_iter().filter(|seen| seen.what() == what).collect()
    }
}

impl Seen {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The JSON-RPC method, or else the HTTP one.
    pub fn what(&self) -> String {
        self.json()["method"].as_str().unwrap_or(self.verb.as_str()).to_owned()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn result(&self, result: Value) -> Response {
        axum::Json(crate::result(&self.json(), result)).into_response()
    }

    pub fn error(&self, http: u16, code: i64, message: &str) -> Response {
        with_status(http, axum::Json(crate::error(&self.json(), code, message)))
    }
}

pub fn status(code: u16) -> Response {
    with_status(code, ())
}

pub fn with_status(code: u16, response: impl IntoResponse) -> Response {
    (StatusCode::from_u16(code).unwrap(), response).into_response()
}

pub fn events(body: impl Into<Body>) -> Response {
    ([("content-type", "text/event-stream")], body.into()).into_response()
}

/// A stream that stays open until its sender is dropped.
pub fn open_events() -> (mpsc::UnboundedSender<String>, Response) {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    sender.send(": open\n\n".to_owned()).unwrap();
    let stream = futures_util::stream::poll_fn(move |task| {
        receiver.poll_recv(task).map(|text| text.map(Ok::<_, Infallible>))
    });
    (sender, events(Body::from_stream(stream)))
}
