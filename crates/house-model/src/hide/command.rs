// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Finding the credentials in a word of a command.
//!
//! The import of clients' files takes out whatever may be a secret, since a setting stored by
//! mistake still works. Here a mistake would keep from the owner what a command does. So a value
//! is hidden only for its name, never for its look: a package or a commit may look like a key.

use std::ops::Range;

use super::text::{Reader, is_plain_choice, is_separator, value_length};
use super::url;
use crate::credentials::{
    HEADER_OPTIONS, VARIABLE_OPTIONS, looks_like_path, names_secret, names_setting, words,
};

/// A name with one of these words takes no value, as `--no-auth`, or takes something to run, as
/// `--password-command`.
#[rustfmt::skip]
const NO_CREDENTIAL: &[&str] = &[
    "allow", "ask", "disable", "enable", "ignore", "no", "require", "skip", "stdin", "without",
    "askpass", "bin", "cmd", "command", "eval", "exec", "handler", "helper", "hook", "image",
    "module", "package", "plugin", "process", "program", "provider", "script",
];

/// Options that take no value unless it follows `=`, so the next word is something else.
const SWITCH_WORDS: [&str; 2] = ["use", "with"];
const SWITCHES: [&str; 2] = ["--oauth", "--session"];

/// The options of curl that are followed by `user:password`.
const LOGIN_OPTIONS: [&str; 4] = ["-u", "--user", "-U", "--proxy-user"];

/// Words that only resemble a secret's name, or that more often mean something else.
#[rustfmt::skip]
const ORDINARY_WORDS: &[&str] = &[
    "author", "authors", "bypass", "code", "keyboard", "keyring", "keyword", "keywords", "passive",
    "passthrough", "private", "tokenizer", "tokens",
];

/// Programs that hand their arguments to a shell, and the usual option for that.
#[rustfmt::skip]
const SHELLS: &[&str] = &[
    "ash", "bash", "cmd", "csh", "dash", "eval", "fish", "ksh", "parallel", "powershell", "pwsh",
    "screen", "sh", "ssh", "su", "tcsh", "tmux", "watch", "wsl", "zsh", "-c",
];

/// What may stand before the credential in a header, and is no secret itself.
const SCHEMES: [&str; 6] = ["apikey ", "basic ", "bearer ", "bot ", "oauth ", "token "];

const QUOTES: [char; 2] = ['"', '\''];
const BLANKS: [char; 2] = [' ', '\t'];

/// Whether a shell may read the words after this one.
pub(super) fn starts_shell(word: &str) -> bool {
    SHELLS.contains(&program_name(word).as_str())
}

/// `curl`, of `/usr/bin/curl` or `Curl.exe`.
pub(super) fn program_name(word: &str) -> String {
    let program = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    program.trim_end_matches(".exe").to_owned()
}

/// Whether the word after `previous` is a header or a credential, and so no code, spaces or not.
pub(super) fn takes_plain_value(previous: &str) -> bool {
    HEADER_OPTIONS.contains(&previous) || is_credential_option(previous)
}

/// The password in curl's `user:password`, or in Go's `user:password@tcp(host)`.
pub(super) fn password_in(word: &str, previous: &str, is_for_curl: bool) -> Option<Range<usize>> {
    let end = if is_for_curl && LOGIN_OPTIONS.contains(&previous) {
        word.len()
    } else {
        word.rfind("@tcp(").or_else(|| word.rfind("@unix("))?
    };
    Some(word.get(..end)?.find(':')? + 1..end)
}

/// Whether `word` may be code, whichever program it is given to.
pub(super) fn looks_like_script(word: &str) -> bool {
    word.contains(char::is_whitespace) || word.contains('`') || word.contains("$(")
}

/// The secrets in `word`, which follows the word `previous`.
pub(super) fn secrets_in(word: &str, previous: &str, reader: Reader) -> Vec<Range<usize>> {
    let mut secrets = url::secrets_in_text(word, reader);
    let mut at = 0;
    if is_credential_option(previous) && !word.starts_with('-') {
        let start = scheme_length(word);
        let rest = word.split_at(start).1;
        let is_whole = reader == Reader::Program || is_phrase(rest);
        if let Some(secret) = secret_at(word, start, is_whole.then_some(rest.len())) {
            at = secret.end;
            secrets.push(secret);
        }
    }
    while at < word.len() {
        let (before, rest) = word.split_at(at);
        let name = rest.split(|c| !is_in_name(c)).next().unwrap_or_default();
        if name.is_empty() {
            at += rest.chars().next().map_or(1, char::len_utf8);
        } else if starts_name(before)
            && names_credential(name)
            && let Some(secret) = value_of(word, at..at + name.len(), previous, reader)
        {
            at = secret.end;
            secrets.push(secret);
        } else {
            at += name.len();
        }
    }
    secrets
}

