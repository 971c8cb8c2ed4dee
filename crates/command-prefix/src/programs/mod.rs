// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Knowledge of programs: Fig's specs, then our overlay, then the user's statements.

mod spec;
mod statement;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use crate::Shell;
pub(crate) use spec::{Danger, KnownOption, Runner, Spec, Trigger, Value};
pub use statement::StatementError;
use statement::{Statement, Verb};
pub(crate) use statement::{Style, Target};

const FIG: &str = include_str!("../../data/fig.txt");
/// Our own statements about programs, which `build.rs` has sorted by program.
const OVERLAY: &str = include_str!(concat!(env!("OUT_DIR"), "/overlay.txt"));
const CMDLETS: &str = include_str!(concat!(env!("OUT_DIR"), "/cmdlets.txt"));
/// Each program's name, in order, with its parts of [`FIG`] and [`OVERLAY`].
const INDEX: &[(&str, Range<usize>, Range<usize>)] =
    include!(concat!(env!("OUT_DIR"), "/index.rs"));

/// What is known of programs and cmdlets: their subcommands, their options, and which are dangerous.
///
/// Making one reads little. A program's spec is read the first time that a line names it.
pub struct Programs {
    /// One for each row of [`INDEX`].
    built_in: Vec<OnceLock<Box<Entry>>>,
    /// The programs that the user's statements are about.
    programs: HashMap<String, Entry>,
    /// By name in lower case. `Get-*` stands for every cmdlet with that verb.
    cmdlets: HashMap<String, Entry>,
    /// From a cmdlet's alias to its key in `cmdlets`.
    aliases: HashMap<String, String>,
}

#[derive(Default)]
struct Entry {
    /// For a cmdlet, its name as PowerShell spells it.
    name: String,
    /// Its part of [`FIG`].
    fig: Range<usize>,
    statements: Vec<Cow<'static, str>>,
    spec: OnceLock<Box<Spec>>,
}

/// What the first word of a command turned out to be.
pub(crate) struct Program<'a> {
    /// The word as a rule spells it: a cmdlet's own name, or else as it was typed.
    pub(crate) name: &'a str,
    pub(crate) spec: Option<&'a Spec>,
    pub(crate) is_cmdlet: bool,
}

impl Programs {
    /// The knowledge that this crate comes with, shared by the whole process.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Programs> = LazyLock::new(Programs::load);
        &BUILTIN
    }

    /// The built-in knowledge with more statements, in the language that the crate's README gives.
    ///
    /// # Errors
    /// Names the first line that is not a statement.
    pub fn with(statements: &str) -> Result<Self, StatementError> {
        let mut programs = Self::load();
        for (line, text) in statement::lines(statements.trim_start_matches('\u{feff}')) {
            let statement =
                Statement::parse(text).map_err(|problem| StatementError { line, problem })?;
            let is_unknown = |name: &&str| programs.entry(name).is_none();
            if statement.verb == Verb::Like
                && let Some(name) = statement.words().find(is_unknown)
            {
                let problem = format!("`{}` is not a known program", name.escape_debug());
                return Err(StatementError { line, problem });
            }
            programs.index(&statement, &Cow::Owned(text.to_owned()), true);
        }
        Ok(programs)
    }

    fn load() -> Self {
        let mut this = Self {
            built_in: INDEX.iter().map(|_| OnceLock::new()).collect(),
            programs: HashMap::new(),
            cmdlets: HashMap::new(),
            aliases: HashMap::new(),
        };
        for (_, text) in statement::lines(CMDLETS) {
            if let Ok(statement) = Statement::parse(text) {
                this.index(&statement, &Cow::Borrowed(text), false);
            }
        }
        this
    }

    #[expect(clippy::ptr_arg, reason = "built-in lines are shared, and a user's are copied")]
    fn index(&mut self, statement: &Statement<'_>, text: &Cow<'static, str>, is_users: bool) {
        for name in statement.commands().filter_map(|command| command.split(' ').next()) {
            let is_cmdlet = name.starts_with(char::is_uppercase) && name.contains('-');
            let key = name.to_ascii_lowercase();
            if is_cmdlet && statement.verb == Verb::Aliases {
                let aliases = statement.words().map(str::to_ascii_lowercase);
                self.aliases.extend(aliases.map(|alias| (alias, key.clone())));
            }
            let entry = if is_cmdlet {
                let entry = self.cmdlets.entry(key).or_default();
                name.clone_into(&mut entry.name);
                entry
            } else if is_users {
                self.programs.entry(key).or_insert_with_key(|key| Entry::built_in(key))
            } else {
                continue;
            };
            if entry.statements.last() != Some(text) {
                entry.statements.push(text.clone());
            }
        }
    }

    /// Looks up a command's first word. `/usr/bin/git`, `GIT` and `git.exe` have the dangers of
    /// `git`, since on some systems they are the same file.
    pub(crate) fn program<'a>(&'a self, shell: Shell, word: &'a str) -> Program<'a> {
        let lower = word.rsplit(['/', '\\']).next().unwrap_or(word).to_ascii_lowercase();
        if shell == Shell::PowerShell
            && let Some(cmdlet) = self.cmdlet(word, &lower)
        {
            return cmdlet;
        }
        let stem = [".exe", ".cmd", ".bat"].iter().find_map(|suffix| lower.strip_suffix(suffix));
        let stem = stem.unwrap_or(&lower);
        // `python3.12` and `mkfs.ext4` are as dangerous as `python` and `mkfs`.
        let family = stem.split(|c: char| c == '.' || c.is_ascii_digit()).next().unwrap_or(stem);
        let spec =
            self.spec(stem).or_else(|| self.spec(family).filter(|spec| spec.never.is_some()));
        Program { name: word, spec: spec.filter(|_| stem != "*"), is_cmdlet: false }
    }

    /// The options that are dangerous in any program that has not been reviewed.
    pub(crate) fn general(&self) -> Option<&Spec> {
        self.spec("*")
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        if let Some(entry) = self.programs.get(key) {
            return Some(entry);
        }
        Some(self.built_in.get(position(key)?)?.get_or_init(|| Box::new(Entry::built_in(key))))
    }

    fn spec(&self, key: &str) -> Option<&Spec> {
        let entry = self.entry(key)?;
        Some(entry.spec.get_or_init(|| {
            let statements = entry.statements.iter().flat_map(|text| Statement::parse(text));
            let models = statements.filter(|s| s.verb == Verb::Like).flat_map(|s| s.words());
            let models = models.filter_map(|name| Some((name, self.entry(name)?)));
            build(&models.chain([(key, entry)]).collect::<Vec<_>>())
        }))
    }

    fn cmdlet<'a>(&'a self, word: &'a str, lower: &str) -> Option<Program<'a>> {
        let key = self.aliases.get(lower).map_or(lower, String::as_str);
        let (verb, noun) = key.split_once('-').filter(|&(verb, _)| verb != "verb")?;
        let verb_key = format!("{verb}-*");
        let by_verb = self.cmdlets.get(&verb_key).map(|entry| (verb_key.as_str(), entry));
        let by_name = self.cmdlets.get(key).map(|entry| (key, entry));
        // `update-grub` and `install-info` are programs; an unknown cmdlet needs its capital.
        let is_shaped = word.starts_with(char::is_uppercase)
            && !noun.is_empty()
            && noun.chars().all(|c| c.is_ascii_alphanumeric());
        let (_, entry) = by_name.or(by_verb.filter(|_| is_shaped))?;
        let spec = entry.spec.get_or_init(|| {
            let every = self.cmdlets.get("verb-*").map(|entry| ("verb-*", entry));
            build(&[every, by_verb, by_name].into_iter().flatten().collect::<Vec<_>>())
        });
        let is_own_name = by_name.is_some() && word.len() == lower.len();
        let name = if is_own_name { entry.name.as_str() } else { word };
        Some(Program { name, spec: Some(spec), is_cmdlet: true })
    }
}

