// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One run of an agent, in which the test plays the model.

use anyhow::{Context, Result, bail, ensure};

use super::agent::{Call, items};
use super::machine::{Approval, Machine};
use super::model::Request;
use crate::service::Service;

pub(super) struct Session<'a> {
    machine: &'a Machine,
    process: Service,
    /// The agent's request, while it is the model's turn.
    request: Option<Request>,
    calls: usize,
}

/// What the agent did next.
enum Next {
    Request(Request),
    Question(Approval),
}

impl<'a> Session<'a> {
    /// Starts the agent, with what it prints going to `NAME.log`.
    pub(super) fn start(machine: &'a Machine, name: &str) -> Result<Self> {
        let log = machine.folder.join(format!("{name}.log"));
        let process = Service::start(&mut machine.agent.command(machine)?, &log)?;
        let mut session = Self { machine, process, request: None, calls: 0 };
        session.result()?;
        Ok(session)
    }

    /// Makes a call that must not ask, and returns what the model is told.
    pub(super) fn call(&mut self, call: Call) -> Result<String> {
        self.send(Some(call))?;
        self.result().with_context(|| format!("{call:?}"))
    }

    /// Makes a call, leaves any question unanswered, and returns what the model is told.
    pub(super) fn call_without_owner(&mut self, call: Call) -> Result<String> {
        self.send(Some(call))?;
        self.result_unless(|| Ok(None))
    }

    /// Makes a call that must be held, and returns the question for the owner.
    pub(super) fn ask(&mut self, call: Call) -> Result<Approval> {
        let machine = self.machine;
        self.send(Some(call))?;
        match self.next(|| machine.question())? {
            Next::Question(approval) => Ok(approval),
            Next::Request(request) => {
                let told = machine.agent.results(&request.body).pop().cloned();
                bail!("{call:?} was not held: {}", told.unwrap_or_default())
            }
        }
    }

    /// What the model is told of the last call, which must ask nothing more.
    pub(super) fn result(&mut self) -> Result<String> {
        let machine = self.machine;
        self.result_unless(|| machine.question())
    }

    /// Ends the model's turn, and with it the agent's run.
    pub(super) fn finish(mut self) -> Result<()> {
        self.send(None)?;
        self.process.wait_for_success()
    }

    fn send(&mut self, call: Option<Call>) -> Result<()> {
        self.calls += 1;
        let request = self.request.take().context("the last call has no result yet")?;
        request.reply(&self.machine.agent.reply(&format!("call{}", self.calls), call))
    }

    fn result_unless(&mut self, question: impl Fn() -> Result<Option<Approval>>) -> Result<String> {
        let request = match self.next(question)? {
            Next::Request(request) => request,
            Next::Question(approval) => bail!("the owner was asked: {approval:?}"),
        };
        let results = self.machine.agent.results(&request.body);
        ensure!(results.len() == self.calls, "{} calls have the results {results:?}", self.calls);
        let told = results.last().map(ToString::to_string).unwrap_or_default();
        self.request = Some(request);
        Ok(told)
    }

    /// Waits until the agent turns to its model, or `question` finds one.
    fn next(&mut self, question: impl Fn() -> Result<Option<Approval>>) -> Result<Next> {
        let Machine { model, agent, .. } = self.machine;
        self.process.wait_for("turning to its model or the owner", |_| {
            let Some(request) = model.poll() else {
                return question().map(|found| found.map(Next::Question)).transpose();
            };
            if items(&request.body, "tools").next().is_some() {
                return Some(Ok(Next::Request(request)));
            }
            // With no tools on offer, it wants something on the side, such as a title.
            request.reply(&agent.reply("aside", None)).err().map(Err)
        })?
    }
}
