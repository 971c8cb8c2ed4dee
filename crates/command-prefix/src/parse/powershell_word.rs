// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One PowerShell argument: a bare word, a string, a here-string, or a list of these.

use super::Cursor;
use crate::{Refusal, Word};

/// PowerShell takes these for `'` and `"`, which few readers expect.
const CURLY_SINGLE: [char; 4] = ['\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];
const CURLY_DOUBLE: [char; 3] = ['\u{201c}', '\u{201d}', '\u{201e}'];

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ';' | '|' | '&')
}

/// A list such as `Name, Id` becomes one word, joined by commas.
pub(super) fn argument(cursor: &mut Cursor<'_>, follows_dashes: bool) -> Result<Word, Refusal> {
    let start = *cursor;
    if is_split_parameter(start, follows_dashes) {
        return Err(start.refuse("an unquoted option that PowerShell splits in two"));
    }
    let mut text = String::new();
    let mut is_glob = element(cursor, &mut text)?;
    while cursor.eat(",") {
        cursor.skip_blanks();
        text.push(',');
        let length = text.len();
        is_glob |= element(cursor, &mut text)?;
        // A program may get the elements as separate arguments.
        if text.starts_with('-') || text.split_at(length).1.starts_with(['-', '+', ':', '/']) {
            return Err(start.refuse("an option in a list"));
        }
    }
    if !cursor.peek().is_none_or(ends_word) {
        return Err(refuse_character(*cursor));
    }
    if text == "--%" {
        return Err(start.refuse("the stop-parsing token"));
    }
    Ok(Word { glob: is_glob.then(|| text.clone()), text, names_file: false })
}

/// A parameter's name ends at `.` or `[`. After `:` a new token starts, which is its value, or a
/// word of its own once `--` has been seen.
fn is_split_parameter(mut cursor: Cursor<'_>, follows_dashes: bool) -> bool {
    if !cursor.eat("-") || !cursor.peek().is_some_and(|c| c.is_alphabetic() || "_?".contains(c)) {
        return false;
    }
    cursor.take_while(|c| is_bare(c) && !".[:".contains(c));
    let has_plain_value = |c: char| c.is_alphanumeric() || "./\\".contains(c);
    match cursor.take() {
        Some(':') => follows_dashes || !cursor.peek().is_some_and(has_plain_value),
        next => matches!(next, Some('.' | '[')),
    }
}

/// Appends one element to `text`, and says whether it has an unquoted wildcard.
fn element(cursor: &mut Cursor<'_>, text: &mut String) -> Result<bool, Refusal> {
    match cursor.peek() {
        Some('\'') => return single_quoted(cursor, text).map(|()| false),
        Some('"') => return double_quoted(cursor, text).map(|()| false),
        Some('@') => return here_string(cursor, text).map(|()| false),
        Some(c) if is_bare(c) && !matches!(c, '~' | '#' | '[' | ']') => {}
        _ => return Err(refuse_character(*cursor)),
    }
    let mut is_glob = false;
    loop {
        let bare = cursor.take_while(is_bare);
        is_glob |= bare.contains(['*', '?', '[']);
        text.push_str(bare);
        match cursor.peek() {
            // After `=` a quote continues the word. Elsewhere it may start a new one.
            Some('\'') if is_assigned(bare) => single_quoted(cursor, text)?,
            Some('"') if is_assigned(bare) => double_quoted(cursor, text)?,
            _ => return Ok(is_glob),
        }
        if cursor.peek().is_some_and(is_bare) {
            return Err(cursor.refuse("text that touches a closing quote"));
        }
    }
}

fn is_assigned(bare: &str) -> bool {
    bare.ends_with('=') || (bare.ends_with(':') && bare.contains('='))
}

fn is_bare(c: char) -> bool {
    c.is_alphanumeric() || "_-./\\:=+*?~%^!@#[]".contains(c)
}

fn single_quoted(cursor: &mut Cursor<'_>, text: &mut String) -> Result<(), Refusal> {
    let start = *cursor;
    cursor.skip(1);
    loop {
        text.push_str(cursor.take_while(|c| c != '\'' && !CURLY_SINGLE.contains(&c)));
        match cursor.peek() {
            None => return Err(start.refuse("a quote that is not closed")),
            _ if cursor.eat("''") => text.push('\''),
            _ if cursor.eat("'") => return Ok(()),
            _ => return Err(refuse_character(*cursor)),
        }
    }
}

fn double_quoted(cursor: &mut Cursor<'_>, text: &mut String) -> Result<(), Refusal> {
    const ESCAPES: [(&str, char); 7] = [
        ("\"\"", '"'),
        ("`\"", '"'),
        ("`$", '$'),
        ("``", '`'),
        ("`'", '\''),
        ("`n", '\n'),
        ("`t", '\t'),
    ];
    let start = *cursor;
    cursor.skip(1);
    loop {
        text.push_str(cursor.take_while(|c| !"\"`$".contains(c) && !CURLY_DOUBLE.contains(&c)));
        if let Some((_, c)) = ESCAPES.iter().find(|(escape, _)| cursor.eat(escape)) {
            text.push(*c);
            continue;
        }
        match (cursor.peek(), cursor.peek_second()) {
            (None, _) => return Err(start.refuse("a quote that is not closed")),
            (Some('$'), Some('"' | ' ' | '|' | ')')) => text.extend(cursor.take()),
            _ if cursor.eat("\"") => return Ok(()),
            _ => return Err(refuse_character(*cursor)),
        }
    }
}

fn here_string(cursor: &mut Cursor<'_>, text: &mut String) -> Result<(), Refusal> {
    let start = *cursor;
    let (end, curly, expanding): (_, &[char], &[char]) = match cursor.peek_second() {
        Some('\'') => ("'@", &CURLY_SINGLE, &[]),
        Some('"') => ("\"@", &CURLY_DOUBLE, &['$', '`']),
        _ => return Err(start.refuse("a splatted variable or an expression")),
    };
    cursor.skip(2);
    cursor.skip_blanks();
    if !(cursor.eat("\n") || cursor.eat("\r\n")) {
        return Err(cursor.refuse("text after the start of a here-string"));
    }
    let body = cursor.rest();
    let mut length = 0;
    while !cursor.eat(end) {
        let here = *cursor;
        let line = cursor.take_line().ok_or_else(|| start.refuse("a quote that is not closed"))?;
        if line.starts_with(curly) {
            return Err(refuse_character(here));
        }
        if line.contains(expanding) {
            return Err(here.refuse("a here-string that expands"));
        }
        length += line.len() + 1;
    }
    let body = body.split_at(length.saturating_sub(1)).0;
    text.push_str(body.strip_suffix('\r').unwrap_or(body));
    Ok(())
}

pub(super) fn refuse_character(cursor: Cursor<'_>) -> Refusal {
    cursor.refuse(match cursor.peek() {
        Some('$') if cursor.peek_second() == Some('(') => "a command substitution",
        Some('$') => "a variable",
        Some('{' | '}') => "a script block",
        Some('(' | ')' | '[' | ']') => "an expression",
        Some('<') if cursor.peek_second() == Some('#') => "a block comment",
        Some('<' | '>') => "a redirection to or from a file",
        Some('`') => "a backtick escape",
        Some('~') => "a `~` for a home folder",
        Some('\'' | '"') => "a quote that does not start an argument",
        Some(c) if CURLY_SINGLE.contains(&c) || CURLY_DOUBLE.contains(&c) => "a curly quote",
        None => "a missing argument",
        Some(_) => "a character with a meaning of its own",
    })
}
