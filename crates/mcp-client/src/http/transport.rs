// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Sends each message as one POST. Before 2026-07-28 they all carry the id of one session.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use mcp_catalog::BoxFuture;
use mcp_core::code::UNSUPPORTED_VERSION;
use mcp_core::headers::{self, METHOD, MirroredArgument, NAME, PROTOCOL_VERSION, SESSION_ID};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::Url;

use super::client::{HttpClient, HttpRequest, Response};
use super::response::{describe_refusal, is_event_stream};
use super::{Endpoint, net};
use crate::outbox::{Kind, Outgoing};
use crate::router::Router;
use crate::{Error, ErrorKind, Request, Revision, lock};

/// Notifications and answers that are posted at once.
const MAX_POSTS: usize = 16;

/// Sends messages to one HTTP endpoint, and passes what comes back to the router.
pub(crate) struct HttpTransport {
    pub(super) endpoint: Endpoint,
    pub(super) router: Arc<Router>,
    /// Set if the server speaks HTTP+SSE: where it takes messages.
    pub(super) message_url: OnceLock<Url>,
    client: HttpClient,
    session: watch::Sender<Session>,
    /// The id that came with the reply to `initialize`, until the handshake is complete.
    offered_id: Mutex<Option<HeaderValue>>,
    /// By tool.
    mirrored: Mutex<HashMap<String, Vec<MirroredArgument>>>,
}

#[derive(Clone, Default)]
pub(crate) struct Session {
    /// Counts the handshakes.
    pub(crate) number: u64,
    id: Option<HeaderValue>,
    revision: Option<Revision>,
}

impl HttpTransport {
    pub(super) fn start(endpoint: Endpoint, client: HttpClient, router: &Arc<Router>) -> Arc<Self> {
        let http = Arc::new(Self {
            endpoint,
            router: router.clone(),
            message_url: OnceLock::new(),
            client,
            session: watch::Sender::default(),
            offered_id: Mutex::default(),
            mirrored: Mutex::default(),
        });
        router.tasks.spawn(http.clone().run());
        http
    }

    /// The server's host and port.
    pub(crate) fn address(&self) -> (Option<&str>, Option<u16>) {
        (self.endpoint.url.host_str(), self.endpoint.url.port_or_known_default())
    }

    pub(crate) fn session(&self) -> Session {
        self.session.borrow().clone()
    }

    pub(crate) fn next_session(&self) -> impl Future<Output = ()> + use<> {
        let mut session = self.session.subscribe();
        async move { drop(session.changed().await) }
    }

    pub(crate) fn has_shared_stream(&self) -> bool {
        self.message_url.get().is_some()
    }

    pub(crate) fn go_stateless(&self, revision: Revision) {
        self.session.send_modify(|session| session.revision = Some(revision));
    }

    /// Completes a handshake. Other requests see the session only once the server has been told.
    pub(crate) async fn begin_session(
        &self,
        revision: Revision,
        initialized: Outgoing,
    ) -> Result<(), Error> {
        let id = lock(&self.offered_id).take();
        let session = Session { number: self.session().number + 1, id, revision: Some(revision) };
        match self.post_one_way(&session, initialized).await {
            // Simple servers refuse every notification, and work all the same.
            Err(error) if !matches!(error.kind(), ErrorKind::Reply | ErrorKind::Http) => Err(error),
            _ => {
                self.session.send_replace(session);
                Ok(())
            }
        }
    }

    pub(crate) fn set_mirrored(&self, mirrored: HashMap<String, Vec<MirroredArgument>>) {
        *lock(&self.mirrored) = mirrored;
    }

