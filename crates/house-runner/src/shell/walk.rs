// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Running a line a pipeline at a time, so that each `cd` and path is checked when its turn comes.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use command_prefix::{Command, Condition, Pipeline, Redirect, Script, Shell, Stream};
use mcp_catalog::{Cancellation, Error, ToolResult};
use mcp_registry::ErrorCode;

use super::cd::{as_cd, destination};
use super::reach::Reach;
use super::{LinePlan, ShellSetup, glob, pipeline};
use crate::Launcher;
use crate::child::Output;

const SUBJECT: &str = "the line";

/// One run of a command line: the folder that it is in now, and what it has printed.
pub(super) struct LineRun<'a> {
    setup: Arc<ShellSetup>,
    plan: Arc<LinePlan>,
    launcher: Launcher,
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
    pub(super) fn new(setup: Arc<ShellSetup>, plan: LinePlan, stop: &'a Cancellation) -> Self {
        let launcher = setup.launcher.clone();
        let launcher = if plan.has_network { launcher.with_network() } else { launcher };
        let (folder, mut output) = (setup.root.path().to_owned(), launcher.output());
        output.has_errors_in_stdout = plan.line.contains("2>&1") || plan.line.contains("|&");
        output.can_ask_for_network = setup.policy.trusts_sandbox() && !plan.has_network;
        Self { setup, plan: Arc::new(plan), launcher, stop, folder, output }
    }

    pub(super) async fn run(mut self) -> Result<ToolResult, Error> {
        let ending = match self.plan.rules {
            Some(_) => self.pipelines().await,
            None => self.launch(&pipeline::bash(&self.plan.line)).await,
        };
        self.report(ending)
    }

    async fn pipelines(&mut self) -> Result<ExitStatus, EarlyEnd> {
        let script = Script::parse(Shell::Bash, &self.plan.line)
            .map_err(|refusal| EarlyEnd::Failed(refusal.to_string()))?;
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
            let expanded = self.expand(commands).await;
            if self.stop.is_cancelled() {
                return Err(EarlyEnd::Cancelled(Error::cancelled()));
            }
            let expanded = expanded?;
            status = match as_cd(&expanded) {
                Some(cd) => self.change_folder(cd)?,
                None => self.launch(&pipeline::argv(&expanded)).await?,
            };
        }
        Ok(status)
    }

    /// The commands with names in place of their globs, checked as they will run.
    async fn expand(&self, commands: Vec<Command>) -> Result<Vec<Command>, EarlyEnd> {
        let (setup, plan) = (self.setup.clone(), self.plan.clone());
        let (folder, stop) = (self.folder.clone(), self.stop.clone());
        let expand = move || expand(&setup, &plan, commands, &folder, &stop);
        let expanded = tokio::task::spawn_blocking(expand).await;
        expanded.unwrap_or_else(|error| Err(EarlyEnd::Failed(error.to_string())))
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
        let launched = self.launcher.launch(argv, &self.folder, &mut self.output, self.stop);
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

/// Checks a pipeline again, since the commands before it may have changed the files.
fn expand(
    setup: &ShellSetup,
    plan: &LinePlan,
    mut commands: Vec<Command>,
    folder: &Path,
    stop: &Cancellation,
) -> Result<Vec<Command>, EarlyEnd> {
    for command in &mut commands {
        let words = std::mem::take(&mut command.words);
        command.words =
            glob::expand(words, folder, setup.max_glob_paths, stop).map_err(EarlyEnd::Failed)?;
    }
    if as_cd(&commands).is_some() {
        return Ok(commands);
    }
    let farthest_allowed = if plan.stays_in_root { Reach::InRoot } else { Reach::Outside };
    for command in &mut commands {
        let survey = setup.bounds.survey(setup.policy.programs(), command, folder, stop);
        survey.mark_files(command);
        let (reach, word) = survey.farthest(command, |word| vec![word.clone()]);
        if reach > farthest_allowed {
            return Err(EarlyEnd::LeavesRoot(reach.explain(word)));
        }
        let rules = plan.rules.as_deref().unwrap_or_default();
        if let Err(refusal) = setup.policy.check_expanded(command, rules) {
            return Err(EarlyEnd::Failed(format!("with its globs expanded, {refusal}")));
        }
    }
    Ok(commands)
}
