// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Taking what may be secret out of a server's settings.
//!
//! A secret written by mistake ends up in git, and a setting stored by mistake is masked in every
//! approval that mentions it. So a variable, header or query parameter stays in the file if neither
//! its name nor its look suggests a secret. Most words of a command are harmless, so there a secret
//! is known by its option or by its look.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use house_model::credentials::{
    HEADER_OPTIONS, VARIABLE_OPTIONS, is_switch, looks_like_path, looks_random, names_secret,
    names_setting, words,
};
use house_tools::env;

#[rustfmt::skip]
const TOKEN_PREFIXES: &[&str] = &[
    "sk-", "sk_", "pk_", "rk_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox",
    "AKIA", "AIza", "eyJ", "hf_", "ntn_", "secret_", "sbp_", "lin_api_", "Bearer ", "Basic ",
];

/// Words that hold the stem of a secret's name, and name none.
#[rustfmt::skip]
const FALSE_FRIENDS: &[&str] = &[
    "author", "authors", "bypass", "keyboard", "keyspace", "keyword", "keywords", "passive",
    "passthrough", "tokenizer",
];

/// Words that name a secret whose value often looks like a setting.
const PLAIN_SECRETS: &[&str] = &["cred", "creds", "mnemonic", "otp", "totp"];

/// One service's secrets. Each method returns text that is fit for the file.
#[derive(Default)]
pub(super) struct FoundSecrets {
    pub(super) stored: BTreeMap<String, String>,
    pub(super) missing: BTreeSet<String>,
    /// The variables that the entry sets or refers to, whose names no other secret may take.
    pub(super) reserved: BTreeSet<String>,
}

impl FoundSecrets {
    /// `None` if the value went to the store, from where it reaches the server under its name.
    pub(super) fn variable(&mut self, name: &str, value: &str) -> Option<String> {
        if is_harmless(name, value) {
            return Some(value.to_owned());
        }
        if env::names(value).next().is_some() {
            return Some(self.hide(name, value));
        }
        self.stored.insert(name.to_owned(), value.to_owned());
        None
    }

    pub(super) fn command(&mut self, words: &[String]) -> Vec<String> {
        let options = [""].into_iter().chain(words.iter().map(String::as_str));
        words.iter().zip(options).map(|(word, before)| self.word(word, before)).collect()
    }

    fn word(&mut self, word: &str, before: &str) -> String {
        let is_value = before.starts_with('-') && !before.contains('=') && !word.starts_with('-');
        if is_value && names_secret(before) && !is_harmless(before, word) {
            return self.hide(before, word);
        }
        let named =
            word.find(['=', ':']).map(|at| word.split_at(at + 1)).filter(|(name, value)| {
                name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.=:".contains(c))
                    && !value.starts_with("//")
            });
        let is_variable_or_header =
            VARIABLE_OPTIONS.contains(&before) || HEADER_OPTIONS.contains(&before);
        match named {
            // As `--token=x`, `NAME=x` after docker's `-e`, or `Authorization: x`.
            Some((name, value))
                if (names_secret(name) || is_variable_or_header) && !is_harmless(name, value) =>
            {
                format!("{name}{}", self.hide(name, value))
            }
            Some((name, value)) if is_url(value) => format!("{name}{}", self.url(value)),
            _ if is_url(word) => self.url(word),
            _ if holds_secret(word) => self.hide("argument", word),
            _ => word.to_owned(),
        }
    }