    /// Posts a request and feeds what comes back to the router. An error counts only if the request
    /// still has no reply.
    pub(crate) fn exchange(
        self: &Arc<Self>,
        id: u64,
        text: String,
        request: &Request,
        stateless: Option<Revision>,
    ) -> BoxFuture<'static, Result<(), Error>> {
        let is_handshake = request.method == "initialize";
        let session = match stateless {
            Some(revision) => Session { revision: Some(revision), ..Session::default() },
            None if is_handshake => Session::default(),
            None => self.session(),
        };
        let headers = self.request_headers(&session, request);
        let http = self.clone();
        Box::pin(async move {
            let response = http.post(headers, text).await.inspect_err(|error| {
                http.close_if_era_changed(error);
            })?;
            let mut session = session;
            if is_handshake {
                session.id = response.headers.get(SESSION_ID).cloned();
                lock(&http.offered_id).clone_from(&session.id);
            }
            if http.has_shared_stream() {
                return response.read_body(4 << 10).await.map(drop).or(Ok(()));
            }
            if is_event_stream(&response) {
                let resumable = stateless.is_none().then_some(&session);
                return Err(http.follow(response, Some(id), resumable).await);
            }
            let (status, origin) = (response.status, net::origin(&response.url));
            let body = response.read_body(http.router.options.limits.message_bytes).await?;
            http.router.receive(&body, Some(id)).await;
            if http.router.is_waiting(id) {
                Err(Error::protocol(format!("{origin} answered {status} with no MCP reply")))
            } else {
                Ok(())
            }
        })
    }

    pub(super) fn headers(&self, session: &Session) -> HeaderMap {
        let mut headers = self.endpoint.headers.clone();
        if let Some(id) = &session.id {
            headers.insert(SESSION_ID, id.clone());
        }
        if let Some(revision) = session.revision {
            headers.insert(PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        }
        headers
    }

    /// Any status but a success is an error.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: String,
    ) -> Result<Response, Error> {
        let has_session = headers.contains_key(SESSION_ID);
        let response = self.send_signed_in(HttpRequest::new(method, url, headers, body)).await?;
        if response.status.is_success() {
            return Ok(response);
        }
        let error = describe_refusal(response, &self.router).await;
        if has_session && error.is_about_session() {
            Err(error.with_kind(ErrorKind::SessionEnded))
        } else {
            Err(error)
        }
    }

    async fn send_signed_in(&self, request: HttpRequest) -> Result<Response, Error> {
        #[cfg(feature = "oauth")]
        if let Some(oauth) = &self.endpoint.oauth {
            return Box::pin(oauth.send(&self.client, request, &self.router)).await;
        }
        self.client.send_following(request).await
    }

    fn request_headers(&self, session: &Session, request: &Request) -> HeaderMap {
        let mut headers = self.headers(session);
        headers.extend(request.headers.as_deref().cloned().unwrap_or_default());
        set(&mut headers, METHOD, &request.method);
        let Some(name) = request.name() else { return headers };
        set(&mut headers, NAME, &headers::encode(name));
        if request.method == "tools/call"
            && let Some(arguments) = request.params.get("arguments")
        {
            for argument in lock(&self.mirrored).get(name).into_iter().flatten() {
                if let Some(value) = argument.value(arguments) {
                    set(&mut headers, argument.header(), &value);
                }
            }
        }
        headers
    }

    async fn post(&self, mut headers: HeaderMap, text: String) -> Result<Response, Error> {
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let url = self.message_url.get().unwrap_or(&self.endpoint.url);
        self.send(Method::POST, url, headers, text).await
    }

    async fn post_one_way(&self, session: &Session, message: Outgoing) -> Result<(), Error> {
        let mut headers = self.headers(session);
        match &message.kind {
            Kind::Notification(method) => set(&mut headers, METHOD, method),
            _ if session.revision.is_some_and(Revision::is_stateless) => return Ok(()),
            _ => {}
        }
        self.post(headers, message.text).await.map(drop)
    }

    /// Posts the outbox until the connection closes, and then ends the session.
    async fn run(self: Arc<Self>) {
        let limits = self.router.options.limits;
        let mut posts = JoinSet::new();
        let post = |posts: &mut JoinSet<()>, message| {
            let http = self.clone();
            posts.spawn(async move {
                let session = http.session();
                let posted = timeout(limits.connect_timeout, http.post_one_way(&session, message));
                if let Ok(Err(error)) = posted.await
                    && http.router.is_new_complaint("undelivered")
                {
                    tracing::debug!(kind = ?error.kind(), "a notification or an answer was not delivered");
                }
            });
        };
        loop {
            tokio::select! {
                biased;
                _ = posts.join_next(), if !posts.is_empty() => {}
                message = self.router.outbox.take(), if posts.len() < MAX_POSTS => {
                    post(&mut posts, message);
                }
                () = self.router.closed() => break,
            }
        }
        let _ = timeout(limits.close_timeout, posts.join_all()).await;
        let session = self.session();
        if session.id.is_some() {
            let ending = self.send(
                Method::DELETE,
                &self.endpoint.url,
                self.headers(&session),
                String::new(),
            );
            let _ = timeout(limits.close_timeout, ending).await;
        }
    }

    /// A stateless server has been replaced by one that wants a handshake, which only a new client
    /// can give it.
    fn close_if_era_changed(&self, error: &Error) {
        let is_stateless = self.session.borrow().revision.is_some_and(Revision::is_stateless);
        let wants_session = error.status() == Some(400) && error.is_about_session();
        if is_stateless && (wants_session || error.code() == Some(UNSUPPORTED_VERSION)) {
            self.router.close(Error::disconnected("the server has changed its revision"));
        }
    }
}

/// Leaves out what cannot be a header. The server then refuses the request for that.
fn set(headers: &mut HeaderMap, name: &str, value: &str) {
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        headers.insert(name, value);
    }
}
