// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What may stand before a program without a rule naming it.

use crate::{Shell, Word};

/// Variables that change how a program reports, and never what it loads or runs.
const HARMLESS_VARIABLES: &[&str] = &[
    "CARGO_INCREMENTAL",
    "CARGO_TERM_COLOR",
    "CGO_ENABLED",
    "CI",
    "CLICOLOR",
    "CLICOLOR_FORCE",
    "COLUMNS",
    "FORCE_COLOR",
    "GOARCH",
    "GOOS",
    "LANG",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_TIME",
    "LINES",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TERM",
    "TZ",
];

/// A value that is a path could name a locale or terminal file of the line's own making.
pub(crate) fn is_harmless_variable(name: &str, value: &str) -> bool {
    let is_plain =
        |c: char| c.is_ascii_alphanumeric() || "_-.,:=+".contains(c) || (c == '/' && name == "TZ");
    HARMLESS_VARIABLES.contains(&name) && value.chars().all(is_plain)
}

/// `words`, then the command inside each of its first few wrappers.
pub(crate) fn layers(shell: Shell, words: &[Word]) -> impl Iterator<Item = &[Word]> {
    let depth = if shell == Shell::Bash { 4 } else { 1 };
    std::iter::successors(Some(words), |words| wrapped(words)).take(depth)
}

/// The command that `timeout`, `time` or `nice` runs, if every word before it is understood.
fn wrapped(words: &[Word]) -> Option<&[Word]> {
    let (program, rest) = words.split_first()?;
    let inner = match program.text.as_str() {
        "timeout" => {
            let flags = ["--foreground", "--preserve-status", "-v", "--verbose"];
            let rest = after_options(rest, &flags, &["-k", "--kill-after", "-s", "--signal"])?;
            rest.split_first().filter(|(duration, _)| is_duration(&duration.text))?.1
        }
        "time" => after_options(rest, &["-p"], &[])?,
        "nice" => after_options(rest, &[], &["-n", "--adjustment"])?,
        _ => return None,
    };
    (!inner.is_empty()).then_some(inner)
}

fn after_options<'a>(mut words: &'a [Word], flags: &[&str], valued: &[&str]) -> Option<&'a [Word]> {
    let is_value = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '.');
    while let [option, rest @ ..] = words
        && option.text.starts_with('-')
    {
        let text = option.text.as_str();
        words = match (text.split_once('='), rest) {
            _ if flags.contains(&text) => rest,
            (Some((name, value)), _) if valued.contains(&name) && is_value(value) => rest,
            (None, [value, rest @ ..]) if valued.contains(&text) && is_value(&value.text) => rest,
            _ => return None,
        };
    }
    Some(words)
}

fn is_duration(text: &str) -> bool {
    let number = text.strip_suffix(['s', 'm', 'h', 'd']).unwrap_or(text);
    !number.is_empty() && number.chars().all(|c| c.is_ascii_digit() || c == '.')
}
