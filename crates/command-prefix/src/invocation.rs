// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A command read with its program's spec: which words are subcommands, and which are options.

use std::ops::Range;

use crate::programs::{KnownOption, Program, Spec, Style, Value};
use crate::refusal::excerpt;
use crate::{Programs, Refusal, Rule, Shell, Word};

pub(crate) struct Invocation<'a> {
    pub(crate) programs: &'a Programs,
    pub(crate) shell: Shell,
    pub(crate) words: &'a [Word],
    pub(crate) program: Program<'a>,
    /// The program, if it is known, and each subcommand, with the place of its word.
    pub(crate) chain: Vec<(usize, &'a Spec)>,
    /// The options, each with its value, that stand before a subcommand.
    leading: Vec<Range<usize>>,
    /// An option at which the chain was lost, although a subcommand seems to follow.
    obstacle: Option<&'a Word>,
}

impl<'a> Invocation<'a> {
    pub(crate) fn new(programs: &'a Programs, shell: Shell, words: &'a [Word]) -> Self {
        let program = programs.program(shell, words.first().map_or("", |word| &word.text));
        let chain = program.spec.map(|spec| (0, spec)).into_iter().collect();
        let mut this =
            Self { programs, shell, words, program, chain, leading: Vec::new(), obstacle: None };
        this.follow_subcommands();
        this
    }

    fn follow_subcommands(&mut self) {
        let mut index = 1;
        // The first option at this level whose arity is on Fig's word alone.
        let mut doubtful = None;
        while let Some(spec) = self.spec().filter(|spec| spec.has_subcommands())
            && let Some(word) = self.words.get(index)
        {
            let mut later = self.words.iter().skip(index + 1);
            let mut subcommand_follows = || later.any(|word| spec.subcommand(&word.text).is_some());
            if let Some(subcommand) = spec.subcommand(&word.text).filter(|_| word.glob.is_none()) {
                if doubtful.is_some() && subcommand_follows() {
                    self.obstacle = doubtful;
                    return;
                }
                self.chain.push((index, subcommand));
                (index, doubtful) = (index + 1, None);
            } else if let Some((length, is_vouched)) = self.leading_option(index) {
                self.leading.push(index..index + length);
                doubtful = doubtful.or((!is_vouched).then_some(word));
                index += length;
            } else {
                let may_hide = word.text.starts_with(['-', '+']) || doubtful.is_some();
                if word.glob.is_some() || (may_hide && subcommand_follows()) {
                    self.obstacle = Some(word);
                }
                return;
            }
        }
    }

    /// How many words the option at `index` takes up, and whether that is vouched for.
    fn leading_option(&self, index: usize) -> Option<(usize, bool)> {
        let literal = |index: usize| self.words.get(index).filter(|word| word.glob.is_none());
        let text = literal(index)?.text.as_str();
        let (name, has_value) =
            text.split_once('=').map_or((text, false), |(name, _)| (name, true));
        let (option, _) = self.option(name, self.chain.len())?;
        let length = match option.value {
            _ if has_value => 1,
            Value::None => 1,
            Value::Required => literal(index + 1).map(|_| 2)?,
            Value::Optional => return None,
        };
        Some((length, option.is_vouched || has_value))
    }

    /// The option as the innermost of the first `depth` specs knows it, and whether that is the
    /// last of them.
    pub(crate) fn option(&self, name: &str, depth: usize) -> Option<(&'a KnownOption, bool)> {
        let mut specs = self.chain.iter().take(depth).rev().enumerate();
        specs.find_map(|(distance, (_, spec))| Some((spec.option(name)?, distance == 0)))
    }

