// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The admin tools as an MCP catalog and dispatch.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use hub_api::request::Request;
use hub_api::{Error, Outcome, Result, wire};
use hub_store::{Entry, acting_token};
use mcp_catalog::{
    BoxFuture, Context, Dispatch, Hint, Refusal, ToolCall, ToolCatalog, ToolList, ToolResult,
    ToolSpec,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::login::SignIns;
use crate::base::internal;
use crate::call::{AgentTools, Core};

/// The key that a list is returned under, since structured content must be an object.
pub(super) const ITEMS: &str = "items";
/// In the `_meta` of an `apply` that came too late. It is the only kind that release 0.1 tells.
pub(super) const STALE: &str = "housekey/stale";

static TOOLS: LazyLock<Vec<AdminTool>> = LazyLock::new(super::tools);

/// Whoever reaches this is the owner: it checks nobody.
#[derive(Clone, Debug)]
pub(crate) struct AdminCatalog(Arc<AdminState>);

/// What the handlers work on.
#[derive(Debug)]
pub(super) struct AdminState {
    pub(super) core: Arc<Core>,
    pub(super) agents: Arc<AgentTools>,
    pub(super) sign_ins: SignIns,
    /// How long a handler may wait for a service that is starting. For the console it is zero.
    pub(super) start_wait: Duration,
}

type Handler =
    Box<dyn Fn(Arc<AdminState>, Value) -> BoxFuture<'static, Result<Value>> + Send + Sync>;

pub(super) struct AdminTool {
    name: &'static str,
    description: &'static str,
    is_read_only: bool,
    schema: Box<dyn Fn() -> Value + Send + Sync>,
    handler: Handler,
    /// Compiled when first needed: a command calls one tool and exits.
    spec: OnceLock<Result<Arc<ToolSpec>, mcp_catalog::Error>>,
}

impl AdminTool {
    /// The tool that takes requests of type `R`.
    pub(super) fn new<R, F>(
        description: &'static str,
        handler: impl Fn(Arc<AdminState>, R) -> F + Send + Sync + 'static,
    ) -> Self
    where
        R: Request,
        F: Future<Output = Result<R::Reply>> + Send + 'static,
    {
        Self::untyped(R::TOOL, description, || schemars::schema_for!(R).to_value(), handler)
    }

    /// A tool whose arguments are not a [`Request`].
    pub(super) fn untyped<A, R, F>(
        name: &'static str,
        description: &'static str,
        schema: impl Fn() -> Value + Send + Sync + 'static,
        handler: impl Fn(Arc<AdminState>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let handler: Handler = Box::new(move |admin, arguments| {
            let invalid =
                |error| Error::Refused(format!("invalid arguments for `{name}`: {error}"));
            let running = serde_json::from_value(arguments).map(|typed| handler(admin, typed));
            let running = running.map_err(invalid);
            Box::pin(async move { Ok(json!(running?.await?)) })
        });
        let schema = Box::new(schema);
        Self { name, description, is_read_only: false, schema, handler, spec: OnceLock::new() }
    }

    pub(super) fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name)
    }

    fn spec(&self) -> Result<Arc<ToolSpec>, mcp_catalog::Error> {
        let compile = || {
            let spec = ToolSpec::new(self.name, (self.schema)()).map_err(internal)?;
            let spec = spec.with_description(self.description);
            Ok(Arc::new(spec.with_hint(Hint::ReadOnly, self.is_read_only)))
        };
        self.spec.get_or_init(compile).clone()
    }
}

impl AdminCatalog {
    pub(crate) fn new(agents: Arc<AgentTools>, start_wait: Duration) -> Self {
        Self(Arc::new(AdminState {
            core: agents.core().clone(),
            agents,
            sign_ins: SignIns::default(),
            start_wait,
        }))
    }

    /// Without its arguments or what `reason` quotes of them, which may be a secret.
    fn record_refusal(&self, tool: &AdminTool, reason: &str) {
        if !tool.is_read_only {
            let entry = Entry::by_owner(tool.name, Outcome::Invalid, self.0.core.shared.now());
            let detail = Some(unquoted(reason));
            self.0.core.shared.log.record(Entry { token: acting_token(), detail, ..entry }, None);
        }
    }
}

impl<C: Sync> ToolCatalog<C> for AdminCatalog {
    async fn tools(&self, _owner: &C) -> Result<ToolList, mcp_catalog::Error> {
        let specs: Result<Vec<_>, _> = TOOLS.iter().map(AdminTool::spec).collect();
        ToolList::new(specs?).map_err(internal)
    }

    async fn tool(&self, _: &C, name: &str) -> Result<Option<Arc<ToolSpec>>, mcp_catalog::Error> {
        AdminTool::named(name).map(AdminTool::spec).transpose()
    }
}

impl<C: Send + Sync> Dispatch<C> for AdminCatalog {
    async fn call(&self, call: ToolCall, _: Context<C>) -> Result<ToolResult, mcp_catalog::Error> {
        let unknown = || mcp_catalog::Error::unknown_tool(call.name());
        let tool = AdminTool::named(call.name()).ok_or_else(unknown)?;
        Ok(match (tool.handler)(self.0.clone(), call.into_arguments().into()).await {
            Ok(Value::Array(items)) => ToolResult::structured(json!({ITEMS: items})),
            Ok(object) => ToolResult::structured(object),
            Err(error) => {
                if !matches!(error, Error::Store(_)) {
                    self.record_refusal(tool, &error.to_string());
                }
                let result = ToolResult::error(error.to_string())
                    .with_meta(wire::ERROR, wire::describe(&error));
                if matches!(error, Error::Stale) { result.with_meta(STALE, true) } else { result }
            }
        })
    }

    fn refused(&self, refusal: Refusal<'_>, _owner: &C) -> impl Future<Output = ()> + Send {
        if let Some(tool) = AdminTool::named(refusal.name) {
            self.record_refusal(tool, "the arguments do not fit the tool's schema");
        }
        async {}
    }
}

/// One of the hub's own messages, without what may repeat an argument: all from its first quote to its
/// last, and the cause after a colon.
fn unquoted(message: &str) -> String {
    const QUOTES: [char; 2] = ['`', '"'];
    let text = match (message.split_once(QUOTES), message.rsplit_once(QUOTES)) {
        (Some((start, _)), Some((_, end))) => format!("{start}…{}", end.trim_end_matches('?')),
        _ => message.to_owned(),
    };
    // The number of a step comes before a colon of its own.
    let parts = if text.starts_with("step ") { 2 } else { 1 };
    format!("{:.200}", Vec::from_iter(text.split(':').take(parts)).join(":"))
}
