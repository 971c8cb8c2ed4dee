// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One request while it is served: what admits it, and the client as its handler sees it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use mcp_catalog::{
    BoxFuture, Cancellation, Context, Error, ErrorKind, LogLevel, LogMessage, Object, Peer,
    Progress, Question,
};
use serde::Serialize;
use serde_json::{Value, json};
use tracing::Span;

use crate::arguments::Unread;
use crate::headers::RequestHeaders;
use crate::id::Id;
use crate::message::Incoming;
use crate::method::Method;
use crate::params::Params;
use crate::reply::{Body, outgoing};
use crate::request_meta::{Capabilities, Meta, Version};
use crate::session::Shared;
use crate::signer::Binding;
use crate::tasks::TaskState;
use crate::{Caller, Outbox, Revision, handshake, lock, meta, questions, span};

pub(crate) struct Request<C> {
    pub(crate) id: Id,
    pub(crate) method: Method,
    pub(crate) revision: Revision,
    pub(crate) session: Arc<Shared<C>>,
    pub(crate) outbox: Arc<dyn Outbox>,
    pub(crate) cancellation: Cancellation,
    pub(crate) outlives_cancellation: AtomicBool,
    /// A tool's or prompt's name, or a resource's URI.
    pub(crate) target: Value,
    /// The parameters that have no field of their own.
    pub(crate) params: Object,
    pub(crate) headers: Option<Box<RequestHeaders>>,
    pub(crate) span: Span,
    pub(crate) bytes: usize,
    /// There only if the request may become a task.
    pub(crate) task: Option<Box<TaskSlot>>,
    pub(crate) meta: Meta,
    parsed_meta: OnceLock<Object>,
    round: OnceLock<Box<Round>>,
    reports: Mutex<Reports>,
}

/// The task that a request has become, and a signal that is raised when it does.
#[derive(Default)]
pub(crate) struct TaskSlot {
    pub(crate) state: OnceLock<Arc<TaskState>>,
    pub(crate) started: Cancellation,
}

/// What a stateless request that may be asked questions brings from its previous round.
struct Round {
    binding: Binding,
    state: Option<Value>,
    answers: Object,
}

/// The same as the client sent it, before it is checked against the arguments.
pub(crate) struct Resumed {
    signed: Option<String>,
    answers: Object,
}

/// A request's `arguments`.
pub(crate) enum Arguments {
    Read(Value),
    /// The round, if there is one, begins once they are read.
    Unread(Box<(Unread, Option<Resumed>)>),
}

#[derive(Default)]
struct Reports {
    last_progress: Option<f64>,
    is_over: bool,
    /// The error that ended the round, in case the handler turns it into another.
    round_end: Option<Error>,
}

impl<C: Caller> Request<C> {
    /// Returns the request, its `arguments`, and whether it may be served.
    pub(crate) fn admit(
        session: &Arc<Shared<C>>,
        outbox: &Arc<dyn Outbox>,
        mut incoming: Incoming,
    ) -> (Arc<Self>, Arguments, Result<(), Error>) {
        let is_stateless = incoming.is_stateless();
        let revision = if is_stateless { Revision::V2026_07_28 } else { session.revision() };
        let span = span::open(session, &incoming, revision);
        let resumed = match incoming.refusal.take() {
            Some(refusal) => Err(refusal),
            None if is_stateless => check_stateless(&incoming)
                .and_then(|()| Resumed::take(&incoming.method, &mut incoming.params)),
            None => check_opened(session, &incoming.method).map(|()| None),
        };
        let (resumed, admitted) = match resumed {
            Ok(resumed) => (resumed, Ok(())),
            Err(refusal) => (None, Err(refusal)),
        };
        let Incoming { id, method, mut params, headers, bytes, .. } = incoming;
        let target = match method {
            Method::ReadResource | Method::Subscribe | Method::Unsubscribe => {
                params.take("uri").unwrap_or_default()
            }
            _ => params.name,
        };
        let mut request = Self {
            target,
            id,
            method,
            revision,
            session: session.clone(),
            outbox: outbox.clone(),
            cancellation: Cancellation::new(),
            outlives_cancellation: AtomicBool::new(false),
            params: params.rest,
            headers: headers.filter(|_| is_stateless),
            span,
            bytes,
            task: None,
            meta: params.meta,
            parsed_meta: OnceLock::new(),
            round: OnceLock::new(),
            reports: Mutex::default(),
        };
        if request.may_become_task() {
            request.task = Some(Box::default());
        }
        if let Some(unread) = params.unread {
            return (Arc::new(request), Arguments::Unread(Box::new((unread, resumed))), admitted);
        }
        let admitted = admitted.and_then(|()| request.begin_round(resumed, &params.arguments));
        (Arc::new(request), Arguments::Read(params.arguments), admitted)
    }

