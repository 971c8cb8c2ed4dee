// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What is known of one program or subcommand.

use std::collections::HashMap;

use wildmatch::WildMatchPattern;

use super::statement::{Statement, Style, Target, Verb};

#[derive(Debug, Default)]
pub(crate) struct Spec {
    subcommands: Vec<Spec>,
    /// Every name and alias of a subcommand, with its place in `subcommands`.
    names: HashMap<Box<str>, usize>,
    options: Vec<KnownOption>,
    styles: Vec<Style>,
    /// Why no rule is suggested for it.
    pub(crate) never: Option<Box<str>>,
    /// Whether it is harmless once a rule names the code to run.
    pub(crate) is_interpreter: bool,
    pub(crate) dangers: Vec<Danger>,
    /// The dangerous options that are harmless when their value names no file.
    pub(crate) outputs: Vec<Box<str>>,
    /// Whether what `never` says of it is that work is lost.
    pub(crate) loses_work: bool,
    /// Why the rule for the command above it does not cover it.
    pub(crate) apart: Option<Box<str>>,
    /// Why it is not covered after a pipe.
    pub(crate) piped: Option<Box<str>>,
    /// The options after which it loses no work through its operands.
    pub(crate) unless: Vec<Box<str>>,
    /// The options with which it only prints its version.
    pub(crate) version: Vec<Box<str>>,
    /// The options with which it reads all that is under a folder.
    pub(crate) recursive: Vec<Box<str>>,
    /// The options with which it follows the links that it finds there.
    pub(crate) follows: Vec<Box<str>>,
    /// The leading options whose folder a suggested rule may name.
    pub(crate) folder: Vec<Box<str>>,
    pub(crate) runner: Option<Runner>,
}

/// How a command names what it starts.
#[derive(Debug)]
pub(crate) struct Runner {
    pub(crate) target: Target,
    /// The options that are understood around a target. They hide nothing from the search for
    /// dangers, as those of an `options` statement do.
    pub(crate) options: Vec<KnownOption>,
    /// Targets that are taken as they are, and not looked up as programs.
    pub(crate) names: Vec<Box<str>>,
}

#[derive(Debug)]
pub(crate) struct KnownOption {
    pub(crate) names: Vec<Box<str>>,
    pub(crate) value: Value,
    /// Whether it is from the overlay or the user. Fig's specs are made for completion, and
    /// are not trusted where a mistake would hide a dangerous option.
    pub(crate) is_vouched: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Value {
    None,
    Optional,
    Required,
}

#[derive(Debug)]
pub(crate) struct Danger {
    pub(crate) trigger: Trigger,
    pub(crate) reason: Box<str>,
    pub(crate) loses_work: bool,
}

#[derive(Debug)]
pub(crate) enum Trigger {
    /// One of these options, here or under a subcommand.
    Options(Vec<Box<str>>),
    /// One of these options, before the subcommand.
    Leading(Vec<Box<str>>),
    /// A word that matches one of these patterns.
    Arguments(Vec<WordPattern>),
    /// More operands than this.
    Operands(usize),
    /// One of these options, with a value that matches a pattern and no exception.
    Values { options: Vec<Box<str>>, patterns: Vec<WordPattern>, exceptions: Vec<WordPattern> },
    /// An operand that names a file.
    Paths,
    /// An operand after the first that matches one of these patterns.
    Destinations(Vec<WordPattern>),
}

/// `*` is any run of characters, and nothing else is special. The library wants a second wildcard,
/// for one character, and gets a line break, which no statement can hold.
type WordPattern = WildMatchPattern<'*', '\n'>;

impl Spec {
    pub(crate) fn subcommand(&self, name: &str) -> Option<&Self> {
        self.subcommands.get(*self.names.get(name)?)
    }

    pub(crate) fn has_subcommands(&self) -> bool {
        !self.subcommands.is_empty()
    }

    pub(crate) fn has_style(&self, style: Style) -> bool {
        self.styles.contains(&style)
    }

    /// The option of that name, as last stated.
    pub(crate) fn option(&self, name: &str) -> Option<&KnownOption> {
        self.options.iter().rev().find(|option| option.names.iter().any(|known| **known == *name))
    }

