// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How a credential is told from a setting, by its name or by its look.
//!
//! [`hide_secrets`](crate::hide_secrets) and the import of clients' files both build on this. It is
//! public only for that import, and makes no promise: the lists change as providers do.

const SECRET_WORDS: &[&str] = &["pat", "pw", "pwd", "pin", "sig", "dsn", "code", "salt", "jwt"];
#[rustfmt::skip]
const SECRET_STEMS: &[&str] = &[
    "token", "secret", "pass", "key", "credential", "auth", "bearer", "cookie", "session",
    "signature", "private", "webhook",
];
#[rustfmt::skip]
const SETTING_WORDS: &[&str] = &[
    "dir", "directory", "env", "file", "format", "home", "host", "lang", "level", "locale", "mode",
    "model", "name", "path", "port", "profile", "region", "root", "timeout", "timezone",
    "transport", "type", "tz", "user", "username", "version",
];

/// The options that are followed by an HTTP header.
pub const HEADER_OPTIONS: [&str; 2] = ["-H", "--header"];

/// The options that are followed by `NAME=value`, as in `docker run`.
pub const VARIABLE_OPTIONS: [&str; 2] = ["-e", "--env"];

/// The words of an option's, a variable's or a header's name, in lower case.
pub fn words(name: &str) -> impl Iterator<Item = String> {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_ascii_lowercase)
}

/// Whether some word of `name` suggests a secret, as in `--api-key` or `GITHUB_TOKEN`.
pub fn names_secret(name: &str) -> bool {
    words(name).any(|word| {
        SECRET_WORDS.contains(&word.as_str()) || SECRET_STEMS.iter().any(|stem| word.contains(stem))
    })
}

/// Whether the last word of `name` says that its value is a setting, even in `TOKEN_FILE`.
pub fn names_setting(name: &str) -> bool {
    words(name).last().is_some_and(|word| SETTING_WORDS.contains(&word.as_str()))
}

/// Whether `value` only turns something on or off.
pub fn is_switch(value: &str) -> bool {
    matches!(value, "true" | "false" | "0" | "1")
}

/// Whether `text` looks like the path of a file. A key in Base64 may start with a slash too.
pub fn looks_like_path(text: &str) -> bool {
    ["./", "../", "~/"].iter().any(|start| text.starts_with(start))
        || text.get(1..3) == Some(":\\")
        || (text.starts_with('/') && !looks_random(text))
}

/// Keys switch between letters and digits, or between cases, far more often than names do.
pub fn looks_random(text: &str) -> bool {
    let mut switches = 0;
    for [a, b] in text.as_bytes().array_windows() {
        let is_in_word = a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric();
        let is_alike = a.is_ascii_digit() == b.is_ascii_digit()
            && a.is_ascii_uppercase() == b.is_ascii_uppercase();
        let is_capitalised = a.is_ascii_uppercase() && b.is_ascii_lowercase();
        if is_in_word && !is_alike && !is_capitalised {
            switches += 1;
        }
    }
    text.len() >= 16 && (switches >= 6 || switches * 5 >= text.len())
}