    /// The spec of the last subcommand, or of the program if there is none.
    pub(crate) fn spec(&self) -> Option<&'a Spec> {
        self.chain.last().map(|&(_, spec)| spec)
    }

    pub(crate) fn has_style(&self, style: Style) -> bool {
        self.chain.iter().any(|(_, spec)| spec.has_style(style))
    }

    /// The program and its subcommands.
    pub(crate) fn path(&self) -> Vec<&'a str> {
        let subcommands = self.chain.iter().skip(1).filter_map(|&(at, _)| self.words.get(at));
        [self.program.name].into_iter().chain(subcommands.map(|word| word.text.as_str())).collect()
    }

    pub(crate) fn name(&self) -> String {
        excerpt(&self.path().join(" "))
    }

    /// Says that the command is dangerous because of `word`.
    pub(crate) fn refuse(&self, word: &Word, reason: &str) -> Refusal {
        // A value may be a secret, and is never what is at fault.
        let word = word.text.split_inclusive('=').next().unwrap_or_default();
        Refusal::dangerous(&format!("{} {word}", self.name()), reason)
    }

    /// The command that starts at the word `at`.
    pub(crate) fn inner(&self, at: usize) -> Self {
        Self::new(self.programs, self.shell, self.words.get(at..).unwrap_or_default())
    }

    /// The `-C calc` of `git -C calc status`, unless the folder is reached through `..`.
    pub(crate) fn folder(&self) -> Option<&'a [Word; 2]> {
        let pair @ [option, folder] = self.words.get(1..)?.first_chunk()?;
        let spec = self.program.spec?;
        let is_listed = spec.folder.iter().any(|name| option.is(name));
        // `git -C status push` would be read as a rule for `git status`.
        let misleads = folder.text.contains("..") || spec.subcommand(&folder.text).is_some();
        (is_listed && self.chain.len() > 1 && !misleads).then_some(pair)
    }

    /// Whether the second word has the program print its version or its help, and stop.
    pub(crate) fn asks_version(&self) -> bool {
        let (Some(spec), Some(word)) = (self.program.spec, self.words.get(1)) else { return false };
        spec.version.iter().any(|option| word.is(option))
            || (spec.never.is_none() && (word.is("--version") || word.is("--help")))
    }

    /// Refuses an operand after `--version`. With an interpreter, an option may hold code too.
    pub(crate) fn check_only_asks_version(&self) -> Result<(), Refusal> {
        let [program, option, rest @ ..] = self.words else { return Ok(()) };
        let runs_code = self.program.spec.is_some_and(|spec| spec.never.is_some());
        if self.asks_version() && rest.iter().any(|word| runs_code || !word.text.starts_with('-')) {
            let rule = format!("{} {}", program.text, option.text);
            return Err(Refusal::dangerous(&rule, "is followed by words that may do more"));
        }
        Ok(())
    }

    /// Refuses a subcommand, from the word at `from` on, that needs a rule of its own.
    pub(crate) fn check_apart(&self, from: usize) -> Result<(), Refusal> {
        let mut specs = self.chain.iter().filter(|&&(at, _)| at >= from);
        match specs.find_map(|(_, spec)| spec.apart.as_deref()) {
            Some(reason) => Err(Refusal::dangerous(&self.name(), reason)),
            None => Ok(()),
        }
    }

    /// Refuses a command whose subcommand could not be told.
    pub(crate) fn check_understood(&self) -> Result<(), Refusal> {
        self.obstacle.map_or(Ok(()), |word| {
            Err(Refusal::UnknownOption { command: self.name(), option: excerpt(&word.text) })
        })
    }

    /// Refuses a program or subcommand, from the word at `from` on, that must have no rule.
    pub(crate) fn check_never(&self, from: usize) -> Result<(), Refusal> {
        let mut specs = self.chain.iter().filter(|&&(at, _)| at >= from);
        match specs.find_map(|(_, spec)| spec.never.as_deref()) {
            Some(reason) => Err(Refusal::dangerous(&self.name(), reason)),
            None => Ok(()),
        }
    }

    /// The places of the rule's words, if the command starts with them. Options before a
    /// subcommand may stand between them, and an option's value never stands for a subcommand.
    pub(crate) fn find(&self, rule: &Rule) -> Option<Vec<usize>> {
        let (program, rest) = rule.words.split_first()?;
        let is_same = if self.program.is_cmdlet {
            self.programs.program(self.shell, program).name.eq_ignore_ascii_case(self.program.name)
        } else {
            self.words.first()?.is(program)
        };
        if rule.shell != self.shell || !is_same {
            return None;
        }
        let mut places = vec![0];
        let mut leading = self.leading.iter();
        let mut index = 1;
        for wanted in rest {
            while !self.has_word(index, wanted) {
                index = leading.find(|option| option.start == index)?.end;
            }
            places.push(index);
            index += 1;
        }
        Some(places)
    }

    fn has_word(&self, index: usize, text: &str) -> bool {
        self.words.get(index).is_some_and(|word| {
            word.is(text) || (self.program.is_cmdlet && word.text.eq_ignore_ascii_case(text))
        })
    }
}