/// Whether `word` is an option that is followed by a credential, as `--token` is.
fn is_credential_option(word: &str) -> bool {
    word.starts_with('-')
        && word.chars().all(is_in_name)
        && names_credential(word)
        && !SWITCHES.contains(&word)
        && !words(word).any(|word| SWITCH_WORDS.contains(&word.as_str()))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

/// Whether what follows `before` is a name of its own, and not the end of a path or of a value.
fn starts_name(before: &str) -> bool {
    if let Some(before) = before.strip_suffix('=') {
        // As in `--env=API_KEY=x`.
        return before.rsplit(|c| !is_in_name(c)).next().is_some_and(|it| it.starts_with('-'));
    }
    before.chars().next_back().is_none_or(|c| is_separator(c) || c == '{' || c == ',')
}

fn names_credential(name: &str) -> bool {
    !names_setting(name)
        && !words(name).any(|word| NO_CREDENTIAL.contains(&word.as_str()))
        && words(name).any(|word| names_secret(&word) && !ORDINARY_WORDS.contains(&word.as_str()))
}

/// The secret after the credential's `name`: in `name=x`, `--name x`, `Name: x` or `"name":"x"`.
fn value_of(
    word: &str,
    name: Range<usize>,
    previous: &str,
    reader: Reader,
) -> Option<Range<usize>> {
    let (before, after) = (word.get(..name.start)?, word.get(name.end..)?);
    let is_option = word.get(name.clone())?.starts_with('-');
    let follows = |options: [&str; 2]| {
        let before = before.trim_end_matches([' ', '=', '"', '\'']);
        let before = if before.is_empty() { previous } else { before };
        options.iter().any(|option| before.ends_with(option))
    };

    // To a shell, `AUTH=Bearer x` runs `x`. Everywhere else `x` is the credential.
    let mut is_assignment = false;
    let value = if let Some(value) = after.strip_prefix('=') {
        is_assignment = !is_option && !follows(VARIABLE_OPTIONS);
        value
    } else if let Some(value) = after.strip_prefix("\":").or_else(|| after.strip_prefix("':")) {
        value.trim_start_matches(BLANKS)
    } else if let Some(value) = after.strip_prefix(':') {
        // Not the tag in `keycloak:26`, nor the script in `npm run auth:serve`.
        if !value.starts_with(BLANKS) && scheme_length(value) == 0 && !follows(HEADER_OPTIONS) {
            return None;
        }
        value.trim_start_matches(BLANKS)
    } else if is_credential_option(word.get(name)?) && after.starts_with(BLANKS) {
        Some(after.trim_start_matches(BLANKS)).filter(|value| !value.starts_with('-'))?
    } else {
        return None;
    };

    let quote = value.chars().next().filter(|c| QUOTES.contains(c));
    let mut start = word.len() - value.len() + usize::from(quote.is_some());
    if quote.is_some() || !is_assignment {
        start += scheme_length(word.get(start..)?);
    }
    let rest = word.get(start..)?;
    let length = match quote {
        Some(quote) => rest.split(quote).next().filter(|quoted| is_phrase(quoted)).map(str::len),
        None if reader == Reader::Program && before.is_empty() && !is_assignment => {
            Some(rest.len())
        }
        None => None,
    };
    secret_at(word, start, length)
}

/// The value at `start`. Without a `length`, it ends where a shell would end it. If it is plainly
/// no secret, the range is empty and stands where the search goes on.
fn secret_at(word: &str, start: usize, length: Option<usize>) -> Option<Range<usize>> {
    let rest = word.get(start..)?;
    // In `key=./a.pem,token=x`, the path ends at the comma.
    let first = rest.split(|c| c == ',' || c == '{' || (is_separator(c) && c != '\\')).next()?;
    let is_alone = length.is_none_or(|length| length == first.len());
    // A URL has its own rules, which keep its host.
    if (is_plain_choice(first) && is_alone) || looks_like_path(first) || first.contains("://") {
        return Some(start + first.len()..start + first.len());
    }
    let length = length.unwrap_or_else(|| value_length(rest));
    (length > 0).then_some(start..start + length)
}

fn scheme_length(value: &str) -> usize {
    let starts_with =
        |scheme: &&str| value.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
    SCHEMES.into_iter().find(starts_with).map_or(0, str::len)
}

/// Whether `text` is words and spaces alone, as a passphrase is.
fn is_phrase(text: &str) -> bool {
    !text.starts_with(' ') && text.chars().all(|c| c.is_alphanumeric() || c == ' ')
}