    /// Applies a statement to the subcommand at `path`, which is made if it is new.
    pub(super) fn learn<'a>(
        &mut self,
        mut path: impl Iterator<Item = &'a str>,
        statement: &Statement<'_>,
        is_vouched: bool,
    ) {
        if let Some(name) = path.next() {
            let index = self.add_subcommand(name);
            if let Some(subcommand) = self.subcommands.get_mut(index) {
                subcommand.learn(path, statement, is_vouched);
            }
            return;
        }
        let words = statement.words();
        let trigger = match statement.verb {
            Verb::Danger => Trigger::Options(words.map(Box::from).collect()),
            Verb::Leading => Trigger::Leading(words.map(Box::from).collect()),
            Verb::Arguments => Trigger::Arguments(words.map(WordPattern::new).collect()),
            Verb::Operands => Trigger::Operands(words.flat_map(str::parse::<usize>).sum()),
            Verb::Paths => Trigger::Paths,
            Verb::Destinations => Trigger::Destinations(words.map(WordPattern::new).collect()),
            Verb::Values => {
                let (options, rest): (Vec<_>, Vec<_>) = words.partition(|w| w.starts_with('-'));
                let patterns = rest.iter().filter(|word| !word.starts_with('!'));
                let exceptions = rest.iter().filter_map(|word| word.strip_prefix('!'));
                Trigger::Values {
                    options: options.into_iter().map(Box::from).collect(),
                    patterns: patterns.map(|word| WordPattern::new(word)).collect(),
                    exceptions: exceptions.map(WordPattern::new).collect(),
                }
            }
            _ => return self.describe(statement, is_vouched),
        };
        let (reason, loses_work) = (statement.reason.into(), statement.loses_work);
        self.dangers.push(Danger { trigger, reason, loses_work });
    }

    fn describe(&mut self, statement: &Statement<'_>, is_vouched: bool) {
        let words = statement.words();
        match statement.verb {
            Verb::Subcommands => words.for_each(|names| _ = self.add_subcommand(names)),
            Verb::Options => {
                self.options.extend(words.map(|word| KnownOption::new(word, is_vouched)))
            }
            Verb::Style => self.styles.extend(words.filter_map(Style::parse)),
            Verb::Outputs => self.outputs.extend(words.map(Box::from)),
            Verb::Unless => self.unless.extend(words.map(Box::from)),
            Verb::Version => self.version.extend(words.map(Box::from)),
            Verb::Recursive => self.recursive.extend(words.map(Box::from)),
            Verb::Follows => self.follows.extend(words.map(Box::from)),
            Verb::Folder => self.folder.extend(words.map(Box::from)),
            Verb::Runs => self.runner = Runner::new(words),
            Verb::Apart => self.apart = Some(statement.reason.into()),
            Verb::Piped => self.piped = Some(statement.reason.into()),
            Verb::Known => (self.never, self.loses_work) = (None, false),
            Verb::Plain => {
                self.subcommands.clear();
                self.names.clear();
            }
            Verb::Never | Verb::Interpreter => {
                self.never = Some(statement.reason.into());
                self.is_interpreter = statement.verb == Verb::Interpreter;
                self.loses_work |= statement.loses_work;
            }
            _ => {}
        }
    }

    /// Adds `name|alias|...`, or more aliases for a subcommand that is there.
    fn add_subcommand(&mut self, names: &str) -> usize {
        let known = names.split('|').find_map(|name| self.names.get(name).copied());
        let index = known.unwrap_or_else(|| {
            self.subcommands.push(Self::default());
            self.subcommands.len() - 1
        });
        self.names.extend(names.split('|').map(|name| (name.into(), index)));
        index
    }
}

impl Runner {
    fn new<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<Self> {
        let target = Target::parse(words.next()?)?;
        let (options, names): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('-'));
        Some(Self {
            target,
            options: options.into_iter().map(|word| KnownOption::new(word, false)).collect(),
            names: names.into_iter().map(Box::from).collect(),
        })
    }
}

impl KnownOption {
    /// Reads `-v|--verbose`, with `=` after it if it takes a value, or `=?` if it may.
    fn new(word: &str, is_vouched: bool) -> Self {
        let (names, value) = match word.split_once('=') {
            None => (word, Value::None),
            Some((names, "?")) => (names, Value::Optional),
            Some((names, _)) => (names, Value::Required),
        };
        Self { names: names.split('|').map(Box::from).collect(), value, is_vouched }
    }
}
