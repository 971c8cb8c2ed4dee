// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a handler knows of its request, and can say to the client.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use crate::object::{EMPTY, text};
use crate::{
    Answer, BoxFuture, Cancellation, Error, LogLevel, LogMessage, Object, Progress, Question,
};

/// One request, as its handler sees it. `C` is the caller. Cloning is cheap.
pub struct Context<C = ()> {
    request: Arc<Request<C>>,
    cancellation: Cancellation,
    attachments: Vec<Arc<dyn Any + Send + Sync>>,
    watcher: Option<Arc<dyn Watcher>>,
}

/// Wraps each wait for the client's answers, so that a queue can let other calls run meanwhile.
pub trait Watcher: Any + Send + Sync {
    /// Awaits `answers`.
    fn wait<'a>(&'a self, answers: Answers<'a>) -> Answers<'a>;
}

/// The wait for a client's answers.
pub type Answers<'a> = BoxFuture<'a, Result<Object, Error>>;

/// The watcher of `context`, to read or to replace. Later clones of the context inherit it.
pub fn watcher<C>(context: &mut Context<C>) -> &mut Option<Arc<dyn Watcher>> {
    &mut context.watcher
}

struct Request<C> {
    caller: Arc<C>,
    peer: Arc<dyn Peer>,
    /// What `ask` has returned so far, to be carried into the next round.
    answered: Mutex<Object>,
}

/// The client of one request. A server implements this, and handlers use it through [`Context`].
///
/// The defaults describe a client that wants nothing and can answer nothing.
///
/// # What an implementer promises
///
/// - No method blocks. Any may be called from another thread, and after the request has ended, since
///   a handler may keep its context.
/// - It drops the progress and logs that the client did not ask for, and those that come after the
///   reply. [`Context`] passes all of them on.
/// - [`state`](Self::state) is only ever what [`ask`](Self::ask) was given in an earlier round of the
///   same request, from the same caller. `Context` takes the earlier answers from it.
///
/// # What it may assume
///
/// - `ask` gets only questions that [`capabilities`](Self::capabilities) says the client can answer.
/// - [`Context::ask`] checks the shape of each answer.
///
/// # Example
///
/// A peer for a test, which keeps the progress that a handler reports:
///
/// ```
/// use std::sync::{Arc, Mutex};
///
/// use mcp_catalog::{Cancellation, Context, Peer, Progress};
///
/// #[derive(Default)]
/// struct Recorder(Mutex<Vec<f64>>);
///
/// impl Peer for Recorder {
///     fn wants_progress(&self) -> bool {
///         true
///     }
///
///     fn progress(&self, progress: Progress) {
///         self.0.lock().unwrap().push(progress.progress);
///     }
/// }
///
/// let recorder = Arc::new(Recorder::default());
/// let context = Context::new(Arc::new(()), recorder.clone(), Cancellation::new());
/// context.progress(Progress::new(1));
/// assert_eq!(*recorder.0.lock().unwrap(), [1.0]);
/// ```
///
/// # Known misuse
///
/// - **Returning a `state` that the client sent, unverified.** The client could then claim any earlier
///   answer. Sign the state, as `housekey-mcp-core` does, or keep it on the server.
/// - **Implementing `ask` but not `capabilities`.** Every question is then refused before it gets there.
pub trait Peer: Send + Sync + 'static {
    /// The request's `_meta`.
    fn meta(&self) -> &Object {
        &EMPTY
    }

    /// The request's parameters that the server does not know.
    fn unknown_params(&self) -> &Object {
        &EMPTY
    }

    /// The capabilities that the client declared.
    fn capabilities(&self) -> &Object {
        &EMPTY
    }

    /// The client's `name` and `version`, as it stated them.
    fn info(&self) -> &Object {
        &EMPTY
    }

    /// Whether progress would be sent.
    fn wants_progress(&self) -> bool {
        false
    }

    /// Sends progress, without blocking.
    fn progress(&self, _progress: Progress) {}

    /// The lowest level that would be sent.
    fn log_level(&self) -> Option<LogLevel> {
        None
    }

    /// Sends a log message, without blocking.
    fn log(&self, _message: LogMessage) {}

    /// Stops the server from dropping the handler's future on cancellation.
    fn outlive_cancellation(&self) {}

    /// Whether both the server and the client support tasks for this request.
    fn can_start_task(&self) -> bool {
        false
    }

    /// Answers the request with a task, and lets the handler run on.
    ///
    /// # Errors
    ///
    /// As [`Context::start_task`].
    fn start_task(&self) -> Result<(), Error> {
        Err(Error::internal("there is no client to give a task to"))
    }

    /// The `state` that the previous round gave to [`ask`](Self::ask), verified.
    fn state(&self) -> Option<&Value> {
        None
    }

    /// The answers that came with this round.
    fn answers(&self) -> &Object {
        &EMPTY
    }

    /// Returns the client's answers under the keys of `questions`, or ends the round with
    /// [`ErrorKind::InputRequired`](crate::ErrorKind::InputRequired) and keeps `state` for the next.
    fn ask(
        &self,
        _questions: BTreeMap<String, Question>,
        _state: Value,
    ) -> BoxFuture<'_, Result<Object, Error>> {
        Box::pin(async { Err(Error::internal("there is no client to ask")) })
    }
}

