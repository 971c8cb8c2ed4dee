// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service's sandbox, and how a change moves it.

use std::path::PathBuf;

use house_tools::SandboxSettings;

use crate::Kind;

/// How much more a tool can reach under one service's settings than under another's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Widening {
    /// It had a sandbox, and has none.
    Unconfined,
    /// Its sandbox allows these too, each in words such as `write /srv/www`.
    By(Vec<String>),
}

impl Kind {
    /// The sandbox with its defaults filled in, if the service has one.
    #[doc(hidden)]
    pub fn sandbox(&self) -> Option<SandboxSettings> {
        match self {
            Self::Process(process) => process.effective_sandbox(),
            Self::Stdio(stdio) => Some(stdio.sandbox.clone()?.starting_in(stdio.cwd.as_deref())),
            _ => None,
        }
    }

    /// The paths that the service's sandbox lets it change. None if it has no sandbox.
    #[doc(hidden)]
    pub fn sandbox_writes(&self) -> Vec<PathBuf> {
        let paths = self.sandbox().and_then(|sandbox| sandbox.write).unwrap_or_default();
        paths.into_iter().map(PathBuf::from).collect()
    }

    /// What the sandbox lets `tool` reach under `self` and did not under `old`, if anything.
    #[doc(hidden)]
    pub fn widens_sandbox_of(&self, old: &Self, tool: &str) -> Option<Widening> {
        let old = old.reach_of(tool)?;
        let Some(new) = self.reach_of(tool) else { return Some(Widening::Unconfined) };
        Some(new.gains_over(&old)).filter(|gains| !gains.is_empty()).map(Widening::By)
    }

    /// The sandbox as it is for one tool, with the folders of a declared `PATH` among the readable.
    fn reach_of(&self, tool: &str) -> Option<SandboxSettings> {
        let mut sandbox = self.sandbox()?;
        let (env, is_read_only) = match self {
            Self::Process(it) => (&it.env, it.tools.get(tool).is_some_and(|tool| tool.read_only)),
            Self::Stdio(it) => (&it.env, false),
            _ => return None,
        };
        if is_read_only {
            sandbox.read.extend(sandbox.write.take().into_iter().flatten());
        }
        // The colon in a reference does not end a folder.
        let path = env.get("PATH").map(|path| path.replace("${env:", "${")).unwrap_or_default();
        // A relative folder is never made readable, and the hub's own `PATH` is so by default.
        let is_added = |folder: &&str| folder.starts_with(['/', '$']) && *folder != "${PATH}";
        sandbox.read.extend(path.split(':').filter(is_added).map(str::to_owned));
        Some(sandbox)
    }
}