    pub(crate) fn begin_round(
        &self,
        resumed: Option<Resumed>,
        arguments: &Value,
    ) -> Result<(), Error> {
        let Some(Resumed { signed, answers }) = resumed else { return Ok(()) };
        let session = &self.session;
        let arguments = arguments.as_object().filter(|arguments| !arguments.is_empty());
        let target = (&self.target, self.params.get("uri"));
        let binding = Binding::of(&(&self.method, target, arguments, &session.caller));
        let state =
            signed.map(|signed| session.setup.signer.verify(&signed, &binding, session.now()));
        let round = Round { state: state.transpose()?, binding, answers };
        self.round.get_or_init(|| Box::new(round));
        Ok(())
    }

    pub(crate) fn caller(&self) -> &C {
        &self.session.caller
    }

    pub(crate) fn context(self: &Arc<Self>) -> Context<C> {
        Context::new(self.session.caller.clone(), self.clone(), self.cancellation.clone())
    }

    /// A handler may keep its context, but nothing may follow the reply.
    pub(crate) fn end_reports(&self) {
        lock(&self.reports).is_over = true;
    }

    fn is_silenced(&self, reports: &Reports) -> bool {
        reports.is_over || self.cancellation.is_cancelled()
    }

    /// The task that this request has become.
    pub(crate) fn task(&self) -> Option<&Arc<TaskState>> {
        self.task.as_ref()?.state.get()
    }

    /// If the handler has ended its round with questions and then fails in any way, returns the
    /// questions instead. A success is kept: the handler may have acted, so it must not run again.
    pub(crate) fn or_round_end(&self, outcome: Result<Body, Error>) -> Result<Body, Error> {
        match &outcome {
            Ok(body) if !body.is_tool_error() => outcome,
            Err(error) if error.kind() == ErrorKind::InputRequired => outcome,
            _ => lock(&self.reports).round_end.take().map_or(outcome, Err),
        }
    }

    /// The end of a round travels up through the handler as an error that holds the result.
    fn end_round(&self, questions: BTreeMap<String, Question>, state: &Value) -> Error {
        let Some(round) = self.round.get() else {
            return Error::internal(format!("`{}` cannot ask the client", self.method.as_str()));
        };
        let signed = match self.session.setup.signer.sign(state, &round.binding, self.session.now())
        {
            Ok(signed) => signed,
            Err(error) => return error,
        };
        let requests =
            questions.into_iter().map(|(key, question)| (key, questions::input_request(question)));
        let result = json!({"inputRequests": requests.collect::<Object>(), "requestState": signed});
        let end = Error::new(ErrorKind::InputRequired, "the client has to answer first")
            .with_data(result);
        lock(&self.reports).round_end = Some(end.clone());
        end
    }
}

/// Keep the order of these checks: clients tell a stateless server from an older one by the error.
fn check_stateless(incoming: &Incoming) -> Result<(), Error> {
    let version = incoming.params.meta.required()?;
    if let Some(headers) = &incoming.headers {
        headers.check(version.as_str(), &incoming.method, &incoming.params)?;
    }
    if !matches!(version, Version::Known(revision) if revision.is_stateless()) {
        return Err(handshake::unsupported_version(version.as_str()));
    }
    incoming.params.meta.log_level().map(drop)
}

fn check_opened<C>(session: &Shared<C>, method: &Method) -> Result<(), Error> {
    if session.agreement.get().is_some() {
        return Ok(());
    }
    let is_unknown = method.is_about_task()
        || (matches!(method, Method::Unknown(_))
            && session.setup.own_methods.get(method).is_none());
    if *method == Method::Ping || is_unknown {
        return Ok(());
    }
    let key = meta::PROTOCOL_VERSION;
    Err(Error::invalid_params(format!("send `initialize` first, or put `{key}` in `params._meta`")))
}

