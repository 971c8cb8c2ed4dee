// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `run`: command lines, in a `process` service's root and queue.

mod glob;
mod pipeline;
mod walk;

use std::sync::Arc;
use std::time::Duration;

use authority::Coverage;
use house_tools::{ProcessSettings, ShellLine, ShellPolicy};
use mcp_catalog::{Context, Error, ToolResult, ToolSpec};
use mcp_registry::{Call, Command, Registry, Root};
use serde::Deserialize;
use serde_json::json;

use self::walk::LineRun;
use crate::{Launcher, ProcessService, SetupError};

const DESCRIPTION: &str = "Runs a bash command line. Each call starts afresh in the project's folder, \
    with no input, and returns its output. A line of literal commands that the owner's rules \
    cover runs at once; pipes, &&, quotes and globs are fine. Variables, substitution, redirection \
    to files and any other command wait for the owner's approval.";

/// Judges and runs the command lines of one service.
#[derive(Debug)]
pub struct ShellService {
    registry: Registry,
    setup: Arc<ShellSetup>,
}

#[derive(Debug)]
struct ShellSetup {
    policy: ShellPolicy,
    launcher: Launcher,
    root: Root,
    max_glob_paths: usize,
}

/// What goes through the queue. An agent supplies only the line: see [`ShellService::spec`].
#[derive(Deserialize)]
struct Job {
    line: String,
    /// The rules that cover the line, or `None` if the owner has approved it as it is written.
    rules: Option<Vec<String>>,
}

impl ShellService {
    /// The name of the tool's one argument.
    pub const ARGUMENT: &str = "command";

    /// Joins the queue of `commands`. One command's globs may match `max_glob_paths` paths.
    ///
    /// # Errors
    ///
    /// If the service has a tool named `run` already.
    pub fn new(
        commands: &ProcessService,
        policy: ShellPolicy,
        timeout_ms: Option<u64>,
        max_glob_paths: usize,
    ) -> Result<Self, SetupError> {
        let (launcher, root) = (commands.launcher().clone(), commands.root().clone());
        let setup = Arc::new(ShellSetup { policy, launcher, root, max_glob_paths });
        let command = Command::new(ProcessSettings::RUN)
            .input_schema(json!({"type": "object"}))
            .timeout(Duration::from_millis(timeout_ms.unwrap_or_default()))
            .cancellable();
        let shared = setup.clone();
        let run = move |job: mcp_catalog::Object, call: Call| {
            let setup = shared.clone();
            async move {
                let Job { line, rules } = serde_json::from_value(job.into())
                    .map_err(|error| Error::internal(error.to_string()))?;
                let walk = LineRun::new(&setup, call.cancellation());
                match rules {
                    Some(rules) => walk.covered(&line, &rules).await,
                    None => walk.approved(&line).await,
                }
            }
        };
        let registry = commands.registry().clone();
        registry.add_raw(command, run).map_err(|error| SetupError::Tool(error.to_string()))?;
        Ok(Self { registry, setup })
    }

    /// What clients are told of the tool.
    ///
    /// # Errors
    ///
    /// Never, unless the registry comes to refuse this fixed schema.
    pub fn spec() -> Result<ToolSpec, SetupError> {
        let line = json!({"type": "string", "minLength": 1, "description": "The command line"});
        let schema = json!({
            "type": "object",
            "properties": {Self::ARGUMENT: line},
            "required": [Self::ARGUMENT],
            "additionalProperties": false,
        });
        let command = Command::new(ProcessSettings::RUN).description(DESCRIPTION);
        command.input_schema(schema).spec().map_err(|error| SetupError::Tool(error.to_string()))
    }

    /// The service's rules.
    pub fn policy(&self) -> &ShellPolicy {
        &self.setup.policy
    }

    /// What the policy says of a line, unless a `cd` in it would leave the root. Nothing runs.
    pub fn judge<'a>(&self, line: &str, learned: impl IntoIterator<Item = &'a str>) -> ShellLine {
        let judged = self.setup.policy.judge(line, learned);
        match judged.script.as_ref().map(|script| walk::check_folders(&self.setup.root, script)) {
            Some(Err(reason)) => ShellLine::refused(judged.script, reason),
            _ => judged,
        }
    }

    /// Runs a covered line from its parse. Any other goes to bash as it is written, so the caller
    /// must have the owner's approval for it.
    ///
    /// # Errors
    ///
    /// Only if the call is cancelled.
    pub async fn run(
        &self,
        line: &str,
        coverage: &Coverage,
        context: Context<()>,
    ) -> Result<ToolResult, Error> {
        let rules = match coverage {
            Coverage::Learned { rules } | Coverage::Declared { rules } => Some(rules),
            Coverage::Uncovered { .. } => None,
        };
        let (registry, job) = (&self.registry, json!({"line": line, "rules": rules}));
        mcp_catalog::call_tool(registry, registry, ProcessSettings::RUN, job, context).await
    }
}
