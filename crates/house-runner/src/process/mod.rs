// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A `process` service: its commands as tools, in a registry that enforces their options.

mod builder;
mod roots;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use authority::Risk;
use house_tools::{Invocation, ProcessSettings, ProcessTool, Row, Scope};
use mcp_catalog::{Hint, Object, ToolResult, ToolSpec};
use mcp_registry::{Command, Registry, Root, effective_timeout};

pub use self::builder::{ProcessBuilder, SetupError};
use self::roots::Roots;
use crate::Launcher;

/// The commands of one service, with one queue between them.
#[derive(Debug)]
pub struct ProcessService {
    registry: Registry,
    setup: Arc<CommandSetup>,
    tools: BTreeMap<String, Arc<ProcessTool>>,
}

/// How a service's commands are started, and the folders that their paths must stay in.
#[derive(Debug)]
struct CommandSetup {
    launcher: Launcher,
    roots: Roots,
}

impl ProcessService {
    /// Sets one up for `settings.tools`.
    pub fn builder(settings: &ProcessSettings) -> ProcessBuilder<'_> {
        ProcessBuilder::new(settings)
    }

    /// What clients are told of `settings.tools`. It needs neither the root nor the environment.
    ///
    /// # Errors
    ///
    /// If a tool fails [`ProcessSettings::check`].
    pub fn specs(settings: &ProcessSettings) -> Result<Vec<ToolSpec>, SetupError> {
        let spec = |(name, tool): (&String, _)| {
            command(name, tool, None)
                .spec()
                .map_err(|error| SetupError::Tool(format!("`{name}`: {error}")))
        };
        settings.tools.iter().map(spec).collect()
    }

    /// The catalog and the dispatch of the tools. It lists those in groups too. A command that is
    /// added to it shares their queue.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// What starts the service's commands.
    pub fn launcher(&self) -> &Launcher {
        &self.setup.launcher
    }

    /// The folder that they run in.
    pub fn root(&self) -> &Root {
        &self.setup.roots.project
    }

    /// The command that a call would run now, or `None` if `tool` is not one of the settings'.
    /// Nothing runs, and a real call checks again once it has left the queue.
    ///
    /// # Errors
    ///
    /// With the result that the call would get, for a value that reads as an option or a path that
    /// leaves its root.
    pub fn check(&self, tool: &str, arguments: &Object) -> Result<Option<Invocation>, ToolResult> {
        let invocation = |tool: &Arc<_>| self.setup.roots.invocation(tool, arguments.clone());
        self.tools.get(tool).map(invocation).transpose()
    }
}

/// A tool's options, as the registry enforces them.
fn command(name: &str, tool: &ProcessTool, service_timeout_ms: Option<u64>) -> Command {
    let risk = Row::process(name, &Scope::default(), tool).risk();
    let timeout_ms = tool.timeout_ms.filter(|&ms| ms > 0).or(service_timeout_ms);
    let description = match tool.description.trim() {
        "" => format!("Runs `{}`", tool.argv.join(" ")),
        _ => tool.description.clone(),
    };
    let mut command = Command::new(name)
        .description(description)
        .input_schema(tool.input_schema())
        .hint(Hint::ReadOnly, risk == Risk::Read)
        .cancellable();
    if let Some(timeout_ms) = timeout_ms.filter(|&ms| ms > 0) {
        // Cut here, or the registry would repeat the warning of the settings' own check.
        command = command.timeout(effective_timeout(Some(Duration::from_millis(timeout_ms))));
    }
    if risk == Risk::Critical {
        command = command.destructive();
    }
    if tool.idempotent {
        command = command.idempotent();
    }
    if tool.exclusive {
        command = command.exclusive();
    }
    if let Some(group) = &tool.group {
        command = command.group(group.as_str());
    }
    if let Some(hint) = &tool.success_hint {
        command = command.success_hint(hint);
    }
    command
}
