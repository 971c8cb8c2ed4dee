// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What each method does.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_catalog::{
    CompletionRequest, Error, ErrorKind, LogLevel, Object, Prompt, Refusal, Resource,
    ResourceTemplate, ToolResult,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::arguments::Unread;
use crate::feed::{Feed, Filter, SubscriptionMeta};
use crate::host::Found;
use crate::host::{Prompts, Resources};
use crate::lists::Paging;
use crate::method::Method;
use crate::reply::{Body, Reply, StatelessFields};
use crate::request::{Arguments, Request, Resumed};
use crate::{Caller, Revision, adapt, code, handshake, lock, span};

impl<C: Caller> Request<C> {
    pub(crate) async fn serve(
        self: &Arc<Self>,
        arguments: Arguments,
        admitted: Result<(), Error>,
    ) -> Result<Body, Error> {
        let arguments = match arguments {
            Arguments::Read(arguments) if self.method != Method::CallTool => arguments,
            arguments => return self.call_tool(arguments, admitted).await,
        };
        admitted?;
        // Boxed, so that a tool call's future is not as large as the largest of these.
        Box::pin(self.serve_other(arguments)).await
    }

    /// The one place where a stateless result gets its type, cache hint and server identity.
    pub(crate) fn reply(&self, outcome: Result<Body, Error>) -> Reply {
        let setup = &self.session.setup;
        let stateless_fields =
            |result_type, cache| StatelessFields { result_type, cache, server_info: &setup.info };
        let outcome = self.or_round_end(outcome);
        span::record_outcome(&self.span, &outcome, self.revision);
        match outcome {
            Ok(body) => {
                let cache = self.method.is_cacheable().then_some(setup.cache_hint);
                let stateless_fields =
                    self.revision.is_stateless().then(|| stateless_fields("complete", cache));
                Reply::result(&self.id, body, stateless_fields)
            }
            Err(error) => match (error.kind(), error.data()) {
                (ErrorKind::InputRequired, Some(Value::Object(round)))
                    if self.revision.is_stateless() =>
                {
                    Reply::result(
                        &self.id,
                        round.clone().into(),
                        Some(stateless_fields("input_required", None)),
                    )
                }
                _ => Reply::error(Some(&self.id), &error, self.revision),
            },
        }
    }

    async fn call_tool(
        self: &Arc<Self>,
        arguments: Arguments,
        admitted: Result<(), Error>,
    ) -> Result<Body, Error> {
        let tools = &self.session.setup.tools;
        let name = self.target.as_str().unwrap_or_default();
        let (mut arguments, unread) = match arguments {
            Arguments::Read(arguments) => (arguments, None),
            Arguments::Unread(unread) => (Value::Null, Some(unread)),
        };
        let checked = match admitted {
            Ok(()) => self.check_call(&mut arguments, unread).await,
            Err(error) => Err(error),
        };
        let result = match checked {
            Ok(None) => tools.call(name, arguments, self.context()).await,
            Ok(Some(found)) => tools.call_found(found, name, arguments, self.context()).await,
            Err(error) => {
                tools.refused(Refusal::new(name, &arguments, &error), self.caller()).await;
                return Err(error);
            }
        };
        let result = result.or_else(|error| {
            let error = self.with_known_kind(error);
            let is_for_the_model = match error.kind() {
                ErrorKind::InvalidArguments => self.revision >= Revision::V2025_11_25,
                ErrorKind::MissingCapability => !self.revision.is_stateless(),
                _ => false,
            };
            if is_for_the_model { Ok(ToolResult::error(error.message())) } else { Err(error) }
        })?;
        Ok(adapt::tool_result(result, self.revision))
    }

    /// Returns the tool if it had to be looked up: to check the headers against its schema, or to
    /// know that `unread` is worth reading into `arguments`.
    async fn check_call(
        &self,
        arguments: &mut Value,
        unread: Option<Box<(Unread, Option<Resumed>)>>,
    ) -> Result<Option<Found>, Error> {
        let name = self.target("name")?;
        check_is_object(arguments)?;
        if self.headers.is_none() && unread.is_none() {
            return Ok(None);
        }
        let Some(spec) = self.session.setup.tools.find(self.caller(), name).await? else {
            return Ok(Some(Found(None)));
        };
        if let Some((unread, resumed)) = unread.map(|boxed| *boxed) {
            *arguments = unread.read()?;
            check_is_object(arguments)?;
            self.begin_round(resumed, arguments)?;
        }
        if let Some(headers) = &self.headers {
            headers.check_arguments(spec.input_schema().json(), arguments)?;
        }
        Ok(Some(Found(Some(spec))))
    }

