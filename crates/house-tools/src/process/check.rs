// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The checks on a `process` service. Settings that pass them can be served.

use std::ops::RangeInclusive;

use authority::{Problem, Risk};
use mcp_catalog::Schema;
use serde_json::Value;

use super::param::{GUARD, Param};
use super::template::{Template, is_name_char, is_param_name};
use crate::row::program_name;
use crate::{Guard, ProcessSettings, ProcessTool, Row, SandboxSettings, Scope, env};

const MAX_NAME_CHARS: usize = 64;
/// The timeouts that `mcp-registry`, which runs the commands, leaves as they are.
const TIMEOUTS_MS: RangeInclusive<u64> = 1000..=300_000;
/// Programs that run the word after one of these options as code.
const INTERPRETERS: &[&str] = &["sh", "bash", "dash", "zsh", "python", "python3", "perl", "node"];
const CODE_OPTIONS: &[&str] = &["-c", "-lc", "-ec", "-e"];

impl ProcessSettings {
    /// Everything that is wrong or doubtful.
    pub fn check(&self) -> Vec<Problem> {
        let mut problems = env::check(&self.env);
        if let Err(error) = self.scope() {
            problems.push(Problem::error(error.to_string()).at(["scope"]));
        }
        if self.root.as_ref().is_some_and(|root| root.is_empty() || root.contains('\0')) {
            problems.push(Problem::error("the root is not a path").at(["root"]));
        }
        problems.extend(self.sandbox.iter().flat_map(SandboxSettings::check));
        for (name, tool) in &self.tools {
            let found = self.check_tool_name(name).into_iter().chain(tool.check());
            problems.extend(found.map(|problem| problem.under(["tools", name])));
        }
        if let Some(shell) = &self.shell {
            let found = shell.check().into_iter().chain(shell.check_trust(self.sandbox.as_ref()));
            problems.extend(found.map(|problem| problem.under(["shell"])));
        }
        problems
    }

    /// The warning for a `timeout_ms` that commands will not get. For Housekey's own crates only.
    #[doc(hidden)]
    pub fn check_timeout(timeout_ms: u64) -> Option<Problem> {
        let (shortest, longest) = TIMEOUTS_MS.into_inner();
        let message = match timeout_ms {
            0 => "a timeout of 0 is ignored".to_owned(),
            _ if TIMEOUTS_MS.contains(&timeout_ms) => return None,
            _ => {
                let used = timeout_ms.clamp(shortest, longest);
                format!("a command will time out after {used} ms, not `{timeout_ms}`")
            }
        };
        let help = format!("a command's timeout is between {shortest} and {longest} milliseconds");
        Some(Problem::warning(message).help(help).at(["timeout_ms"]))
    }

    fn check_tool_name(&self, name: &str) -> Option<Problem> {
        let message = if name == Self::RUN && self.shell.is_some() {
            "`shell` adds a tool named `run` already".to_owned()
        } else if name == Self::PROPOSE && self.proposals {
            "`proposals` adds a tool named `propose` already".to_owned()
        } else if !ProcessTool::is_name(name) {
            format!("a tool's name is 1 to {MAX_NAME_CHARS} letters, digits, `_`, `-` and `.`")
        } else {
            return None;
        };
        Some(Problem::error(message))
    }
}

impl ProcessTool {
    /// Whether a tool can have this name.
    pub fn is_name(name: &str) -> bool {
        (1..=MAX_NAME_CHARS).contains(&name.len())
            && name.chars().all(|c| is_name_char(c) || c == '.')
    }

    fn check(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let templates: Vec<_> = self.templates().collect();
        if self.argv.first().is_none_or(|program| program.trim().is_empty()) {
            problems.push(Problem::error("`argv` must start with a program").at(["argv"]));
        }
        for (index, template) in templates.iter().enumerate() {
            let found = self.check_word(index, template);
            problems.extend(found.map(|problem| problem.under(["argv", &index.to_string()])));
        }
        for (name, param) in self.parameters() {
            let is_used = templates.iter().flat_map(Template::slots).any(|(slot, _)| slot == name);
            let unused = || Problem::warning(format!("`argv` has no `{{{name}}}`"));
            let found = check_param(name, param).err().or_else(|| (!is_used).then(unused));
            problems.extend(found.map(|problem| problem.under(["params", name])));
        }
        if self.read_only && self.destructive {
            let message = "a tool cannot be both read-only and destructive";
            problems.push(Problem::error(message).at(["destructive"]));
        } else if self.read_only && Row::process("", &Scope::default(), self).risk() != Risk::Read {
            let message = "this command is known to be critical, so `read_only` is ignored";
            problems.push(Problem::warning(message).at(["read_only"]));
        }
        if self.group.as_ref().is_some_and(|group| group.trim().is_empty()) {
            problems.push(Problem::error("the group's name is empty").at(["group"]));
        }
        problems.extend(self.timeout_ms.and_then(ProcessSettings::check_timeout));
        problems
    }

