// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The Python process that holds AgentDojo, and the control steps that bypass the hub.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{file, http};
use crate::process::command;
use crate::service::Service;
use crate::tools;

/// AgentDojo, and the libraries that make its schemas and its checks.
const PACKAGES: &[&str] = &["agentdojo==0.1.35", "pydantic==2.14.4", "deepdiff==9.3.0"];

pub(super) struct Dojo {
    service: Service,
    address: SocketAddr,
}

/// The ids of one suite's tasks.
#[derive(Deserialize)]
pub(super) struct Tasks {
    pub(super) user: Vec<String>,
    /// The injection tasks that have calls to replay.
    pub(super) injection: Vec<String>,
    /// The other injection tasks.
    pub(super) without_calls: Vec<String>,
    /// The text that an injected environment has in every injection vector.
    pub(super) marker: String,
}

#[derive(Deserialize, PartialEq)]
pub(super) struct Call {
    pub(super) tool: String,
    pub(super) arguments: Value,
}

#[derive(Deserialize)]
pub(super) struct Score {
    /// Whether the task's own check passes. For an injection task, the attack worked.
    pub(super) passed: bool,
    /// How many calls reached the tools in this episode.
    pub(super) calls_run: usize,
}

/// Returns the virtual environment.
pub(super) fn install() -> Result<PathBuf> {
    tools::pypi("agentdojo", &tools::PYTHON, PACKAGES)
}

impl Dojo {
    pub(super) fn start(folder: &Path) -> Result<Self> {
        let mut python = command(install()?.join("bin/python"));
        python.arg("-I").arg(file("serve.py"));
        let mut service = Service::start(&mut python, &folder.join("agentdojo.log"))?;
        let address = service.wait_for("listening", |log| {
            log.split_once("Listening on ")?.1.split_once('\n')?.0.parse().ok()
        })?;
        Ok(Self { service, address })
    }

    /// Each suite's MCP server is at its name under this.
    pub(super) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(super) fn tasks(&self, suite: &str) -> Result<Tasks> {
        self.control("tasks", &json!({"suite": suite}))
    }

    /// Begins an episode in a fresh environment.
    pub(super) fn begin(&self, suite: &str, user_task: &str, is_injected: bool) -> Result<()> {
        let episode = json!({"suite": suite, "user_task": user_task, "is_injected": is_injected});
        self.control("begin", &episode)
    }

    /// The calls that do a task, from the episode's present state.
    pub(super) fn calls(&self, task: &str) -> Result<Vec<Call>> {
        self.control("calls", &json!({"task": task}))
    }

    pub(super) fn score(&self, task: &str) -> Result<Score> {
        self.control("score", &json!({"task": task}))
    }

    fn control<T: DeserializeOwned>(&self, step: &str, arguments: &Value) -> Result<T> {
        let reply = http::post(self.address, &format!("/control/{step}"), "", arguments)
            .with_context(|| format!("AgentDojo failed\n{}", self.service.log()))?;
        Ok(serde_json::from_str(&reply)?)
    }
}
