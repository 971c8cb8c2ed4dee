// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Gemini CLI's and opencode's entries, in the words that the other clients use.

use std::env;

use serde_json::{Value, json};

use crate::Client;

/// `written`, an entry of `client`, with the usual keys and with variables as `${...}`.
pub(crate) fn in_common_words(client: Client, written: &Value) -> Value {
    let mut fields = written.clone();
    match client {
        Client::Gemini => gemini(&mut fields),
        Client::Opencode => opencode(&mut fields),
        _ => {}
    }
    fields
}

fn gemini(fields: &mut Value) {
    change_texts(fields, with_braces);
    if let Some(fields) = fields.as_object_mut()
        && let Some(preferred) = fields.remove("httpUrl").filter(|url| !url.is_null())
    {
        fields.insert("url".to_owned(), preferred);
    }
}

/// `$NAME` as `${NAME}`. Gemini leaves one that is not set as it is, so `$1` and the end of `pa$word`
/// are taken for text.
fn with_braces(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));
        let looks_like_one = name.starts_with(|c: char| c.is_ascii_uppercase())
            && !name.contains(char::is_lowercase);
        if looks_like_one || (!name.is_empty() && env::var_os(name).is_some()) {
            out.extend(["${", name, "}", rest]);
        } else {
            out.extend(["$", piece]);
        }
    }
    out
}

fn opencode(fields: &mut Value) {
    change_texts(fields, |text| text.replace("{env:", "${env:").replace("{file:", "${file:"));
    let Some(fields) = fields.as_object_mut() else { return };
    if let Some(Value::Array(words)) = fields.get("command").cloned()
        && let Some((program, args)) = words.split_first()
    {
        fields.insert("command".to_owned(), program.clone());
        fields.insert("args".to_owned(), json!(args));
    }
    if let Some(variables) = fields.remove("environment") {
        fields.insert("env".to_owned(), variables);
    }
    if let Some(oauth) = fields.get_mut("oauth").and_then(Value::as_object_mut)
        && let Some(scope) = oauth.remove("scope")
    {
        oauth.insert("scopes".to_owned(), scope);
    }
}

fn change_texts(value: &mut Value, change: fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|item| change_texts(item, change)),
        _ => {}
    }
}
