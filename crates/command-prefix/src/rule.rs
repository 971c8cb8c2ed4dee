// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A rule: the words that a command must start with.

use std::fmt;

use crate::parse::spell;
use crate::{Refusal, Script, Shell};

/// The first words of the commands that it allows, such as `git push`.
///
/// It displays as text that [`Rule::parse`] reads back.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Rule {
    pub(crate) shell: Shell,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) words: Vec<String>,
}

impl Rule {
    /// Reads a rule, quoted as in that shell. It may start with variables: `TARGET=arm make`.
    ///
    /// # Errors
    /// Refuses whatever is not the literal words of one command.
    pub fn parse(shell: Shell, text: &str) -> Result<Self, Refusal> {
        let script = Script::parse(shell, text)?;
        let mut commands = script.pipelines.into_iter().flat_map(|pipeline| pipeline.commands);
        let (Some(command), None) = (commands.next(), commands.next()) else {
            return Err(Refusal::NotARule);
        };
        if !command.redirects.is_empty() || command.words.iter().any(|word| word.glob.is_some()) {
            return Err(Refusal::NotARule);
        }
        let words = command.words.into_iter().map(|word| word.text).collect();
        Ok(Self { shell, variables: command.variables, words })
    }

    /// The program and the words after it, without quotes.
    pub fn words(&self) -> &[String] {
        &self.words
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in &self.variables {
            write!(f, "{name}={} ", spell::bash_word(value))?;
        }
        let mut follows_dashes = false;
        for (index, word) in self.words.iter().enumerate() {
            if index > 0 {
                f.write_str(" ")?;
            }
            match self.shell {
                Shell::Bash => f.write_str(&spell::bash_word(word))?,
                // In quotes, a command's name would be a string.
                Shell::PowerShell if index == 0 => f.write_str(word)?,
                Shell::PowerShell => f.write_str(&spell::powershell_word(word, follows_dashes))?,
            }
            follows_dashes |= word == "--";
        }
        Ok(())
    }
}
