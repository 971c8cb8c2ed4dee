// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Running commands, with errors that show the command.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::repo;

/// A command that starts in the repository's root, with nothing on its standard input.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(repo::root()).stdin(Stdio::null());
    command
}

/// Ways to run a [`Command`] that treat a non-zero exit as an error.
pub trait CommandExt {
    /// Runs it with its output on ours.
    fn run(&mut self) -> Result<()>;

    /// Runs it and returns its standard output. The error holds what it printed, unless the
    /// caller has sent that elsewhere.
    fn read(&mut self) -> Result<String>;

    /// Puts `folder` first on its `PATH`.
    fn prepend_path(&mut self, folder: &Path) -> &mut Self;
}

impl CommandExt for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start `{}`", show(self)))?;
        ensure!(status.success(), "`{}` failed ({status})", show(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.output().with_context(|| format!("cannot start `{}`", show(self)))?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        ensure!(
            output.status.success(),
            "`{}` failed ({})\n{stdout}{}",
            show(self),
            output.status,
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
        Ok(stdout)
    }

    fn prepend_path(&mut self, folder: &Path) -> &mut Self {
        let set_earlier = self.get_envs().find(|(name, _)| *name == "PATH");
        let rest = set_earlier.map_or_else(|| env::var_os("PATH"), |(_, old)| old.map(Into::into));
        let mut path = folder.as_os_str().to_owned();
        if let Some(rest) = rest {
            path.push(if cfg!(windows) { ";" } else { ":" });
            path.push(rest);
        }
        self.env("PATH", path)
    }
}

/// Finds a program on `PATH`.
pub fn which(program: &str) -> Option<PathBuf> {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&file)).find(|path| path.is_file())
}

/// The command's words, without its environment, which may hold tokens.
pub fn show(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}
