// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A rough reading of any bash line: where its commands start and end, and their words.

use super::Cursor;
use super::bash_word::ends_word;
use crate::{Command, Word};

/// Words after which a command starts.
const OPENERS: [&str; 10] = ["!", "{", "}", "do", "elif", "else", "if", "then", "until", "while"];

pub(crate) fn commands(line: &str) -> Vec<Command> {
    let mut sketch = Sketch::default();
    let mut cursor = Cursor::new(line);
    while let Some(c) = cursor.take() {
        sketch.read(c, &mut cursor);
    }
    while !sketch.outer.is_empty() {
        sketch.leave();
    }
    sketch.end_command();
    sketch.commands
}

#[derive(Default)]
struct Sketch {
    commands: Vec<Command>,
    level: Level,
    /// The levels that a substitution or a subshell has interrupted.
    outer: Vec<Level>,
    /// The delimiters of the here-documents that start at the next line break.
    documents: Vec<String>,
}

/// The command that is being read.
#[derive(Default)]
struct Level {
    words: Vec<Word>,
    word: Option<String>,
    next: Next,
    is_quoted: bool,
    is_in_backticks: bool,
}

/// What the next word is.
#[derive(Default, Clone, Copy)]
enum Next {
    #[default]
    Argument,
    Redirected,
    Delimiter,
}

impl Sketch {
    fn read(&mut self, c: char, cursor: &mut Cursor<'_>) {
        match c {
            '\\' => match cursor.take() {
                Some('\n') | None => {}
                Some(escaped) => self.word().push(escaped),
            },
            '"' => {
                self.word();
                self.level.is_quoted = !self.level.is_quoted;
            }
            '`' if self.level.is_in_backticks => self.leave(),
            '`' => self.enter(true),
            '$' if cursor.eat("(") => {
                self.word().push('$');
                self.enter(false);
            }
            _ if self.level.is_quoted => self.word().push(c),
            '\'' => {
                self.word().push_str(cursor.take_while(|c| c != '\''));
                cursor.skip(1);
            }
            '#' if self.level.word.is_none() => _ = cursor.take_while(|c| c != '\n'),
            // A function's name is no part of the command in its body.
            '(' if cursor.eat(")") => self.end_command(),
            '(' => self.enter(false),
            ')' => self.leave(),
            '<' | '>' => self.redirect(c, cursor),
            '&' if cursor.peek() == Some('>') => self.end_word(),
            ' ' | '\t' => self.end_word(),
            '\n' => {
                self.end_command();
                for delimiter in self.documents.drain(..) {
                    while cursor.take_line().is_some_and(|line| line.trim() != delimiter) {}
                }
            }
            _ if ends_word(c) => self.end_command(),
            _ => self.word().push(c),
        }
    }

    fn redirect(&mut self, first: char, cursor: &mut Cursor<'_>) {
        self.level.word.take_if(|descriptor| descriptor.parse::<u8>().is_ok());
        self.end_word();
        let rest = cursor.take_while(|c| matches!(c, '<' | '>' | '&' | '|'));
        self.level.next = if first == '<' && rest == "<" {
            cursor.eat("-");
            Next::Delimiter
        } else {
            Next::Redirected
        };
    }

    fn word(&mut self) -> &mut String {
        self.level.word.get_or_insert_default()
    }

    fn enter(&mut self, is_in_backticks: bool) {
        let inner = Level { is_in_backticks, ..Level::default() };
        self.outer.push(std::mem::replace(&mut self.level, inner));
    }

    fn leave(&mut self) {
        self.end_command();
        if let Some(outer) = self.outer.pop() {
            self.level = outer;
        }
    }

    fn end_word(&mut self) {
        let Some(text) = self.level.word.take() else { return };
        match std::mem::take(&mut self.level.next) {
            Next::Delimiter => self.documents.push(text),
            Next::Redirected => {}
            Next::Argument if text == "{" && self.is_in_function_head() => self.level.words.clear(),
            Next::Argument => {
                let is_before_program = OPENERS.contains(&text.as_str()) || text.contains('=');
                if !(self.level.words.is_empty() && is_before_program) {
                    self.level.words.push(Word::literal(text));
                }
            }
        }
    }

    fn is_in_function_head(&self) -> bool {
        matches!(self.level.words.as_slice(), [keyword, _] if keyword.is("function"))
    }

    fn end_command(&mut self) {
        self.end_word();
        self.level.next = Next::Argument;
        let words = std::mem::take(&mut self.level.words);
        if !words.is_empty() {
            self.commands.push(Command { words, ..Command::default() });
        }
    }
}