    /// Takes out the password, the parts of the path that look like keys, and the query's values.
    pub(super) fn url(&mut self, url: &str) -> String {
        let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(r, q)| (r, Some(q)));
        let mut out = format!("{scheme}://");
        let rest = match split_login(rest) {
            Some((user, rest)) if is_harmless("", user) && !has_password(user) => {
                out.extend([user, "@"]);
                rest
            }
            Some((login, rest)) => {
                let (user, password) = login.split_at(login.find(':').map_or(0, |at| at + 1));
                let user = if user.contains('$') { "" } else { user };
                let password = if user.is_empty() { login } else { password };
                out.extend([user, &self.hide("url_password", password), "@"]);
                rest
            }
            None => rest,
        };
        let mut segments = rest.split('/');
        out.extend(segments.next());
        for segment in segments {
            let kept = if holds_secret(segment) { &self.hide("url_key", segment) } else { segment };
            out.extend(["/", kept]);
        }
        for (index, pair) in query.into_iter().flat_map(|query| query.split('&')).enumerate() {
            let (name, value) = pair.split_at(pair.find('=').map_or(0, |at| at + 1));
            let kept = if is_harmless(name, value) { value } else { &self.hide(name, value) };
            out.extend([if index == 0 { "?" } else { "&" }, name, kept]);
        }
        out
    }

    /// A reference to what the user typed for `id`, or is yet to store.
    pub(super) fn input(&mut self, id: &str, answer: Option<&String>) -> String {
        if let Some(answer) = answer {
            return self.store(id, answer);
        }
        let name = variable_name(id);
        self.missing.insert(name.clone());
        reference(&name)
    }

    /// Stores the text around the references of `text`.
    fn hide(&mut self, name: &str, text: &str) -> String {
        let mut hide_piece = |piece: &str| {
            let word = piece.trim_matches(|c: char| !c.is_alphanumeric());
            let is_only_framing =
                piece.len() < text.len() && matches!(word, "" | "Bearer" | "Basic");
            if is_only_framing || piece.is_empty() {
                piece.to_owned()
            } else {
                self.store(name, piece)
            }
        };
        let (mut out, mut rest) = (String::new(), text);
        for reference in env::references(text) {
            let (piece, after) = rest.split_once(reference).unwrap_or_default();
            out.extend([&hide_piece(piece), reference]);
            rest = after;
        }
        out + &hide_piece(rest)
    }

    fn store(&mut self, wanted: &str, value: &str) -> String {
        let wanted = variable_name(wanted);
        let mut name = wanted.clone();
        for number in 2.. {
            let is_other = self.stored.get(&name).is_some_and(|stored| stored != value);
            if !is_other && !self.reserved.contains(&name) && !self.missing.contains(&name) {
                break;
            }
            name = format!("{wanted}_{number}");
        }
        self.stored.insert(name.clone(), value.to_owned());
        reference(&name)
    }
}

pub(super) fn reference(name: &str) -> String {
    format!("${{env:{name}}}")
}

/// A reference to a variable that need not be set.
pub(super) fn optional_reference(name: &str) -> String {
    format!("${{env:{name}:-}}")
}

pub(super) fn suggests_secret(name: &str) -> bool {
    words(name).any(|word| {
        (names_secret(&word) && !FALSE_FRIENDS.contains(&word.as_str()))
            || PLAIN_SECRETS.contains(&word.as_str())
            || word.ends_with("pw")
            || word.ends_with("pwd")
    })
}

/// `user:password` and what follows its `@`. People leave `/` and `@` in passwords unescaped.
fn split_login(after_scheme: &str) -> Option<(&str, &str)> {
    let (login, rest) = after_scheme.rsplit_once('@')?;
    let Some((host, _)) = login.split_once('/') else { return Some((login, rest)) };
    let is_port = |text: &str| text.bytes().all(|b| b.is_ascii_digit());
    host.split_once(':').filter(|(_, after)| !is_port(after)).map(|_| (login, rest))
}

fn has_password(login: &str) -> bool {
    login.split_once(':').is_some_and(|(_, password)| !env::is_reference(password))
}

fn variable_name(text: &str) -> String {
    let name = words(text).collect::<Vec<_>>().join("_").to_uppercase();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("SECRET{name}") }
}

pub(super) fn is_harmless(name: &str, value: &str) -> bool {
    let text = env::expand(value, |_| Some(String::new())).unwrap_or_default();
    let text = text.trim();
    if text.is_empty() || is_switch(text) {
        return true;
    }
    if holds_secret(text) {
        return false;
    }
    let is_plain_url = is_url(text) && !text.contains(['@', '?', '#']);
    if names_setting(name) {
        return is_plain_url || is_path(text) || !text.contains(['@', '?', '=']);
    }
    let is_bound = words(name).any(|word| matches!(word.as_str(), "max" | "min" | "limit"));
    if suggests_secret(name) {
        return is_bound && text.parse::<u32>().is_ok();
    }
    is_path(text) || is_plain_url || is_words(text)
}

