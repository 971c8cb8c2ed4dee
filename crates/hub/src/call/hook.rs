// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From the event of a client's hook to a call of a `native` service, and to that call's outcome.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use house_model::Kind;
use house_tools::native::{NativeCall, NativeTool, ToolUse};
use hub_api::{Error, HookEvent, HookStage, Outcome, Result};
use hub_store::ToolUseKey;
use mcp_catalog::{Context, ErrorKind, Object, ToolResult};
use serde_json::json;

use super::resolve::{Found, resolve};
use super::{Core, dispatch};
use crate::backend::Recorder;
use crate::base::{Caller, HOOK, Hook};
use crate::state::Snapshot;

impl Core {
    /// The result is an error, with the reason for the model, unless the client may go on.
    pub(crate) async fn hear_hook(&self, event: HookEvent, context: Context<Caller>) -> ToolResult {
        let answer = self.answer_hook(event, context).await;
        answer.unwrap_or_else(|error| ToolResult::error(format!("the call was not run: {error}")))
    }

    async fn answer_hook(&self, event: HookEvent, context: Context<Caller>) -> Result<ToolResult> {
        let HookEvent { service, tool_use, stage } = event;
        let caller = context.caller();
        let slug = choose_service(&*self.snapshot()?, caller, service, Path::new(&tool_use.cwd));
        let call = slug.map_err(|error| (Outcome::Denied, error)).and_then(|slug| {
            let call = tool_use.as_call().map_err(|why| (Outcome::Invalid, Error::Refused(why)))?;
            Ok((slug, call))
        });
        let (slug, (tool, arguments)) = match call {
            Ok(call) => call,
            Err((outcome, error)) => {
                if let HookStage::Before(_) = stage {
                    self.record_refusal(caller, &tool_use, outcome, &error).await?;
                }
                return Err(error);
            }
        };
        let key = self.key_of(caller, &slug, &tool_use, tool, &arguments);
        let setting = match stage {
            HookStage::Before(setting) => setting,
            HookStage::After { has_failed } => {
                let outcome = if has_failed { Outcome::Error } else { Outcome::Ok };
                let store = self.shared.store.clone();
                let finishing =
                    tokio::task::spawn_blocking(move || store.finish_tool_use(&key.key, outcome));
                finishing.await.map_err(|error| Error::Store(error.to_string()))??;
                return Ok(ToolResult::new([]));
            }
        };
        if !key.is_announced_again && self.shared.store.claim_second_event(key.key.clone()).await? {
            return Ok(ToolResult::new([]));
        }
        let hook = Some(Arc::new(Hook { setting, tool_use: Some(key) }));
        let caller = Caller { service: Some(slug.clone()), hook, ..caller.clone() };
        self.call_native(&slug, tool, arguments, context.with_caller(caller)).await
    }

    /// For a use that is no call of any service's tool. Its input is left out, since no service says
    /// what to mask in it.
    async fn record_refusal(
        &self,
        caller: &Caller,
        tool_use: &ToolUse,
        outcome: Outcome,
        error: &Error,
    ) -> Result<()> {
        let mut record = Recorder::open(&self.shared, caller, HOOK).await?;
        let masking = self.masking(&self.state.last_loaded());
        // Masked before they are cut, since a part of a secret cannot be masked.
        let [name, folder, why] =
            [&tool_use.name, &tool_use.cwd, &error.to_string()].map(|text| masking.text(text));
        record.entry.outcome = outcome;
        record.entry.detail = Some(format!("`{name:.100}` in `{folder:.400}`: {why:.500}"));
        Ok(())
    }

    async fn call_native(
        &self,
        slug: &str,
        tool: NativeTool,
        arguments: Object,
        context: Context<Caller>,
    ) -> Result<ToolResult> {
        let caller = context.caller();
        let Found::Tool(target) = resolve(self, caller, tool.name())?.found else {
            return Err(Error::missing("service", slug));
        };
        let spec = target.offered.spec_for(caller).clone();
        drop(target);
        Ok(match dispatch::call(self, spec, arguments, &context).await {
            Ok(result) => result,
            // The client has the tool in any case, so there is nothing to hide.
            Err(error) if error.kind() == ErrorKind::UnknownTool => ToolResult::error(format!(
                "the call was refused and has not run, because `{}` holds no grant for `{}` on `{slug}`",
                caller.account(),
                tool.name(),
            )),
            Err(error) => ToolResult::error(error.message()),
        })
    }

    /// Two events of one use may name the same files from different folders. A client without ids has
    /// only its input to tell one use from another.
    fn key_of(
        &self,
        caller: &Caller,
        slug: &str,
        tool_use: &ToolUse,
        tool: NativeTool,
        arguments: &Object,
    ) -> ToolUseKey {
        let ToolUse { cwd, id, .. } = tool_use;
        let same = match (id, NativeCall::new(tool, arguments, Path::new(cwd))) {
            (Some(id), Ok(call)) if tool == NativeTool::Write => {
                let real = |path: &String| {
                    house_runner::real_path(Path::new(path)).unwrap_or_else(|| path.into())
                };
                let files = call.values.iter().map(|path| real(path).display().to_string());
                json!([id, BTreeSet::from_iter(files)])
            }
            (Some(id), Ok(call)) => json!([id, tool.name(), call.values]),
            _ => json!(arguments),
        };
        let key = self.shared.store.keys().hash(&[caller.account(), slug, &same.to_string()]);
        ToolUseKey { key, is_announced_again: tool_use.is_announced_again }
    }
}

/// The one that is named, or else the account's only one, or else the one whose root is nearest above `cwd`.
fn choose_service(
    snapshot: &Snapshot,
    caller: &Caller,
    named: Option<String>,
    cwd: &Path,
) -> Result<Arc<str>> {
    let mut held = Vec::new();
    for (slug, service) in &snapshot.services {
        if let Kind::Native(settings) = &service.declared.kind
            && named.as_ref().is_none_or(|named| named == slug)
            && !snapshot.grants(caller, slug).is_empty()
        {
            held.push((Path::new(settings.root.as_deref().unwrap_or(".")), service.slug()));
        }
    }
    let account = caller.account();
    match (held.as_slice(), named) {
        ([(_, only)], _) => return Ok(Arc::clone(only)),
        ([], Some(named)) => {
            return Err(Error::Refused(format!(
                "`{account}` holds no grant on a `native` service called `{named}`"
            )));
        }
        ([], None) => {
            return Err(Error::Refused(format!(
                "`{account}` holds no grant on a `native` service"
            )));
        }
        _ => {}
    }
    let real_cwd = house_runner::real_path(cwd).unwrap_or_default();
    let mut above: Vec<_> = (held.iter())
        .filter_map(|(root, slug)| Some((house_runner::real_path(root)?, *slug)))
        .filter(|(root, _)| real_cwd.starts_with(root))
        .collect();
    above.sort();
    match above.pop() {
        Some((root, slug)) if above.last().is_none_or(|(next, _)| *next != root) => {
            Ok(slug.clone())
        }
        _ => Err(Error::Refused(format!(
            "`{account}` holds several `native` services, and their roots do not settle which is \
             meant here; the owner must give the hook a `--service`"
        ))),
    }
}
