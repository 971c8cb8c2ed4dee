// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tool `run`: what a command line amounts to under an owner's rules.

use std::sync::Arc;

use authority::{Coverage, Problem};
use command_prefix::{Command, Programs, Refusal, Rule, Script, Shell, StatementError};

use crate::{ProcessSettings, Row, SandboxSettings, Scope, ShellSettings};

/// Each pipeline of a covered line has a shell to itself, where these would silently do nothing.
const STATEFUL: &[&str] = &[
    ".", "alias", "eval", "exec", "exit", "popd", "pushd", "read", "set", "shopt", "source",
    "trap", "ulimit", "umask", "unset",
];

/// A service's rules and its knowledge of programs, ready to judge lines.
#[derive(Clone, Debug)]
pub struct ShellPolicy {
    /// `None` if the built-in knowledge will do.
    programs: Option<Arc<Programs>>,
    declared: Vec<Rule>,
    trusts_sandbox: bool,
}

/// What is known of one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShellLine {
    /// Its commands, if it holds nothing else.
    pub script: Option<Script>,
    /// The rules that cover it, or why none do.
    pub coverage: Coverage,
    /// The rules that would cover it, or none.
    pub suggest: Vec<String>,
    /// The wider offer.
    pub collapsed: Vec<String>,
}

impl ShellPolicy {
    /// Leaves out the rules that do not parse, which [`ProcessSettings::check`] reports.
    ///
    /// # Errors
    ///
    /// If an entry of `programs` is not a statement.
    pub fn new(settings: &ShellSettings) -> Result<Self, StatementError> {
        let statements = Some(&settings.programs).filter(|statements| !statements.is_empty());
        let programs = statements.map(|all| Programs::with(&all.join("\n"))).transpose()?;
        let declared = parse_rules(settings.allow.iter().map(String::as_str));
        Ok(Self {
            programs: programs.map(Arc::new),
            declared,
            trusts_sandbox: settings.trust_sandbox,
        })
    }

    /// Whether the service says `trust_sandbox`. Judging here goes by rules alone.
    #[doc(hidden)]
    pub fn trusts_sandbox(&self) -> bool {
        self.trusts_sandbox
    }

    /// Judges `line` by the declared rules and an account's `learned` ones.
    pub fn judge<'a>(&self, line: &str, learned: impl IntoIterator<Item = &'a str>) -> ShellLine {
        match Script::parse(Shell::Bash, line) {
            Ok(script) => self.judge_script(script, learned),
            Err(refusal) => ShellLine::unreadable(&refusal),
        }
    }

    /// The same for a line that has been read.
    #[doc(hidden)]
    pub fn judge_script<'a>(
        &self,
        script: Script,
        learned: impl IntoIterator<Item = &'a str>,
    ) -> ShellLine {
        let stateful = script.commands().find_map(|command| {
            STATEFUL
                .iter()
                .find(|name| command.words.first().is_some_and(|word| word.text == **name))
        });
        if let Some(name) = stateful {
            let reason = format!("`{name}` runs other code or changes the shell");
            return ShellLine::refused(Some(script), reason);
        }

        // Learned rules come first, since they count in both modes.
        let mut rules = parse_rules(learned);
        let learned = rules.len();
        rules.extend(self.declared.iter().cloned());
        let suggestion = self.programs().suggest(&script);
        let coverage = match (self.programs().cover(&script, &rules), &suggestion) {
            (Ok(used), _) => {
                let is_learned = used.iter().all(|&index| index < learned);
                let mut names = Vec::new();
                for name in used.iter().filter_map(|&index| rules.get(index)).map(Rule::to_string) {
                    if !names.contains(&name) {
                        names.push(name);
                    }
                }
                if is_learned {
                    Coverage::Learned { rules: names }
                } else {
                    Coverage::Declared { rules: names }
                }
            }
            // Why there can be no rule says more than that there is none.
            (Err(Refusal::NoRule { .. }), Err(why)) => {
                Coverage::Uncovered { reason: why.to_string() }
            }
            (Err(refusal), _) => Coverage::Uncovered { reason: refusal.to_string() },
        };
        let texts = |rules: &[Rule]| rules.iter().map(Rule::to_string).collect();
        let (suggest, collapsed) = suggestion
            .map(|offer| (texts(&offer.rules), texts(&offer.collapsed)))
            .unwrap_or_default();
        ShellLine { script: Some(script), coverage, suggest, collapsed }
    }

    /// A rule that the owner wrote, in its usual spelling, with a warning if it is dangerous.
    ///
    /// # Errors
    ///
    /// If `text` is not a rule.
    #[doc(hidden)]
    pub fn read_rule(&self, text: &str) -> Result<(String, Option<Problem>), Problem> {
        let rule = Rule::parse(Shell::Bash, text).map_err(|refusal| match refusal {
            Refusal::Empty => Problem::error("the rule is empty"),
            refusal => Problem::error(format!("the rule is not valid: {refusal}"))
                .help("write the first words alone, such as `git status`; any may follow them"),
        })?;
        let warning = self.programs().warning(&rule).map(|warning| {
            Problem::warning(format!("the rule is dangerous: {warning}"))
                .help("lines that start with it run without asking; a longer rule allows less")
        });
        Ok((rule.to_string(), warning))
    }

    /// Checks a command again once its globs have become names of files.
    ///
    /// # Errors
    ///
    /// If `rules` no longer cover it.
    pub fn check_expanded(&self, command: &Command, rules: &[String]) -> Result<(), Refusal> {
        let rules = parse_rules(rules.iter().map(String::as_str));
        self.programs().cover_command(Shell::Bash, command, &rules).map(drop)
    }

    /// Two rows for a command. The first has its capability, to which no argument contributes,
    /// and the second its risk, to which they all do.
    pub fn rows(&self, scope: &Scope, command: &Command) -> (Row, Row) {
        let name = self.programs().name(Shell::Bash, command);
        let words = command.words.iter().map(|word| word.text.as_str());
        let only_reads = self.programs().only_reads(Shell::Bash, command);
        let destroys = self.programs().loss(command).is_some();
        (
            Row::command(ProcessSettings::RUN, scope, name),
            Row::command(ProcessSettings::RUN, scope, words).declared(only_reads, destroys),
        )
    }

    /// The built-in knowledge of programs, with the service's own statements.
    #[doc(hidden)]
    pub fn programs(&self) -> &Programs {
        self.programs.as_deref().unwrap_or_else(|| Programs::builtin())
    }
}