/// As `production`, `eu-west-1` or `docs, src`. A phrase with spaces may be a passphrase.
fn is_words(text: &str) -> bool {
    let is_word = |word: &str| {
        let (length, capitals) = (word.chars().count(), word.matches(char::is_uppercase).count());
        let is_spelled =
            word.chars().all(char::is_alphabetic) && (capitals * 3 <= length || capitals == length);
        length <= 4 || (length <= 15 && is_spelled) || (length <= 12 && word.parse::<u64>().is_ok())
    };
    // As `user:password`, and not as `host:8080` or `image:1.2`.
    let is_number = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
    let is_login = |item: &str| item.split_once(':').is_some_and(|(_, after)| !is_number(after));
    // As an app password or a licence key, which come in groups of one length.
    let groups = Vec::from_iter(text.split('-').map(str::len));
    let is_key = groups.len() >= 3 && groups.array_windows().all(|[a, b]| a == b && *a >= 4);
    let mut parts =
        text.split(',').flat_map(|item| item.trim().split(|c| "_-./:;=@*+".contains(c)));
    !is_key
        && !text.split(',').any(is_login)
        && parts.all(|part| part.chars().all(char::is_alphanumeric) && is_word(part))
}

/// A key in Base64 may start with a slash, but not with a folder that exists.
fn is_path(text: &str) -> bool {
    let top: PathBuf = Path::new(text).components().take(2).collect();
    looks_like_path(text) || (text.starts_with('/') && top.exists())
}

fn is_url(text: &str) -> bool {
    let is_scheme =
        |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+-:".contains(c));
    text.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)) && !text.contains(' ')
}

/// Whether some part of `text` looks like a key, or is a value under a secret's name, as in a
/// script, in JSON or in a connection string.
fn holds_secret(text: &str) -> bool {
    let text = env::expand(text, |_| Some(String::new())).unwrap_or_default();
    let parts: Vec<_> = text.split([' ', ';', ',', '&', '{']).filter(|p| !p.is_empty()).collect();
    let is_assignment = |part: &&str| {
        part.split_once(['=', ':']).is_some_and(|(name, value)| {
            !name.contains('/') && names_secret(name) && (parts.len() > 1 || !value.is_empty())
        })
    };
    let is_option = |[option, _]: &[&str; 2]| option.starts_with('-') && names_secret(option);
    let has_login =
        |part: &&str| part.split_once("://").is_some_and(|(_, rest)| rest.contains('@'));
    let has_key = |part: &&str| {
        let is_break = |c: char| !c.is_ascii_alphanumeric() && !"-_+=".contains(c);
        let value = part.split_once('=').map_or(*part, |(_, value)| value);
        !is_path(value) && part.split(is_break).any(looks_random)
    };
    (parts.iter().any(is_assignment) && !is_option_with_setting(&text))
        || parts.array_windows().any(is_option)
        || parts.iter().any(has_login)
        || TOKEN_PREFIXES.iter().any(|prefix| text.starts_with(prefix) && text.len() >= 16)
        || parts.iter().any(has_key)
}

