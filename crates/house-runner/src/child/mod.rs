// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Running one command: a clean environment, capped output, and nothing left behind.

mod capture;
mod output;
mod policy;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::io::{self, ErrorKind};
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use authority::Secrets;
use mcp_catalog::{Cancellation, Error, ToolResult};
use process_tree::{CommandTree, clean_environment};
use sandbox::Sandbox;
use tokio::process::Command;
use tokio::time::timeout;

pub(crate) use self::output::Output;
pub use self::policy::sandbox_policy;
use crate::SetupError;

const DEFAULT_MAX_OUTPUT_BYTES: usize = 64 << 10;
/// How long what a command started in the background may keep writing after it has exited.
const BACKGROUND_OUTPUT_WAIT: Duration = Duration::from_secs(1);

/// Gives the secrets that will be masked in a command's output, when the command has ended.
pub(crate) type SecretSource = Arc<dyn Fn() -> Arc<Secrets> + Send + Sync + RefUnwindSafe>;

/// Starts commands in one folder, with only PATH, HOME, the locale and what is added here.
#[derive(Clone)]
pub struct Launcher {
    dir: PathBuf,
    env: BTreeMap<OsString, OsString>,
    max_output_bytes: usize,
    pub(crate) uncut: Option<SecretSource>,
    pub(crate) sandbox: Option<Sandbox>,
    /// Whether what a command has started in the background may outlive it.
    keeps_daemons: bool,
}

impl Launcher {
    /// A launcher whose commands run in `dir`.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let env = clean_environment(&[]).into_iter().collect();
        Self {
            dir: dir.into(),
            env,
            max_output_bytes: DEFAULT_MAX_OUTPUT_BYTES,
            uncut: None,
            sandbox: None,
            keeps_daemons: true,
        }
    }

    /// Sets a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// How much of stdout, and of stderr, is kept: half from the start and half from the end.
    /// Default: 64 KiB.
    #[must_use]
    pub fn max_output_bytes(self, max_output_bytes: usize) -> Self {
        Self { max_output_bytes, ..self }
    }

    /// Lets its commands open IP sockets. Their files stay confined, and their temporary folder is
    /// the same. What one leaves running is ended with it, since that would keep the network. With
    /// no sandbox, this changes nothing.
    #[doc(hidden)]
    #[must_use]
    pub fn with_network(self) -> Self {
        let sandbox = self.sandbox.as_ref().map(Sandbox::with_network);
        Self { keeps_daemons: sandbox.is_none(), sandbox, ..self }
    }

    /// Checks that its commands cannot signal other processes either, which takes Landlock ABI 6.
    ///
    /// # Errors
    ///
    /// If there is no sandbox, or the kernel is too old.
    pub(crate) fn check_signals_are_confined(&self) -> Result<(), SetupError> {
        if self.sandbox.is_none() {
            return Err(SetupError::Sandbox("the service has no `sandbox`".to_owned()));
        }
        sandbox::check_signals().map_err(|error| SetupError::Sandbox(error.to_string()))
    }

    /// Checks that a command could still be confined, if it is to be. For Housekey's own crates only.
    #[doc(hidden)]
    pub fn check_sandbox(&self) -> Result<(), SetupError> {
        let Some(sandbox) = &self.sandbox else { return Ok(()) };
        let never_started = &mut std::process::Command::new("");
        sandbox.confine(never_started).map_err(|error| SetupError::Sandbox(error.to_string()))
    }

    /// The same, but a sandbox leaves its commands nothing to write but a temporary folder.
    pub(crate) fn read_only(&self) -> Self {
        Self { sandbox: self.sandbox.as_ref().map(Sandbox::read_only), ..self.clone() }
    }

    /// Runs `argv` with a closed stdin. A failure to start and a non-zero exit are tool errors.
    ///
    /// When `stop` is raised, the command and all that it started get SIGTERM, then SIGKILL a
    /// second later, and this returns once they are gone. Dropping the future kills them at once.
    /// They also end when this process is killed. On Linux the command gets SIGTERM when the thread
    /// that started it ends, so call this on a runtime's own thread.
    ///
    /// # Errors
    ///
    /// Only if `stop` was raised.
    pub async fn run(&self, argv: &[String], stop: &Cancellation) -> Result<ToolResult, Error> {
        let mut output = self.output();
        let program = argv.first().map_or("", String::as_str);
        Ok(match self.launch(argv, &self.dir, &mut output, stop).await? {
            Ok(status) => output.report(&format!("`{program}`"), status),
            Err(why) => ToolResult::error(why),
        })
    }

    pub(crate) fn output(&self) -> Output {
        Output::new(self.max_output_bytes, self.uncut.clone(), self.sandbox.clone())
    }

    /// Runs `argv` in `dir`, adding to `output`. The inner error says why there is no status.
    pub(crate) async fn launch(
        &self,
        argv: &[String],
        dir: &Path,
        output: &mut Output,
        stop: &Cancellation,
    ) -> Result<Result<ExitStatus, String>, Error> {
        let Some((program, arguments)) = argv.split_first() else {
            return Ok(Err("the command is empty".to_owned()));
        };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(dir).env_clear().envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(sandbox) = &self.sandbox
            && let Err(error) = sandbox.confine(command.as_std_mut())
        {
            return Ok(Err(format!("could not start `{program}`: {error}")));
        }
        let (tree, mut child) = match CommandTree::spawn(command) {
            Ok(started) => started,
            Err(error) => return Ok(Err(self.not_started(program, &error))),
        };

        let Output { stdout, stderr, .. } = output;
        let pipes = (child.stdout.take(), child.stderr.take());
        let finish = async {
            let mut output =
                pin!(async { tokio::join!(stdout.read(pipes.0), stderr.read(pipes.1)) });
            tokio::select! {
                _ = &mut output => (child.wait().await, true),
                status = child.wait() => (status, timeout(BACKGROUND_OUTPUT_WAIT, output).await.is_ok()),
            }
        };
        let status = {
            // It outlives the select, so that a command can still write while it cleans up.
            let mut finish = pin!(finish);
            let (status, is_output_closed) = tokio::select! {
                finished = &mut finish => finished,
                () = stop.cancelled() => {
                    tree.end().await;
                    return Err(Error::cancelled());
                }
            };
            // A daemon that has let go of the output was started on purpose, and stays.
            if is_output_closed && self.keeps_daemons {
                tree.release().await;
            } else {
                tree.end().await;
            }
            status
        };
        Ok(status.map_err(|error| format!("the outcome of `{program}` is unknown: {error}")))
    }

    fn not_started(&self, program: &str, error: &io::Error) -> String {
        let reason = match error.kind() {
            ErrorKind::NotFound if !self.dir.is_dir() => "the service's root is gone".to_owned(),
            ErrorKind::NotFound if !program.contains('/') => "it is not on the PATH".to_owned(),
            _ => error.to_string(),
        };
        match self.sandbox.as_ref().and_then(|sandbox| sandbox.explain(&reason)) {
            Some(hint) => format!("could not start `{program}`: {reason}\n{hint}"),
            None => format!("could not start `{program}`: {reason}"),
        }
    }
}

/// Leaves out the variables, which may be secrets.
impl fmt::Debug for Launcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Launcher").field("dir", &self.dir).finish_non_exhaustive()
    }
}