struct Nobody;

impl Peer for Nobody {}

impl<C> Context<C> {
    /// The context of a request from `peer`.
    pub fn new(caller: Arc<C>, peer: Arc<dyn Peer>, cancellation: Cancellation) -> Self {
        let request = Request { caller, peer, answered: Mutex::default() };
        Self { request: Arc::new(request), cancellation, attachments: Vec::new(), watcher: None }
    }

    /// A context with no client behind it, for tests and for calls from the host itself.
    pub fn detached(caller: C) -> Self {
        Context::new(Arc::new(caller), Arc::new(Nobody), Cancellation::new())
    }

    /// The same request from another caller, for a host that wraps one dispatch in another.
    pub fn with_caller<D>(&self, caller: D) -> Context<D> {
        let context =
            Context::new(Arc::new(caller), self.request.peer.clone(), self.cancellation.clone());
        Context { attachments: self.attachments.clone(), watcher: self.watcher.clone(), ..context }
    }

    /// The same request under another signal, such as one that a deadline also raises.
    #[must_use]
    pub fn with_cancellation(&self, cancellation: Cancellation) -> Self {
        let (attachments, watcher) = (self.attachments.clone(), self.watcher.clone());
        Self { request: self.request.clone(), cancellation, attachments, watcher }
    }

