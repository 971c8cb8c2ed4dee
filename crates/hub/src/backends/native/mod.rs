// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: native`: a client's own tools. The hub decides and records, and the client runs them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use house_model::NativeSettings;
use house_runner::ClientPlaces;
use house_tools::ShellPolicy;
use house_tools::native::{NativeCall, NativeTool};
use hub_api::{Outcome, Time};
use hub_store::{LastUse, lock};
use mcp_catalog::{BoxFuture, Cancellation, Error, Object, Schema, ToolResult, ToolSpec};

use crate::backend::{
    Assessment, Backend, Call, Faults, Finished, Outline, Run, SearchPath, Setup, Tool, first_few,
    shell_line,
};

pub(super) struct Native {
    settings: NativeSettings,
    setup: Setup,
    policy: Result<ShellPolicy, String>,
    tools: Arc<[Tool]>,
    last_use: Mutex<LastUse>,
}

/// The tools that a service with these settings has.
pub(crate) fn outlines(settings: &NativeSettings) -> Vec<Outline> {
    let shell = settings.shell.clone().unwrap_or_default();
    let outline = |tool: NativeTool| {
        let mut outline = Outline::from(&tool.row());
        if tool == NativeTool::Run {
            outline = shell_line::outline(&shell, outline);
            // So that `diff` shows a new root as a change in access.
            outline.targets.extend(settings.root.iter().map(|root| format!("in {root}")));
        }
        outline
    };
    NativeTool::ALL.map(outline).into()
}

impl Native {
    pub(super) fn new(settings: NativeSettings, setup: Setup) -> Self {
        let tool = |(tool, outline): (NativeTool, Outline)| {
            // Only `explain` checks arguments against it, and a hook has no time to spare.
            let schema = Schema::deferred(tool.schema()).ok()?;
            let spec = ToolSpec::from_schema(tool.name(), schema).ok()?;
            Some(Tool::new(spec, outline))
        };
        let tools = NativeTool::ALL.into_iter().zip(outlines(&settings)).filter_map(tool).collect();
        let policy = ShellPolicy::new(&settings.shell.clone().unwrap_or_default());
        let policy = policy.map_err(|error| error.to_string());
        Self { settings, setup, policy, tools, last_use: Mutex::default() }
    }

    fn places(&self, call: Call<'_>) -> Result<ClientPlaces, String> {
        let shared = &self.setup.shared;
        let root = std::path::absolute(self.settings.root.as_deref().unwrap_or("."));
        let mut own_files: Vec<PathBuf> =
            shared.store.applied_files().map_err(|it| it.to_string())?;
        let hook = call.caller.hook.as_deref().map(|hook| &hook.setting);
        own_files.extend(hook.iter().flat_map(|hook| hook.own_files.clone()));
        Ok(ClientPlaces {
            root: root.map_err(|error| error.to_string())?,
            private: shared.config.own_paths(),
            own_files,
            moved_settings: hook.map(|hook| hook.moved_settings.clone()).unwrap_or_default(),
            max_glob_paths: shared.config.max_glob_paths,
        })
    }

    async fn assess_call(&self, call: Call<'_>) -> Result<Assessment, String> {
        let tool = NativeTool::named(call.tool.spec.name()).ok_or("there is no such tool")?;
        let places = self.places(call)?;
        let native = NativeCall::new(tool, call.arguments, &places.root)?;
        let part = |value: &String| {
            Object::from_iter([(tool.argument().to_owned(), value.as_str().into())])
        };
        let parts = native.values.iter().map(part).collect();
        let mut assessment =
            Assessment { summary: Some(summary(tool, &native.values)), ..Assessment::default() };
        match tool {
            NativeTool::Run => {
                let policy = self.policy.clone()?;
                let request = shell_line::request(&native.values.concat(), call);
                let look = move |stop: &Cancellation| {
                    let judged = places.judge_line(&policy, &native, request, stop);
                    shell_line::assessment(judged, &policy, &NativeTool::scope())
                };
                assessment = house_runner::look_at_files(look).await?;
            }
            NativeTool::Read | NativeTool::Write => {
                let look = move |_: &Cancellation| {
                    places.why_files_ask(&native, tool == NativeTool::Write)
                };
                assessment.always_asks = house_runner::look_at_files(look).await?;
            }
            NativeTool::Fetch | NativeTool::Other => {}
        }
        // Nothing of the call comes back through the hub, so even a read is recorded first.
        Ok(Assessment {
            parts,
            part_key: tool.argument(),
            unjudged: Some(NativeCall::INPUT),
            is_risk_claimed: true,
            ..assessment
        })
    }
}

fn summary(tool: NativeTool, values: &[String]) -> String {
    let verb = if tool == NativeTool::Other { "use" } else { tool.name() };
    format!("{verb} {}", first_few(values))
}

impl Backend for Native {
    fn tools(&self) -> Option<Arc<[Tool]>> {
        Some(self.tools.clone())
    }

    fn outage(&self) -> Option<String> {
        self.policy.as_ref().err().cloned()
    }

    /// Hooks are still answered without the root, which may be on the client's machine alone.
    fn faults(&self, _paths: &[SearchPath]) -> Faults {
        let missing = self.settings.root.iter().filter(|root| !Path::new(root).is_dir());
        let notes =
            missing.map(|root| format!("its root `{root}` is not a folder on this machine"));
        Faults { notes: notes.collect(), ..Faults::default() }
    }

    fn last_hook(&self) -> BoxFuture<'_, hub_api::Result<Option<Time>>> {
        Box::pin(async {
            let (Setup { service, shared, .. }, known) = (&self.setup, *lock(&self.last_use));
            let found = shared.store.last_use(service.slug.clone(), known).await?;
            *lock(&self.last_use) = found;
            Ok(found.time)
        })
    }

    fn assess<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        let refusal = |why| ToolResult::error(format!("the call was not run: {why}"));
        Box::pin(async move { self.assess_call(call).await.map_err(refusal) })
    }

    fn run<'a>(&'a self, _run: Run<'a>) -> BoxFuture<'a, Result<Finished, Error>> {
        let allowed = Finished { result: ToolResult::new([]), outcome: Outcome::Allowed };
        Box::pin(std::future::ready(Ok(allowed)))
    }
}
