// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One bash command: variables, words and redirections.

use super::bash_word::{ends_word, word};
use super::{Cursor, DISCARD_BOTH};
use crate::{Command, Redirect, Refusal, Stream};

/// Words that start syntax of their own, and builtins whose arguments have a grammar of their own.
const KEYWORDS: &[&str] = &[
    "!", "[[", "]]", "{", "}", "case", "coproc", "declare", "do", "done", "elif", "else", "esac",
    "export", "fi", "for", "function", "if", "in", "let", "local", "nameref", "readonly", "select",
    "then", "typeset", "until", "while",
];

/// Reads up to the next operator, line break or the end. The command is empty if nothing was there.
pub(super) fn command(cursor: &mut Cursor<'_>) -> Result<Command, Refusal> {
    let mut command = Command::default();
    loop {
        cursor.skip_blanks();
        if cursor.eat("\\\n") {
            continue;
        }
        let start = *cursor;
        if cursor.peek() == Some('#') {
            if cursor.take_while(|c| c != '\n').ends_with('\\') {
                return Err(start.refuse("a comment that ends in a backslash"));
            }
        } else if starts_redirect(start) {
            redirect(cursor, &mut command.redirects)
                .ok_or_else(|| start.refuse("a redirection to or from a file"))?;
        } else if matches!(cursor.peek(), None | Some('\n' | ';' | '|' | '&')) {
            return Ok(command);
        } else if let Some(name) = assigned_name(start).filter(|_| command.words.is_empty()) {
            cursor.skip(name.len() + 1);
            command.variables.push((name.to_owned(), word(cursor)?.text));
        } else {
            let word = word(cursor)?;
            // `time` is a keyword, so what follows it is the start of a command again.
            if command.words.iter().take(3).all(|earlier| earlier.is("time") || earlier.is("-p")) {
                if KEYWORDS.contains(&word.text.as_str()) {
                    return Err(start.refuse("a shell keyword or declaration"));
                }
                if word.glob.is_some() || word.text.is_empty() || word.text.contains(['=', '{']) {
                    return Err(start.refuse("a program name that is not plain"));
                }
            }
            command.words.push(word);
        }
    }
}

/// The `NAME` of a word that starts with an unquoted `NAME=`.
fn assigned_name(mut cursor: Cursor<'_>) -> Option<&str> {
    let name = cursor.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
    (name.starts_with(|c: char| !c.is_ascii_digit()) && cursor.eat("=")).then_some(name)
}

fn starts_redirect(mut cursor: Cursor<'_>) -> bool {
    if cursor.eat("&>") {
        return true;
    }
    cursor.take_while(|c| c.is_ascii_digit());
    matches!(cursor.peek(), Some('<' | '>'))
}

/// Reads a redirection, or gives `None` if it is not one of the few that touch no file.
fn redirect(cursor: &mut Cursor<'_>, redirects: &mut Vec<Redirect>) -> Option<()> {
    let descriptor = cursor.take_while(|c| c.is_ascii_digit());
    let operator = ["&>>", "&>", ">>", ">&", ">", "<"].into_iter().find(|text| cursor.eat(text))?;
    cursor.skip_blanks();
    let target = cursor.take_while(|c| !ends_word(c));
    if matches!(cursor.peek(), Some('<' | '>' | '(' | ')')) {
        return None;
    }
    let stream = |descriptor| match descriptor {
        "" | "1" => Some(Stream::Output),
        "2" => Some(Stream::Error),
        _ => None,
    };
    match (descriptor, operator, target) {
        ("" | "0", "<", "/dev/null") => redirects.push(Redirect::EmptyInput),
        ("", "&>" | "&>>" | ">&", "/dev/null") => redirects.extend(DISCARD_BOTH),
        (_, ">" | ">>", "/dev/null") => redirects.push(Redirect::Discard(stream(descriptor)?)),
        (_, ">&", "1" | "2") => {
            redirects.push(Redirect::Merge { from: stream(descriptor)?, into: stream(target)? });
        }
        _ => return None,
    }
    Some(())
}