    /// Attaches a value for a dispatch further in, replacing any of the same type. It never
    /// crosses the wire, so no client can supply or read one.
    #[must_use]
    pub fn with_attachment<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.attachments.retain(|attached| !attached.is::<T>());
        self.attachments.push(Arc::new(value));
        self
    }

    /// The attached value of type `T`.
    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.attachments.iter().find_map(|attached| attached.downcast_ref())
    }

    /// The value that the host attached to the request.
    pub fn caller(&self) -> &C {
        &self.request.caller
    }

    /// The request's `_meta`, as the client sent it.
    pub fn meta(&self) -> &Object {
        self.request.peer.meta()
    }

    /// The request's parameters that the server does not know, for a proxy to pass on.
    pub fn unknown_params(&self) -> &Object {
        self.request.peer.unknown_params()
    }

    /// The capabilities that the client declared.
    pub fn client_capabilities(&self) -> &Object {
        self.request.peer.capabilities()
    }

    /// What the client calls itself, in any revision. Nothing verifies it, so base no decision on it.
    pub fn client_name(&self) -> Option<&str> {
        text(self.request.peer.info(), "name")
    }

    /// The version that the client states. It is as unverified as its name.
    pub fn client_version(&self) -> Option<&str> {
        text(self.request.peer.info(), "version")
    }

    /// The signal that is raised when the client cancels or goes away.
    pub fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    /// Keeps this handler running after a cancellation, instead of being dropped at its next
    /// `await`. It should then watch [`cancellation`](Self::cancellation). No reply is sent.
    pub fn outlive_cancellation(&self) {
        self.request.peer.outlive_cancellation();
    }

    /// Whether the client asked for progress.
    pub fn wants_progress(&self) -> bool {
        self.request.peer.wants_progress()
    }

    /// Reports progress, if the client asked for it and is keeping up.
    pub fn progress(&self, progress: Progress) {
        self.request.peer.progress(progress);
    }

    /// The lowest level that the client wants, if it wants logs.
    pub fn log_level(&self) -> Option<LogLevel> {
        self.request.peer.log_level()
    }

    /// Logs to the client, if it wants this level and is keeping up.
    pub fn log(&self, message: LogMessage) {
        self.request.peer.log(message);
    }

    /// Whether this is a tool call for which both the server and the client support tasks.
    pub fn can_start_task(&self) -> bool {
        self.request.peer.can_start_task()
    }

    /// Turns this tool call into a task. The client gets the task's id now, and polls for the
    /// result while the handler runs on. A second call does nothing.
    ///
    /// From here on, [`ask`](Self::ask) waits for its answer, progress becomes the task's status
    /// message, and logs are dropped. Cancellation then means that the task was cancelled or has
    /// expired, or that the server is stopping.
    ///
    /// # Errors
    ///
    /// Unless [`can_start_task`](Self::can_start_task), or if the server has too many tasks.
    pub fn start_task(&self) -> Result<(), Error> {
        self.request.peer.start_task()
    }

    /// Whether the client declared that it can answer `question`.
    pub fn can_ask(&self, question: &Question) -> bool {
        question.check_capabilities(self.client_capabilities()).is_ok()
    }

    /// Asks the client, in any revision. `key` tells this question from the handler's others.
    ///
    /// Before 2026-07-28 this waits for the answer. Since then it ends the request, and the handler
    /// runs again from the top when the client returns, so **act only after the last question**.
    /// An answer is the client's word, and no proof that a person saw the question.
    ///
    /// # Errors
    ///
    /// Pass them up with `?`, in any error type. The end of a round is one: the request keeps the
    /// question, and sends it if the handler then fails in any way. Others are a client that cannot
    /// answer and an answer of the wrong shape.
    pub async fn ask(&self, key: &str, question: Question) -> Result<Answer, Error> {
        let mut answers = self.ask_all([(key, question)]).await?;
        answers.pop().ok_or_else(|| Error::internal("a question went unanswered"))
    }

    /// Asks several questions in one round. The answers are in the same order.
    ///
    /// # Errors
    ///
    /// As [`ask`](Self::ask).
    pub async fn ask_all<'k>(
        &self,
        questions: impl IntoIterator<Item = (&'k str, Question)>,
    ) -> Result<Vec<Answer>, Error> {
        let questions: Vec<_> = questions.into_iter().collect();
        let mut open = BTreeMap::new();
        for (key, question) in &questions {
            match self.known_answer(key) {
                Some(answer) => drop(self.accept(key, question, answer)?),
                None => drop(open.insert((*key).to_owned(), question.clone())),
            }
        }
        let fresh = if open.is_empty() { Object::new() } else { self.round(open, None).await? };
        let answers = questions.iter().map(|(key, question)| {
            let answer = fresh.get(*key).or_else(|| self.known_answer(key));
            self.accept(key, question, answer.unwrap_or(&Value::Null))
        });
        answers.collect()
    }

    /// Asks whatever was answered before, for a proxy whose own upstream keeps track of the rounds.
    ///
    /// Before 2026-07-28 this returns the unchecked answers. Since then it ends the round, and the
    /// next one finds [`memo`](Self::memo) and [`answers`](Self::answers). The client can read
    /// `memo` and replay it until it expires, but cannot alter it or move it to another request.
    ///
    /// # Errors
    ///
    /// As [`ask`](Self::ask).
    pub async fn relay(
        &self,
        questions: BTreeMap<String, Question>,
        memo: Value,
    ) -> Result<Object, Error> {
        self.round(questions, Some(memo)).await
    }

    /// What the previous round gave to [`relay`](Self::relay).
    pub fn memo(&self) -> Option<&Value> {
        self.request.peer.state()?.get("memo")
    }

    /// The answers that came with this round, unchecked. A client may send some unasked.
    pub fn answers(&self) -> &Object {
        self.request.peer.answers()
    }

    /// An answer of an earlier round stands: later steps may have been built on it.
    fn known_answer(&self, key: &str) -> Option<&Value> {
        let earlier = self.request.peer.state().and_then(|state| state.get("answers")?.get(key));
        earlier.or_else(|| self.answers().get(key))
    }

    fn accept(&self, key: &str, question: &Question, answer: &Value) -> Result<Answer, Error> {
        let read = question.read_answer(key, answer)?;
        let mut answered = self.request.answered.lock().unwrap_or_else(PoisonError::into_inner);
        answered.insert(key.to_owned(), answer.clone());
        Ok(read)
    }

    async fn round(
        &self,
        questions: BTreeMap<String, Question>,
        memo: Option<Value>,
    ) -> Result<Object, Error> {
        for question in questions.values() {
            question.check_capabilities(self.client_capabilities())?;
        }
        let answers = self.request.answered.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let state = match memo {
            Some(memo) => json!({"answers": answers, "memo": memo}),
            None => json!({"answers": answers}),
        };
        let answers = self.request.peer.ask(questions, state);
        match &self.watcher {
            Some(watcher) => watcher.wait(answers).await,
            None => answers.await,
        }
    }
}

impl<C> Clone for Context<C> {
    fn clone(&self) -> Self {
        self.with_cancellation(self.cancellation.clone())
    }
}

impl<C> fmt::Debug for Context<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cancelled = self.cancellation.is_cancelled();
        formatter.debug_struct("Context").field("cancelled", &cancelled).finish_non_exhaustive()
    }
}
