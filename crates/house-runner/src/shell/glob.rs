// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Globs as bash expands them in the C locale, except that no name becomes an option.

use std::fs;
use std::path::Path;

use command_prefix::Word;
use mcp_catalog::Cancellation;

/// Replaces each glob with the paths that it matches. One that matches nothing stays as it is.
pub(super) fn expand(
    words: Vec<Word>,
    folder: &Path,
    limit: usize,
    stop: &Cancellation,
) -> Result<Vec<Word>, String> {
    let mut expanded = Vec::new();
    let mut search = Search { folder, room: limit, limit, stop };
    for word in words {
        // In `--include=*.rs` the pattern is meant for the program.
        let pattern = word.glob.as_deref().filter(|_| !word.text.starts_with('-'));
        let paths = pattern.map(|pattern| search.paths(pattern)).transpose()?.unwrap_or_default();
        if paths.is_empty() {
            expanded.push(Word::literal(word.text));
        }
        // Programs take `+` and `@` for the start of an option or a file of options, too.
        let guard = |path: &str| if path.starts_with(['-', '+', '@']) { "./" } else { "" };
        expanded.extend(paths.iter().map(|path| Word::literal([guard(path), path].concat())));
    }
    Ok(expanded)
}

struct Search<'a> {
    folder: &'a Path,
    room: usize,
    limit: usize,
    stop: &'a Cancellation,
}

impl Search<'_> {
    fn paths(&mut self, pattern: &str) -> Result<Vec<String>, String> {
        let mut paths = vec![String::new()];
        for (depth, part) in pattern.split('/').enumerate() {
            if depth > 0 {
                paths.iter_mut().for_each(|path| path.push('/'));
            }
            let tokens = tokens(part);
            match tokens.iter().map(Token::literal).collect::<Option<String>>() {
                Some(name) => paths.iter_mut().for_each(|path| path.push_str(&name)),
                None => paths = self.children(&paths, &tokens)?,
            }
        }
        paths.retain(|path| self.folder.join(path).symlink_metadata().is_ok());
        paths.sort();
        self.room -= paths.len().min(self.room);
        Ok(paths)
    }

    fn children(&self, parents: &[String], tokens: &[Token]) -> Result<Vec<String>, String> {
        let shows_hidden = tokens.first().and_then(Token::literal) == Some('.');
        let mut children = Vec::new();
        for parent in parents {
            for entry in fs::read_dir(self.folder.join(parent)).into_iter().flatten().flatten() {
                if self.stop.is_cancelled() {
                    return Err("it was cancelled".to_owned());
                }
                let name = entry.file_name();
                let text = name.to_string_lossy();
                if (text.starts_with('.') && !shows_hidden) || !matches(tokens, &text) {
                    continue;
                }
                if name.to_str().is_none() {
                    return Err(format!("a glob matches `{text}`, whose name is not UTF-8"));
                }
                if children.len() == self.room {
                    return Err(format!("its globs match more than {} paths", self.limit));
                }
                children.push(format!("{parent}{text}"));
            }
        }
        Ok(children)
    }
}

enum Token {
    Literal(char),
    AnyRun,
    /// `?` is the negated set of nothing.
    Set {
        is_negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl Token {
    fn literal(&self) -> Option<char> {
        if let Self::Literal(c) = self { Some(*c) } else { None }
    }

    fn takes(&self, c: char) -> bool {
        match self {
            Self::Literal(literal) => *literal == c,
            Self::AnyRun => false,
            Self::Set { is_negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *is_negated
            }
        }
    }
}

fn tokens(mut pattern: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    // Once one `[` has no end, neither has any later one.
    let mut may_close = true;
    while let Some((c, is_quoted)) = next(&mut pattern) {
        tokens.push(match c {
            _ if is_quoted => Token::Literal(c),
            '*' => Token::AnyRun,
            '?' => Token::Set { is_negated: true, ranges: Vec::new() },
            '[' if may_close => set(&mut pattern).unwrap_or_else(|| {
                may_close = false;
                Token::Literal(c)
            }),
            _ => Token::Literal(c),
        });
    }
    tokens
}

/// Takes a character, and says whether a backslash stood before it.
fn next(pattern: &mut &str) -> Option<(char, bool)> {
    let quoted = pattern.strip_prefix('\\');
    let mut rest = quoted.unwrap_or(pattern).chars();
    let c = rest.next()?;
    *pattern = rest.as_str();
    Some((c, quoted.is_some()))
}

/// Reads what follows a `[`, if it is closed.
fn set(pattern: &mut &str) -> Option<Token> {
    const CLASSES: [(&str, &[(char, char)]); 7] = [
        ("[:alnum:]", &[('0', '9'), ('A', 'Z'), ('a', 'z')]),
        ("[:alpha:]", &[('A', 'Z'), ('a', 'z')]),
        ("[:digit:]", &[('0', '9')]),
        ("[:lower:]", &[('a', 'z')]),
        ("[:space:]", &[('\t', '\r'), (' ', ' ')]),
        ("[:upper:]", &[('A', 'Z')]),
        ("[:xdigit:]", &[('0', '9'), ('A', 'F'), ('a', 'f')]),
    ];
    let negated = pattern.strip_prefix(['!', '^']);
    let mut rest = negated.unwrap_or(pattern);
    let mut ranges = Vec::new();
    loop {
        if let Some((name, class)) = CLASSES.iter().find(|(name, _)| rest.starts_with(name)) {
            ranges.extend_from_slice(class);
            rest = rest.strip_prefix(name)?;
            continue;
        }
        let (low, is_quoted) = next(&mut rest)?;
        if low == ']' && !is_quoted && !ranges.is_empty() {
            *pattern = rest;
            return Some(Token::Set { is_negated: negated.is_some(), ranges });
        }
        let mut high = low;
        if let Some(after) = rest.strip_prefix('-').filter(|after| !after.starts_with(']')) {
            rest = after;
            high = next(&mut rest)?.0;
        }
        ranges.push((low, high));
    }
}

/// On a mismatch only the last `*` takes more, so no pattern costs more than its length squared.
fn matches(mut tokens: &[Token], name: &str) -> bool {
    let mut rest = name.chars();
    let mut retry = None;
    loop {
        if let [Token::AnyRun, after @ ..] = tokens {
            tokens = after;
            retry = Some((tokens, rest.clone()));
            continue;
        }
        match (tokens.split_first(), rest.next()) {
            (None, None) => return true,
            (Some((token, after)), Some(c)) if token.takes(c) => tokens = after,
            _ => {
                let Some((after_run, from)) = &mut retry else { return false };
                if from.next().is_none() {
                    return false;
                }
                (tokens, rest) = (*after_run, from.clone());
            }
        }
    }
}
