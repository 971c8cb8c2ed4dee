// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Puts a token on each request, and spends each refresh token once.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::HeaderValue;
use http::header::AUTHORIZATION;
use mcp_catalog::internal::with_causes;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::token::Tokens;
use super::web::GuardedClient;
use super::{OAuth, Record, Remedy, Store, quote};
use crate::http::client::{HttpClient, HttpRequest, Response};
use crate::http::net;
use crate::router::Router;
use crate::{Challenge, Error, ErrorKind, lock};

/// After a failed refresh, calls share its error for this long instead of each trying again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How long a refresh holds up requests whose token has expired. Then the server may judge it.
const EXPIRED_WAIT: Duration = Duration::from_secs(2);
/// Bounds what a server can make the record hold.
const MAX_SCOPES: usize = 256;

/// Stands in front of the store. It remembers the current token, and renews it for one request at a time.
pub(super) struct TokenCache {
    store: Box<dyn Store>,
    /// The record as it was last seen, which spares most requests the store.
    cached: Mutex<Option<Arc<Record>>>,
    renewal: tokio::sync::Mutex<Renewal>,
    /// When the latest background refresh began, and a signal that is raised when it ends.
    early_refresh: Mutex<Option<(Instant, CancellationToken)>>,
    /// Refreshes and saves, which go on when their request or their client is dropped.
    tasks: TaskTracker,
}

#[derive(Default)]
struct Renewal {
    failure: Option<(Instant, Error)>,
    /// What the store still holds after a failed save, and what it should hold.
    unsaved: Option<(Record, Record)>,
    /// Whether a task is trying that save again.
    is_saving_again: bool,
}

/// The record, if there is one for the server.
type Current = Option<Arc<Record>>;

impl OAuth {
    /// Sends `request` with a token, and after a 401 once more with a newer one.
    pub(crate) async fn send(
        &self,
        client: &HttpClient,
        request: HttpRequest,
        router: &Arc<Router>,
    ) -> Result<Response, Error> {
        let server = net::origin(&request.url);
        let mut current = self.token_cache.current(&server, router).await?;
        let sent = self.access_token(&current).map(str::to_owned);
        let mut response = send_with(client, &request, sent.as_deref()).await?;
        if response.status == 401 {
            current = self.token_cache.replace_refused(&server, sent.clone(), router).await?;
            let newer = self.access_token(&current).filter(|token| Some(*token) != sent.as_deref());
            if newer.is_some() {
                response = send_with(client, &request, newer).await?;
            }
        }
        let challenge = match response.status.as_u16() {
            401 | 403 => Challenge::read(&response.headers),
            _ => return Ok(response),
        };
        let problem = if challenge.error.as_deref() == Some("insufficient_scope") {
            self.note_missing_scope(&server, challenge.scope.as_deref().unwrap_or_default()).await?
        } else if response.status == 403 {
            return Ok(response);
        } else if current.as_ref().is_some_and(|record| self.choices.is_exceeded_by(record)) {
            format!("the sign-in to {server} has more scopes than are now chosen")
        } else if current.is_some() {
            format!("the sign-in to {server} has expired or was revoked")
        } else {
            format!("not signed in to {server}")
        };
        let error = Error::new(ErrorKind::Unauthorized, format!("{problem}; {}", self.hint));
        Err(error.with_status(response.status.as_u16()).with_challenge(challenge))
    }

    /// The token to send. One with more scopes than are chosen is not sent.
    fn access_token<'a>(&self, current: &'a Current) -> Option<&'a str> {
        let record = current.as_ref().filter(|record| !self.choices.is_exceeded_by(record))?;
        Some(&record.tokens.as_ref()?.access)
    }

    /// Has the next sign-in ask for what it may of `scope`, and says what is wrong.
    async fn note_missing_scope(&self, server: &str, scope: &str) -> Result<String, Error> {
        let (allowed, refused): (Vec<_>, Vec<_>) =
            scope.split_whitespace().partition(|scope| self.choices.may_ask_for(scope));
        if self.choices.scopes.is_none() {
            self.token_cache.add_scopes(server, &allowed).await?;
        }
        let problem = match scope.trim() {
            "" => format!("the sign-in to {server} lacks a scope that the server does not name"),
            scope => format!("the sign-in to {server} lacks the scope `{}`", quote(scope)),
        };
        let is_enough = refused.is_empty() && !allowed.is_empty();
        Ok(self.choices.advise(problem, (!is_enough).then_some(Remedy::Scopes)))
    }

    /// The tokens in use, which a server's errors may repeat.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let cached = lock(&self.token_cache.cached);
        let Some(record) = &*cached else { return Vec::new() };
        record.secrets().map(str::to_owned).collect()
    }

    /// Waits until a refresh that is under way has been stored. Call it before the process ends,
    /// once the clients are closed or dropped: the old refresh token may no longer work.
    pub async fn finish_refresh(&self) {
        self.token_cache.tasks.wait().await;
    }
}

