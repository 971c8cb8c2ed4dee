// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From settings to a service that can run.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use authority::Secrets;
use house_tools::env::{self, UnsetError};
use house_tools::{Guard, ProcessSettings};
use mcp_registry::{Call, Registry, RegistryBuilder, Root};
use sandbox::{ChangeablePaths, Policy, Sandbox};

use super::{CommandSetup, ProcessService, Roots, command};
use crate::Launcher;
use crate::child::{SecretSource, sandbox_policy};

/// Sets up a [`ProcessService`].
#[must_use]
pub struct ProcessBuilder<'a> {
    settings: &'a ProcessSettings,
    secrets: BTreeMap<String, String>,
    timeout_ms: Option<u64>,
    reserved: Vec<PathBuf>,
    changeable: ChangeablePaths,
    max_output_bytes: Option<usize>,
    uncut: Option<SecretSource>,
    registry: RegistryBuilder,
}

/// Why a service cannot run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The root, or the home folder that `guard: user` needs, is not there.
    #[error("cannot use the folder `{}`: {error}", .path.display())]
    Folder {
        /// The folder.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
    /// `env` refers to a variable that is not set.
    #[error(transparent)]
    Unset(#[from] UnsetError),
    /// A tool's options or schema cannot be served.
    #[error("{0}")]
    Tool(String),
    /// The kernel cannot confine the service, or its sandbox would reach what is reserved.
    #[error("{0}")]
    Sandbox(String),
}

impl<'a> ProcessBuilder<'a> {
    pub(super) fn new(settings: &'a ProcessSettings) -> Self {
        Self {
            settings,
            secrets: BTreeMap::new(),
            timeout_ms: None,
            reserved: Vec::new(),
            changeable: ChangeablePaths::default(),
            max_output_bytes: None,
            uncut: None,
            registry: Registry::builder().list_everything(),
        }
    }

    /// Variables for the children. `${env:NAME}` looks here before the environment.
    pub fn secrets(mut self, secrets: impl IntoIterator<Item = (String, String)>) -> Self {
        self.secrets.extend(secrets);
        self
    }

    /// The timeout of the tools that state none.
    pub fn timeout_ms(self, timeout_ms: Option<u64>) -> Self {
        Self { timeout_ms, ..self }
    }

    /// Keeps guarded paths out of this file or folder, if it lies below their root. Only the
    /// folder that holds it must exist. A sandbox that could read it is refused.
    pub fn reserve(mut self, path: impl Into<PathBuf>) -> Self {
        self.reserved.push(path.into());
        self
    }

    /// What other services' sandboxes may change. For Housekey's own crates only.
    #[doc(hidden)]
    pub fn changeable(self, changeable: ChangeablePaths) -> Self {
        Self { changeable, ..self }
    }

    /// See [`Launcher::max_output_bytes`].
    pub fn max_output_bytes(self, bytes: usize) -> Self {
        Self { max_output_bytes: Some(bytes), ..self }
    }

    /// Where output is cut to its limit, leaves no part of a secret, since only a whole one can be
    /// masked. `secrets` is asked each time that a command has ended.
    #[doc(hidden)]
    pub fn never_cut(self, secrets: impl Fn() -> Arc<Secrets> + Send + Sync + 'static) -> Self {
        // A `Launcher` has always been unwind safe, and only ever reads through this.
        let secrets = AssertUnwindSafe(secrets);
        Self { uncut: Some(Arc::new(move || (*secrets)())), ..self }
    }

    /// See [`RegistryBuilder::queue_limit`].
    pub fn queue_limit(self, calls: usize) -> Self {
        Self { registry: self.registry.queue_limit(calls), ..self }
    }

    /// See [`RegistryBuilder::share_queue`].
    pub fn share_queue(self, other: &Registry) -> Self {
        Self { registry: self.registry.share_queue(other), ..self }
    }

    /// Resolves the root and the environment, and registers the tools.
    ///
    /// # Errors
    ///
    /// If the root is missing, a variable is not set, a tool fails [`ProcessSettings::check`], or the
    /// sandbox cannot be had.
    pub fn build(self) -> Result<ProcessService, SetupError> {
        let setup = Arc::new(self.setup()?);
        let registry = self.registry.build();
        let (writer, reader) =
            (Arc::new(setup.launcher.clone()), Arc::new(setup.launcher.read_only()));
        let mut tools = BTreeMap::new();
        for (name, tool) in &self.settings.tools {
            let command = command(name, tool, self.timeout_ms);
            let launcher = if tool.read_only { reader.clone() } else { writer.clone() };
            let (setup, tool) = (setup.clone(), Arc::new(tool.clone()));
            tools.insert(name.clone(), tool.clone());
            let run = move |arguments, call: Call| {
                let (setup, tool, launcher) = (setup.clone(), tool.clone(), launcher.clone());
                async move {
                    match setup.roots.invocation(&tool, arguments) {
                        Ok(invocation) => {
                            launcher.run(invocation.argv(), call.cancellation()).await
                        }
                        Err(refusal) => Ok(refusal),
                    }
                }
            };
            registry.add_raw(command, run).map_err(|error| SetupError::Tool(error.to_string()))?;
        }
        Ok(ProcessService { registry, setup, tools })
    }

    fn setup(&self) -> Result<CommandSetup, SetupError> {
        let lookup =
            |name: &str| self.secrets.get(name).cloned().or_else(|| std::env::var(name).ok());
        let mut variables = self.secrets.clone();
        variables.extend(env::expand_all(&self.settings.env, lookup)?);

        let project = self.root(Path::new(self.settings.root.as_deref().unwrap_or(".")))?;
        let mut guards = self.settings.tools.values().flat_map(|tool| tool.guards());
        let user = if guards.any(|(_, guard)| guard == Guard::User) {
            let home = variables.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
            Some(self.root(&home.unwrap_or_default())?)
        } else {
            None
        };

        let mut launcher = Launcher::new(project.path());
        launcher.uncut.clone_from(&self.uncut);
        if let Some(settings) = self.settings.effective_sandbox() {
            let policy = sandbox_policy(&settings, &variables, self.reserved.clone());
            let sandbox = Sandbox::new(Policy { changeable: self.changeable.clone(), ..policy });
            launcher.sandbox =
                Some(sandbox.map_err(|error| SetupError::Sandbox(error.to_string()))?);
        }
        if let Some(bytes) = self.max_output_bytes {
            launcher = launcher.max_output_bytes(bytes);
        }
        for (name, value) in variables {
            launcher = launcher.env(name, value);
        }
        Ok(CommandSetup { launcher, roots: Roots { project, user } })
    }

    fn root(&self, path: &Path) -> Result<Root, SetupError> {
        let root =
            Root::new(path).map_err(|error| SetupError::Folder { path: path.to_owned(), error })?;
        let inside = |reserved: &PathBuf| {
            let to_come =
                || Some(reserved.parent()?.canonicalize().ok()?.join(reserved.file_name()?));
            let reserved = reserved.canonicalize().ok().or_else(to_come)?;
            let relative = reserved.strip_prefix(root.path()).ok()?;
            (reserved != root.path()).then(|| relative.to_owned())
        };
        let reserved: Vec<_> = self.reserved.iter().filter_map(inside).collect();
        Ok(reserved.into_iter().fold(root, Root::reserve))
    }
}

/// Leaves out the secrets.
impl fmt::Debug for ProcessBuilder<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ProcessBuilder").finish_non_exhaustive()
    }
}