    async fn serve_other(self: &Arc<Self>, arguments: Value) -> Result<Body, Error> {
        let (setup, caller) = (&self.session.setup, self.caller());
        match (&self.method, self.revision.is_stateless()) {
            (Method::ListTools, _) => {
                setup.tool_pages.page(&setup.tools.list(caller).await?, &self.paging()?)
            }
            (Method::ListPrompts, _) => {
                let prompts = self.prompts()?.list(caller).await?;
                self.paging()?.page("prompts", prompts, Prompt::name)
            }
            (Method::ListResources, _) => {
                let resources = self.resources()?.list(caller).await?;
                self.paging()?.page("resources", resources, Resource::uri)
            }
            (Method::ListTemplates, _) => {
                let templates = self.resources()?.templates(caller).await?;
                self.paging()?.page("resourceTemplates", templates, ResourceTemplate::uri_template)
            }
            (Method::GetPrompt, _) => self.get_prompt(arguments).await,
            (Method::ReadResource, _) => self.read_resource().await,
            (Method::Complete, _) => self.complete().await,
            (Method::Discover, true) => {
                Ok(handshake::introduce(setup, &self.session.caller, self.revision).await.into())
            }
            (Method::Listen, true) => self.listen().await,
            (method, true) if method.is_about_task() => self.serve_task_method(),
            (Method::Ping, false) => Ok(Body::default()),
            (Method::SetLogLevel, false) if setup.has_logging => {
                *lock(&self.session.log_level) = self.param::<LogLevel>("level")?;
                Ok(Body::default())
            }
            (Method::Subscribe | Method::Unsubscribe, false) => self.change_watched().await,
            _ => self.serve_own(arguments).await,
        }
    }

    async fn serve_own(self: &Arc<Self>, arguments: Value) -> Result<Body, Error> {
        let method = self.session.setup.own_methods.get(&self.method);
        let method = method.ok_or_else(|| self.no_such_method())?;
        // These two were read into fields of their own.
        let read = [("name".to_owned(), self.target.clone()), ("arguments".to_owned(), arguments)];
        let mut params = self.params.clone();
        params.extend(read.into_iter().filter(|(_, value)| !value.is_null()));
        Ok(method(params, self.context()).await?.into())
    }

    async fn get_prompt(self: &Arc<Self>, arguments: Value) -> Result<Body, Error> {
        let (prompts, name) = (self.prompts()?, self.target("name")?);
        let listed = prompts.list(self.caller()).await?;
        let arguments = match admit_prompt(&listed, name, arguments) {
            Ok(arguments) => arguments,
            Err(error) => {
                prompts.refused(name, &error, self.caller()).await;
                return Err(error);
            }
        };
        let result = prompts.get(name, arguments, self.context()).await;
        let mut result = result.map_err(|error| self.with_known_kind(error))?.into_fields();
        adapt::prompt_result(&mut result, self.revision);
        Ok(result.into())
    }

    async fn read_resource(self: &Arc<Self>) -> Result<Body, Error> {
        let read = self.resources()?.read(self.target("uri")?, self.context());
        let mut result = read.await.map_err(|error| self.with_known_kind(error))?.into_fields();
        adapt::resource_result(&mut result, self.revision);
        Ok(result.into())
    }

    async fn complete(self: &Arc<Self>) -> Result<Body, Error> {
        let completions = self.session.setup.completions.as_ref();
        let completions = completions.ok_or_else(|| self.no_such_method())?;
        let request = CompletionRequest::try_from(self.params.clone())?;
        if request.target().is_none() {
            return Err(Error::invalid_params("`params.ref` names no prompt or resource template"));
        }
        Ok(completions.suggest(request, self.context()).await?.into_fields().into())
    }

    /// Stays open until it is cancelled or the session closes.
    async fn listen(&self) -> Result<Body, Error> {
        let setup = &self.session.setup;
        let mut filter: Filter = self.param("notifications")?;
        filter.narrow(&setup.changes);
        self.check_watched(filter.resource_subscriptions.len())?;
        for uri in std::mem::take(&mut filter.resource_subscriptions) {
            if self.resources()?.watch(self.caller(), &uri).await.is_ok() {
                filter.resource_subscriptions.insert(uri);
            }
        }
        let _feed =
            Feed::open(setup, self.caller(), filter, self.outbox.clone(), Some(self.id.clone()));
        self.session.closed.cancelled().await;
        let meta = json!(SubscriptionMeta { id: &self.id });
        Ok(Object::from_iter([("_meta".to_owned(), meta)]).into())
    }

