// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each client's `${...}` as Housekey's `${env:NAME}`, or as the text that it stands for.

use std::collections::BTreeMap;
use std::env;
use std::path::{MAIN_SEPARATOR_STR, Path};

use serde_json::Value;

use super::secrets::{FoundSecrets, reference};
use crate::{Client, Entry};

/// What the user typed for VS Code's `${input:id}`, which the editor keeps to itself.
#[derive(Default)]
pub(super) struct Answers(BTreeMap<String, String>);

/// A value that VS Code would ask the user for.
pub struct Question {
    id: String,
    /// What the value is, in the words of the client's file.
    pub about: String,
}

impl Answers {
    pub(super) fn next_question(&self, entry: &Entry) -> Option<Question> {
        let text = entry.fields.to_string();
        for rest in text.split("${input:").skip(1) {
            let Some((id, _)) = rest.split_once('}') else { continue };
            if !self.0.contains_key(id) && input_field(entry, id, "default").is_none() {
                let about = input_field(entry, id, "description").unwrap_or(id);
                return Some(Question { id: id.to_owned(), about: about.to_owned() });
            }
        }
        None
    }

    pub(super) fn insert(&mut self, question: Question, text: String) {
        self.0.insert(question.id, text);
    }
}

pub(super) struct Variables<'a> {
    pub(super) entry: &'a Entry,
    pub(super) answers: &'a Answers,
}

impl Variables<'_> {
    pub(super) fn in_value(
        &self,
        text: &str,
        secrets: &mut FoundSecrets,
    ) -> Result<String, String> {
        self.translate(text, secrets, |_| true)
    }

    /// In an argument, `${NAME}` may be for the program to expand, as with `sh -c`. So it is left
    /// alone if the client expands nothing, or if the entry itself sets that variable.
    pub(super) fn in_argument(
        &self,
        text: &str,
        secrets: &mut FoundSecrets,
    ) -> Result<String, String> {
        let client = self.entry.file.client;
        let expands = !matches!(client, Client::ClaudeDesktop | Client::Codex | Client::Opencode);
        let own = self.entry.field("env");
        self.translate(text, secrets, |name| {
            expands && own.is_none_or(|env| env.get(name).is_none())
        })
    }

    fn translate(
        &self,
        mut rest: &str,
        secrets: &mut FoundSecrets,
        client_expands: impl Fn(&str) -> bool,
    ) -> Result<String, String> {
        let mut out = String::new();
        while let Some((before, (inner, after))) =
            rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            let value = self.value_of(inner, secrets, &client_expands)?;
            out.extend([before, &value.unwrap_or_else(|| format!("${{{inner}}}"))]);
            rest = after;
        }
        Ok(out + rest)
    }

    fn value_of(
        &self,
        inner: &str,
        secrets: &mut FoundSecrets,
        client_expands: impl Fn(&str) -> bool,
    ) -> Result<Option<String>, String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let workspace = || self.entry.file.project.clone().or_else(|| env::current_dir().ok());
        Ok(match (inner, inner.split_once(':')) {
            ("userHome", _) => env::home_dir().as_deref().map(text),
            ("workspaceFolder" | "workspaceRoot", _) => workspace().as_deref().map(text),
            ("workspaceFolderBasename", _) => {
                workspace().and_then(|folder| Some(text(folder.file_name()?.as_ref())))
            }
            ("pathSeparator" | "/", _) => Some(MAIN_SEPARATOR_STR.to_owned()),
            (_, Some(("input", id))) => Some(match input_field(self.entry, id, "default") {
                Some(default) => default.to_owned(),
                None => secrets.input(id, self.answers.0.get(id).filter(|text| !text.is_empty())),
            }),
            (_, Some((kind @ ("command" | "config" | "workspaceFolder"), _))) => {
                return Err(format!("only the editor knows the value of its `${{{kind}:…}}`"));
            }
            (_, Some(("file", path))) if self.entry.file.client == Client::Opencode => {
                return Err(format!("it takes a value from the file `{path}`, which is not read"));
            }
            (_, Some(("env", _))) => None,
            _ => {
                let (name, default) = inner.split_once(":-").unzip();
                let name = name.unwrap_or(inner);
                match default {
                    _ if !is_name(name) || !client_expands(name) => None,
                    Some(default) if env::var_os(name).is_none_or(|set| set.is_empty()) => {
                        Some(default.to_owned())
                    }
                    _ => Some(reference(name)),
                }
            }
        })
    }
}

fn is_name(text: &str) -> bool {
    !text.starts_with(|c: char| c.is_ascii_digit())
        && house_tools::env::is_reference(&reference(text))
}

fn input_field<'a>(entry: &'a Entry, id: &str, key: &str) -> Option<&'a str> {
    let mut inputs = entry.inputs.as_array()?.iter();
    let input = inputs.find(|input| input.get("id").is_some_and(|known| known == id))?;
    input.get(key).and_then(Value::as_str).filter(|text| !text.is_empty())
}
