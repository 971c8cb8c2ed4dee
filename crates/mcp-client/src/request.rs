// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One request, with what belongs to it alone, and its form on the wire.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcp_catalog::{LogLevel, LogMessage, Object, Progress};
use mcp_core::meta::{CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROTOCOL_VERSION};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::options::TraceContext;
use crate::{Error, Revision};

const PROGRESS_TOKEN: &str = "progressToken";

/// The keys of `_meta` that describe one hop, and so are never passed on.
const OWN_META: [&str; 5] =
    [PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROGRESS_TOKEN];

/// A request of any method, for [`Client::send`](crate::Client::send) or
/// [`Client::round`](crate::Client::round).
#[derive(Clone)]
#[must_use]
pub struct Request {
    pub(crate) method: Cow<'static, str>,
    pub(crate) params: Object,
    meta: Object,
    capabilities: Option<Object>,
    #[cfg(feature = "http")]
    pub(crate) headers: Option<Box<http::HeaderMap>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) listeners: Listeners,
    pub(crate) party: Option<Arc<str>>,
    /// Set for a page of a list, whose result is left as text if it is long.
    pub(crate) is_for_page: bool,
}

/// Who hears a request's notifications.
#[derive(Clone, Default)]
pub(crate) struct Listeners {
    pub(crate) progress: Option<Listener<Progress>>,
    pub(crate) logs: Option<(LogLevel, Listener<LogMessage>)>,
}

type Listener<T> = Arc<dyn Fn(T) + Send + Sync>;

impl Request {
    /// A request with no parameters.
    pub fn new(method: impl Into<Cow<'static, str>>) -> Self {
        Self {
            method: method.into(),
            params: Object::new(),
            meta: Object::new(),
            capabilities: None,
            #[cfg(feature = "http")]
            headers: None,
            timeout: None,
            listeners: Listeners::default(),
            party: None,
            is_for_page: false,
        }
    }

    /// `tools/call`. The arguments are an object.
    pub fn call_tool(name: &str, arguments: impl Into<Value>) -> Self {
        Self::new("tools/call").with_param("name", name).with_param("arguments", arguments)
    }

    /// `prompts/get`. The arguments are an object of strings.
    pub fn get_prompt(name: &str, arguments: impl Into<Value>) -> Self {
        Self::new("prompts/get").with_param("name", name).with_param("arguments", arguments)
    }

    /// `resources/read`.
    pub fn read_resource(uri: &str) -> Self {
        Self::new("resources/read").with_param("uri", uri)
    }

    /// Sets one parameter. The keys of `_meta` go through [`with_meta`](Self::with_meta).
    pub fn with_param(mut self, key: &str, value: impl Into<Value>) -> Self {
        match (key, value.into()) {
            ("_meta", Value::Object(meta)) => {
                meta.into_iter().fold(self, |request, (key, value)| request.with_meta(&key, value))
            }
            ("_meta", _) => self,
            (_, value) => {
                self.params.insert(key.to_owned(), value);
                self
            }
        }
    }

    /// Sets several parameters.
    pub fn with_params(self, params: Object) -> Self {
        params.into_iter().fold(self, |request, (key, value)| request.with_param(&key, value))
    }

    /// Sets one key of `_meta`. The keys that the client sets itself (revision, capabilities,
    /// identity, log level, progress token) are ignored, so a proxy can pass on all of its caller's.
    pub fn with_meta(mut self, key: &str, value: impl Into<Value>) -> Self {
        if !OWN_META.contains(&key) {
            self.meta.insert(key.to_owned(), value.into());
        }
        self
    }

