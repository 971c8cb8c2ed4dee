// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tower service.

use std::convert::Infallible;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{Request, Response};
use mcp_catalog::BoxFuture;
use mcp_core::{Caller, Outbox, Server, Session};
use tokio::time::timeout;
use tower_service::Service;

use crate::budget::Budget;
use crate::channel::Channel;
use crate::identify::AnyIdentify;
use crate::load::{Load, Phase};
use crate::sessions::Sessions;
use crate::worker::Worker;
use crate::{Anonymous, Body, Rejection, Transport};

/// One Streamable HTTP endpoint for every revision. It ignores the path, so mount it anywhere.
/// Clones share their sessions and limits.
///
/// It needs a Tokio runtime with time enabled. The handler of a request with very many values is
/// polled on a thread of the endpoint's own, so that it does not hold up other requests.
pub struct Endpoint<C = ()>(Arc<Shared<C>>);

pub(crate) struct Shared<C> {
    pub(crate) server: Server<C>,
    pub(crate) identify: Box<dyn AnyIdentify<C>>,
    pub(crate) limits: Transport,
    pub(crate) sessions: Sessions<C>,
    pub(crate) load: Arc<Load<C>>,
    pub(crate) worker: Worker,
    pub(crate) body_bytes: Arc<Budget>,
    pub(crate) unread_bytes: Arc<Budget>,
    pub(crate) resume_bytes: Arc<Budget>,
    /// Tells callers apart where they are only counted. Access is decided by equality.
    pub(crate) hasher: RandomState,
    /// The outbox of a session that has no stream of its own.
    pub(crate) nowhere: Arc<dyn Outbox>,
}

impl<C: Caller> Shared<C> {
    /// Whose share of the budgets `caller` uses.
    pub(crate) fn holder(&self, caller: &C) -> u64 {
        match self.identify.group_of(caller) {
            Some(group) => self.hasher.hash_one(group),
            None => self.hasher.hash_one(caller),
        }
    }
}

impl Endpoint {
    /// Serves every local client, with the default limits. For anything else, see [`Transport`].
    pub fn new(server: Server) -> Self {
        Transport::new().endpoint(server, Anonymous)
    }
}

impl<C: Caller> Endpoint<C> {
    pub(crate) fn with_settings(
        limits: Transport,
        server: Server<C>,
        identify: Box<dyn AnyIdentify<C>>,
    ) -> Self {
        Self(Arc::new(Shared {
            server,
            identify,
            sessions: Sessions::new(&limits),
            load: Load::new(),
            worker: Worker::default(),
            body_bytes: Budget::new(limits.max_in_flight_bytes, limits.shares),
            unread_bytes: Budget::new(limits.max_unread_bytes, limits.shares),
            resume_bytes: Budget::new(limits.max_resume_bytes, 1),
            hasher: RandomState::new(),
            nowhere: Channel::new(0),
            limits,
        }))
    }

    /// Answers one request. This is what the service does.
    pub async fn handle(&self, request: Request<impl http_body::Body>) -> Response<Body> {
        self.0.route(request).await.unwrap_or_else(Rejection::into_response)
    }

    /// Ends the sessions, streams, requests and running tasks of the callers that `is_meant` picks, as when a
    /// token is revoked. A stream is otherwise identified only when it opens. `is_meant` must not block.
    pub fn disconnect(&self, is_meant: impl Fn(&C) -> bool) {
        self.0.sessions.abort_those_of(&is_meant);
        self.0
            .load
            .waiting()
            .iter()
            .filter(|session| is_meant(session.caller()))
            .for_each(Session::abort);
    }

    /// Stops serving, and returns once no handler runs.
    ///
    /// New requests get 503 and subscriptions end at once. Running requests and tasks have the
    /// [`drain_timeout`](Transport::drain_timeout) to reply. Then they are cancelled, and those that
    /// outlive cancellation are waited for. An HTTP server's own graceful shutdown waits for open
    /// streams, so call this first.
    pub async fn shutdown(&self) {
        let Shared { load, sessions, limits, .. } = &*self.0;
        load.enter(Phase::Draining);
        sessions.close_all();
        if timeout(limits.drain_timeout, load.drained()).await.is_err() {
            load.enter(Phase::Aborting);
            load.drained().await;
        }
    }
}

impl<C: Caller, B: http_body::Body + Send + 'static> Service<Request<B>> for Endpoint<C> {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _task: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let endpoint = self.clone();
        Box::pin(async move { Ok(endpoint.handle(request).await) })
    }
}

impl<C> Clone for Endpoint<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C> fmt::Debug for Endpoint<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Endpoint").field(&self.0.server).finish()
    }
}
