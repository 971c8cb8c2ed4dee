// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `kind: process`: commands on this machine.

mod propose;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use house_model::ProcessSettings;
use house_runner::ProcessService;
use mcp_catalog::{BoxFuture, Error, ToolResult};
use mcp_registry::ErrorCode;

pub(super) use self::propose::Proposing;
use super::{Assessment, Backend, Call, Outline, Ran, Run, Setup, Tool};
use crate::Outcome;

pub(super) struct Process {
    settings: ProcessSettings,
    setup: Setup,
    tools: Option<Arc<[Tool]>>,
    commands: OnceLock<ProcessService>,
}

pub(super) fn outlines(settings: &ProcessSettings) -> Vec<Outline> {
    settings.rows().iter().map(Outline::from).collect()
}

impl Process {
    pub(super) fn new(settings: ProcessSettings, setup: Setup) -> Self {
        let outlines = outlines(&settings).into_iter();
        let mut outlines: HashMap<_, _> = outlines.map(|one| (one.name.clone(), one)).collect();
        let tools = ProcessService::specs(&settings).ok().map(|specs| {
            let specs = specs.into_iter().map(Arc::new);
            specs
                .filter_map(|spec| Some(Tool { outline: outlines.remove(spec.name())?, spec }))
                .collect()
        });
        Self { settings, setup, tools, commands: OnceLock::new() }
    }

    /// Tries again after each failure, since a missing root may appear.
    fn commands(&self) -> Result<&ProcessService, String> {
        if let Some(commands) = self.commands.get() {
            return Ok(commands);
        }
        let Setup { service, credentials, shared } = &self.setup;
        let builder = ProcessService::builder(&self.settings)
            .secrets(credentials.0.clone())
            .timeout_ms(service.timeout_ms)
            .max_output_bytes(shared.config.max_output_bytes)
            .queue_limit(shared.config.max_queued_calls)
            .reserve(&shared.config.data_dir);
        let builder =
            shared.config.key_file.iter().fold(builder, |builder, key| builder.reserve(key));
        let built = builder.build().map_err(|error| error.to_string())?;
        Ok(self.commands.get_or_init(|| built))
    }
}

impl Backend for Process {
    fn tools(&self) -> Option<Arc<[Tool]>> {
        self.tools.clone()
    }

    fn outage(&self) -> Option<String> {
        self.commands().err()
    }

    fn assess<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Assessment, ToolResult>> {
        Box::pin(async move {
            let commands = self.commands().map_err(ToolResult::error)?;
            commands.check(call.tool.spec.name(), call.arguments)?;
            Ok(Assessment::default())
        })
    }

    fn run<'a>(&'a self, run: Run<'a>) -> BoxFuture<'a, Result<Ran, Error>> {
        Box::pin(async move {
            let registry = self.commands().map_err(Error::internal)?.registry();
            let (name, context) = (run.tool.spec.name(), run.context.with_caller(()));
            let called =
                mcp_catalog::call_tool(registry, registry, name, run.arguments.into(), context);
            let result = called.await?;
            Ok(match ErrorCode::of(&result) {
                Some(ErrorCode::Timeout) => Ran { result, outcome: Outcome::Timeout },
                Some(ErrorCode::Busy) => Ran { result, outcome: Outcome::Unavailable },
                Some(ErrorCode::PathDenied) => Ran { result, outcome: Outcome::Invalid },
                _ => result.into(),
            })
        })
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            if let Some(commands) = self.commands.get() {
                commands.registry().drained().await;
            }
        })
    }
}
