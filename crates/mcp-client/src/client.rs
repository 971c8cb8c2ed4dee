// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The handle that a program holds.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mcp_catalog::internal::ToolReader;
use mcp_catalog::{
    Completion, CompletionRequest, Object, Prompt, PromptResult, Resource, ResourceResult,
    ResourceTemplate, ToolResult, ToolSpec,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::connection::{Connection, OpenTransport};
use crate::handshake::NEWEST_LEGACY;
use crate::listing::List;
use crate::outbox::Outgoing;
use crate::router::Answerer;
use crate::{
    Error, ErrorKind, Listing, Options, Request, Revision, Round, ServerInfo, Subscription, Task,
    Transport, lock,
};

/// How much longer each round waits when a server has asked only to be called again.
const POLL_PAUSE_STEP: Duration = Duration::from_millis(50);

/// A connection to one server. Clones share it, and it closes when the last is dropped.
///
/// Requests may overlap. Dropping a request's future cancels it. A request that the server may have
/// acted on is never sent again, and a closed client stays closed: see [`closed`](Self::closed).
#[derive(Clone)]
pub struct Client(Arc<CloseOnDrop>);

/// Closes the connection when the last [`Client`] is dropped. Background tasks hold the connection
/// itself, so they do not keep it open.
struct CloseOnDrop(Arc<Connection>);

impl Client {
    /// Reaches a server and finds the newest revision that both speak.
    ///
    /// # Errors
    ///
    /// If the server cannot be started or reached, refuses, or does not finish the handshake.
    pub async fn connect(transport: impl Into<Transport>, options: Options) -> Result<Self, Error> {
        let transport = transport.into();
        let restart = transport.program().filter(|_| options.revision.is_none()).cloned();
        let client = match (Self::open(transport, &options, options.revision).await, restart) {
            // Some servers exit on the probe.
            (Err(error), Some(program)) if error.kind() == ErrorKind::Disconnected => {
                Self::open(program.into(), &options, Some(NEWEST_LEGACY)).await?
            }
            (outcome, _) => outcome?,
        };
        client.connection().watch().await;
        Ok(client)
    }

    /// What the server said of itself, and the revision in use.
    pub fn server(&self) -> Arc<ServerInfo> {
        lock(&self.connection().server).clone()
    }

    /// Every tool. Over HTTP this also learns which arguments to repeat in headers.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), or if the list is over its [limits](crate::Limits).
    pub async fn list_tools(&self) -> Result<Listing<ToolSpec>, Error> {
        list_tools_with(self, ToolReader::default()).await
    }

    /// Every prompt.
    ///
    /// # Errors
    ///
    /// As [`list_tools`](Self::list_tools).
    pub async fn list_prompts(&self) -> Result<Listing<Prompt>, Error> {
        self.connection().list(List("prompts/list", "prompts", "name"), Prompt::try_from).await
    }

    /// Every resource.
    ///
    /// # Errors
    ///
    /// As [`list_tools`](Self::list_tools).
    pub async fn list_resources(&self) -> Result<Listing<Resource>, Error> {
        self.connection().list(List("resources/list", "resources", "uri"), Resource::try_from).await
    }

    /// Every resource template.
    ///
    /// # Errors
    ///
    /// As [`list_tools`](Self::list_tools).
    pub async fn list_resource_templates(&self) -> Result<Listing<ResourceTemplate>, Error> {
        let list = List("resources/templates/list", "resourceTemplates", "uriTemplate");
        self.connection().list(list, ResourceTemplate::try_from).await
    }

    /// Calls a tool. A tool that ran and failed is an `Ok` whose [`ToolResult::is_error`].
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<ToolResult, Error> {
        self.send_for(Request::call_tool(name, arguments)).await
    }

    /// Fills in a prompt.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn get_prompt(&self, name: &str, arguments: Value) -> Result<PromptResult, Error> {
        self.send_for(Request::get_prompt(name, arguments)).await
    }

    /// Reads a resource.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn read_resource(&self, uri: &str) -> Result<ResourceResult, Error> {
        self.send_for(Request::read_resource(uri)).await
    }

    /// Asks for values of an argument.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn complete(&self, request: CompletionRequest) -> Result<Completion, Error> {
        self.send_for(Request::new("completion/complete").with_params(request.into_fields())).await
    }

    /// Calls a method of the host's own, such as `acme/reindex`. `params` is an object, or `()`.
    /// An empty result can be read as `()` too.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), or if the result is not a `T`.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, Error> {
        let invalid = |problem| Error::invalid(format!("the parameters of `{method}` {problem}"));
        let params = match serde_json::to_value(params) {
            Ok(Value::Object(params)) => params,
            Ok(Value::Null) => Object::new(),
            Ok(_) => return Err(invalid("are not an object".to_owned())),
            Err(error) => return Err(invalid(format!("are not JSON: {error}"))),
        };
        let result = self.send(Request::new(method.to_owned()).with_params(params)).await?;
        let is_empty = result.keys().all(|key| key == "_meta");
        let read = match serde_json::from_value(result.into()) {
            Err(error) if is_empty => serde_json::from_value(Value::Null).or(Err(error)),
            read => read,
        };
        read.map_err(|error| {
            let problem = self.connection().router.secrets.hide(&error.to_string());
            Error::protocol(format!("the server's result is malformed: {problem:.500}"))
        })
    }

    /// The task with this [id](Task::id). Nothing is sent yet.
    pub fn task(&self, id: &str) -> Task {
        Task::new(self.connection(), id, None)
    }

    /// Has the changes of one resource announced on [`Options::with_changes`].
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn subscribe(&self, uri: &str) -> Result<Subscription, Error> {
        self.connection().subscribe(uri).await
    }

    /// Checks that the server answers.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), except that an error from the server counts as an answer.
    pub async fn ping(&self) -> Result<(), Error> {
        let is_stateless = self.connection().stateless.get().is_some();
        let request = Request::new(if is_stateless { "server/discover" } else { "ping" });
        match self.connection().result(&request).await {
            Err(error) if error.kind() != ErrorKind::Reply => Err(error),
            _ => Ok(()),
        }
    }

    /// Runs any request to its result. [`Options::with_handler`] answers the server's questions.
    ///
    /// # Errors
    ///
    /// If there is no result. [`Error::may_have_acted`] says whether it is safe to try again.
    pub async fn send(&self, request: Request) -> Result<Object, Error> {
        let router = &self.connection().router;
        let mut round = self.connection().round(request, Answerer::Handler).await?;
        let mut pause = Duration::ZERO;
        for _ in 0..router.options.limits.rounds {
            let Round::Asked(asked) = round else { break };
            if asked.questions().is_empty() {
                sleep(pause).await;
                pause += POLL_PAUSE_STEP;
            }
            let answers = router.answer_all(asked.questions()).await?;
            round = Box::pin(asked.answer(answers)).await?;
        }
        match round {
            Round::Done(result) => Ok(result),
            Round::Task(task) => Box::pin(task.wait_or_cancel()).await,
            Round::Asked(_) => {
                let message =
                    format!("the server asked for over {} rounds", router.options.limits.rounds);
                Err(Error::new(ErrorKind::Limit, message).with_may_have_acted(true))
            }
        }
    }

    /// Runs a request until its result or the server's first questions, for a proxy to relay.
    ///
    /// A legacy server's own requests come back the same way, as far as it can be told which call
    /// they belong to: see [`Request::with_party`]. The others go to the handler.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn round(&self, request: Request) -> Result<Round, Error> {
        self.connection().round(request, Answerer::Caller).await
    }

    /// Queues a notification, such as `notifications/roots/list_changed`.
    pub fn notify(&self, method: &str, params: Object) {
        let params = Some(params).filter(|params| !params.is_empty()).map(Value::Object);
        self.connection().router.outbox.push(Outgoing::notification(method, params));
    }

    /// The last of what a program wrote to stderr, and to stdout that was not MCP.
    pub fn stderr_tail(&self) -> String {
        match &self.connection().transport {
            OpenTransport::Process(process) => process.tail.text(),
            _ => String::new(),
        }
    }

    /// The id that a program's process was started with.
    pub fn process_id(&self) -> Option<u32> {
        match &self.connection().transport {
            OpenTransport::Process(process) => process.id,
            _ => None,
        }
    }

    /// Whether the connection has ended.
    pub fn is_closed(&self) -> bool {
        self.connection().router.close_reason().is_some()
    }

    /// Waits until the connection ends, and says why.
    ///
    /// Streamable HTTP has no connection to lose. There it ends only if the server changes its era,
    /// and a server that is down fails each request with [`ErrorKind::Unreachable`].
    pub async fn closed(&self) -> Error {
        let router = &self.connection().router;
        router.closed().await;
        router.close_reason().cloned().unwrap_or_else(closed_by_client)
    }

    /// Closes the connection for every clone, and waits until the program's process tree or the
    /// HTTP session has ended.
    pub async fn close(&self) {
        self.connection().router.close(closed_by_client());
        self.connection().router.tasks.wait().await;
    }

    async fn open(
        transport: Transport,
        options: &Options,
        revision: Option<Revision>,
    ) -> Result<Self, Error> {
        let client = Self(Arc::new(CloseOnDrop(Arc::new(transport.open(options.clone())?))));
        let limit = options.limits.connect_timeout;
        let handshake = timeout(limit, Box::pin(client.connection().handshake(revision))).await;
        match handshake.unwrap_or_else(|_| Err(Error::timeout(limit))) {
            Ok(()) => Ok(client),
            Err(error) => {
                Err(error.with_may_have_acted(false).with_stderr_tail(client.stderr_tail()))
            }
        }
    }

    async fn send_for<T>(&self, request: Request) -> Result<T, Error>
    where
        T: TryFrom<Object, Error = mcp_catalog::Error>,
    {
        let malformed =
            |error| Error::protocol(format!("the server's result is malformed: {error}"));
        T::try_from(self.send(request).await?).map_err(malformed)
    }

    fn connection(&self) -> &Arc<Connection> {
        &self.0.0
    }
}

/// How many replies and requests the server has sent, late replies included, and how many reports
/// of an open request's progress. A server that has hung may go on logging, but this stands still.
pub fn signs_of_life(client: &Client) -> u64 {
    client.connection().router.signs_of_life.load(Ordering::Relaxed)
}

/// [`Client::list_tools`], with a reader that may know an earlier list.
///
/// # Errors
///
/// The same.
pub async fn list_tools_with(
    client: &Client,
    reader: ToolReader,
) -> Result<Listing<ToolSpec>, Error> {
    client.connection().list_tools(reader).await
}

fn closed_by_client() -> Error {
    Error::disconnected("the client was closed")
}

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.router.close(closed_by_client());
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Client")
            .field("revision", &self.server().revision())
            .field("is_closed", &self.is_closed())
            .finish_non_exhaustive()
    }
}
