// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Keeps listening for a server's changes, by whatever means its era and transport have.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use mcp_catalog::{BoxFuture, Change, Object};
use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::connection::{Connection, deadline_after};
use crate::router::{Answerer, Event};
use crate::{Error, ErrorKind, Request, lock};

/// The pause before a source is opened again. It doubles with each failure.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Some servers hold back a stream's headers until its first event.
const FIRST_STREAM_WAIT: Duration = Duration::from_millis(500);

const LISTS: [(&str, &str, Change); 3] = [
    ("tools", "toolsListChanged", Change::Tools),
    ("prompts", "promptsListChanged", Change::Prompts),
    ("resources", "resourcesListChanged", Change::Resources),
];

/// Keeps a resource's changes coming. They stop when the last one for its URI is dropped.
#[derive(Clone, Debug)]
#[must_use = "the subscription ends when this is dropped"]
pub struct Subscription {
    _guard: Arc<DropGuard>,
}

/// By URI. The lock also orders a legacy server's `subscribe` and `unsubscribe`.
pub(crate) type Subscriptions = tokio::sync::Mutex<HashMap<String, Weak<DropGuard>>>;

enum Source {
    /// `subscriptions/listen`, with its filter.
    Listen(Object),
    /// A legacy session's GET stream.
    Stream { has_opened: bool },
    /// `resources/subscribe`, which lasts as long as the session.
    Resource(String),
}

/// Ends when a source does.
type Open = BoxFuture<'static, ()>;

impl Connection {
    /// Starts listening for changes of lists, and for a legacy server's requests.
    pub(crate) async fn watch(self: &Arc<Self>) {
        let server = lock(&self.server).clone();
        let mut missed = Vec::new();
        let mut filter = Object::new();
        for (name, key, change) in LISTS {
            let Some(capability) = server.capability(name) else { continue };
            if capability.get("listChanged").is_some_and(|value| value == true) {
                filter.insert(key.to_owned(), true.into());
            }
            missed.push(change);
        }
        let is_wanted = self.router.options.changes.is_some() && !filter.is_empty();
        let mut source = match (self.stateless.get(), self.http()) {
            (Some(_), _) if is_wanted => Source::Listen(filter),
            (None, Some(http)) if !http.has_shared_stream() => Source::Stream { has_opened: false },
            _ => return,
        };
        let (opened, is_open) = oneshot::channel();
        let connection = self.clone();
        self.router.spawn(async move {
            let open = connection.open(&mut source).await.ok();
            // If `connect` has returned, a list may have been read before this could hear of changes.
            if opened.send(()).is_err() && open.is_some() {
                for change in &missed {
                    connection.router.announce(change);
                }
            }
            connection.keep_open(source, open, &missed).await;
        });
        let _ = timeout(FIRST_STREAM_WAIT, is_open).await;
    }

    pub(crate) async fn subscribe(self: &Arc<Self>, uri: &str) -> Result<Subscription, Error> {
        let mut subscriptions = self.subscriptions.lock().await;
        if let Some(guard) = subscriptions.get(uri).and_then(Weak::upgrade) {
            return Ok(Subscription { _guard: guard });
        }
        let limit = self.router.options.limits.in_flight;
        if subscriptions.len() >= limit {
            return Err(Error::new(ErrorKind::Limit, format!("over {limit} subscriptions")));
        }
        let mut source = match self.stateless.get() {
            Some(_) => {
                Source::Listen(Object::from_iter([("resourceSubscriptions".into(), json!([uri]))]))
            }
            None => Source::Resource(uri.to_owned()),
        };
        let open = self.open(&mut source).await?;
        let dropped = CancellationToken::new();
        let guard = Arc::new(dropped.clone().drop_guard());
        subscriptions.insert(uri.to_owned(), Arc::downgrade(&guard));
        let (connection, uri) = (self.clone(), uri.to_owned());
        self.router.spawn(async move {
            let missed = [Change::Resource(uri.clone())];
            dropped.run_until_cancelled(connection.keep_open(source, Some(open), &missed)).await;
            dropped.cancelled().await;
            connection.unsubscribe(&uri).await;
        });
        Ok(Subscription { _guard: guard })
    }

    async fn unsubscribe(self: &Arc<Self>, uri: &str) {
        let mut subscriptions = self.subscriptions.lock().await;
        if subscriptions.get(uri).is_none_or(|guard| guard.strong_count() > 0) {
            return;
        }
        subscriptions.remove(uri);
        if self.stateless.get().is_none() {
            // A failure only means notifications that nobody needs.
            let _ =
                self.result(&Request::new("resources/unsubscribe").with_param("uri", uri)).await;
        }
    }

    /// Opens `source` again whenever it ends, until the server refuses it outright.
    async fn keep_open(
        self: &Arc<Self>,
        mut source: Source,
        mut open: Option<Open>,
        missed: &[Change],
    ) {
        let mut pause = FIRST_PAUSE;
        loop {
            if let Some(open) = open.take() {
                let start = Instant::now();
                open.await;
                if start.elapsed() > pause {
                    pause = FIRST_PAUSE;
                }
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            match self.open(&mut source).await {
                Ok(reopened) => {
                    open = Some(reopened);
                    for change in missed {
                        self.router.announce(change);
                    }
                }
                Err(error) if error.kind() == ErrorKind::Reply && !error.may_have_acted() => {
                    return tracing::debug!(
                        code = error.code(),
                        "the server will not report changes"
                    );
                }
                Err(error) => {
                    tracing::debug!(kind = ?error.kind(), "cannot listen for changes yet")
                }
            }
        }
    }

    async fn open(self: &Arc<Self>, source: &mut Source) -> Result<Open, Error> {
        match source {
            Source::Listen(filter) => {
                let request = Request::new("subscriptions/listen")
                    .with_param("notifications", filter.clone());
                let limit = self.timeout_of(&request);
                let mut exchange =
                    self.start(&request, self.stateless.get().copied(), Answerer::Handler)?;
                if let Event::Reply(reply) = exchange.next_by(deadline_after(limit), limit).await? {
                    reply?;
                    return Err(Error::protocol("the server ended the subscription at once"));
                }
                Ok(Box::pin(async move { drop(exchange.reply().await) }))
            }
            Source::Resource(uri) => {
                self.result(&Request::new("resources/subscribe").with_param("uri", &**uri)).await?;
                Ok(self.session_end())
            }
            Source::Stream { has_opened } => {
                let Some(http) = self.http() else { return Ok(self.session_end()) };
                let session = http.session();
                let session_end = self.session_end();
                match http.open_stream(&session).await {
                    Ok(stream) => {
                        *has_opened = true;
                        Ok(Box::pin(async {
                            tokio::select! { () = stream => {}, () = session_end => {} }
                        }))
                    }
                    // Until a stream has opened, 404 may only mean that GET has no route.
                    Err(error) if error.kind() == ErrorKind::SessionEnded && *has_opened => {
                        self.renew(session.number).await?;
                        Err(error)
                    }
                    Err(error) if matches!(error.status(), Some(200..401 | 404..=406 | 501)) => {
                        Ok(session_end)
                    }
                    Err(error) => Err(error),
                }
            }
        }
    }

    fn session_end(&self) -> Open {
        match self.http() {
            Some(http) => Box::pin(http.next_session()),
            None => Box::pin(std::future::pending()),
        }
    }
}