    async fn change_watched(&self) -> Result<Body, Error> {
        self.session.setup.changes.resources.as_ref().ok_or_else(|| self.no_such_method())?;
        let (uri, is_wanted) = (self.target("uri")?, self.method == Method::Subscribe);
        if is_wanted {
            self.resources()?.watch(self.caller(), uri).await?;
        }
        if let Some(feed) = &*lock(&self.session.feed) {
            feed.edit_watched(|watched| {
                watched.remove(uri);
                if is_wanted {
                    self.check_watched(watched.len() + 1)?;
                    watched.insert(uri.to_owned());
                }
                Ok::<_, Error>(())
            })?;
        }
        Ok(Body::default())
    }

    fn check_watched(&self, count: usize) -> Result<(), Error> {
        let limit = self.session.setup.max_watched_resources;
        if count > limit {
            return Err(Error::invalid_params(format!("at most {limit} resources can be watched")));
        }
        Ok(())
    }

    fn prompts(&self) -> Result<&dyn Prompts<C>, Error> {
        self.session.setup.prompts.as_deref().ok_or_else(|| self.no_such_method())
    }

    fn resources(&self) -> Result<&dyn Resources<C>, Error> {
        self.session.setup.resources.as_deref().ok_or_else(|| self.no_such_method())
    }

    fn paging(&self) -> Result<Paging, Error> {
        let size = self.session.setup.page_size;
        Ok(Paging { cursor: self.param("cursor")?, size, revision: self.revision })
    }

    fn target(&self, key: &str) -> Result<&str, Error> {
        self.target.as_str().ok_or_else(|| crate::params::not_text(key))
    }

    pub(crate) fn param<T: DeserializeOwned>(&self, key: &str) -> Result<T, Error> {
        T::deserialize(self.params.get(key).unwrap_or(&Value::Null)).map_err(|error| {
            Error::invalid_params(format!("`params.{key}`: {:.200}", error.to_string()))
        })
    }

    pub(crate) fn no_such_method(&self) -> Error {
        let (method, revision) = (self.method.as_str(), self.revision);
        let message = format!("this server has no method `{method:.64}` in MCP {revision}");
        Error::new(ErrorKind::Code(code::METHOD_NOT_FOUND), message)
    }

    /// An error relayed from a stateless server may bear a code that the client's revision lacks, or
    /// has another for.
    fn with_known_kind(&self, error: Error) -> Error {
        let Some(data) = error.data() else { return error };
        let kind = match error.kind() {
            ErrorKind::Code(code::MISSING_CAPABILITY)
                if data.get("requiredCapabilities").is_some() =>
            {
                ErrorKind::MissingCapability
            }
            ErrorKind::Code(code::INVALID_PARAMS)
                if self.method == Method::ReadResource && data.get("uri").is_some() =>
            {
                ErrorKind::UnknownResource
            }
            _ => return error,
        };
        Error::new(kind, error.message()).with_data(data.clone())
    }
}

fn check_is_object(arguments: &Value) -> Result<(), Error> {
    if !matches!(arguments, Value::Object(_) | Value::Null) {
        return Err(Error::invalid_params("`params.arguments` must be an object"));
    }
    Ok(())
}

/// The arguments for the prompt `name`, if it is `listed` and has all that it requires.
fn admit_prompt(
    listed: &[Prompt],
    name: &str,
    arguments: Value,
) -> Result<BTreeMap<String, String>, Error> {
    let arguments: Option<BTreeMap<String, String>> = serde_json::from_value(arguments)
        .map_err(|_| Error::invalid_params("`params.arguments` must be an object of strings"))?;
    let arguments = arguments.unwrap_or_default();
    let prompt = listed.iter().find(|prompt| prompt.name() == name);
    let prompt = prompt.ok_or_else(|| Error::unknown_prompt(name))?;
    if let Some(absent) = prompt.required_arguments().find(|key| !arguments.contains_key(*key)) {
        return Err(Error::invalid_params(format!("`{name}` needs the argument `{absent}`")));
    }
    Ok(arguments)
}
