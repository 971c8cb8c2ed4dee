// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Hiding the secrets in a service's settings, for the plan and the audit trail.

mod command;
mod text;
mod url;

use house_tools::env;
use serde_json::{Map, Value};

use self::text::{Reader, replace};

/// A copy of a change's arguments, or of a service's settings, that is fit to be shown.
///
/// `placeholder` takes the place of:
///
/// - each literal value under `env` and `headers`;
/// - the user part of each URL, and whatever in its query may be a credential;
/// - in a command, the value of an option, variable or header that is named like a credential.
///
/// The copy has the same keys, and lists of the same length. References such as `${env:NAME}`,
/// hosts, programs and other arguments stay as they are. Where a shell may read a word, a hidden
/// value ends at the first space or operator, since what follows may be another command.
///
/// ```
/// use serde_json::json;
///
/// let settings = json!({"command": ["sh", "-c", "API_KEY=hunter2 exec server --db ${env:DB}"]});
/// let shown = house_model::hide_secrets(settings.as_object().unwrap(), "***");
/// assert_eq!(shown["command"][2], "API_KEY=*** exec server --db ${env:DB}");
/// ```
pub fn hide_secrets(settings: &Map<String, Value>, placeholder: &str) -> Map<String, Value> {
    let mut shown = settings.clone();
    hide_in_fields(&mut shown, placeholder);
    shown
}

/// For the keys of a service, of one of its tools, or of its shell.
fn hide_in_fields(fields: &mut Map<String, Value>, placeholder: &str) {
    for (key, value) in fields {
        match (key.as_str(), value) {
            // Patterns say who may do what, so the owner must see all of them.
            ("roles" | "redact" | "redact_results", _) => {}
            ("env" | "headers", Value::Object(variables)) => {
                for value in variables.values_mut() {
                    hide_literal(value, placeholder);
                }
            }
            ("token", value @ Value::String(_)) => hide_literal(value, placeholder),
            ("endpoint" | "url", Value::String(address)) => {
                *address = replace(address, url::secrets_in_address(address), placeholder);
            }
            ("command" | "argv", Value::Array(words)) => hide_in_command(words, placeholder),
            ("allow", Value::Array(rules)) => {
                for rule in rules {
                    if let Value::String(line) = rule {
                        let secrets = command::secrets_in(line, "", Reader::Shell);
                        *line = replace(line, secrets, placeholder);
                    }
                }
            }
            // The owner names the tools, so one may well be called `env` or `url`.
            ("tools", Value::Object(tools)) => {
                for tool in tools.values_mut().filter_map(Value::as_object_mut) {
                    hide_in_fields(tool, placeholder);
                }
            }
            ("params", schemas) => hide_in_urls(schemas, placeholder),
            (_, Value::Object(inner)) => hide_in_fields(inner, placeholder),
            (_, other) => hide_in_urls(other, placeholder),
        }
    }
}

fn hide_literal(value: &mut Value, placeholder: &str) {
    *value = match value.as_str() {
        Some(text) if env::names(text).next().is_some() => {
            text::around_references(text, placeholder).into()
        }
        _ => placeholder.into(),
    };
}

fn hide_in_command(words: &mut [Value], placeholder: &str) {
    let mut previous = String::new();
    let (mut has_shell, mut has_curl) = (false, false);
    for (index, word) in words.iter_mut().enumerate() {
        let Value::String(word) = word else { continue };
        let original = word.clone();
        // The first word is the program, whatever it looks like.
        if index > 0 {
            let is_script = has_shell
                || (command::looks_like_script(word) && !command::takes_plain_value(&previous));
            let reader = if is_script { Reader::Shell } else { Reader::Program };
            let mut secrets = command::secrets_in(word, &previous, reader);
            if !is_script {
                secrets.extend(command::password_in(word, &previous, has_curl));
            }
            *word = replace(word, secrets, placeholder);
        }
        has_shell |= command::starts_shell(&original);
        has_curl |= command::program_name(&original) == "curl";
        previous = original;
    }
}

/// For text of any other kind, such as a description or a parameter's default.
fn hide_in_urls(value: &mut Value, placeholder: &str) {
    match value {
        Value::String(text) => {
            *text = replace(text, url::secrets_in_text(text, Reader::Shell), placeholder);
        }
        Value::Array(items) => {
            for item in items {
                hide_in_urls(item, placeholder);
            }
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                // A schema's `pattern` limits what an agent may pass, and `?` is its own syntax.
                if key != "pattern" || !value.is_string() {
                    hide_in_urls(value, placeholder);
                }
            }
        }
        _ => {}
    }
}