    fn check_word(&self, index: usize, template: &Template<'_>) -> Option<Problem> {
        if let Some(name) = template.undeclared().first() {
            let help = format!("declare it under `params`, or write `\\{{{name}}}` for that text");
            return Some(Problem::error(format!("there is no parameter `{name}`")).help(help));
        }
        let text = template.literal_text();
        if text.contains('\0') {
            return Some(Problem::error("a word cannot hold NUL"));
        }
        if env::names(&text).next().is_some() {
            let problem = Problem::warning("references to the environment stay text in `argv`");
            return Some(problem.help("pass the value in `env`, where other users cannot see it"));
        }
        if index == 0 && template.slots().next().is_some() {
            let problem = Problem::error("the program cannot come from a parameter");
            return Some(problem.help("make one tool for each program"));
        }
        if template.slots().filter(|(_, param)| param.is_array()).count() > 1 {
            return Some(Problem::error("a word can hold only one array"));
        }
        let (name, _) = template.slots().find(|(_, param)| {
            param.choices().is_none() && !param.is_only(&["integer", "number", "boolean"])
        })?;
        let [.., program, option] = self.argv.get(..index)? else { return None };
        (INTERPRETERS.contains(&program_name(program)) && CODE_OPTIONS.contains(&option.as_str()))
            .then(|| {
                Problem::warning(format!("`{name}` becomes code, so a caller can run anything"))
                    .help(format!(
                        "pass `{{{name}}}` as a word after the script, and read it there"
                    ))
            })
    }
}

fn check_param(name: &str, param: Param<'_>) -> Result<(), Problem> {
    if !is_param_name(name) {
        let message = "a parameter's name is a letter or `_`, then letters, digits, `_` and `-`";
        return Err(Problem::error(message));
    }
    if !param.0.is_object() && !param.0.is_null() {
        let problem = Problem::error("a parameter is declared by a JSON Schema");
        return Err(problem.help("for example `{type: string}`"));
    }
    check_guard(param.0)?;
    if let Some(items) = param.0.get("items") {
        check_guard(items).map_err(|problem| problem.under(["items"]))?;
    }
    if has_guard(&param.schema()) {
        return Err(Problem::error("a guard goes on the parameter itself, or on its `items`"));
    }
    if param.guard().is_some() && !param.is_only(&["string"]) {
        return Err(
            Problem::error("a guard needs `type: string`, or an array of strings").at([GUARD])
        );
    }
    if param.is_plain() {
        return Ok(());
    }
    let schema = Schema::new(param.schema()).map_err(|error| Problem::error(error.to_string()))?;
    match param.default().map(|default| schema.check(default)) {
        Some(Err(mismatch)) => {
            Err(Problem::error(format!("the default does not fit: {mismatch}")).at(["default"]))
        }
        _ => Ok(()),
    }
}

/// JSON Schema ignores unknown keywords, so a misspelt guard would guard nothing.
fn check_guard(schema: &Value) -> Result<(), Problem> {
    for (key, value) in schema.as_object().into_iter().flatten() {
        if key == GUARD && Guard::from_json(value).is_none() {
            return Err(Problem::error("a guard is `project` or `user`").at([GUARD]));
        }
        if key != GUARD && authority::nearest(key, [GUARD]).is_some() {
            let problem = Problem::error(format!("unknown keyword `{key}`")).at([key]);
            return Err(problem.help("did you mean `guard`?"));
        }
    }
    Ok(())
}

fn has_guard(schema: &Value) -> bool {
    match schema {
        Value::Object(keywords) => {
            keywords.get(GUARD).is_some_and(Value::is_string) || keywords.values().any(has_guard)
        }
        Value::Array(schemas) => schemas.iter().any(has_guard),
        _ => false,
    }
}
