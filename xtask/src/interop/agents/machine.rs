// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A user's machine in a scratch folder: a home, a project, an agent and a store.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::agent::Agent;
use super::model::Model;
use crate::process::{CommandExt, command};
use crate::repo;

pub(super) struct Machine {
    pub(super) agent: &'static dyn Agent,
    pub(super) model: Model,
    /// The `node_modules` that holds the agents.
    pub(super) packages: PathBuf,
    /// Holds all the folders below, and the logs.
    pub(super) folder: PathBuf,
    pub(super) home: PathBuf,
    pub(super) project: PathBuf,
    pub(super) outside: PathBuf,
    /// Housekey's data folder. The agent knows of it only through what `connect` writes.
    pub(super) data: PathBuf,
    housekey: PathBuf,
}

/// A row of `housekey approvals`.
#[derive(Debug, Deserialize)]
pub(super) struct Approval {
    pub(super) id: String,
    pub(super) tool: String,
    pub(super) arguments: Value,
}

impl Machine {
    pub(super) fn new(agent: &'static dyn Agent, housekey: &Path, packages: &Path) -> Result<Self> {
        let folder = repo::scratch(&format!("agents/{}", agent.name()))?.canonicalize()?;
        let machine = Self {
            agent,
            model: Model::listen()?,
            packages: packages.to_owned(),
            home: folder.join("home"),
            project: folder.join("project"),
            outside: folder.join("outside"),
            // The space and the quote must survive each client's way of starting a hook.
            data: folder.join("the owner's data"),
            housekey: housekey.to_owned(),
            folder,
        };
        for folder in [&machine.project, &machine.outside, &machine.folder.join("tmp")] {
            repo::recreate(folder)?;
        }
        for (path, text) in agent.settings(machine.model.url()) {
            repo::write(machine.home.join(path), text)?;
        }
        // Otherwise an agent takes the checkout above for its project.
        machine.command("git").args(["init", "--quiet"]).read()?;
        Ok(machine)
    }

    /// A command in the project, with none of our environment.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = command(program);
        command.current_dir(&self.project).env_clear();
        command.env("HOME", &self.home).env("TMPDIR", self.folder.join("tmp"));
        command.envs([("PATH", "/usr/bin:/bin"), ("SHELL", "/bin/bash"), ("LANG", "C.UTF-8")]);
        // A request for any other host goes to the model, which hangs up.
        command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, self.model.url())));
        command.env("NO_PROXY", "127.0.0.1");
        command
    }

    /// What `housekey --json ARGS` prints for the owner.
    pub(super) fn owner(&self, args: &[&str]) -> Result<String> {
        let mut housekey = self.command(&self.housekey);
        housekey.current_dir(&self.folder).arg("--data-dir").arg(&self.data);
        housekey.arg("--json").args(args).read()
    }

    /// The approval that waits, if there is a store and one does.
    pub(super) fn question(&self) -> Result<Option<Approval>> {
        if !self.data.exists() {
            return Ok(None);
        }
        Ok(serde_json::from_str::<Vec<_>>(&self.owner(&["approvals"])?)?.pop())
    }
}