/// As `--token-file=/etc/token`.
fn is_option_with_setting(text: &str) -> bool {
    let plain = |(name, value): (&str, &str)| !value.contains('=') && is_harmless(name, value);
    !text.contains(' ') && text.split_once('=').is_some_and(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(line: &str) -> (Vec<String>, Vec<String>, FoundSecrets) {
        let words: Vec<_> = line.split('|').map(str::to_owned).collect();
        let mut secrets = FoundSecrets::default();
        (secrets.command(&words), words, secrets)
    }

    #[test]
    fn secrets_leave_a_command_and_come_back_unchanged() {
        for line in [
            "server|--api-key|hunter2",
            "server|--token=hunter2",
            "server|--password|hunter2|--password|hunter2b",
            "docker|run|-e|DB=hunter2x|image",
            "npx|mcp-remote|--header|Authorization: Bearer hunter2",
            "npx|mcp-remote|--header|X-Thing:hunter2x",
            "server|postgresql://app:hunter2@db:5432/app",
            "server|postgresql://app:hun/ter2@hunter2@db/app",
            "server|--db=mysql://app:hunter2@db/app",
            "server|https://hunter2@git.example/repo",
            "server|https://a.example/mcp?transport=sse&apiKey=hunter2",
            "server|https://a.example/s/hunter2Zk3J9xQ1mP7vB2/mcp",
            r#"server|--config|{"apiKey":"hunter2"}"#,
            r#"server|--config|{ "apiKey": "hunter2" }"#,
            "server|Server=db;User=app;Password=hunter2",
            "sh|-c|TOKEN=hunter2 exec server",
            "sh|-c|server --token hunter2",
            "server|/hunter2Zk3J9xQ1mP7vB2/aB3",
            "server|ghp_hunter2aaaaaaaaaaaaaaaa",
            "server|hunter2-550e8400-e29b-41d4-a716-446655440000",
            "server|--token|hunter2-${env:SUFFIX}",
        ] {
            let (kept, words, secrets) = scrubbed(line);
            assert!(!kept.concat().contains("hunter2"), "{kept:?}");
            let lookup =
                |name: &str| Some(secrets.stored.get(name).cloned().unwrap_or(reference(name)));
            let restored: Vec<_> = kept.iter().map(|w| env::expand(w, lookup).unwrap()).collect();
            assert_eq!(restored, words);
        }
    }

    #[test]
    fn ordinary_commands_stay_readable() {
        for line in [
            "npx|-y|@modelcontextprotocol/server-filesystem@2025.8.21|/home/me/Documents/keys",
            "uvx|mcp-server-git|--repository|C:\\Users\\me\\MyProjectFolder2024",
            "docker|run|-i|--rm|-e|GITHUB_TOKEN|-e|LOG_LEVEL=debug|ghcr.io/github/server:v1.2",
            "node|/tmp/build-8f3k2l9a7c1d/server.js|--root=/tmp/8f3k2l9a7c1d5e6f",
            "uvx|--from|git+ssh://git@git.example/team/server@v1",
            "server|--token-file|/etc/token|--key-file=/etc/key|--no-auth|--port|8080",
            "server|--token|${env:TOKEN}|--header|Authorization: Bearer ${env:TOKEN}",
            "npx|mcp-remote|https://a.example:8443/@team/mcp?transport=sse",
        ] {
            let (kept, words, _) = scrubbed(line);
            assert_eq!(kept, words);
        }
    }

    #[test]
    fn a_variable_stays_only_if_plainly_harmless() {
        for (name, value, stays) in [
            ("LOG_LEVEL", "verbose", true),
            ("PORT", "8080", true),
            ("DEBUG", "true", true),
            ("MEMORY_FILE_PATH", "/srv/notes.json", true),
            ("BASE_URL", "https://a.example/api", true),
            ("API_KEY", "${env:API_KEY}", true),
            ("DATABASE", "production", true),
            ("ALLOWED_DIRS", "docs, src/app", true),
            ("TARGET", "eu-west-1", true),
            ("PROJECT", "MyProject_v2", true),
            ("JIRA_EMAIL", "me@home.example", true),
            ("NODE_OPTIONS", "--max-old-space-size=4096", true),
            ("MAX_TOKENS", "4096", true),
            ("AUTHOR", "somebody", true),
            ("DB", "app:swordfish@db", false),
            ("DB", "hunter2", false),
            ("BROKERS", "kafka:9092,backup:9092", true),
            ("SINCE", "2024-01-31", true),
            ("ES_LOGIN", "elastic:changeme", false),
            ("GMAIL_APP", "qzxv-kwjd-hfgt-rplm", false),
            ("TOTP_SEED", "JBSWYDPEHPKPXP", false),
            ("DBPW", "swordfish", false),
            ("GMAIL", "qzxvkwjdhfgtrplm", false),
            ("TENANT", "550e8400-e29b-41d4-a716-446655440000", false),
            ("API_KEY", "abc", false),
            ("DOOR_PIN", "1234", false),
            ("AWS_SECRET_ACCESS_KEY", "/abcdefgh", false),
            ("ANYTHING", "correct horse", false),
            ("DATABASE_URL", "postgres://app:pw@db/app", false),
            ("DB_HOST", "app:pw@db", false),
            ("SLACK_WEBHOOK", "https://a.example/abc", false),
        ] {
            assert_eq!(
                FoundSecrets::default().variable(name, value).is_some(),
                stays,
                "{name}={value}"
            );
        }
    }
}
