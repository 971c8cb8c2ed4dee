// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tells the sed scripts that only filter text from those that may run programs or write files.

use std::str::Chars;

use crate::Word;

/// The words of a `sed` command, with their places, that hold a script not known to be harmless.
pub(crate) fn unsafe_scripts(words: &[Word]) -> impl Iterator<Item = (usize, &Word)> {
    let mut scripts = Vec::new();
    let mut first_operand = None;
    let mut words = words.iter().enumerate().skip(1);
    while let Some((index, word)) = words.next() {
        let text = word.text.as_str();
        let attached = if let Some(long) = text.strip_prefix("--") {
            let (name, value) = long.split_once('=').unwrap_or((long, ""));
            match name {
                "expression" => value,
                "quiet" | "silent" | "regexp-extended" | "null-data" | "separate" | "posix"
                | "unbuffered" | "sandbox" | "debug" | "in-place" | "help" | "version" => continue,
                _ => UNKNOWN,
            }
        } else if let Some(letters) = text.strip_prefix('-') {
            match letters.trim_start_matches(['n', 'E', 'r', 's', 'u', 'z']) {
                rest if rest.is_empty() || rest.starts_with('i') => continue,
                rest => rest.strip_prefix('e').unwrap_or(UNKNOWN),
            }
        } else {
            // BSD's `-i ''` puts an empty suffix before the script.
            first_operand = first_operand.or((!text.is_empty()).then_some((index, word, text)));
            continue;
        };
        match attached {
            "" => scripts.extend(words.next().map(|(at, word)| (at, word, word.text.as_str()))),
            script => scripts.push((index, word, script)),
        }
    }
    // Without GNU's reordering, an operand before the first `-e` is the script.
    let first_option = scripts.first().map_or(usize::MAX, |&(index, ..)| index);
    scripts.extend(first_operand.filter(|&(index, ..)| index < first_option));
    let is_unsafe = |word: &Word, script| word.glob.is_some() || filter(script).is_none();
    scripts
        .into_iter()
        .filter(move |&(_, word, script)| is_unsafe(word, script))
        .map(|s| (s.0, s.1))
}

/// Stands for the script of an option that is not understood, and is never harmless.
const UNKNOWN: &str = "e";

/// Succeeds if the script is made only of addresses, `s`, `y` and commands without an argument.
fn filter(script: &str) -> Option<()> {
    let mut rest = script.chars();
    while let Some(c) = rest.next() {
        match c {
            '/' => pattern(&mut rest, '/')?,
            's' | 'y' => {
                let delimiter = rest.next().filter(|c| "/|#,:@!%_;~".contains(*c))?;
                pattern(&mut rest, delimiter)?;
                replacement(&mut rest, delimiter)?;
                let after = rest.as_str().trim_start_matches(|c| "gpiImM0123456789".contains(c));
                rest = after.chars();
                after.chars().next().is_none_or(|c| " ;}\n".contains(c)).then_some(())?;
            }
            _ => {
                (c.is_ascii_digit() || " \t\n;,$!+~{}=IpPdDqQnNgGhHxlz".contains(c)).then_some(())?
            }
        }
    }
    Some(())
}

/// Versions of sed disagree on a delimiter inside brackets, so that is refused.
fn pattern(rest: &mut Chars<'_>, delimiter: char) -> Option<()> {
    loop {
        match rest.next()? {
            c if c == delimiter => return Some(()),
            '\\' => _ = rest.next()?,
            '[' => brackets(rest, delimiter)?,
            '\n' => return None,
            _ => {}
        }
    }
}

fn brackets(rest: &mut Chars<'_>, delimiter: char) -> Option<()> {
    let text = rest.as_str();
    let body = text.strip_prefix('^').unwrap_or(text);
    let mut body = body.strip_prefix(']').unwrap_or(body);
    loop {
        body = body.trim_start_matches(|c| c != '[' && c != ']');
        let Some(class) = body.strip_prefix("[:") else { break };
        body = class.trim_start_matches(|c: char| c.is_ascii_lowercase()).strip_prefix(":]")?;
    }
    let after = body.strip_prefix(']')?;
    let inside = text.get(..text.len() - after.len())?;
    *rest = after.chars();
    (!inside.contains([delimiter, '\n'])).then_some(())
}

fn replacement(rest: &mut Chars<'_>, delimiter: char) -> Option<()> {
    loop {
        match rest.next()? {
            c if c == delimiter => return Some(()),
            '\\' => _ = rest.next()?,
            '\n' => return None,
            _ => {}
        }
    }
}
