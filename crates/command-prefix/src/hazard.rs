// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finds the options and arguments that run programs, write files, retarget or force.

use crate::invocation::Invocation;
use crate::programs::{Danger, Spec, Style, Trigger, Value};
use crate::{Refusal, Shell, Word, sed};

/// Refuses the first dangerous word that is not at one of the places that a rule has `named`.
pub(crate) fn check(invocation: &Invocation<'_>, named: &[usize]) -> Result<(), Refusal> {
    Scan::new(invocation, Search::Dangers).run(named)?;
    if invocation.has_style(Style::Sed) {
        let is_named = |index| named.binary_search(&index).is_ok();
        if let Some((_, word)) =
            sed::unsafe_scripts(invocation.words).find(|&(at, _)| !is_named(at))
        {
            return Err(invocation.refuse(word, "may run a program or write a file"));
        }
    }
    Ok(())
}

/// Refuses the first word with which the command loses work.
pub(crate) fn check_losses(invocation: &Invocation<'_>) -> Result<(), Refusal> {
    Scan::new(invocation, Search::Losses).run(&[])
}

/// Whether the command has one of the options of an `unless` statement, wherever that stands.
pub(crate) fn is_spared(invocation: &Invocation<'_>) -> bool {
    if invocation.chain.iter().all(|(_, spec)| spec.unless.is_empty()) {
        return false;
    }
    let mut scan = Scan::new(invocation, Search::Losses);
    for (index, word) in invocation.words.iter().enumerate().skip(1) {
        scan.read(index, word);
    }
    scan.is_spared
}

/// What a scan looks for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Search {
    Dangers,
    Losses,
}

/// Whether the current word is the value of an option, going by the word before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Previous {
    /// Nothing: it was an operand, or an option that needs no more.
    Complete,
    /// It may be a value.
    Unknown,
    /// It is a value, going by Fig.
    Valued,
    /// It is a value for certain, even if it looks like an option.
    CertainValue,
}

/// One pass over a command's words, in search of a dangerous one.
struct Scan<'a> {
    invocation: &'a Invocation<'a>,
    general: Option<&'a Spec>,
    /// How much of the chain stands before the current word.
    depth: usize,
    previous: Previous,
    operands: usize,
    /// Whether a word has been read that may be an operand.
    has_source: bool,
    options_ended: bool,
    search: Search,
    /// The option before the current word, if nothing was attached to it.
    last_option: Option<String>,
    /// Whether the command is known to have an option of an `unless` statement.
    is_spared: bool,
}

impl<'a> Scan<'a> {
    fn new(invocation: &'a Invocation<'a>, search: Search) -> Self {
        let is_general = search == Search::Dangers && !invocation.has_style(Style::Reviewed);
        Self {
            invocation,
            general: invocation.programs.general().filter(|_| is_general),
            depth: 1,
            previous: Previous::Complete,
            operands: 0,
            has_source: false,
            options_ended: false,
            search,
            last_option: None,
            is_spared: false,
        }
    }

    fn run(mut self, named: &[usize]) -> Result<(), Refusal> {
        self.is_spared = is_spared(self.invocation);
        for (index, word) in self.invocation.words.iter().enumerate().skip(1) {
            if let Some(reason) = self.read(index, word)
                && named.binary_search(&index).is_err()
            {
                return Err(self.invocation.refuse(word, reason));
            }
        }
        Ok(())
    }