impl TokenCache {
    pub(super) fn new(store: Box<dyn Store>) -> Self {
        let tasks = TaskTracker::new();
        // It still takes tasks, and a wait for it ends whenever it has none.
        tasks.close();
        Self {
            store,
            cached: Mutex::default(),
            renewal: tokio::sync::Mutex::default(),
            early_refresh: Mutex::default(),
            tasks,
        }
    }

    /// A record for another origin is never used.
    pub(super) async fn load(&self, server: &str) -> Result<Option<Record>, Error> {
        let record = self.store.load().await.map_err(store_failure)?;
        Ok(record.filter(|record| record.server == server))
    }

    pub(super) async fn replace(&self, record: Record) -> Result<(), Error> {
        let mut renewal = self.renewal.lock().await;
        let _turn = self.store.lock().await.map_err(store_failure)?;
        self.store.save(record.clone()).await.map_err(store_failure)?;
        *renewal = Renewal::default();
        *lock(&self.cached) = Some(Arc::new(record));
        Ok(())
    }

    /// Has the next sign-in ask for `scopes` too.
    async fn add_scopes(&self, server: &str, scopes: &[&str]) -> Result<(), Error> {
        let _turn = self.store.lock().await.map_err(store_failure)?;
        let Some(mut record) = self.load(server).await? else { return Ok(()) };
        let before = record.scopes.len();
        let room = MAX_SCOPES.saturating_sub(before);
        record.scopes.extend(scopes.iter().take(room).map(|&scope| scope.to_owned()));
        if record.scopes.len() > before {
            self.store.save(record).await.map_err(store_failure)?;
        }
        Ok(())
    }

    /// The record to send a request with. A token that is due is replaced in the background.
    async fn current(
        self: &Arc<Self>,
        server: &str,
        router: &Arc<Router>,
    ) -> Result<Current, Error> {
        if self.cached_for(server).is_none() {
            let loaded = self.load(server).await?.map(Arc::new);
            // A refresh may have put newer tokens there meanwhile.
            let mut cached = lock(&self.cached);
            if cached.as_ref().is_none_or(|record| record.server != server) {
                *cached = loaded;
            }
        }
        let current = self.cached_for(server);
        let tokens = current.as_ref().and_then(|record| record.tokens.as_ref());
        let Some(due) = tokens.filter(|tokens| tokens.are_due()) else { return Ok(current) };
        let (began, ended) = self.refresh_early(server, router);
        if due.have_expired() {
            let _ = timeout_at(began + EXPIRED_WAIT, ended.cancelled()).await;
        }
        Ok(self.cached_for(server))
    }

    fn cached_for(&self, server: &str) -> Current {
        lock(&self.cached).clone().filter(|record| record.server == server)
    }

    /// Starts a refresh, unless one is under way.
    fn refresh_early(
        self: &Arc<Self>,
        server: &str,
        router: &Arc<Router>,
    ) -> (Instant, CancellationToken) {
        let mut latest = lock(&self.early_refresh);
        if let Some(running) = latest.as_ref().filter(|(_, ended)| !ended.is_cancelled()) {
            return running.clone();
        }
        let ended = CancellationToken::new();
        let end = ended.clone().drop_guard();
        let (cache, server, shared) = (self.clone(), server.to_owned(), router.clone());
        self.spawn(router, async move {
            if let Err(error) = cache.renew(&server, None, &shared).await {
                tracing::debug!("{error}");
            }
            drop(end);
        });
        latest.insert((Instant::now(), ended)).clone()
    }

    async fn replace_refused(
        self: &Arc<Self>,
        server: &str,
        refused: Option<String>,
        router: &Arc<Router>,
    ) -> Result<Current, Error> {
        let (cache, server, shared) = (self.clone(), server.to_owned(), router.clone());
        let renewal = self
            .spawn(router, async move { cache.renew(&server, refused.as_deref(), &shared).await });
        let renewed = renewal.await.unwrap_or_else(|error| Err(store_failure(error)));
        renewed.map_err(|error| error.with_may_have_acted(false))
    }

