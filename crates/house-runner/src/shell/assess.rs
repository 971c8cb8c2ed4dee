// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a line amounts to in this root, as its files are now. Nothing runs.

use std::path::{Path, PathBuf};

use authority::Coverage;
use command_prefix::{Script, Shell, Word};
use house_tools::{ShellLine, ShellPolicy};
use mcp_catalog::Cancellation;
use serde::{Deserialize, Serialize};

use super::reach::Reach;
use super::{ShellSetup, cd, glob, trust};

/// A line that an account wants to run, and the rules that it has learned.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LineRequest {
    /// The command line.
    pub line: String,
    /// The learned rules that cover a line wherever its paths lead.
    pub rules: Vec<String>,
    /// Those that cover only a line whose paths stay in the root.
    pub rules_in_root: Vec<String>,
    /// Whether it asks for the network, which a trusted sandbox otherwise withholds.
    pub needs_network: bool,
}

/// How a line that was judged is to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LinePlan {
    pub(super) line: String,
    /// The rules that cover the line, or `None` if it goes to bash as it is written.
    pub(super) rules: Option<Vec<String>>,
    /// Whether one of those rules covers only paths in the root.
    pub(super) stays_in_root: bool,
    pub(super) has_network: bool,
}

impl LineRequest {
    /// A request from an account that has learned no rules.
    pub fn new(line: impl Into<String>) -> Self {
        Self { line: line.into(), ..Self::default() }
    }
}

impl LinePlan {
    pub(super) fn new(setup: &ShellSetup, request: &LineRequest, coverage: &Coverage) -> Self {
        let is_trusted = setup.policy.trusts_sandbox();
        let rules = match coverage {
            Coverage::Declared { rules } if rules.is_empty() && is_trusted => None,
            Coverage::Learned { rules } | Coverage::Declared { rules } => Some(rules.clone()),
            Coverage::Uncovered { .. } => None,
        };
        let stays_in_root = rules.iter().flatten().any(|rule| request.rules_in_root.contains(rule));
        let has_network = request.needs_network && is_trusted;
        Self { line: request.line.clone(), rules, stays_in_root, has_network }
    }
}

pub(super) fn assess(
    setup: &ShellSetup,
    mut request: LineRequest,
    stop: &Cancellation,
) -> (ShellLine, LinePlan) {
    let mut judged =
        by_rules(&setup.policy, &mut request, |script| look_at_files(setup, script, stop));
    if request.needs_network {
        // An earlier line may have changed what any command runs.
        let reason = "it asks for the network, which no rule covers".to_owned();
        judged = ShellLine::refused(judged.script, reason);
    } else if setup.policy.trusts_sandbox() {
        trust::extend(setup, &request.line, &mut judged, stop);
    }
    let plan = LinePlan::new(setup, &request, &judged.coverage);
    (judged, plan)
}

/// Judges the line by the rules of `request`. `look` checks its files: `Ok(Some(why))` means that a
/// path leaves the root, so `rules_in_root` are dropped from `request`, and `Err(why)` that no rule
/// can cover the line.
pub(super) fn by_rules(
    policy: &ShellPolicy,
    request: &mut LineRequest,
    look: impl FnOnce(&mut Script) -> Result<Option<String>, String>,
) -> ShellLine {
    let mut script = match Script::parse(Shell::Bash, &request.line) {
        Ok(script) => script,
        Err(refusal) => return ShellLine::unreadable(&refusal),
    };
    let outside = match look(&mut script) {
        Ok(outside) => outside,
        Err(reason) => return ShellLine::refused(Some(script), reason),
    };
    let by_all_rules = judge(policy, &script, request);
    let Some(outside) = outside else { return by_all_rules };
    request.rules_in_root.clear();
    let mut judged = judge(policy, &script, request);
    // They would be learned for the root, and so not cover this line.
    (judged.suggest, judged.collapsed) = Default::default();
    if let Coverage::Uncovered { reason } = &mut judged.coverage {
        *reason = match by_all_rules.coverage {
            Coverage::Uncovered { reason } => format!("{reason}; {outside}"),
            _ => outside,
        };
    }
    judged
}

fn judge(policy: &ShellPolicy, script: &Script, request: &LineRequest) -> ShellLine {
    let learned = request.rules.iter().chain(&request.rules_in_root).map(String::as_str);
    let mut judged = policy.judge_script(cd::without_plain_cds(script), learned);
    judged.script = Some(script.clone());
    judged
}

/// Follows each `cd` as if all succeed, so that a line that would be stopped asks instead. It says
/// which word leaves the root, if one does. The error is why no rule can cover the line.
fn look_at_files(
    setup: &ShellSetup,
    script: &mut Script,
    stop: &Cancellation,
) -> Result<Option<String>, String> {
    let mut folder: PathBuf = setup.root.path().to_owned();
    let mut outside = None;
    for pipeline in &mut script.pipelines {
        if let Some(change) = cd::as_cd(&pipeline.commands) {
            folder = cd::destination(&setup.root, &folder, change)?;
            continue;
        }
        for command in &mut pipeline.commands {
            let survey = setup.bounds.survey(setup.policy.programs(), command, &folder, stop);
            survey.mark_files(command);
            match survey.farthest(command, |word| names(setup, word, &folder, stop)) {
                (Reach::InRoot, _) => {}
                (Reach::Outside, word) => _ = outside.get_or_insert(Reach::Outside.explain(word)),
                (forbidden, word) => return Err(forbidden.explain(word)),
            }
        }
    }
    Ok(outside)
}

/// The paths that a word expands to. A glob that cannot be expanded stays as it is: it stops
/// the line when its turn comes, and says why then.
fn names(setup: &ShellSetup, word: &Word, folder: &Path, stop: &Cancellation) -> Vec<Word> {
    let expanded = glob::expand(vec![word.clone()], folder, setup.max_glob_paths, stop);
    expanded.unwrap_or_else(|_| vec![word.clone()])
}
