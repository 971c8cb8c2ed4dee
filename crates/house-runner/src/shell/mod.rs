// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `run`: command lines, in a `process` service's root and queue.

mod assess;
mod cd;
mod client;
mod glob;
mod pipeline;
mod place;
mod protected;
mod reach;
mod trust;
mod walk;
mod words;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use authority::Coverage;
use house_tools::{ProcessSettings, ShellLine, ShellPolicy, ShellSettings};
use mcp_catalog::{Cancellation, Context, Error, Object, ToolResult, ToolSpec};
use mcp_registry::{Call, Command, Registry, Root, effective_timeout};
use serde_json::json;

pub use self::assess::{LinePlan, LineRequest};
pub use self::client::ClientPlaces;
pub use self::place::real_path;
use self::reach::Bounds;
use self::walk::LineRun;
use crate::{Launcher, ProcessService, SetupError};

const DESCRIPTION: &str = "Runs a bash command line. Each call starts afresh in the project's folder, \
    with no input, and returns its output. A line of literal commands that the owner's rules \
    cover runs at once; pipes, &&, quotes and globs are fine. Variables, substitution, redirection \
    to files and any other command wait for the owner's approval.";
const IN_SANDBOX: &str = "Runs a bash command line in a sandbox. Each call starts afresh in the \
    project's folder, with no input, and returns its output. It has no network, not even to \
    localhost, and can reach few files outside the project. Use $TMPDIR for temporary files. A line \
    with `network: true` has the network, and always waits for the owner's approval.";
/// The timeout of a command that states none.
const DEFAULT_TIMEOUT_MS: u64 = 30_000;

/// Judges and runs the command lines of one service.
#[derive(Debug)]
pub struct ShellService {
    registry: Registry,
    setup: Arc<ShellSetup>,
    timeout: Duration,
}

#[derive(Debug)]
struct ShellSetup {
    policy: ShellPolicy,
    launcher: Launcher,
    root: Root,
    bounds: Bounds,
    max_glob_paths: usize,
}

/// Ends the look at a line's files once nobody waits for it.
struct StopOnDrop(Cancellation);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Does `work`, which may block on the file system, for at most as long as a command may run by default.
///
/// # Errors
///
/// If that is not enough.
pub async fn look_at_files<T: Send + 'static>(
    work: impl FnOnce(&Cancellation) -> T + Send + 'static,
) -> Result<T, String> {
    look_within(Duration::from_millis(DEFAULT_TIMEOUT_MS), work).await
}

async fn look_within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce(&Cancellation) -> T + Send + 'static,
) -> Result<T, String> {
    let stop = StopOnDrop(Cancellation::new());
    let signal = stop.0.clone();
    match tokio::time::timeout(limit, tokio::task::spawn_blocking(move || work(&signal))).await {
        Ok(Ok(done)) => Ok(done),
        _ => Err("its files could not be checked in time".to_owned()),
    }
}

impl ShellService {
    /// The name of the argument that holds the line.
    pub const ARGUMENT: &str = "command";
    /// The name of the argument that asks for the network, under `trust_sandbox`.
    #[doc(hidden)]
    pub const NETWORK: &str = "network";

    /// Joins the queue of `commands`. One command's globs may match `max_glob_paths` paths.
    ///
    /// # Errors
    ///
    /// If the service has a tool named `run` already, or trusts a sandbox that it does not have or
    /// in which the kernel cannot confine signals.
    pub fn new(
        commands: &ProcessService,
        policy: ShellPolicy,
        timeout_ms: Option<u64>,
        max_glob_paths: usize,
    ) -> Result<Self, SetupError> {
        Self::guarding(commands, policy, timeout_ms, max_glob_paths, [])
    }

