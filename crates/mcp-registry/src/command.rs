// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A command's contract, stated in one chain.

use std::collections::BTreeMap;
use std::time::Duration;

use mcp_catalog::{Hint, Object, Schema, SpecError, ToolSpec};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::paths::RootName;
use crate::queue::Access;
use crate::version::VersionRange;
use crate::{Group, Version};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MIN_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_TIMEOUT: Duration = Duration::from_secs(300);
/// As good as none, and still a time that every clock can hold.
const MAX_LONG_TIMEOUT: Duration = Duration::from_hours(24 * 365);
const CUT_TIMEOUT: &str = "its timeout is cut";

/// A command's name and options. A [`Registry`](crate::Registry) enforces every one.
///
/// Without options a command is a mutation: it waits its turn, needs the host's context, has 30
/// seconds, and finishes even if the client cancels.
///
/// It serialises to one object of its options, without the name and without those that are unset.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Command {
    pub(crate) name: String,
    title: Option<String>,
    description: Option<String>,
    needs_description: bool,
    pub(crate) input_schema: Option<Value>,
    pub(crate) output_schema: Option<Value>,
    hints: Vec<(Hint, bool)>,
    timeout: Option<Duration>,
    is_timeout_long: bool,
    exclusive: bool,
    pub(crate) cancellable: bool,
    pub(crate) task: Option<TaskSupport>,
    pub(crate) context_independent: bool,
    pub(crate) versions: VersionRange,
    pub(crate) group: Option<Group>,
    pub(crate) success_hint: Option<String>,
    pub(crate) guards: BTreeMap<String, RootName>,
    warnings: Vec<String>,
}

/// What happens to a call of a task command when the client or the server has no tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TaskSupport {
    /// It is an ordinary call.
    Optional,
    /// It is refused.
    Required,
}

/// Why something could not be registered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegisterError {
    /// The name or URI is taken.
    #[error("`{0}` is already registered")]
    Duplicate(String),
    /// This command claims both hints.
    #[error("`{0}` cannot be both read-only and destructive")]
    ReadOnlyAndDestructive(String),
    /// This extension command has no description.
    #[error("the extension command `{0}` needs a description")]
    MissingDescription(String),
    /// No version lies within the bounds.
    #[error("`{name}` has the minimum host version {min}, above its maximum {max}")]
    InvertedVersions {
        /// The command.
        name: String,
        /// Its lower bound.
        min: Version,
        /// Its upper bound.
        max: Version,
    },
    /// A guard names a root that the registry was not given.
    #[error("`{name}` guards `{parameter}` with the {root} root, but the registry has none")]
    MissingRoot {
        /// The command.
        name: String,
        /// The guarded parameter.
        parameter: String,
        /// `project` or `user`.
        root: &'static str,
    },
    /// A guard names a parameter that the schema lacks, so it would guard nothing.
    #[error("`{name}` guards `{parameter}`, which is not among its schema's properties")]
    UnknownParameter {
        /// The command.
        name: String,
        /// The guarded parameter.
        parameter: String,
    },
    /// This command would put groups beside a command named as one of their two tools.
    #[error(
        "cannot add `{0}`: a registry with groups keeps the names `find_tools` and `call_tool`"
    )]
    ReservedName(String),
    /// The name or a schema cannot be served.
    #[error("`{name}`: {problem}")]
    Spec {
        /// The command.
        name: String,
        /// What is wrong.
        problem: SpecError,
    },
    /// A resource template cannot be matched against URIs.
    #[error("the template `{template}` {problem}")]
    Template {
        /// The template.
        template: String,
        /// What is wrong.
        problem: &'static str,
    },
}

/// The time that a command gets when it asks for `wanted`: 30 s if that is unset or zero, and
/// otherwise from 1 to 300 s.
pub fn effective_timeout(wanted: Option<Duration>) -> Duration {
    wanted
        .filter(|time| !time.is_zero())
        .map_or(DEFAULT_TIMEOUT, |time| time.clamp(MIN_TIMEOUT, MAX_TIMEOUT))
}

impl Command {
    /// A command that clients call as `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// A command from an extension of the host. It is refused if its description is blank.
    pub fn extension(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self { needs_description: true, ..Self::new(name) }.description(description)
    }

