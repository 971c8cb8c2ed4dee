// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `run`, which `shell:` adds to a `process` service.

use std::collections::HashSet;

use authority::Coverage;
use house_model::ProcessSettings;
use house_runner::ShellService;
use mcp_catalog::{Error, Object, ToolResult};
use serde_json::Value;

use crate::backend::{Asks, Assessment, Call, Outline, Run};

pub(super) fn is_run(settings: &ProcessSettings, tool: &str) -> bool {
    settings.shell.is_some() && tool == ProcessSettings::RUN
}

/// Names the file's rules, so that `diff` shows a new one as a change in access.
pub(super) fn outline(settings: &ProcessSettings, outline: Outline) -> Outline {
    let targets =
        settings.shell.iter().flat_map(|shell| super::hidden("allow", &shell.allow)).collect();
    Outline { asks: Asks::When("no rule covers the line".to_owned()), targets, ..outline }
}

pub(super) fn assess(
    shell: &ShellService,
    settings: &ProcessSettings,
    call: Call<'_>,
) -> Result<Assessment, ToolResult> {
    let line = line_of(call.arguments);
    if line.trim().is_empty() || line.contains('\0') {
        return Err(ToolResult::error("invalid arguments: `command` is blank or holds a NUL"));
    }
    let scope = settings.scope().map_err(|error| ToolResult::error(error.to_string()))?;
    let judged = shell.judge(line, call.rules());
    let commands = judged.script.iter().flat_map(|script| script.commands());
    let (named, whole): (Vec<_>, Vec<_>) =
        commands.map(|command| shell.policy().rows(&scope, command)).unzip();
    let mut seen = HashSet::new();
    let mut capabilities: Vec<_> = named.iter().map(|row| row.capability().to_string()).collect();
    capabilities.retain(|capability| seen.insert(capability.clone()));
    let unless_learned = |rules| match judged.coverage {
        Coverage::Learned { .. } => Vec::new(),
        _ => rules,
    };
    Ok(Assessment {
        capability: (!capabilities.is_empty()).then(|| capabilities.join(" ")),
        risk: whole.iter().map(|row| row.risk()).max(),
        suggest: unless_learned(judged.suggest),
        collapsed: unless_learned(judged.collapsed),
        coverage: Some(judged.coverage),
        ..Assessment::default()
    })
}

pub(super) async fn run(shell: &ShellService, run: Run<'_>) -> Result<ToolResult, Error> {
    let coverage = run.assessment.coverage.as_ref();
    let coverage = coverage.ok_or_else(|| Error::internal("the line was not judged"))?;
    shell.run(line_of(&run.arguments), coverage, run.context.with_caller(())).await
}

fn line_of(arguments: &Object) -> &str {
    arguments.get(ShellService::ARGUMENT).and_then(Value::as_str).unwrap_or_default()
}