impl Entry {
    /// All that this crate comes with about a program, which may be nothing.
    fn built_in(key: &str) -> Self {
        let Some((_, fig, overlay)) = position(key).and_then(|at| INDEX.get(at)) else {
            return Self::default();
        };
        let statements = OVERLAY.get(overlay.clone()).unwrap_or_default().lines();
        Self {
            fig: fig.clone(),
            statements: statements.map(Cow::Borrowed).collect(),
            ..Self::default()
        }
    }
}

fn position(key: &str) -> Option<usize> {
    INDEX.binary_search_by_key(&key, |(name, ..)| name).ok()
}

/// Reads these entries into one spec. What we state outranks what Fig does.
fn build(entries: &[(&str, &Entry)]) -> Box<Spec> {
    let mut spec = Box::<Spec>::default();
    let mut learn = |key: &str, text: &str, is_vouched: bool| {
        let Ok(statement) = Statement::parse(text) else { return };
        for command in statement.commands() {
            let mut path = command.split_ascii_whitespace();
            if path.next().is_some_and(|name| name.eq_ignore_ascii_case(key)) {
                spec.learn(path, &statement, is_vouched);
            }
        }
    };
    for (key, entry) in entries {
        for text in FIG.get(entry.fig.clone()).unwrap_or_default().lines() {
            learn(key, text, false);
        }
    }
    for (key, entry) in entries {
        for text in &entry.statements {
            learn(key, text, true);
        }
    }
    spec
}

impl fmt::Debug for Programs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Programs")
            .field("programs", &INDEX.len())
            .field("cmdlets", &self.cmdlets.len())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_line_is_a_statement() {
        for (_, text) in [OVERLAY, CMDLETS, FIG].into_iter().flat_map(statement::lines) {
            assert_eq!(Statement::parse(text).err(), None, "{text}");
        }
        assert_eq!(Programs::with(OVERLAY).err(), None);
    }

    #[test]
    fn a_spec_is_read_only_when_a_line_names_it() {
        let programs = Programs::load();
        assert!(INDEX.len() > 700);
        programs.program(Shell::Bash, "git");
        let loaded = INDEX.iter().zip(&programs.built_in).filter(|(_, it)| it.get().is_some());
        assert_eq!(loaded.map(|((name, ..), _)| *name).collect::<Vec<_>>(), ["git"]);
    }
}
