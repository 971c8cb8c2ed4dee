// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: process`: commands on this machine.

mod faults;
mod propose;
mod shell;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use house_model::ProcessSettings;
use house_runner::{ProcessService, ShellService};
use house_tools::ShellPolicy;
use hub_api::Outcome;
use hub_store::lock;
use mcp_catalog::{BoxFuture, Error, Object, ToolResult, ToolSpec};
use mcp_registry::{Admission, ErrorCode, Registry};

pub(super) use self::propose::Proposing;
pub(crate) use self::propose::proposed_capability;
pub(crate) use self::shell::describe_rules;
use crate::backend::{
    Assessment, Backend, Call, Faults, Finished, Outline, Permission, Run, SearchPath, Setup, Tool,
    WITHDRAWN, shell_line,
};
use crate::base::Caller;

pub(super) struct Process {
    settings: ProcessSettings,
    setup: Setup,
    queue: Registry,
    tools: Option<Arc<[Tool]>>,
    ready: OnceLock<Ready>,
}

struct Ready {
    commands: ProcessService,
    shell: Option<ShellService>,
}

/// Each service's queue, held by a registry without commands. It outlives the service's backend, so
/// that a call made after `apply` still waits for those made before.
#[derive(Debug, Default)]
pub(super) struct Queues(Mutex<HashMap<String, Registry>>);

impl Queues {
    fn of(&self, slug: &str, limit: usize) -> Registry {
        let new = || Registry::builder().queue_limit(limit).build();
        lock(&self.0).entry(slug.to_owned()).or_insert_with(new).clone()
    }
}

/// The tools that a service with these settings has.
pub(crate) fn outlines(settings: &ProcessSettings) -> Vec<Outline> {
    let outline = |outline: Outline| match &settings.shell {
        Some(shell) if outline.name == ProcessSettings::RUN => shell_line::outline(shell, outline),
        _ => outline,
    };
    settings.rows().iter().map(Outline::from).map(outline).collect()
}

/// Has accounts take turns in the queue, and a call that has waited there be judged again.
fn admission(
    caller: &Caller,
    permission: Arc<dyn Permission>,
    arguments: Option<Object>,
) -> Admission {
    let call = Arc::new((permission, arguments));
    Admission::for_party(caller.account.clone()).check_after_wait(move || {
        let call = call.clone();
        async move {
            let (permission, arguments) = &*call;
            let stands = permission.still_stands(arguments.as_ref()).await;
            if stands { Ok(()) } else { Err(ToolResult::error(WITHDRAWN)) }
        }
    })
}

/// A tool with no description of its own is described by its command, which may hold a credential.
fn without_secrets(spec: ToolSpec, settings: &ProcessSettings) -> ToolSpec {
    let tool = settings.tools.get(spec.name()).filter(|tool| tool.description.trim().is_empty());
    let (Some(tool), Some(description)) = (tool, spec.description()) else { return spec };
    let description = description
        .replace(&tool.argv.join(" "), &shell_line::hidden("argv", &tool.argv).join(" "));
    spec.with_description(description)
}

impl Process {
    pub(super) fn new(settings: ProcessSettings, setup: Setup, queues: &Queues) -> Self {
        let outlines = outlines(&settings).into_iter();
        let mut outlines: HashMap<_, _> = outlines.map(|one| (one.name.clone(), one)).collect();
        let tools = ProcessService::specs(&settings).ok().map(|specs| {
            let run = settings.shell.as_ref().and_then(|shell| ShellService::spec_for(shell).ok());
            let specs = specs
                .into_iter()
                .map(|spec| without_secrets(spec, &settings))
                .chain(run)
                .map(Arc::new);
            specs
                .filter_map(|spec| {
                    outlines.remove(spec.name()).map(|outline| Tool::new(spec, outline))
                })
                .collect()
        });
        let queue = queues.of(&setup.service.slug, setup.shared.config.max_queued_calls);
        Self { settings, setup, queue, tools, ready: OnceLock::new() }
    }

    /// Tries again after each failure, since a missing root may appear.
    fn ready(&self) -> Result<&Ready, String> {
        if let Some(ready) = self.ready.get() {
            return Ok(ready);
        }
        let Setup { service, credentials, shared } = &self.setup;
        let (hub, earlier, slug) = (shared.clone(), shared.secrets(), service.slug.clone());
        let builder = ProcessService::builder(&self.settings)
            .secrets(credentials.0.clone())
            .timeout_ms(service.timeout_ms)
            .max_output_bytes(shared.config.max_output_bytes)
            .never_cut(move || hub.secrets().hidden_from_agents_since(&earlier, &slug))
            .changeable(shared.changeable.clone())
            .share_queue(&self.queue);
        let own = shared.config.own_paths();
        let builder = own.iter().fold(builder, |builder, file| builder.reserve(file));
        let commands = builder.build().map_err(|error| error.to_string())?;
        let shell = self.settings.shell.as_ref().map(|settings| {
            let policy = ShellPolicy::new(settings).map_err(|error| error.to_string())?;
            let globs = shared.config.max_glob_paths;
            ShellService::guarding(&commands, policy, service.timeout_ms, globs, own)
                .map_err(|error| error.to_string())
        });
        let shell = shell.transpose()?;
        Ok(self.ready.get_or_init(|| Ready { commands, shell }))
    }
}

impl Ready {
    fn shell_for(&self, tool: &Tool) -> Option<&ShellService> {
        self.shell.as_ref().filter(|_| tool.spec.name() == ProcessSettings::RUN)
    }
}

impl Backend for Process {
    fn tools(&self) -> Option<Arc<[Tool]>> {
        self.tools.clone()
    }

    fn outage(&self) -> Option<String> {
        self.ready().err()
    }

    fn faults(&self, paths: &[SearchPath]) -> Faults {
        self.ready().map_or_else(Faults::down, |ready| self.faults_of(&ready.commands, paths))
    }

    fn assess<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        Box::pin(async move {
            let ready = self.ready().map_err(ToolResult::error)?;
            if let Some(service) = ready.shell_for(call.tool) {
                return shell::assess(service, &self.settings, call).await;
            }
            ready.commands.check(call.tool.spec.name(), call.arguments)?;
            Ok(Assessment::default())
        })
    }

    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Finished, Error>> {
        Box::pin(async move {
            let ready = self.ready().map_err(Error::internal)?;
            let shell = ready.shell_for(run.tool);
            let line = shell.map(|_| run.arguments.clone());
            let admission = admission(run.context.caller(), run.permission.clone(), line);
            let run = Run { context: run.context.with_attachment(admission), ..run };
            let result = if let Some(service) = shell {
                shell::run(service, run).await?
            } else {
                let registry = ready.commands.registry();
                let (name, context) = (run.tool.spec.name(), run.context.with_caller(()));
                mcp_catalog::call_tool(registry, registry, name, run.arguments.into(), context)
                    .await?
            };
            Ok(match ErrorCode::of(&result) {
                Some(ErrorCode::Timeout) => Finished { result, outcome: Outcome::Timeout },
                Some(ErrorCode::Busy) => Finished { result, outcome: Outcome::Unavailable },
                Some(ErrorCode::PathDenied) => Finished { result, outcome: Outcome::Invalid },
                _ if result == ToolResult::error(WITHDRAWN) => {
                    Finished { result, outcome: Outcome::Denied }
                }
                _ => result.into(),
            })
        })
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if let Some(ready) = self.ready.get() {
                ready.commands.registry().drained().await;
            }
        })
    }
}
