// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The failure of a request, as opposed to the failure of a tool.

use serde_json::{Value, json};

/// Why a request has no result. A server turns it into the JSON-RPC error of the peer's revision.
///
/// A tool that ran and failed is not an `Error`: return [`ToolResult::error`](crate::ToolResult::error),
/// which the model can read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq)]
struct Details {
    kind: ErrorKind,
    message: String,
    data: Option<Value>,
}

/// What an [`Error`] is about. The code on the wire depends on this and on the revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The catalog has no such tool for this caller.
    UnknownTool,
    /// A tool's arguments do not fit its schema. Since 2025-11-25 this is sent as a tool result.
    InvalidArguments,
    /// Anything else that is wrong with the request's parameters.
    InvalidParams,
    /// There is no such resource for this caller.
    UnknownResource,
    /// The client did not declare that it can answer a [`Question`](crate::Question).
    MissingCapability,
    /// No failure: the round ends here, and the client will repeat the request with its answers.
    /// Pass it up unchanged.
    InputRequired,
    /// The request was cancelled.
    Cancelled,
    /// The server or its host is at fault.
    Internal,
    /// An error with exactly this code, such as one relayed from another server.
    Code(i64),
}

impl Error {
    /// An error of any kind. The message reaches the client.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), data: None }))
    }

    /// The catalog has no tool called `name`.
    pub fn unknown_tool(name: &str) -> Self {
        Self::new(ErrorKind::UnknownTool, format!("no tool named `{name:.256}`"))
    }

    /// The catalog has no prompt called `name`.
    pub fn unknown_prompt(name: &str) -> Self {
        Self::invalid_params(format!("no prompt named `{name:.256}`"))
    }

    /// The catalog has no resource at `uri`.
    pub fn unknown_resource(uri: &str) -> Self {
        Self::new(ErrorKind::UnknownResource, format!("no resource at `{uri:.256}`"))
            .with_data(json!({"uri": uri}))
    }

    /// A tool cannot take these arguments. The message should name the field.
    pub fn invalid_arguments(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArguments, message)
    }

    /// The request's parameters are wrong.
    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidParams, message)
    }

    /// The client lacks `required`, a capabilities object such as `{"elicitation": {}}`.
    pub fn missing_capability(required: Value) -> Self {
        let message = format!("the client did not declare the capability {required}");
        Self::new(ErrorKind::MissingCapability, message)
            .with_data(json!({"requiredCapabilities": required}))
    }

    /// The request was cancelled.
    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the request was cancelled")
    }

    /// The host is at fault.
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// Sets the JSON-RPC error's `data`.
    #[must_use]
    pub fn with_data(mut self, data: Value) -> Self {
        self.0.data = Some(data);
        self
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The text for the client.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The JSON-RPC error's `data`.
    pub fn data(&self) -> Option<&Value> {
        self.0.data.as_ref()
    }
}
