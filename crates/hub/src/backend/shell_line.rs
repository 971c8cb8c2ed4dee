// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the kinds with a tool `run` share: its outline, and what a line amounts to.

use std::collections::HashSet;

use authority::{Coverage, MASKED, Risk};
use house_runner::LineRequest;
use house_tools::{Scope, ShellLine, ShellPolicy, ShellSettings};
use mcp_catalog::Object;
use serde_json::json;

use super::{Asks, Assessment, Call, Outline};

/// Names the file's rules and its trust, so that `diff` shows a new one as a change in access.
pub(crate) fn outline(shell: &ShellSettings, outline: Outline) -> Outline {
    let (mut targets, mut when) = (hidden("allow", &shell.allow), "no rule covers the line");
    if shell.trust_sandbox {
        targets.insert(0, "any line in the sandbox".to_owned());
        when = "the line needs the network or plainly destroys work";
    }
    Outline { asks: Asks::When(when.to_owned()), targets, ..outline }
}

/// The list under `key` in a service's settings, with its secrets hidden as a plan hides them.
pub(crate) fn hidden(key: &str, list: &[String]) -> Vec<String> {
    let settings = Object::from_iter([(key.to_owned(), json!(list))]);
    let shown = house_model::hide_secrets(&settings, MASKED).remove(key).unwrap_or_default();
    serde_json::from_value(shown).unwrap_or_default()
}

/// A line, with the rules that its caller has learned.
pub(crate) fn request(line: &str, call: Call<'_>) -> LineRequest {
    let mut request = LineRequest::new(line);
    for rule in call.rules() {
        let rules =
            if rule.stays_in_root { &mut request.rules_in_root } else { &mut request.rules };
        rules.push(rule.rule.clone());
    }
    request
}

pub(crate) fn assessment(judged: ShellLine, policy: &ShellPolicy, scope: &Scope) -> Assessment {
    let commands = judged.script.iter().flat_map(|script| script.commands());
    let (named, whole): (Vec<_>, Vec<_>) =
        commands.map(|command| policy.rows(scope, command)).unzip();
    let mut seen = HashSet::new();
    let mut capabilities: Vec<_> = named.iter().map(|row| row.capability().to_string()).collect();
    capabilities.retain(|capability| seen.insert(capability.clone()));
    let unless_learned = |rules| match judged.coverage {
        Coverage::Learned { .. } => Vec::new(),
        _ => rules,
    };
    Assessment {
        capability: (!capabilities.is_empty()).then(|| capabilities.join(" ")),
        // A line that could not be read may hold any command.
        risk: Some(whole.iter().map(|row| row.risk()).max().unwrap_or(Risk::Critical)),
        // Even `git status` runs what the repository's settings name.
        is_risk_claimed: true,
        summary: judged.script.is_none().then(|| "run a line that could not be read".to_owned()),
        suggest: unless_learned(judged.suggest),
        collapsed: unless_learned(judged.collapsed),
        coverage: Some(judged.coverage),
        ..Assessment::default()
    }
}
