// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One PowerShell command: a bare name, arguments and redirections.

use super::powershell_word::{argument, ends_word, refuse_character};
use super::{Cursor, DISCARD_BOTH, MERGE_ERRORS};
use crate::{Command, Redirect, Refusal, Stream, Word};

const KEYWORDS: &[&str] = &[
    "assembly",
    "base",
    "begin",
    "break",
    "catch",
    "class",
    "clean",
    "command",
    "configuration",
    "continue",
    "data",
    "default",
    "define",
    "do",
    "dynamicparam",
    "else",
    "elseif",
    "end",
    "enum",
    "exit",
    "filter",
    "finally",
    "for",
    "foreach",
    "from",
    "function",
    "hidden",
    "if",
    "in",
    "inlinescript",
    "interface",
    "module",
    "namespace",
    "parallel",
    "param",
    "private",
    "process",
    "public",
    "return",
    "sequence",
    "static",
    "switch",
    "throw",
    "trap",
    "try",
    "until",
    "using",
    "var",
    "while",
    "workflow",
];

/// Reads up to the next operator, line break or the end. The command is empty if nothing was there.
pub(super) fn command(cursor: &mut Cursor<'_>) -> Result<Command, Refusal> {
    let mut command = Command::default();
    let mut follows_dashes = false;
    loop {
        cursor.skip_blanks();
        if cursor.eat("`\n") || cursor.eat("`\r\n") || cursor.eat("\r") {
            continue;
        }
        let start = *cursor;
        match cursor.peek() {
            Some('#') => {
                let comment = cursor.take_while(|c| c != '\n').to_ascii_lowercase();
                if comment.starts_with("#requires") {
                    return Err(start.refuse("a `#requires` statement"));
                }
            }
            Some('&') if command.words.is_empty() => return Err(start.refuse("the call operator")),
            None | Some('\n' | ';' | '|' | '&') => return Ok(command),
            _ if command.words.is_empty() => command.words.push(name(cursor)?),
            _ if starts_redirect(start) => redirect(cursor, &mut command.redirects)
                .ok_or_else(|| start.refuse("a redirection to or from a file"))?,
            _ => {
                let word = argument(cursor, follows_dashes)?;
                follows_dashes |= word.is("--");
                command.words.push(word);
            }
        }
    }
}

/// Anything that could start an expression or a statement is refused.
fn name(cursor: &mut Cursor<'_>) -> Result<Word, Refusal> {
    let start = *cursor;
    if cursor.peek_second().is_none_or(ends_word)
        && let Some(alias) = ["?", "%"].into_iter().find(|alias| cursor.eat(alias))
    {
        return Ok(Word::literal(alias));
    }
    let name = cursor.take_while(|c| c.is_ascii_alphanumeric() || "_-./\\:".contains(c));
    if !cursor.peek().is_none_or(ends_word) {
        return Err(refuse_character(*cursor));
    }
    let is_command = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        || ["./", ".\\", "../", "..\\"].iter().any(|folder| name.starts_with(folder));
    if !is_command {
        return Err(start.refuse("an expression or a dot-sourced script"));
    }
    if KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(name)) {
        return Err(start.refuse("a shell keyword"));
    }
    Ok(Word::literal(name))
}

fn starts_redirect(mut cursor: Cursor<'_>) -> bool {
    cursor.take_while(|c| c.is_ascii_digit() || c == '*');
    cursor.peek() == Some('>')
}

/// Reads a redirection, or gives `None` if it is not one of the few that touch no file.
fn redirect(cursor: &mut Cursor<'_>, redirects: &mut Vec<Redirect>) -> Option<()> {
    let stream = cursor.take_while(|c| c != '>');
    let operator = [">&", ">>", ">"].into_iter().find(|text| cursor.eat(text))?;
    if operator != ">&" {
        cursor.skip_blanks();
    }
    let target = cursor.take_while(|c| !ends_word(c)).to_ascii_lowercase();
    let added: &[Redirect] = match (stream, operator, target.as_str()) {
        ("2" | "*", ">&", "1") => &[MERGE_ERRORS],
        ("" | "1", ">" | ">>", "$null") => &[Redirect::Discard(Stream::Output)],
        ("2", ">" | ">>", "$null") => &[Redirect::Discard(Stream::Error)],
        ("*", ">" | ">>", "$null") => &DISCARD_BOTH,
        _ => return None,
    };
    let source = |redirect: &Redirect| match *redirect {
        Redirect::Discard(from) | Redirect::Merge { from, .. } => Some(from),
        Redirect::EmptyInput => None,
    };
    // PowerShell refuses to redirect a stream twice.
    let is_repeated =
        redirects.iter().any(|old| added.iter().any(|new| source(old) == source(new)));
    (!is_repeated).then(|| redirects.extend(added))
}
