// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One bash word: quotes, escapes, globs, and the here-document that is only a string.

use super::Cursor;
use crate::{Refusal, Word};

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '|' | '&' | '<' | '>' | '(' | ')')
}

pub(super) fn word(cursor: &mut Cursor<'_>) -> Result<Word, Refusal> {
    let start = *cursor;
    let mut word = Builder::default();
    while let Some(c) = cursor.peek() {
        match c {
            '(' | ')' => return Err(cursor.refuse("a subshell or other parenthesis")),
            // `{name}>` opens a descriptor and stores its number in a variable.
            '<' | '>' if word.text.ends_with('}') => {
                return Err(cursor.refuse("a redirection to or from a file"));
            }
            _ if ends_word(c) => break,
            '`' => return Err(cursor.refuse("a command substitution")),
            '$' if !is_plain_dollar(*cursor, " \t\n;|/") => return Err(refuse_dollar(*cursor)),
            '~' if word.expands_tilde() => return Err(cursor.refuse("a `~` for a home folder")),
            '\'' => word.push_quoted(single_quoted(cursor)?),
            '"' => double_quoted(cursor, &mut word)?,
            '\\' => escaped(cursor, &mut word)?,
            _ => {
                word.push_bare(c);
                cursor.skip(1);
            }
        }
    }
    if word.braces.expand {
        return Err(start.refuse("a brace expansion"));
    }
    Ok(Word { text: word.text, glob: word.is_glob.then_some(word.pattern), names_file: false })
}

fn escaped(cursor: &mut Cursor<'_>, word: &mut Builder) -> Result<(), Refusal> {
    let start = *cursor;
    cursor.skip(1);
    match cursor.take() {
        Some('\n') if matches!(cursor.peek(), Some(' ' | '\t')) => {}
        Some('\n') => return Err(start.refuse("a word that continues on the next line")),
        Some(c) => word.push_quoted(c.encode_utf8(&mut [0; 4])),
        None => return Err(start.refuse("a backslash at the end")),
    }
    Ok(())
}

fn single_quoted<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str, Refusal> {
    let start = *cursor;
    cursor.skip(1);
    let text = cursor.take_while(|c| c != '\'');
    if cursor.eat("'") { Ok(text) } else { Err(start.refuse("a quote that is not closed")) }
}

fn double_quoted(cursor: &mut Cursor<'_>, word: &mut Builder) -> Result<(), Refusal> {
    let start = *cursor;
    cursor.skip(1);
    loop {
        word.push_quoted(cursor.take_while(|c| !matches!(c, '"' | '\\' | '$' | '`')));
        let special = *cursor;
        match cursor.take() {
            None => return Err(start.refuse("a quote that is not closed")),
            Some('"') => return Ok(()),
            Some('`') => return Err(special.refuse("a command substitution")),
            Some('$') if is_plain_dollar(special, " \t\n\"'|)/.,:;]^\\") => word.push_quoted("$"),
            Some('$') => {
                word.push_quoted(&literal_heredoc(cursor).ok_or_else(|| refuse_dollar(special))?);
            }
            Some(_) if cursor.eat("\n") => {}
            Some(_) => {
                let escaped = ["\"", "\\", "$", "`"].into_iter().find(|text| cursor.eat(text));
                word.push_quoted(escaped.unwrap_or("\\"));
            }
        }
    }
}

/// Whether the `$` at the cursor is only a character, being last or followed by one of `followers`.
fn is_plain_dollar(cursor: Cursor<'_>, followers: &str) -> bool {
    !cursor.rest().starts_with("$\\\n")
        && cursor.peek_second().is_none_or(|next| followers.contains(next))
}

fn refuse_dollar(cursor: Cursor<'_>) -> Refusal {
    cursor.refuse(match cursor.peek_second() {
        Some('(') => "a command substitution",
        Some('\'' | '"') => "a `$` quote",
        _ => "a variable",
    })
}

/// The text of `(cat <<'EOF' ... EOF )`, in which nothing expands because the delimiter is quoted.
fn literal_heredoc(cursor: &mut Cursor<'_>) -> Option<String> {
    for token in ["(", "cat", "<<"] {
        cursor.skip_blanks();
        cursor.eat(token).then_some(())?;
    }
    let strips_tabs = cursor.eat("-");
    cursor.skip_blanks();
    let quote = cursor.take().filter(|c| matches!(c, '\'' | '"' | '\\'))?;
    let delimiter = cursor.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_closed = quote == '\\' || cursor.take() == Some(quote);
    cursor.skip_blanks();
    (is_closed && !delimiter.is_empty() && cursor.eat("\n")).then_some(())?;

    let mut text = String::new();
    loop {
        let line = cursor.take_line()?;
        let line = if strips_tabs { line.trim_start_matches('\t') } else { line };
        match line.strip_prefix(delimiter) {
            Some("") => break,
            // Inside a substitution, bash also ends the document at a line such as `EOF)`.
            Some(rest) if rest.contains(')') => return None,
            _ => text.extend([line, "\n"]),
        }
    }
    cursor.take_while(|c| matches!(c, ' ' | '\t' | '\n'));
    text.truncate(text.trim_end_matches('\n').len());
    cursor.eat(")").then_some(text)
}

#[derive(Default)]
struct Builder {
    text: String,
    pattern: String,
    is_glob: bool,
    has_equals: bool,
    braces: Braces,
}

impl Builder {
    fn push_bare(&mut self, c: char) {
        self.is_glob |= matches!(c, '*' | '?' | '[');
        self.has_equals |= c == '=';
        self.braces.push_char(c, self.text.ends_with('.'));
        self.text.push(c);
        self.pattern.push(c);
    }

    fn push_quoted(&mut self, text: &str) {
        self.braces.has_quoted_comma |= self.braces.opened && text.contains(',');
        self.text.push_str(text);
        for c in text.chars() {
            if c != '/' {
                self.pattern.push('\\');
            }
            self.pattern.push(c);
        }
    }

    /// A `~` expands at the start of a word, and after `=` or `:` in one shaped like an assignment.
    fn expands_tilde(&self) -> bool {
        let may_assign = self.has_equals && !self.text.starts_with('-');
        self.text.is_empty() || (may_assign && self.text.ends_with(['=', ':']))
    }
}

/// Tells `{a,b}` and `{1..3}` from `{}` and `@{1}..@{2}`, erring towards "expands".
#[derive(Default)]
struct Braces {
    opened: bool,
    depth: usize,
    has_list: bool,
    has_dots: bool,
    has_quoted_comma: bool,
    expand: bool,
}

impl Braces {
    fn push_char(&mut self, c: char, follows_dot: bool) {
        match c {
            '{' => (self.opened, self.depth) = (true, self.depth + 1),
            ',' => self.has_list |= self.opened,
            '.' if follows_dot => {
                self.has_list |= self.depth > 0;
                self.has_dots |= self.opened;
            }
            '}' => {
                self.depth = self.depth.saturating_sub(1);
                self.expand |= self.has_list || (self.has_dots && self.has_quoted_comma);
            }
            _ => {}
        }
    }
}
