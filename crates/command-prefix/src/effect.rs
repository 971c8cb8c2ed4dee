// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a command does to files, whatever rules there are.

use wildmatch::WildMatch;

use crate::invocation::Invocation;
use crate::programs::{Spec, Style};
use crate::{Command, Programs, Refusal, Shell, Word, hazard, target};

/// How many commands may stand inside one another, as in `sudo sh -c 'xargs rm -r'`.
const DEEPEST: usize = 4;
/// How many commands are looked for inside one. It keeps the search linear in the line's length.
const MOST_INNER: usize = 16;
/// The programs that take a bash line as an argument.
const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "ksh", "eval", "watch"];

impl Programs {
    /// Why a bash command plainly destroys work that may exist nowhere else, if it does.
    ///
    /// It looks inside `sudo`, `xargs`, `find -exec`, `sh -c` and the like. It is a courtesy:
    /// any program can delete a file.
    pub fn loss(&self, command: &Command) -> Option<Refusal> {
        self.loss_within(&command.words, DEEPEST, &mut { MOST_INNER })
    }

    /// Whether the command is known to change nothing and to start nothing.
    pub fn only_reads(&self, shell: Shell, command: &Command) -> bool {
        let invocation = self.innermost(shell, command);
        invocation.spec().is_some_and(|spec| spec.has_style(Style::Reader))
            && !invocation.program.name.contains(['/', '\\'])
            && self.offer(shell, command).is_ok()
    }

    /// Whether the command reads all that is under a folder that it is given, as `grep -r` does.
    pub fn reads_folders(&self, shell: Shell, command: &Command) -> bool {
        self.has_trait(shell, command, Style::Recursive, |spec| &spec.recursive)
    }

    /// Whether it also follows the links that it finds there, as `grep -R` does.
    pub fn follows_links(&self, shell: Shell, command: &Command) -> bool {
        self.reads_folders(shell, command)
            && self.has_trait(shell, command, Style::Follows, |spec| &spec.follows)
    }

    /// Whether the command, or one that it starts, has this style or one of these options.
    fn has_trait(
        &self,
        shell: Shell,
        command: &Command,
        style: Style,
        options: fn(&Spec) -> &[Box<str>],
    ) -> bool {
        let has = |invocation: &Invocation<'_>| {
            let is_given = |names| {
                invocation.words.iter().enumerate().any(|(at, word)| {
                    let is_bundle = at == 1 && invocation.has_style(Style::Bundle);
                    has_option(&word.text, names)
                        || (is_bundle && has_option(&format!("-{}", word.text), names))
                })
            };
            invocation.has_style(style)
                || invocation.chain.iter().any(|(_, s)| is_given(options(s)))
        };
        let outer = self.innermost(shell, command);
        has(&outer) || inner_starts(&outer).take(MOST_INNER).any(|at| has(&outer.inner(at)))
    }

    fn loss_within(&self, words: &[Word], depth: usize, room: &mut usize) -> Option<Refusal> {
        let invocation = Invocation::new(self, Shell::Bash, words);
        if let Some(loss) = own_loss(&invocation) {
            return Some(loss);
        }
        let depth = depth.checked_sub(1)?;
        let program = invocation.program.name.rsplit('/').next().unwrap_or_default();
        if SHELLS.contains(&program) {
            for command in words.iter().skip(1).flat_map(|word| Command::sketch(&word.text)) {
                if let Some(loss) = self.loss_within(&command.words, depth, &mut { MOST_INNER }) {
                    return Some(loss);
                }
            }
        }
        for at in inner_starts(&invocation) {
            *room = room.checked_sub(1)?;
            if let Some(loss) = self.loss_within(words.get(at..)?, depth, room) {
                return Some(loss);
            }
        }
        None
    }
}

fn own_loss(invocation: &Invocation<'_>) -> Option<Refusal> {
    if invocation.chain.iter().any(|(_, spec)| spec.loses_work) && !hazard::is_spared(invocation) {
        return invocation.check_never(0).err();
    }
    hazard::check_losses(invocation).err()
}

/// The places at which a known program may be started by this one.
fn inner_starts<'a>(outer: &'a Invocation<'a>) -> impl Iterator<Item = usize> + 'a {
    let runs_any = outer.chain.iter().any(|(_, spec)| spec.never.is_some());
    let follows = ["-exec", "-execdir", "-ok", "-okdir", "--exec", "--exec-batch"];
    let target = target::program_in_place_of_script(outer);
    outer.words.windows(2).zip(1..).filter_map(move |(pair, at)| {
        let [before, word] = pair else { return None };
        let may_start = runs_any || target == Some(at) || follows.contains(&before.text.as_str());
        (may_start && outer.programs.program(outer.shell, &word.text).spec.is_some()).then_some(at)
    })
}

/// Whether the word may be one of these options, in a cluster or abbreviated. A name that is no
/// option is a pattern.
fn has_option(word: &str, names: &[Box<str>]) -> bool {
    let given = word.split('=').next().unwrap_or_default();
    names.iter().any(|name| match (given.strip_prefix("--"), name.strip_prefix("--")) {
        _ if !name.starts_with('-') => WildMatch::new(name).matches(word),
        (Some(start), Some(name)) => !start.is_empty() && name.starts_with(start),
        (None, None) => given.starts_with('-') && given.contains(name.trim_start_matches('-')),
        _ => false,
    })
}