    /// Reads the next word, and gives the reason if it is dangerous.
    fn read(&mut self, index: usize, word: &Word) -> Option<&'a str> {
        let last_option = self.last_option.take();
        if self.invocation.chain.get(self.depth).is_some_and(|&(at, _)| at == index) {
            self.depth += 1;
            self.previous = Previous::Complete;
            return None;
        }
        let as_value = last_option.and_then(|option| self.value(&option, &word.text));
        self.danger(index, word).or(as_value)
    }

    /// The same for a word that is no subcommand, apart from what it may be the value of.
    fn danger(&mut self, index: usize, word: &Word) -> Option<&'a str> {
        let text = word.text.as_str();
        let previous = std::mem::replace(&mut self.previous, Previous::Complete);
        if previous == Previous::CertainValue {
            // A glob may be several words, of which only the first is the value.
            self.has_source |= word.glob.is_some();
            return self.glob_option(word).filter(|_| text.starts_with('-'));
        }
        let by_option = if text == "--" {
            self.options_ended |=
                previous == Previous::Complete && self.invocation.has_style(Style::Dashes);
            None
        } else if text.len() > 1 && text.starts_with('-') && !self.options_ended {
            let was_spared = self.is_spared;
            let danger = self.option(word, self.invocation.words.get(index + 1));
            // If this word was itself a value, it spares nothing, and the next is no value.
            if previous != Previous::Complete {
                self.is_spared = was_spared;
                if self.previous != Previous::Complete {
                    self.previous = Previous::Unknown;
                }
            }
            danger
        } else if index == 1 && self.invocation.has_style(Style::Bundle) {
            text.chars().find_map(|letter| self.named(&format!("-{letter}")))
        } else if previous == Previous::Valued {
            // Fig is sometimes wrong about a value, as it is about that of `rsync -d`.
            self.destination(word)
        } else {
            self.operand(word).or(self.destination(word))
        };
        by_option.or_else(|| self.argument(text))
    }

    fn glob_option(&self, word: &Word) -> Option<&'a str> {
        (word.glob.is_some() && self.search == Search::Dangers).then_some(GLOB_OPTION)
    }

    fn operand(&mut self, word: &Word) -> Option<&'a str> {
        self.operands += if word.glob.is_some() { 2 } else { 1 };
        self.specific(|trigger, _| match trigger {
            Trigger::Operands(most) => self.operands > *most && !self.is_spared,
            Trigger::Paths => seems_a_path(word) && !self.is_spared,
            _ => false,
        })
    }

    fn destination(&mut self, word: &Word) -> Option<&'a str> {
        let follows_source = std::mem::replace(&mut self.has_source, true) || word.glob.is_some();
        self.specific(|trigger, _| {
            let Trigger::Destinations(patterns) = trigger else { return false };
            follows_source && patterns.iter().any(|pattern| pattern.matches(&word.text))
        })
    }

    fn spares(&self, option: &str) -> bool {
        let mut unless = self.invocation.chain.iter().flat_map(|(_, spec)| &spec.unless);
        unless.any(|name| **name == *option)
    }

    /// The danger of this value for the option `name`, which may be abbreviated.
    fn value(&self, name: &str, value: &str) -> Option<&'a str> {
        let may_be_short =
            name.starts_with("--") && self.invocation.option(name, self.depth).is_none();
        self.specific(|trigger, _| {
            let Trigger::Values { options, patterns, exceptions } = trigger else { return false };
            options.iter().any(|all| **all == *name || (may_be_short && all.starts_with(name)))
                && patterns.iter().any(|pattern| pattern.matches(value))
                && !exceptions.iter().any(|pattern| pattern.matches(value))
        })
    }

    fn argument(&self, text: &str) -> Option<&'a str> {
        let any_case = self.invocation.has_style(Style::AnyCase);
        self.specific(|trigger, _| {
            let Trigger::Arguments(patterns) = trigger else { return false };
            let lower = any_case.then(|| text.to_ascii_lowercase());
            patterns.iter().any(|pattern| pattern.matches(lower.as_deref().unwrap_or(text)))
        })
    }

    fn option(&mut self, word: &Word, next: Option<&Word>) -> Option<&'a str> {
        let text = word.text.as_str();
        let is_long = text.starts_with("--");
        let end = text.find(['=', ':']);
        let name = text.split_at(end.unwrap_or(text.len())).0;
        let known = self.invocation.option(name, self.depth).map(|(option, _)| option);
        // Fig lists a few clusters, such as `-am`, as if they were options.
        let is_whole = known.is_some_and(|option| option.is_vouched || self.general.is_some());
        let is_cluster = !is_long && !is_whole && !self.invocation.has_style(Style::Words);

        let attached = text.split_at(name.len()).1;
        let mut danger = self.named(name).filter(|_| !self.writes_no_file(name, attached, next));
        if name.contains(['*', '?', '[']) {
            danger = danger.or(self.glob_option(word));
        }
        if is_cluster {
            let by_letter = self.cluster(text, next);
            return danger.or(by_letter);
        }
        if end.is_none() {
            self.is_spared |= self.spares(name);
            self.previous = self.arity(name);
            self.last_option = Some(name.to_owned());
        }
        danger = danger.or_else(|| self.value(name, attached.get(1..)?));
        danger.or_else(|| if known.is_some() { None } else { self.abbreviated(name) })
    }

    /// Reads `-abc` as `-a -b -c`, up to a letter that takes the rest as its value.
    fn cluster(&mut self, text: &str, next: Option<&Word>) -> Option<&'a str> {
        let mut danger = None;
        let mut is_certain = true;
        let mut name = String::from("-");
        for (at, letter) in text.char_indices().skip(1) {
            name.truncate(1);
            name.push(letter);
            let rest = text.split_at(at + letter.len_utf8()).1;
            if !self.writes_no_file(&name, rest, next) {
                danger = danger.or_else(|| self.named(&name));
            }
            self.is_spared |= is_certain && self.spares(&name);
            let arity = self.arity(&name);
            let takes_rest = matches!(arity, Previous::Valued | Previous::CertainValue);
            let is_last = rest.is_empty();
            if is_last {
                self.last_option = Some(name.clone());
            } else {
                danger = danger.or_else(|| self.value(&name, rest));
            }
            self.previous = match arity {
                _ if !is_certain => Previous::Unknown,
                _ if takes_rest && !is_last => Previous::Complete,
                _ => arity,
            };
            if takes_rest {
                break;
            }
            // An unknown letter may have taken the rest, and then the next word is no value.
            is_certain &= arity == Previous::Complete || letter.is_ascii_digit();
        }
        danger
    }

    /// Whether the option writes to standard output or nowhere, as `curl -o /dev/null` does.
    fn writes_no_file(&self, name: &str, attached: &str, next: Option<&Word>) -> bool {
        let value = match attached {
            "" => next.map(|word| word.text.as_str()),
            _ if name.starts_with("--") => attached.strip_prefix('='),
            _ => Some(attached),
        };
        let mut outputs = self.invocation.chain.iter().flat_map(|(_, spec)| &spec.outputs);
        // On Windows `/dev/null` is a file, and PowerShell may split a word.
        self.invocation.shell == Shell::Bash
            && matches!(value, Some("-" | "/dev/null"))
            && outputs.any(|output| **output == *name)
    }

    fn arity(&self, name: &str) -> Previous {
        match self.invocation.option(name, self.depth) {
            Some((option, is_own)) if is_own || option.is_vouched => match option.value {
                Value::Required if option.is_vouched => Previous::CertainValue,
                Value::Required => Previous::Valued,
                Value::None => Previous::Complete,
                Value::Optional => Previous::Unknown,
            },
            _ => Previous::Unknown,
        }
    }

    /// The danger of the option with exactly this name, or with another of its names.
    fn named(&self, name: &str) -> Option<&'a str> {
        let any_case = self.invocation.has_style(Style::AnyCase);
        let known = self.invocation.option(name, self.depth).map(|(option, _)| option);
        let is_listed = |listed: &str| {
            let (listed, name) = (listed.trim_start_matches('-'), name.trim_start_matches('-'));
            listed == name || (any_case && listed.eq_ignore_ascii_case(name))
        };
        self.listed(is_listed).or_else(|| {
            let mut along = self.invocation.chain.iter().filter_map(|(_, spec)| spec.option(name));
            if along.any(|option| option.is_vouched) {
                return None;
            }
            let names = known.map_or(&[][..], |option| &option.names);
            let mut dangers = self.general?.dangers.iter();
            let danger = dangers.find(|danger| match &danger.trigger {
                Trigger::Options(all) => all.iter().any(|l| is_listed(l) || names.contains(l)),
                _ => false,
            });
            danger.map(|danger| &*danger.reason)
        })
    }

    /// Most option parsers take any unambiguous start of a long name.
    fn abbreviated(&self, name: &str) -> Option<&'a str> {
        let any_case = self.invocation.has_style(Style::AnyCase);
        let start = name.trim_start_matches('-');
        if start.is_empty() || !(name.starts_with("--") || self.invocation.program.is_cmdlet) {
            return None;
        }
        self.listed(|listed| {
            let head = listed.trim_start_matches('-').get(..start.len());
            head.is_some_and(|head| head == start || (any_case && head.eq_ignore_ascii_case(start)))
        })
    }

    fn listed(&self, is_listed: impl Fn(&str) -> bool) -> Option<&'a str> {
        self.specific(|trigger, is_current| match trigger {
            Trigger::Options(names) => names.iter().any(|name| is_listed(name)),
            Trigger::Leading(names) => is_current && names.iter().any(|name| is_listed(name)),
            _ => false,
        })
    }

    /// The first danger along the chain that applies. The test is told whether it belongs to the
    /// last subcommand before the current word.
    fn specific(&self, applies: impl Fn(&Trigger, bool) -> bool) -> Option<&'a str> {
        self.invocation.chain.iter().zip(1..).find_map(|((_, spec), depth)| {
            let mut dangers = spec.dangers.iter().filter(|danger| self.looks_for(spec, danger));
            let danger = dangers.find(|danger| applies(&danger.trigger, depth == self.depth));
            danger.map(|danger| &*danger.reason)
        })
    }

    fn looks_for(&self, spec: &Spec, danger: &Danger) -> bool {
        match self.search {
            Search::Losses => danger.loses_work,
            // Whoever writes a rule for `rm` has been warned, and means `rm -r` too.
            Search::Dangers => !(danger.loses_work && spec.never.is_some()),
        }
    }
}

/// Tells a path or a pattern from the name of a branch or tag, as far as the text can.
fn seems_a_path(word: &Word) -> bool {
    let text = word.text.as_str();
    let file = text.rsplit('/').next().unwrap_or(text);
    // `v1.2.0`, `1.x`, `next.js-14` and `main...topic` have none.
    let has_extension = file.rsplit_once('.').is_some_and(|(stem, extension)| {
        extension.starts_with(char::is_alphabetic)
            && extension.chars().all(char::is_alphanumeric)
            && extension != "x"
            && !stem.ends_with('.')
    });
    word.names_file
        || has_extension
        || text.starts_with(['.', '/', ':'])
        || text.ends_with('/')
        || text.contains("/.")
        || text.contains(['*', '?', '[', '\\', ' '])
}

const GLOB_OPTION: &str = "is a glob that may expand into an option";
