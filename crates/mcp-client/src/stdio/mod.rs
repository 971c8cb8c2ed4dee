// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A server that is a child process.

mod lines;
mod running;
mod stderr;
mod tail;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, RefUnwindSafe};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use process_tree::{ServerTree, clean_environment};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

pub(crate) use self::lines::{read_lines, write_lines};
pub use self::running::Running;
use self::stderr::Stderr;
use self::tail::Tail;
use crate::Error;
use crate::router::Router;
use crate::secrets::Secrets;

/// A server to start as a child process, and speak to on its stdin and stdout.
///
/// On Unix, the child and all that it starts end with the client, and also when this process is
/// killed. A process that leaves the child's process group is found, on Linux only, by a number
/// that it inherits: as the variable `MCP_CLIENT_TREE`, and as its limit on file locks.
#[derive(Clone)]
#[must_use]
pub struct Program {
    path: OsString,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    withheld: Vec<OsString>,
    has_clean_env: bool,
    inherited: Vec<String>,
    current_dir: Option<PathBuf>,
    preparations: Vec<Arc<Preparation>>,
    stderr: Stderr,
}

type Preparation =
    dyn Fn(&mut std::process::Command) -> io::Result<()> + Send + Sync + RefUnwindSafe;

/// A running [`Program`].
pub(crate) struct Process {
    pub(crate) id: Option<u32>,
    pub(crate) tail: Arc<Tail>,
}

impl Program {
    /// The program at this path, or of this name on `PATH`. No shell reads it.
    pub fn new(path: impl Into<OsString>) -> Self {
        let path = path.into();
        Self {
            path,
            args: Vec::new(),
            env: Vec::new(),
            withheld: Vec::new(),
            has_clean_env: false,
            inherited: Vec::new(),
            current_dir: None,
            preparations: Vec::new(),
            stderr: Stderr::Kept,
        }
    }

    /// Adds arguments.
    pub fn with_args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable. Its value is hidden in errors and in the tail of stderr.
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Keeps one variable of this process's environment from the program.
    pub fn without_env(mut self, name: impl Into<OsString>) -> Self {
        self.withheld.push(name.into());
        self
    }

    /// Passes on only `PATH`, `HOME`, the locale and the time zone of this process's environment.
    pub fn with_clean_env(self) -> Self {
        Self { has_clean_env: true, ..self }
    }

    /// Passes on these variables of this process too, in spite of [`with_clean_env`](Self::with_clean_env).
    pub fn with_inherited_env(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.inherited.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets the working directory.
    pub fn with_current_dir(self, path: impl Into<PathBuf>) -> Self {
        Self { current_dir: Some(path.into()), ..self }
    }

    /// Lets the program write to this process's stderr. Nothing in that is hidden, and
    /// [`Client::stderr_tail`](crate::Client::stderr_tail) has none of it.
    pub fn with_inherited_stderr(self) -> Self {
        Self { stderr: Stderr::Inherited, ..self }
    }

    /// Hears each line of the program's stderr that is not blank, with the values of
    /// [`with_env`](Self::with_env) hidden. A line of over 64 KiB is replaced by a note. `hear` must
    /// not block.
    pub fn with_stderr(self, hear: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { stderr: Stderr::Streamed(Arc::new(AssertUnwindSafe(Box::new(hear)))), ..self }
    }

    /// Has `prepare` change the command just before each start, for instance to confine it. After
    /// an error nothing starts.
    pub fn with_preparation(
        mut self,
        prepare: impl Fn(&mut std::process::Command) -> io::Result<()>
        + Send
        + Sync
        + RefUnwindSafe
        + 'static,
    ) -> Self {
        self.preparations.push(Arc::new(prepare));
        self
    }

    pub(crate) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        for (_, value) in &self.env {
            let value = value.to_string_lossy();
            secrets.add(&value);
            // Streamed stderr is hidden a line at a time.
            if matches!(self.stderr, Stderr::Streamed(_)) {
                value.lines().for_each(|line| secrets.add(line.trim()));
            }
        }
        secrets
    }

    pub(crate) fn start(&self, router: &Arc<Router>) -> Result<Process, Error> {
        let (Running { name, mut child, tree }, stdin, stdout) =
            self.launch(self.stderr.stdio())?;
        let tail = Arc::new(Tail::new(router.options.limits.stderr_bytes, router.secrets.clone()));
        let process = Process { id: child.id(), tail: tail.clone() };
        let supervisor = Supervisor {
            writing: tokio::spawn(write_lines(router.clone(), stdin)),
            reading: tokio::spawn(read_lines(router.clone(), stdout, Some(tail.clone()))),
            logging: tokio::spawn(self.stderr.clone().follow(child.stderr.take(), tail)),
            router: router.clone(),
            name,
            child,
        };
        router.tasks.spawn(supervisor.run(tree));
        Ok(process)
    }

    fn command(&self, stderr: Stdio) -> io::Result<Command> {
        let mut command = Command::new(&self.path);
        if self.has_clean_env {
            let also: Vec<_> = self.inherited.iter().map(String::as_str).chain(["TZ"]).collect();
            command.env_clear().envs(clean_environment(&also));
        }
        for name in &self.withheld {
            command.env_remove(name);
        }
        if let Some(path) = &self.current_dir {
            command.current_dir(path);
        }
        command.args(&self.args).envs(self.env.iter().cloned());
        for prepare in &self.preparations {
            prepare(command.as_std_mut())?;
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
        Ok(command)
    }
}

/// Waits for the first sign of the end, from either side, and finishes the rest.
struct Supervisor {
    router: Arc<Router>,
    name: String,
    child: Child,
    writing: JoinHandle<()>,
    reading: JoinHandle<()>,
    logging: JoinHandle<()>,
}

impl Supervisor {
    async fn run(mut self, tree: ServerTree) {
        let patience = self.router.options.limits.close_timeout;
        tokio::select! {
            () = self.router.closed() => {}
            _ = self.child.wait() => {}
            _ = &mut self.reading => {}
            _ = &mut self.writing => {}
        }
        // This closes the child's stdin, which is how a server is asked to exit.
        self.writing.abort();
        let status = end_tree(&mut self.child, tree, patience).await;
        // Replies and last words may still be in the pipes.
        for mut task in [self.reading, self.logging] {
            if !task.is_finished() && timeout(patience, &mut task).await.is_err() {
                task.abort();
            }
        }
        self.router.close(Error::disconnected(describe_end(&self.name, status)));
    }
}

/// Returns the child's status, if it exited before it had to be told to.
async fn end_tree(child: &mut Child, tree: ServerTree, patience: Duration) -> Option<ExitStatus> {
    let status = timeout(patience, child.wait()).await.ok().and_then(Result::ok);
    tree.terminate();
    if status.is_none() {
        let _ = timeout(patience, child.wait()).await;
    }
    let _ = child.kill().await;
    tree.kill().await;
    status
}

fn describe_end(name: &str, status: Option<ExitStatus>) -> String {
    match status.map(|status| (status, status.code())) {
        Some((_, Some(code))) => format!("`{name}` exited with status {code}"),
        Some((status, None)) => format!("`{name}` was ended by {status}"),
        None => format!("`{name}` closed its stdin or stdout"),
    }
}

/// Leaves out the arguments and variables, which may be secret.
impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Program").field("path", &self.path).finish_non_exhaustive()
    }
}