    /// A name for people.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: unless_blank(title), ..self }
    }

    /// What the command does, for the model.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: unless_blank(description), ..self }
    }

    /// The JSON Schema of the arguments, instead of the one derived from the handler.
    pub fn input_schema(self, schema: Value) -> Self {
        Self { input_schema: Some(schema), ..self }
    }

    /// The JSON Schema of the structured result, instead of the one derived from the handler.
    pub fn output_schema(self, schema: Value) -> Self {
        Self { output_schema: Some(schema), ..self }
    }

    /// It changes nothing, so it passes the queue, and is dropped if the client cancels.
    pub fn read_only(self) -> Self {
        self.hint(Hint::ReadOnly, true)
    }

    /// It may delete or overwrite.
    pub fn destructive(self) -> Self {
        self.hint(Hint::Destructive, true)
    }

    /// Repeating a call has no further effect.
    pub fn idempotent(self) -> Self {
        self.hint(Hint::Idempotent, true)
    }

    /// States any hint, either way. Clients assume the worst of a hint that is left unstated.
    pub fn hint(mut self, hint: Hint, value: bool) -> Self {
        self.hints.retain(|(stated, _)| *stated != hint);
        self.hints.push((hint, value));
        self
    }

    /// How long it may run, not counting the queue. See [`effective_timeout`].
    ///
    /// More than 300 s is cut to that, with a [warning](Self::warnings), unless the command is a
    /// [`task`](Self::task). For more, use [`long_timeout`](Self::long_timeout).
    pub fn timeout(self, timeout: Duration) -> Self {
        let timeout = Some(timeout).filter(|time| !time.is_zero());
        Self { timeout, is_timeout_long: false, ..self }.with_timeout_warning()
    }

    /// Like [`timeout`](Self::timeout), but up to a year. Many clients give up on a request after a
    /// few minutes, so consider [`task`](Self::task) too.
    pub fn long_timeout(self, timeout: Duration) -> Self {
        Self { is_timeout_long: true, ..self.timeout(timeout) }.with_timeout_warning()
    }

    /// No other call overlaps it, not even a read.
    pub fn exclusive(self) -> Self {
        Self { exclusive: true, ..self }
    }

    /// The handler watches `call.cancellation()` and stops by itself. The client's cancellation
    /// and the deadline both raise that signal.
    pub fn cancellable(self) -> Self {
        Self { cancellable: true, ..self }
    }

    /// Each call becomes an MCP task as it arrives, so the client polls for its result. If the
    /// client or the server has no tasks, it is an ordinary call. The [`timeout`](Self::timeout) holds
    /// either way. It is still 30 s by default, and may be over 300 s.
    ///
    /// To become a task later or only sometimes, leave this out and use `call.start_task()`.
    pub fn task(self) -> Self {
        Self { task: Some(TaskSupport::Optional), ..self }.with_timeout_warning()
    }

    /// Like [`task`](Self::task), but a call that cannot become one is refused.
    pub fn task_only(self) -> Self {
        Self { task: Some(TaskSupport::Required), ..self }.with_timeout_warning()
    }

    /// It runs even when the host has no active context.
    pub fn context_independent(self) -> Self {
        Self { context_independent: true, ..self }
    }

    /// The oldest host that it works on, as `major.minor[.patch]`. Other text warns and is ignored.
    pub fn min_host_version(mut self, version: &str) -> Self {
        self.versions.min = self.bound("minimum", version).or(self.versions.min);
        self
    }

    /// The newest host that it works on. Without a patch, that takes in every patch.
    pub fn max_host_version(mut self, version: &str) -> Self {
        self.versions.max = self.bound("maximum", version).or(self.versions.max);
        self
    }

    /// Hides it from `tools/list`, to be found with `find_tools`. A blank name is no group.
    pub fn group(self, group: impl Into<Group>) -> Self {
        Self { group: Some(group.into()).filter(|group| !group.name().trim().is_empty()), ..self }
    }

    /// Advice for the model, added to each successful result that has none of its own.
    pub fn success_hint(self, hint: impl Into<String>) -> Self {
        Self { success_hint: unless_blank(hint), ..self }
    }

    /// The path in `parameter`, or each in an array, must stay inside the project root.
    pub fn guard_project_path(mut self, parameter: impl Into<String>) -> Self {
        self.guards.insert(parameter.into(), RootName::Project);
        self
    }

    /// The path in `parameter`, or each in an array, must stay inside the user root.
    pub fn guard_user_path(mut self, parameter: impl Into<String>) -> Self {
        self.guards.insert(parameter.into(), RootName::User);
        self
    }

    /// The name that clients call.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The options that were ignored or cut, and why. Registering logs them through `tracing`.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The options as one object. The timeout is the one that is enforced.
    pub fn metadata(&self) -> Object {
        let flag = |is_set: bool| is_set.then_some(true);
        let guards: Object =
            self.guards.iter().map(|(key, root)| (key.clone(), root.as_str().into())).collect();
        let options = [
            ("title", json!(self.title)),
            ("description", json!(self.description)),
            ("inputSchema", self.input_schema.clone().into()),
            ("outputSchema", self.output_schema.clone().into()),
            ("readOnly", json!(self.stated(Hint::ReadOnly))),
            ("destructive", json!(self.stated(Hint::Destructive))),
            ("idempotent", json!(self.stated(Hint::Idempotent))),
            ("openWorld", json!(self.stated(Hint::OpenWorld))),
            ("timeoutMs", json!(self.timeout.map(|_| self.time_allowed().as_millis()))),
            ("exclusive", json!(flag(self.exclusive))),
            ("cancellable", json!(flag(self.cancellable))),
            ("task", json!(self.task)),
            ("contextIndependent", json!(flag(self.context_independent))),
            ("minHostVersion", json!(self.versions.min.map(|bound| bound.to_string()))),
            ("maxHostVersion", json!(self.versions.max.map(|bound| bound.to_string()))),
            ("group", json!(self.group)),
            ("successHint", json!(self.success_hint)),
            ("pathGuards", json!(Some(guards).filter(|guards| !guards.is_empty()))),
        ];
        let with_values = options.into_iter().filter(|(_, value)| !value.is_null());
        with_values.map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.stated(Hint::ReadOnly) == Some(true)
    }

    pub(crate) fn access(&self) -> Access {
        match (self.exclusive, self.is_read_only()) {
            (true, _) => Access::Exclusive,
            (false, true) => Access::Read,
            (false, false) => Access::Mutation,
        }
    }

    pub(crate) fn time_allowed(&self) -> Duration {
        match self.timeout {
            Some(wanted) if self.is_timeout_long || self.task.is_some() => {
                wanted.clamp(MIN_TIMEOUT, MAX_LONG_TIMEOUT)
            }
            wanted => effective_timeout(wanted),
        }
    }

    /// Refuses options that contradict each other.
    pub(crate) fn check(&self) -> Result<(), RegisterError> {
        let name = self.name.clone();
        if self.is_read_only() && self.stated(Hint::Destructive) == Some(true) {
            return Err(RegisterError::ReadOnlyAndDestructive(name));
        }
        if self.needs_description && self.description.is_none() {
            return Err(RegisterError::MissingDescription(name));
        }
        if let Some((min, max)) = self.versions.inverted() {
            return Err(RegisterError::InvertedVersions { name, min, max });
        }
        let properties = self.input_schema.as_ref().and_then(|schema| schema.get("properties"));
        let is_unknown = |key: &&String| properties.is_some_and(|known| known.get(key).is_none());
        match self.guards.keys().find(is_unknown) {
            Some(key) => Err(RegisterError::UnknownParameter { name, parameter: key.clone() }),
            None => Ok(()),
        }
    }

    /// What clients are told of the command.
    ///
    /// # Errors
    ///
    /// If the name is empty or a schema cannot be served.
    pub fn spec(&self) -> Result<ToolSpec, SpecError> {
        let input = self.input_schema.clone().unwrap_or_else(|| json!({"type": "object"}));
        let mut spec = ToolSpec::new(&self.name, input)?;
        if let Some(schema) = &self.output_schema {
            spec = spec.with_output_schema(Schema::new(schema.clone())?);
        }
        if let Some(title) = &self.title {
            spec = spec.with_title(title);
        }
        if let Some(description) = &self.description {
            spec = spec.with_description(description);
        }
        if let Some(group) = &self.group {
            spec = spec.with_attachment(group.clone());
        }
        for &(hint, value) in &self.hints {
            spec = spec.with_hint(hint, value);
        }
        Ok(spec)
    }

    /// Options come in any order, so each that bears on the timeout works the warning out again.
    fn with_timeout_warning(mut self) -> Self {
        self.warnings.retain(|warning| !warning.starts_with(CUT_TIMEOUT));
        if let Some(wanted) = self.timeout.filter(|wanted| *wanted > self.time_allowed()) {
            let (wanted, allowed) = (wanted.as_secs_f64(), self.time_allowed().as_secs());
            self.warnings.push(format!("{CUT_TIMEOUT} from {wanted} s to {allowed} s"));
        }
        self
    }

    fn stated(&self, hint: Hint) -> Option<bool> {
        self.hints.iter().find(|(stated, _)| *stated == hint).map(|(_, value)| *value)
    }

    fn bound(&mut self, which: &str, text: &str) -> Option<Version> {
        let warn =
            |error| self.warnings.push(format!("its {which} host version is ignored: {error}"));
        text.parse().map_err(warn).ok()
    }
}

impl From<&str> for Command {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl Serialize for Command {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.metadata().serialize(serializer)
    }
}

fn unless_blank(text: impl Into<String>) -> Option<String> {
    Some(text.into()).filter(|text| !text.trim().is_empty())
}