    /// The same, but no rule covers a word that leads into one of the `private` files or folders.
    /// A folder that holds the root does not count.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    #[doc(hidden)]
    pub fn guarding(
        commands: &ProcessService,
        policy: ShellPolicy,
        timeout_ms: Option<u64>,
        max_glob_paths: usize,
        private: impl IntoIterator<Item = PathBuf>,
    ) -> Result<Self, SetupError> {
        let (launcher, root) = (commands.launcher().clone(), commands.root().clone());
        if policy.trusts_sandbox() {
            launcher.check_signals_are_confined()?;
        }
        let bounds = Bounds::new(root.path(), private);
        let setup = Arc::new(ShellSetup { policy, launcher, root, bounds, max_glob_paths });
        let timeout_ms = timeout_ms.filter(|&ms| ms > 0).unwrap_or(DEFAULT_TIMEOUT_MS);
        let timeout = Duration::from_millis(timeout_ms).max(Duration::from_secs(1));
        let command = Command::new(ProcessSettings::RUN)
            .input_schema(json!({"type": "object"}))
            .timeout(effective_timeout(Some(timeout)))
            .cancellable();
        let shared = setup.clone();
        let run = move |job: Object, call: Call| {
            let setup = shared.clone();
            async move {
                let plan = serde_json::from_value(job.into())
                    .map_err(|error| Error::internal(error.to_string()))?;
                LineRun::new(setup, plan, call.cancellation()).run().await
            }
        };
        let registry = commands.registry().clone();
        registry.add_raw(command, run).map_err(|error| SetupError::Tool(error.to_string()))?;
        Ok(Self { registry, setup, timeout })
    }

    /// What clients are told of the tool.
    ///
    /// # Errors
    ///
    /// Never, unless the registry comes to refuse this fixed schema.
    pub fn spec() -> Result<ToolSpec, SetupError> {
        Self::spec_for(&ShellSettings::default())
    }

    /// The same for a service with these settings.
    ///
    /// # Errors
    ///
    /// As for [`spec`](Self::spec).
    #[doc(hidden)]
    pub fn spec_for(settings: &ShellSettings) -> Result<ToolSpec, SetupError> {
        let line = json!({"type": "string", "minLength": 1, "description": "The command line"});
        let mut properties = Object::from_iter([(Self::ARGUMENT.to_owned(), line)]);
        if settings.trust_sandbox {
            let about = "Set it if the line needs the network. It then waits for the owner";
            let network = json!({"type": "boolean", "description": about});
            properties.insert(Self::NETWORK.to_owned(), network);
        }
        let schema = json!({
            "type": "object",
            "properties": properties,
            "required": [Self::ARGUMENT],
            "additionalProperties": false,
        });
        let description = if settings.trust_sandbox { IN_SANDBOX } else { DESCRIPTION };
        let command = Command::new(ProcessSettings::RUN).description(description);
        command.input_schema(schema).spec().map_err(|error| SetupError::Tool(error.to_string()))
    }

    /// The service's rules.
    pub fn policy(&self) -> &ShellPolicy {
        &self.setup.policy
    }

    /// What the policy says of a line, given where its words lead. Nothing runs, but it may block
    /// on the file system. The `learned` rules are not limited to the root.
    pub fn judge<'a>(&self, line: &str, learned: impl IntoIterator<Item = &'a str>) -> ShellLine {
        let rules = learned.into_iter().map(str::to_owned).collect();
        let request = LineRequest { rules, ..LineRequest::new(line) };
        assess::assess(&self.setup, request, &Cancellation::new()).0
    }

    /// The same without blocking, and with how the line would run. A line whose files cannot be
    /// checked within the service's timeout is not covered.
    #[doc(hidden)]
    pub async fn assess(&self, request: LineRequest) -> (ShellLine, LinePlan) {
        let (setup, asked) = (self.setup.clone(), request.clone());
        let look = move |stop: &Cancellation| assess::assess(&setup, asked, stop);
        let judged = match look_within(self.timeout, look).await {
            Ok(assessed) => return assessed,
            Err(reason) => ShellLine::refused(None, reason),
        };
        let plan = LinePlan::new(&self.setup, &request, &judged.coverage);
        (judged, plan)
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
        self.run_plan(&LinePlan::new(&self.setup, &LineRequest::new(line), coverage), context).await
    }

    /// The same for a line that [`assess`](Self::assess) has judged.
    ///
    /// # Errors
    ///
    /// Only if the call is cancelled.
    #[doc(hidden)]
    pub async fn run_plan(
        &self,
        plan: &LinePlan,
        context: Context<()>,
    ) -> Result<ToolResult, Error> {
        let registry = &self.registry;
        mcp_catalog::call_tool(registry, registry, ProcessSettings::RUN, json!(plan), context).await
    }
}
