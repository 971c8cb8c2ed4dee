// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The wording of structural errors, with hints for the usual slips.

use crate::diagnostic::{Finding, did_you_mean, one_of};
use crate::grammar::{KINDS, Key, Kind, ROOT, Shape};
use crate::yaml::{Entry, Node, ScalarType, Value};

/// What people write who come from other tools' files: their key, ours, and the advice.
const FOREIGN_KEYS: &[(&str, &str, &str)] = &[
    ("accounts", "service_accounts", "did you mean `service_accounts`?"),
    ("mcpServers", "services", "`housekey init --from FILE` imports a client's file"),
    ("servers", "services", "did you mean `services`?"),
    ("type", "kind", "did you mean `kind`?"),
    ("args", "command", "the arguments go in `command`, after the program"),
    ("args", "argv", "the arguments go in `argv`, after the program"),
    ("command", "argv", "did you mean `argv`?"),
    ("url", "endpoint", "did you mean `endpoint`?"),
    ("endpoint", "url", "did you mean `url`?"),
    ("cwd", "root", "did you mean `root`?"),
    ("root", "cwd", "did you mean `cwd`?"),
    ("client_secret", "client_id", "give it to `housekey login` in `HOUSEKEY_CLIENT_SECRET`"),
    ("timeout", "timeout_ms", "did you mean `timeout_ms`?"),
    ("where", "when", "did you mean `when`?"),
    ("conditions", "when", "did you mean `when`?"),
    ("rate_limit", "limit", "did you mean `limit`?"),
    ("roles", "grants", "an account's roles go under `grants`, by service"),
];

pub(super) fn unknown_key<'a>(
    entry: &Entry,
    known: impl Iterator<Item = &'a str> + Clone,
    kind: Option<&Kind>,
    record: &Node,
) -> Finding {
    let (key, shown) = (entry.key.as_str(), entry.shown_key());
    let foreign = FOREIGN_KEYS
        .iter()
        .find(|(theirs, ours, _)| *theirs == key && known.clone().any(|name| name == *ours))
        .map(|(_, _, advice)| (*advice).to_owned());
    let owners: Vec<_> = KINDS
        .iter()
        .filter(|other| other.keys.iter().any(|k| k.name == key))
        .map(|other| other.name)
        .collect();

    if let Some(kind) = kind.filter(|_| !owners.is_empty()) {
        let why = match record.entry("kind") {
            Some(_) => "",
            None => ", and a service with no `kind` is a tunnel",
        };
        let help = format!("it belongs to kind {}{why}", one_of(owners));
        return Finding::new(format!("`{shown}` is not a key of a `{}` service", kind.name))
            .help(foreign.unwrap_or(help));
    }

    let help = if key.starts_with(char::is_whitespace) {
        "the line is indented with non-breaking spaces: retype the indentation".to_owned()
    } else if key.contains(':') {
        "put a space after the colon".to_owned()
    } else if ROOT.iter().any(|top| top.name == key) {
        "it belongs at the top level, with no indentation".to_owned()
    } else {
        foreign
            .or_else(|| did_you_mean(key, known.clone()))
            .unwrap_or_else(|| format!("expected {}", one_of(known)))
    };
    Finding::new(format!("unknown key `{shown}`")).help(help)
}

pub(super) fn wrong_type(node: &Node, shape: Shape) -> Finding {
    let expected = match shape {
        Shape::Bool => "`true` or `false`",
        Shape::Milliseconds => "a whole number of milliseconds",
        Shape::List(_) => "a list",
        Shape::Role => "a list of patterns, or a mapping of such lists",
        Shape::Named(_) | Shape::Record(_) | Shape::Service | Shape::JsonSchema => "a mapping",
        Shape::Conditions => "a mapping of arguments",
        Shape::Limit => "a limit",
        Shape::Sandbox => "`true`, `false` or a mapping",
        _ => "text",
    };
    let help = match (shape, node.value()) {
        (Shape::Bool, Value::Scalar(scalar)) => for_boolean(&scalar.text),
        (Shape::Milliseconds, _) => Some("write 30 seconds as `30000`, with no quotes or unit"),
        (Shape::Sandbox, _) => {
            Some("write `sandbox: true`, or keys under it, as in `read: [/srv]`")
        }
        (Shape::Conditions, _) => Some("write a test for each argument: `{path: {under: [/srv]}}`"),
        (Shape::Limit, _) => Some("write `N/minute`, `N/hour` or `N/day`, as in `10/hour`"),
        (Shape::List(_), _) if node.is_null() => Some("write `[]` for an empty list"),
        (Shape::List(Shape::Word), Value::Scalar(_)) => {
            Some("no shell splits this: write each word apart, as in `[git, status]`")
        }
        (Shape::List(_) | Shape::Role, Value::Scalar(_)) => {
            Some("a list has brackets even around one item: `[item]`")
        }
        (Shape::JsonSchema, _) => Some("write a JSON Schema, such as `{type: string}`"),
        (Shape::Named(_) | Shape::Record(_) | Shape::Service, Value::List(_)) => {
            Some("write `name: value` lines, with no `-` before them")
        }
        (Shape::Named(_) | Shape::Record(_) | Shape::Service, _) => {
            Some("write `name: value` lines, indented, with a space after each colon")
        }
        (Shape::Grant, Value::Mapping(_)) => Some("write `role:approval` with no space"),
        (Shape::List(_), _) | (_, Value::List(_)) => None,
        (_, Value::Mapping(_)) => Some("put text that holds `{`, `}` or `: ` in quotes"),
        _ if node.is_null() => Some("write the value in quotes, or `\"\"` for empty text"),
        (_, Value::Scalar(scalar)) => {
            (scalar.resolved != ScalarType::Text).then_some("put it in quotes to make it text")
        }
    };
    Finding::new(format!("expected {expected}, found {}", node.description()))
        .maybe_help(help.map(str::to_owned))
}

fn for_boolean(text: &str) -> Option<&'static str> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "y" | "on" | "1" => Some("this is not a boolean in YAML 1.2: write `true`"),
        "no" | "n" | "off" | "0" => Some("this is not a boolean in YAML 1.2: write `false`"),
        "true" | "false" => Some("write the boolean in lower case, with no quotes"),
        _ => None,
    }
}

pub(super) fn for_choice(typed: &str, words: &[&str]) -> Option<String> {
    if matches!(typed, "http" | "sse" | "streamable-http") && words.contains(&"proxy") {
        return Some("an MCP server at a URL is a `proxy`".to_owned());
    }
    did_you_mean(typed, words.iter().copied())
}

pub(super) fn for_missing(key: &Key) -> String {
    let about = key.about.trim_end_matches('.').strip_prefix("The ").unwrap_or(key.about);
    format!("it holds the {about}")
}

pub(super) fn literal_token() -> Finding {
    Finding::new("a token must not be written in the file").help(
        "write `token: ${env:NAME}`, or leave it out and run `housekey secret set SERVICE token`",
    )
}

pub(super) fn bare_tilde() -> Finding {
    Finding::new("a bare `~` means nothing at all in YAML")
        .help("write `~/` for your home folder, or `.` for this file's")
}
