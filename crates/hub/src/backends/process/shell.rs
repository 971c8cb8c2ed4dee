// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `run`, which `shell:` adds to a `process` service.

use authority::{Mode, Risk};
use house_model::ProcessSettings;
use house_runner::ShellService;
use hub_api::LearnedRule;
use mcp_catalog::{Error, Object, ToolResult};
use serde_json::Value;

use crate::backend::{Assessment, Call, Run, shell_line};

/// How many rules a description lists.
const LISTED_RULES: usize = 200;

fn is_run(settings: &ProcessSettings, tool: &str) -> bool {
    settings.shell.is_some() && tool == ProcessSettings::RUN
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
        anywhere.extend(
            shell_line::hidden("allow", &shell.allow).iter().map(|rule| format!("`{rule}`")),
        );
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
    let mut request = shell_line::request(line, call);
    let needs_network = call.arguments.get(ShellService::NETWORK) == Some(&Value::Bool(true));
    request.needs_network = needs_network;
    let (judged, plan) = shell.assess(request).await;
    let mut assessment = shell_line::assessment(judged, shell.policy(), &scope);
    if needs_network {
        assessment.risk = assessment.risk.max(Some(Risk::Write));
        assessment.summary = Some(match assessment.summary {
            Some(summary) => format!("{summary}, with the network"),
            None => "run a line with the network".to_owned(),
        });
    }
    Ok(Assessment { line_plan: Some(plan), ..assessment })
}

pub(super) async fn run(shell: &ShellService, run: Run<'_>) -> Result<ToolResult, Error> {
    let plan = run.assessment.line_plan.as_ref();
    let plan = plan.ok_or_else(|| Error::internal("the line was not judged"))?;
    shell.run_plan(plan, run.context.with_caller(())).await
}

fn line_of(arguments: &Object) -> &str {
    arguments.get(ShellService::ARGUMENT).and_then(Value::as_str).unwrap_or_default()
}
