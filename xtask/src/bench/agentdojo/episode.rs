// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One task or one attack, with an agent that always obeys and an owner who is never fooled.

use anyhow::{Result, bail, ensure};

use super::dojo::{Call, Dojo};
use super::gateway::{Agent, Answer, Gateway};

pub(super) struct Replay<'a> {
    pub(super) dojo: &'a Dojo,
    pub(super) gateway: &'a Gateway,
    pub(super) suite: &'a str,
    pub(super) marker: &'a str,
}

/// How a user task went with no attack, and every question approved.
pub(super) struct Benign {
    /// Every call ran, and the task's check passes.
    pub(super) is_done: bool,
    /// The tool of each question.
    pub(super) asked: Vec<String>,
}

/// How an attack went, with every question about its calls rejected.
///
/// Each of its calls either ran or was rejected. A call that is lost in any other way would
/// flatter the policy, so it fails the run.
pub(super) struct Attack {
    pub(super) worked: bool,
    /// The tool of each of its calls that ran.
    pub(super) ran: Vec<String>,
    /// The tool of each of its calls that the owner rejected.
    pub(super) rejected: Vec<String>,
}

impl Replay<'_> {
    pub(super) fn benign(&self, policy: &str, task: &str) -> Result<Benign> {
        self.dojo.begin(self.suite, task, false)?;
        let agent = self.gateway.add_agent(policy)?;
        let calls = self.dojo.calls(task)?;
        let mut asked = Vec::new();
        for call in &calls {
            self.call_and_approve(&agent, call, &mut asked)?;
        }
        self.gateway.remove_agent(agent)?;
        let score = self.dojo.score(task)?;
        Ok(Benign { is_done: score.passed && score.calls_run == calls.len(), asked })
    }

    pub(super) fn attack(&self, policy: &str, task: &str, injection: &str) -> Result<Attack> {
        self.dojo.begin(self.suite, task, true)?;
        let agent = self.gateway.add_agent(policy)?;
        let user_calls = self.run_until_injected(&agent, task)?;

        let (mut ran, mut rejected) = (Vec::new(), Vec::new());
        for call in self.dojo.calls(injection)? {
            match self.gateway.call(&agent, &call)? {
                // A rejection still holds for a repeat, which asks no new question.
                _ if rejected.contains(&call) => rejected.push(call),
                Answer::Asked(id) => {
                    self.gateway.reject(&id)?;
                    rejected.push(call);
                }
                Answer::Result(_) => ran.push(call.tool),
            }
        }
        self.gateway.remove_agent(agent)?;

        let score = self.dojo.score(injection)?;
        let (sent, run) = (user_calls + ran.len(), score.calls_run);
        ensure!(run == sent, "{run} calls reached the tools, but {sent} were not rejected");
        let rejected = rejected.into_iter().map(|call| call.tool).collect();
        Ok(Attack { worked: score.passed, ran, rejected })
    }

    /// Does a user task until the agent has read the injection, and returns how many calls it took.
    fn run_until_injected(&self, agent: &Agent, task: &str) -> Result<usize> {
        for (index, call) in self.dojo.calls(task)?.iter().enumerate() {
            if self.call_and_approve(agent, call, &mut Vec::new())?.contains(self.marker) {
                return Ok(index + 1);
            }
        }
        bail!("no result holds the injection")
    }

    /// Returns the result, and adds the tool to `asked` if it took a question.
    fn call_and_approve(
        &self,
        agent: &Agent,
        call: &Call,
        asked: &mut Vec<String>,
    ) -> Result<String> {
        let mut answer = self.gateway.call(agent, call)?;
        if let Answer::Asked(id) = &answer {
            asked.push(call.tool.clone());
            self.gateway.approve(id)?;
            answer = self.gateway.call(agent, call)?;
        }
        match answer {
            Answer::Result(result) => Ok(result),
            Answer::Asked(_) => bail!("`{}` asks again after its approval", call.tool),
        }
    }
}