    /// Runs `work` to its end. Both `Client::close` and [`OAuth::finish_refresh`] wait for it.
    fn spawn<T: Send + 'static>(
        &self,
        router: &Router,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        router.tasks.spawn(self.tasks.track_future(work))
    }

    /// Tries a failed save again until it works, and for the last time when the client closes.
    async fn keep_saving(self: Arc<Self>, router: Arc<Router>) {
        loop {
            let is_closed = timeout(RETRY_PAUSE, router.closed()).await.is_ok();
            let mut renewal = self.renewal.lock().await;
            if let Some((old, new)) = &renewal.unsaved
                && self.save_over(old, new).await.is_ok()
            {
                renewal.unsaved = None;
            }
            if renewal.unsaved.is_none() || is_closed {
                renewal.is_saving_again = false;
                return;
            }
        }
    }

    /// Saves `new`, unless somebody has replaced `old` meanwhile.
    async fn save_over(&self, old: &Record, new: &Record) -> std::io::Result<()> {
        let _turn = self.store.lock().await?;
        if self.store.load().await?.is_some_and(|stored| stored.tokens == old.tokens) {
            self.store.save(new.clone()).await?;
        }
        Ok(())
    }

    /// The stored record, refreshed if its token is due or is the one that was `refused`. Whoever
    /// comes second finds the first one's tokens in the store.
    async fn renew(
        self: &Arc<Self>,
        server: &str,
        refused: Option<&str>,
        router: &Arc<Router>,
    ) -> Result<Current, Error> {
        let locks = async { (self.renewal.lock().await, self.store.lock().await) };
        // A client that has closed spends no refresh token: its process may be about to end.
        let (mut renewal, turn) = tokio::select! {
            biased;
            () = router.closed() => return Err(Error::disconnected("the client was closed")),
            locks = locks => locks,
        };
        let _turn = turn.map_err(store_failure)?;
        let Some(stored) = self.load(server).await? else {
            *lock(&self.cached) = None;
            return Ok(None);
        };
        let mut record = match &renewal.unsaved {
            Some((old, new)) if old.tokens == stored.tokens => new.clone(),
            _ => stored.clone(),
        };
        let is_refused =
            record.tokens.as_ref().is_some_and(|tokens| Some(&*tokens.access) == refused);
        if let Some(tokens) = &record.tokens
            && let Some(refresh_token) = &tokens.refresh
            && (tokens.are_due() || is_refused)
        {
            let refreshed = match &renewal.failure {
                Some((at, error)) if at.elapsed() < RETRY_PAUSE => Err(error.clone()),
                _ => refresh(&record, tokens, refresh_token, router).await.inspect_err(|error| {
                    renewal.failure = Some((Instant::now(), error.clone()));
                }),
            };
            match refreshed {
                Ok(tokens) => record.tokens = Some(tokens),
                Err(error) if is_refused => return Err(error),
                // The old token may have a little time left.
                Err(error) => tracing::debug!("{error}"),
            }
        }
        renewal.unsaved = None;
        if record != stored
            && let Err(error) = self.store.save(record.clone()).await
        {
            tracing::warn!("new tokens are held in memory only: {}", store_failure(error));
            renewal.unsaved = Some((stored, record.clone()));
            if !std::mem::replace(&mut renewal.is_saving_again, true) {
                self.spawn(router, self.clone().keep_saving(router.clone()));
            }
        }
        let current = Some(Arc::new(record));
        lock(&self.cached).clone_from(&current);
        Ok(current)
    }
}

async fn refresh(
    record: &Record,
    old: &Tokens,
    refresh_token: &str,
    router: &Router,
) -> Result<Tokens, Error> {
    let web = GuardedClient {
        network: record.network,
        server: None,
        settings: router.http_settings.clone(),
    };
    let parameters = [("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
    match Tokens::request(&web, record, &parameters).await {
        Ok(mut new) => {
            new.refresh.get_or_insert_with(|| refresh_token.to_owned());
            Ok(new)
        }
        // Forgetting the refresh token stops every process from trying it again.
        Err(error) if error.kind() == ErrorKind::SignIn => {
            tracing::warn!("the sign-in cannot be refreshed: {error}");
            let mut spent = old.clone();
            spent.refresh = None;
            Ok(spent)
        }
        Err(error) => Err(Error::new(error.kind(), format!("cannot refresh the sign-in: {error}"))),
    }
}

async fn send_with(
    client: &HttpClient,
    request: &HttpRequest,
    token: Option<&str>,
) -> Result<Response, Error> {
    let mut copy = request.clone();
    if let Some(Ok(mut value)) = token.map(|token| HeaderValue::try_from(format!("Bearer {token}")))
    {
        value.set_sensitive(true);
        copy.headers.insert(AUTHORIZATION, value);
    }
    client.send_following(copy).await
}

fn store_failure(error: impl std::error::Error + 'static) -> Error {
    super::failure(format!("cannot use the stored sign-in: {}", with_causes(&error)))
}
