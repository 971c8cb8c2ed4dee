// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an owner declares for a `process` service.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::param::Param;
use super::template::{Piece, Template};
use crate::row::Word;
use crate::{CapabilityError, Guard, Row, SandboxSettings, Scope};

/// The keys that only a `process` service has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProcessSettings {
    /// The working directory, and the folder that `guard: project` keeps paths inside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// The first segment of the tools' capability ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// Variables for the children. Values may hold `${env:NAME}`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Confines all that the service starts.
    #[serde(with = "crate::sandbox_key", skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxSettings>,
    /// The commands, by tool name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, ProcessTool>,
    /// Adds the tool `run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<ShellSettings>,
    /// Adds the tool `propose`.
    #[serde(skip_serializing_if = "Not::not")]
    pub proposals: bool,
}

/// One command, offered as a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProcessTool {
    /// The program and its words. `{name}` stands for a parameter.
    pub argv: Vec<String>,
    /// What it does, for the model.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// A JSON Schema per parameter, which may have a `guard`. Required unless it has a default.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, Value>,
    /// It changes nothing, so it need not queue. A sandbox holds it to that.
    #[serde(skip_serializing_if = "Not::not")]
    pub read_only: bool,
    /// It may delete or overwrite.
    #[serde(skip_serializing_if = "Not::not")]
    pub destructive: bool,
    /// Repeating a call has no further effect.
    #[serde(skip_serializing_if = "Not::not")]
    pub idempotent: bool,
    /// No other call of the service overlaps it.
    #[serde(skip_serializing_if = "Not::not")]
    pub exclusive: bool,
    /// How long it may run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Hides it in this group until the group is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// Told to the model after a success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success_hint: Option<String>,
}

/// The settings of the tool `run`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ShellSettings {
    /// Prefix rules, such as `git status`, for the lines that run without asking.
    pub allow: Vec<String>,
    /// Statements about the owner's own programs, such as `labctl: subcommands status restart`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<String>,
    /// A line runs without asking, confined, unless it needs the network or plainly destroys work.
    #[serde(skip_serializing_if = "Not::not")]
    pub trust_sandbox: bool,
}

impl ProcessSettings {
    /// The name of the tool that `shell` adds.
    pub const RUN: &str = "run";
    /// The name of the tool that `proposals` adds.
    pub const PROPOSE: &str = "propose";

    /// The stated scope, or `homelab`.
    ///
    /// # Errors
    ///
    /// If it is reserved, which [`check`](Self::check) reports too.
    pub fn scope(&self) -> Result<Scope, CapabilityError> {
        self.scope.as_deref().map_or_else(|| Ok(Scope::default()), str::parse)
    }

    /// The sandbox with its defaults filled in: the root is readable, and writable unless `write`
    /// says what is.
    #[doc(hidden)]
    pub fn effective_sandbox(&self) -> Option<SandboxSettings> {
        let (mut sandbox, root) = (self.sandbox.clone()?, self.root.as_deref().unwrap_or("."));
        sandbox.write.get_or_insert_with(|| vec![root.to_owned()]);
        Some(sandbox.starting_in(Some(root)))
    }

    /// A row for each tool of the service, `run` and `propose` included. None if the scope is
    /// reserved.
    pub fn rows(&self) -> Vec<Row> {
        let Ok(scope) = self.scope() else { return Vec::new() };
        let tools = self.tools.iter().map(|(name, tool)| Row::process(name, &scope, tool));
        let run = self.shell.as_ref().map(|_| Row::command(Self::RUN, &scope, ["shell"]));
        let propose = self.proposals.then(|| Row::command(Self::PROPOSE, &scope, ["proposals"]));
        tools.chain(run).chain(propose).collect()
    }
}

impl ProcessTool {
    /// The schema of a call's arguments: the declared parameters and no others.
    pub fn input_schema(&self) -> Value {
        let properties: BTreeMap<_, _> =
            self.parameters().map(|(name, param)| (name, param.schema())).collect();
        let required = self.parameters().filter(|(_, param)| param.default().is_none());
        let required: Vec<_> = required.map(|(name, _)| name).collect();
        let mut schema =
            json!({"type": "object", "properties": properties, "additionalProperties": false});
        if let Some(schema) = schema.as_object_mut().filter(|_| !required.is_empty()) {
            schema.insert("required".to_owned(), required.into());
        }
        schema
    }

    /// The parameters that are paths, each with the root that it must stay inside.
    pub fn guards(&self) -> impl Iterator<Item = (&str, Guard)> {
        self.parameters().filter_map(|(name, param)| Some((name, param.guard()?)))
    }

    pub(crate) fn words(&self) -> Vec<Word> {
        let word = |template: Template<'_>| match template.pieces() {
            [Piece::Slot(_, param)] if param.choices().is_some() => {
                let choices = param.choices().into_iter().flatten().filter_map(Value::as_str);
                Word::OneOf(choices.map(str::to_owned).collect())
            }
            _ if template.slots().next().is_some() => Word::Open(template.literal_text()),
            _ => Word::Fixed(template.literal_text()),
        };
        self.templates().map(word).collect()
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = (&str, Param<'_>)> {
        self.params.iter().map(|(name, schema)| (name.as_str(), Param(schema)))
    }

    pub(super) fn templates(&self) -> impl Iterator<Item = Template<'_>> {
        self.argv.iter().map(|word| Template::parse(word, &self.params))
    }
}
