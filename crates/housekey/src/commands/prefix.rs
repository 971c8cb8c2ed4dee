// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey prefix`

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use command_prefix::{Programs, Refusal, Rule, Script, Shell};
use serde::Serialize;
use wording::in_backticks;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::{detail, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The language of the line and of the rules
    #[arg(long, value_enum, default_value = "bash", ignore_case = true)]
    shell: Language,
    /// A rule that may cover the line, such as 'git status'; may be repeated
    #[arg(long = "rule", value_name = "RULE")]
    rules: Vec<String>,
    /// A file of statements about your own programs
    #[arg(long, value_name = "FILE")]
    programs: Option<PathBuf>,
    /// The line, best quoted as one word; several are joined by spaces. It is never run
    #[arg(required = true, trailing_var_arg = true)]
    line: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Bash,
    #[value(alias = "pwsh")]
    Powershell,
}

#[derive(Serialize)]
struct Answer {
    suggest: Vec<String>,
    collapsed: Vec<String>,
    covered: bool,
    reason: String,
}

impl Args {
    pub(super) fn run(self, app: &App) -> Result {
        let shell = match self.shell {
            Language::Bash => Shell::Bash,
            Language::Powershell => Shell::PowerShell,
        };
        let parse = |text: &String| {
            Rule::parse(shell, text)
                .map_err(|refusal| Failure::usage(format!("`{text}` is not a rule: {refusal}")))
        };
        let rules = self.rules.iter().map(parse).collect::<Result<Vec<_>>>()?;
        let limit = app.limits.file.file_bytes;
        let own = self.programs.as_deref().map(|path| read_programs(path, limit)).transpose()?;
        let programs = own.as_ref().unwrap_or_else(|| Programs::builtin());
        app.show(&answer(programs, Script::parse(shell, &self.line.join(" ")), &rules), render)
    }
}

fn read_programs(path: &Path, limit: usize) -> Result<Programs> {
    let fail = |why: String| Failure::usage(format!("cannot use {}: {why}", path.display()));
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(limit as u64 + 1)));
    let text = text.map_err(|error| fail(error.to_string()))?;
    if text.len() > limit {
        return Err(fail(format!("it is over {limit} bytes")));
    }
    Programs::with(&text).map_err(|error| fail(error.to_string()))
}

fn answer(programs: &Programs, script: Result<Script, Refusal>, rules: &[Rule]) -> Answer {
    let script = script.as_ref().map_err(Refusal::clone);
    let suggestion = script.clone().and_then(|script| programs.suggest(script));
    let cover = script.and_then(|script| programs.cover(script, rules));
    let reason = match (&cover, &suggestion) {
        (Ok(used), _) => {
            let rules = rules.iter().enumerate().filter(|(index, _)| used.contains(index));
            format!("covered by {}", list(&texts(rules.map(|(_, rule)| rule))))
        }
        (Err(Refusal::NoRule { .. }), Err(refusal)) | (Err(refusal), _) => refusal.to_string(),
    };
    let (suggest, collapsed) =
        suggestion.map(|offer| (texts(&offer.rules), texts(&offer.collapsed))).unwrap_or_default();
    Answer { suggest, collapsed, covered: cover.is_ok(), reason }
}

fn texts<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Vec<String> {
    rules.into_iter().map(Rule::to_string).collect()
}

fn list(rules: &[String]) -> String {
    if rules.is_empty() { "nothing".to_owned() } else { in_backticks(rules) }
}

fn render(answer: &Answer) -> String {
    let verdict =
        if answer.covered { style::good("covered") } else { style::caution("not covered") };
    let mut lines = vec![
        verdict.to_string(),
        detail("because", style::plain(&answer.reason)),
        detail("suggest", style::plain(list(&answer.suggest))),
    ];
    if answer.collapsed != answer.suggest {
        lines.push(detail("wider", style::plain(list(&answer.collapsed))));
    }
    lines.join("\n")
}
