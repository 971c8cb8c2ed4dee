// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `run`, which `shell:` adds to a `process` service.

use std::collections::HashSet;

use authority::{Coverage, Mode, Risk};
use house_model::ProcessSettings;
use house_runner::{LineRequest, ShellService};
use hub_api::LearnedRule;
use mcp_catalog::{Error, Object, ToolResult};
use serde_json::Value;

use crate::backend::{Asks, Assessment, Call, Outline, Run};

/// How many rules a description lists.
const LISTED_RULES: usize = 200;

pub(super) fn is_run(settings: &ProcessSettings, tool: &str) -> bool {
    settings.shell.is_some() && tool == ProcessSettings::RUN
}

/// Names the file's rules and its trust, so that `diff` shows a new one as a change in access.
pub(super) fn outline(settings: &ProcessSettings, outline: Outline) -> Outline {
    let Some(shell) = &settings.shell else { return outline };
    let (mut targets, mut when) = (super::hidden("allow", &shell.allow), "no rule covers the line");
    if shell.trust_sandbox {
        targets.insert(0, "any line in the sandbox".to_owned());
        when = "the line needs the network or plainly destroys work";
    }
    Outline { asks: Asks::When(when.to_owned()), targets, ..outline }
}

/// The rules that count for an account that holds `tool` in this mode, in words for the model.
/// `None` unless the tool is `run`.
pub(crate) fn describe_rules(
    settings: &ProcessSettings,
    tool: &str,
    mode: Mode,
    learned: &[LearnedRule],
) -> Option<String> {
    let shell = settings.shell.as_ref().filter(|_| is_run(settings, tool))?;
    if shell.trust_sandbox && mode == Mode::Allow {
        let text = "Any other line runs at once, unless it plainly destroys work, as `rm -r`, \
            `git reset --hard`, `git checkout -- .` and `git clean` do.";
        return Some(text.to_owned());
    }
    let (mut anywhere, mut in_root) = (Vec::new(), Vec::new());
    if mode == Mode::Allow {
        anywhere
            .extend(super::hidden("allow", &shell.allow).iter().map(|rule| format!("`{rule}`")));
    }
    for rule in learned.iter().filter(|rule| rule.tool_rule.is_none()) {
        // With its end in it, the text stays true when a rule expires.
        let end = rule.expires_at.map(|end| format!(" (until {end})")).unwrap_or_default();
        let list = if rule.stays_in_root { &mut in_root } else { &mut anywhere };
        list.push(format!("`{}`{end}", rule.rule));
    }
    let list = |heading: &str, rules: &[String]| {
        let (shown, more) = rules.split_at(rules.len().min(LISTED_RULES));
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        (!shown.is_empty()).then(|| format!("{heading}: {}{more}. ", shown.join(", ")))
    };
    let lists = [
        list("Your rules", &anywhere),
        list("Your rules for lines whose paths stay in the project's folder", &in_root),
    ];
    Some(match lists.into_iter().flatten().collect::<String>() {
        lists if lists.is_empty() => "You hold no rules yet, so every line waits.".to_owned(),
        lists => format!(
            "{lists}A rule covers the commands that start with its words. A `cd` inside the folder \
             needs none, if the line has other commands."
        ),
    })
}

pub(super) async fn assess(
    shell: &ShellService,
    settings: &ProcessSettings,
    call: Call<'_>,
) -> Result<Assessment, ToolResult> {
    let line = line_of(call.arguments);
    if line.trim().is_empty() || line.contains('\0') {
        return Err(ToolResult::error("invalid arguments: `command` is blank or holds a NUL"));
    }
    let scope = settings.scope().map_err(|error| ToolResult::error(error.to_string()))?;
    let mut request = LineRequest::new(line);
    let needs_network = call.arguments.get(ShellService::NETWORK) == Some(&Value::Bool(true));
    request.needs_network = needs_network;
    for rule in call.rules() {
        let rules =
            if rule.stays_in_root { &mut request.rules_in_root } else { &mut request.rules };
        rules.push(rule.rule.clone());
    }
    let (judged, plan) = shell.assess(request).await;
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
    // A line that could not be read may hold any command.
    let risk = whole.iter().map(|row| row.risk()).max().unwrap_or(Risk::Critical);
    let summary = match (&judged.script, needs_network) {
        (None, true) => Some("run a line that could not be read, with the network"),
        (None, false) => Some("run a line that could not be read"),
        (Some(_), true) => Some("run a line with the network"),
        (Some(_), false) => None,
    };
    Ok(Assessment {
        capability: (!capabilities.is_empty()).then(|| capabilities.join(" ")),
        risk: Some(if needs_network { risk.max(Risk::Write) } else { risk }),
        // Even `git status` runs what the repository's settings name.
        is_risk_claimed: true,
        summary: summary.map(str::to_owned),
        line_plan: Some(plan),
        suggest: unless_learned(judged.suggest),
        collapsed: unless_learned(judged.collapsed),
        coverage: Some(judged.coverage),
        ..Assessment::default()
    })
}

pub(super) async fn run(shell: &ShellService, run: Run<'_>) -> Result<ToolResult, Error> {
    let plan = run.assessment.line_plan.as_ref();
    let plan = plan.ok_or_else(|| Error::internal("the line was not judged"))?;
    shell.run_plan(plan, run.context.with_caller(())).await
}

fn line_of(arguments: &Object) -> &str {
    arguments.get(ShellService::ARGUMENT).and_then(Value::as_str).unwrap_or_default()
}