impl ShellLine {
    /// A line that holds more than literal commands.
    #[doc(hidden)]
    pub fn unreadable(why: &Refusal) -> Self {
        Self::refused(None, format!("it could not be read: {why}"))
    }

    /// A line that no rule can cover.
    pub fn refused(script: Option<Script>, reason: String) -> Self {
        let coverage = Coverage::Uncovered { reason };
        Self { script, coverage, suggest: Vec::new(), collapsed: Vec::new() }
    }
}

impl ShellSettings {
    /// A line that nobody has read must have no way out of its sandbox.
    pub(super) fn check_trust(&self, sandbox: Option<&SandboxSettings>) -> Option<Problem> {
        let (message, help) = match sandbox {
            _ if !self.trust_sandbox => return None,
            None => ("`trust_sandbox` needs a `sandbox`", "add `sandbox: true` to the service"),
            Some(sandbox) if sandbox.network => (
                "`trust_sandbox` cannot go with `network: true`, since any line could send files away",
                "remove `network`; a line can still ask for it, one call at a time",
            ),
            Some(sandbox) if sandbox.sockets => (
                "`trust_sandbox` cannot go with `sockets: true`, since a socket leads out of the sandbox",
                "remove one of them, or declare a second service for what needs a socket",
            ),
            Some(_) => return None,
        };
        Some(Problem::error(message).help(help).at(["trust_sandbox"]))
    }

    pub(crate) fn check(&self) -> Vec<Problem> {
        let at = |key: &str, index: usize| [key.to_owned(), index.to_string()];
        if let Some(index) = self.programs.iter().position(|entry| entry.contains('\n')) {
            return vec![Problem::error("a statement is one line").at(at("programs", index))];
        }
        let policy = match ShellPolicy::new(self) {
            Ok(policy) => policy,
            Err(error) => {
                return vec![Problem::error(error.problem).at(at("programs", error.line - 1))];
            }
        };
        let problem = |text: &String| match policy.read_rule(text) {
            Ok((_, warning)) => warning,
            Err(error) => Some(error),
        };
        let problems = self.allow.iter().map(problem).enumerate();
        problems.filter_map(|(index, problem)| Some(problem?.at(at("allow", index)))).collect()
    }
}

fn parse_rules<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Rule> {
    texts.into_iter().filter_map(|text| Rule::parse(Shell::Bash, text).ok()).collect()
}