    /// Sets an HTTP header on this request alone. Other transports ignore it.
    ///
    /// # Errors
    ///
    /// If it cannot be a header, or is one that the protocol sets.
    #[cfg(feature = "http")]
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        let (name, value) = crate::http::header(name, value)?;
        self.headers.get_or_insert_default().insert(name, value);
        Ok(self)
    }

    /// Declares other capabilities than the client's. Before 2026-07-28 those of the handshake stand.
    pub fn with_capabilities(self, capabilities: Object) -> Self {
        Self { capabilities: Some(capabilities), ..self }
    }

    /// Replaces [`Limits::request_timeout`](crate::Limits::request_timeout).
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Asks for progress. `hear` must not block.
    pub fn with_progress(mut self, hear: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listeners.progress = Some(Arc::new(hear));
        self
    }

    /// Asks for this request's log messages from `level` up. `hear` must not block.
    pub fn with_logs(
        mut self,
        level: LogLevel,
        hear: impl Fn(LogMessage) + Send + Sync + 'static,
    ) -> Self {
        self.listeners.logs = Some((level, Arc::new(hear)));
        self
    }

    /// Says on whose behalf the request is made.
    ///
    /// On a shared stream, nothing says which call a log message or a legacy server's question
    /// belongs to. A log message goes to a call only while all calls so far were of one party.
    ///
    /// A question goes to the only call in flight, or to one of several that are all of the same
    /// party. A call that waits for an answer is not counted, unless the server has been seen to
    /// ask again meanwhile. Otherwise, and for 5 s after another party has given a call up, no call
    /// gets it.
    pub fn with_party(self, party: impl Into<Arc<str>>) -> Self {
        Self { party: Some(party.into()), ..self }
    }

    /// Makes this the next round of a request that ended in [`Round::Asked`](crate::Round::Asked)
    /// and was not [live](crate::Asked::is_live).
    pub fn with_answers(mut self, answers: Object, state: Option<&str>) -> Self {
        self.params.remove("inputResponses");
        self.params.remove("requestState");
        if !answers.is_empty() {
            self.params.insert("inputResponses".to_owned(), answers.into());
        }
        match state {
            Some(state) => self.with_param("requestState", state),
            None => self,
        }
    }

    /// A request by the same caller, with no parameters, listeners or timeout yet.
    pub(crate) fn follow_up(&self) -> Self {
        Self {
            meta: self.meta.clone(),
            capabilities: self.capabilities.clone(),
            #[cfg(feature = "http")]
            headers: self.headers.clone(),
            ..Self::new(self.method.clone())
        }
    }

    /// Whether a server may put questions while it handles this.
    pub(crate) fn is_call(&self) -> bool {
        matches!(&*self.method, "tools/call" | "prompts/get" | "resources/read")
    }

    /// What the `Mcp-Name` header repeats.
    pub(crate) fn name(&self) -> Option<&str> {
        let key = match &*self.method {
            "tools/call" | "prompts/get" => "name",
            "resources/read" => "uri",
            "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
            _ => return None,
        };
        self.params.get(key)?.as_str()
    }

    /// The message. `stateless` is given from 2026-07-28 on.
    pub(crate) fn encode(
        &self,
        id: u64,
        stateless: Option<Stateless<'_>>,
        trace: &TraceContext,
    ) -> Result<String, Error> {
        #[derive(Serialize)]
        struct Envelope<'a> {
            jsonrpc: &'static str,
            id: u64,
            method: &'a str,
            params: Params<'a>,
        }
        let params = Params(Meta { request: self, id, stateless, trace });
        serde_json::to_string(&Envelope { jsonrpc: "2.0", id, method: &self.method, params })
            .map_err(|error| Error::invalid(format!("the request is not JSON: {error}")))
    }
}

/// What every request repeats when there is no handshake, serialised once.
#[derive(Clone, Copy)]
pub(crate) struct Stateless<'a> {
    pub(crate) revision: Revision,
    pub(crate) info: &'a RawValue,
    pub(crate) capabilities: &'a RawValue,
}

struct Params<'a>(Meta<'a>);

struct Meta<'a> {
    request: &'a Request,
    id: u64,
    stateless: Option<Stateless<'a>>,
    trace: &'a TraceContext,
}

impl Serialize for Params<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Meta { request, stateless, trace, .. } = &self.0;
        let mut map = serializer.serialize_map(None)?;
        let has_keys = !(request.meta.is_empty() && trace.is_empty());
        if has_keys || stateless.is_some() || request.listeners.progress.is_some() {
            map.serialize_entry("_meta", &self.0)?;
        }
        for (key, value) in &request.params {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

impl Serialize for Meta<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(stateless) = self.stateless {
            map.serialize_entry(PROTOCOL_VERSION, stateless.revision.as_str())?;
            map.serialize_entry(CLIENT_INFO, stateless.info)?;
            match &self.request.capabilities {
                Some(capabilities) => map.serialize_entry(CLIENT_CAPABILITIES, capabilities)?,
                None => map.serialize_entry(CLIENT_CAPABILITIES, stateless.capabilities)?,
            }
            if let Some((level, _)) = &self.request.listeners.logs {
                map.serialize_entry(LOG_LEVEL, level)?;
            }
        }
        if self.request.listeners.progress.is_some() {
            map.serialize_entry(PROGRESS_TOKEN, &self.id)?;
        }
        for (key, value) in self.trace {
            map.serialize_entry(key, value)?;
        }
        for (key, value) in &self.request.meta {
            if !self.trace.contains_key(key) {
                map.serialize_entry(key, value)?;
            }
        }
        map.end()
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Request").field("method", &self.method).finish_non_exhaustive()
    }
}