impl Resumed {
    fn take(method: &Method, params: &mut Params) -> Result<Option<Self>, Error> {
        if !method.has_rounds() {
            return Ok(None);
        }
        let (signed, answers) = (params.take_text("requestState")?, params.take("inputResponses"));
        // A client that can answer nothing is never asked, so its arguments need no digest.
        if signed.is_none()
            && answers.is_none()
            && matches!(params.meta.capabilities, Capabilities::Empty)
        {
            return Ok(None);
        }
        let answers = match answers {
            Some(Value::Object(answers)) => answers,
            Some(_) => return Err(Error::invalid_params("`inputResponses` must be an object")),
            None => Object::new(),
        };
        Ok(Some(Self { signed, answers }))
    }
}

impl<C: Caller> Peer for Request<C> {
    fn meta(&self) -> &Object {
        self.parsed_meta.get_or_init(|| self.meta.to_object())
    }

    fn unknown_params(&self) -> &Object {
        &self.params
    }

    fn capabilities(&self) -> &Object {
        let declared = if self.revision.is_stateless() {
            self.meta().get(meta::CLIENT_CAPABILITIES).and_then(Value::as_object)
        } else {
            self.session.agreement.get().map(|agreement| &agreement.client_capabilities)
        };
        declared.unwrap_or(&self.session.nothing)
    }

    fn info(&self) -> &Object {
        let stated = if self.revision.is_stateless() {
            self.meta().get(meta::CLIENT_INFO).and_then(Value::as_object)
        } else {
            self.session.agreement.get().map(|agreement| &agreement.client_info)
        };
        stated.unwrap_or(&self.session.nothing)
    }

    fn wants_progress(&self) -> bool {
        self.meta.progress_token.is_some() || self.task().is_some()
    }

    fn progress(&self, mut progress: Progress) {
        #[derive(Serialize)]
        struct Report<'a> {
            #[serde(rename = "progressToken")]
            token: &'a Id,
            #[serde(flatten)]
            progress: Progress,
        }

        let mut reports = lock(&self.reports);
        if let Some(task) = self.task() {
            return task.report(&progress);
        }
        let Some(token) = &self.meta.progress_token else { return };
        let rises = reports.last_progress.is_none_or(|last| progress.progress > last);
        if !rises || !progress.progress.is_finite() || self.is_silenced(&reports) {
            return;
        }
        reports.last_progress = Some(progress.progress);
        progress.total.take_if(|total| !total.is_finite());
        progress.message.take_if(|_| self.revision < Revision::V2025_03_26);
        self.outbox.send(outgoing(None, "notifications/progress", &Report { token, progress }));
    }

    fn log_level(&self) -> Option<LogLevel> {
        if !self.session.setup.has_logging || self.task().is_some() {
            None
        } else if self.revision.is_stateless() {
            self.meta.log_level().ok()?
        } else {
            Some(*lock(&self.session.log_level))
        }
    }

    fn log(&self, message: LogMessage) {
        let reports = lock(&self.reports);
        let is_wanted = self.log_level().is_some_and(|lowest| message.level >= lowest);
        if is_wanted && !self.is_silenced(&reports) {
            self.outbox.send(outgoing(None, "notifications/message", &message));
        }
    }

    fn outlive_cancellation(&self) {
        self.outlives_cancellation.store(true, Ordering::Release);
    }

    fn can_start_task(&self) -> bool {
        self.task.is_some()
    }

    fn start_task(&self) -> Result<(), Error> {
        // Held throughout, so that the request cannot end or report while it becomes a task.
        let reports = lock(&self.reports);
        if self.is_silenced(&reports) {
            return Err(Error::cancelled());
        }
        self.become_task()
    }

    fn state(&self) -> Option<&Value> {
        self.round.get()?.state.as_ref()
    }

    fn answers(&self) -> &Object {
        self.round.get().map_or(&self.session.nothing, |round| &round.answers)
    }

    fn ask(
        &self,
        questions: BTreeMap<String, Question>,
        state: Value,
    ) -> BoxFuture<'_, Result<Object, Error>> {
        Box::pin(async move {
            if questions.is_empty() {
                return Ok(Object::new());
            }
            if self.is_silenced(&lock(&self.reports)) {
                return Err(Error::cancelled());
            }
            if let Some(task) = self.task() {
                let answers = self.cancellation.unless_cancelled(task.ask(questions)).await;
                return answers.ok_or_else(Error::cancelled);
            }
            if self.revision.is_stateless() {
                return Err(self.end_round(questions, &state));
            }
            let answers = self.session.questions.ask(questions, &*self.outbox, self.revision);
            self.cancellation.unless_cancelled(answers).await.ok_or_else(Error::cancelled)?
        })
    }
}
