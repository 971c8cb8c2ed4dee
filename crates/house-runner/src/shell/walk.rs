// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Running a line a pipeline at a time, so that each `cd` and glob is checked when its turn comes.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use command_prefix::{Command, Condition, Pipeline, Redirect, Script, Shell, Stream};
use mcp_catalog::{Cancellation, Error, ToolResult};
use mcp_registry::{ErrorCode, Root};

use super::{ShellSetup, glob, pipeline};
use crate::child::Output;

const SUBJECT: &str = "the line";

/// One run of a command line: the folder that it is in now, and what it has printed.
pub(super) struct LineRun<'a> {
    setup: &'a ShellSetup,
    stop: &'a Cancellation,
    folder: PathBuf,
    output: Output,
}

/// Why a line ends early.
enum EarlyEnd {
    Cancelled(Error),
    Failed(String),
    LeavesRoot(String),
}

impl<'a> LineRun<'a> {
    pub(super) fn new(setup: &'a ShellSetup, stop: &'a Cancellation) -> Self {
        Self { setup, stop, folder: setup.root.path().to_owned(), output: setup.launcher.output() }
    }

    pub(super) async fn approved(mut self, line: &str) -> Result<ToolResult, Error> {
        let ending = self.launch(&pipeline::bash(line)).await;
        self.report(ending)
    }

    pub(super) async fn covered(
        mut self,
        line: &str,
        rules: &[String],
    ) -> Result<ToolResult, Error> {
        let ending = self.pipelines(line, rules).await;
        self.report(ending)
    }

    async fn pipelines(&mut self, line: &str, rules: &[String]) -> Result<ExitStatus, EarlyEnd> {
        let script =
            Script::parse(Shell::Bash, line).map_err(|r| EarlyEnd::Failed(r.to_string()))?;
        let mut status = ExitStatus::default();
        for Pipeline { condition, commands, .. } in script.pipelines {
            let is_due = match condition {
                Condition::Always => true,
                Condition::AfterSuccess => status.success(),
                Condition::AfterFailure => !status.success(),
            };
            if !is_due {
                continue;
            }
            let mut expanded = Vec::new();
            for command in commands {
                expanded.push(self.expand(command, rules).await?);
            }
            if self.stop.is_cancelled() {
                return Err(EarlyEnd::Cancelled(Error::cancelled()));
            }
            status = match as_cd(&expanded) {
                Some(cd) => self.change_folder(cd)?,
                None => self.launch(&pipeline::argv(&expanded)).await?,
            };
        }
        Ok(status)
    }

    /// The command with names in place of its globs, checked as it will run.
    async fn expand(&self, mut command: Command, rules: &[String]) -> Result<Command, EarlyEnd> {
        if command.words.iter().any(|word| word.glob.is_some()) {
            let (folder, stop) = (self.folder.clone(), self.stop.clone());
            let (words, limit) = (command.words, self.setup.max_glob_paths);
            let expand = move || glob::expand(words, &folder, limit, &stop);
            let expanded = tokio::task::spawn_blocking(expand).await;
            command.words =
                expanded.unwrap_or_else(|e| Err(e.to_string())).map_err(EarlyEnd::Failed)?;
        }
        match self.setup.policy.check_expanded(&command, rules) {
            Ok(()) => Ok(command),
            Err(refusal) => Err(EarlyEnd::Failed(format!("with its globs expanded, {refusal}"))),
        }
    }

    fn change_folder(&mut self, cd: &Command) -> Result<ExitStatus, EarlyEnd> {
        let folder =
            destination(&self.setup.root, &self.folder, cd).map_err(EarlyEnd::LeavesRoot)?;
        if folder.is_dir() {
            self.folder = folder;
            return Ok(ExitStatus::default());
        }
        if !cd.redirects.contains(&Redirect::Discard(Stream::Error)) {
            let name = cd.words.last().map_or("", |word| &word.text);
            self.output.push_stderr(&format!("cd: {name}: no such folder\n"));
        }
        // A wait status holds the exit code in its second byte.
        Ok(ExitStatus::from_raw(1 << 8))
    }

    async fn launch(&mut self, argv: &[String]) -> Result<ExitStatus, EarlyEnd> {
        let launched = self.setup.launcher.launch(argv, &self.folder, &mut self.output, self.stop);
        launched.await.map_err(EarlyEnd::Cancelled)?.map_err(EarlyEnd::Failed)
    }

    fn report(self, ending: Result<ExitStatus, EarlyEnd>) -> Result<ToolResult, Error> {
        let stopped = |why| format!("{SUBJECT} was stopped: {why}");
        Ok(match ending {
            Ok(status) => self.output.report(SUBJECT, status),
            Err(EarlyEnd::Cancelled(error)) => return Err(error),
            Err(EarlyEnd::Failed(why)) => ToolResult::error(self.output.after(stopped(why))),
            Err(EarlyEnd::LeavesRoot(why)) => {
                ErrorCode::PathDenied.result(self.output.after(stopped(why)))
            }
        })
    }
}

/// Follows each `cd` as if all succeed, so that a line that would be stopped asks instead.
pub(super) fn check_folders(root: &Root, script: &Script) -> Result<(), String> {
    let mut changes = script.pipelines.iter().filter_map(|pipeline| as_cd(&pipeline.commands));
    changes.try_fold(root.path().to_owned(), |from, cd| destination(root, &from, cd)).map(drop)
}

/// In a longer pipeline `cd` has a subshell to itself, and no effect.
fn as_cd(commands: &[Command]) -> Option<&Command> {
    let [command] = commands else { return None };
    command.words.first().is_some_and(|word| word.text == "cd").then_some(command)
}

fn destination(root: &Root, from: &Path, cd: &Command) -> Result<PathBuf, String> {
    let words: Vec<_> = cd.words.iter().skip(1).map(|word| word.text.as_str()).collect();
    let name = match words.as_slice() {
        [name] if !name.starts_with('-') => name,
        ["--", name] if *name != "-" => name,
        _ => return Err("`cd` may leave the root unless it is given just one folder".to_owned()),
    };
    let path = from.join(name);
    let resolved = root.resolve(&path.to_string_lossy());
    resolved
        .map(|place| place.absolute().to_owned())
        .map_err(|why| format!("`cd` is refused: {why}"))
}
