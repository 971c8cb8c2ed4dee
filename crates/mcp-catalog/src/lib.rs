// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

#[macro_use]
mod object;

mod cancellation;
mod causes;
mod changes;
mod completion;
mod content;
mod context;
mod convert;
mod dispatch;
mod error;
mod gateway;
#[cfg(feature = "validation")]
mod metered;
mod prompt;
mod question;
mod report;
mod resource;
mod schema;
mod tool_list;
mod tool_reader;
mod tool_result;
mod tool_spec;
#[cfg_attr(not(feature = "validation"), path = "without_validation.rs")]
mod validator;

pub use cancellation::Cancellation;
pub use changes::{Change, Changes, Listening};
pub use completion::{Completer, Completion, CompletionRequest, CompletionTarget};
pub use content::Content;
pub use context::{Context, Peer};
pub use dispatch::{Dispatch, Refusal, ToolCall, ToolCatalog, call_tool};
pub use error::{Error, ErrorKind};
pub use object::Object;
pub use prompt::{Prompt, PromptArgument, PromptCatalog, PromptMessage, PromptResult};
pub use question::{Answer, Question};
pub use report::{LogLevel, LogMessage, Progress};
pub use resource::{
    CacheHint, Resource, ResourceCatalog, ResourceContents, ResourceResult, ResourceTemplate,
};
pub use schema::{Mismatch, Schema};
pub use tool_list::ToolList;
pub use tool_result::ToolResult;
pub use tool_spec::{Hint, SpecError, ToolSpec};

/// For Housekey's own crates only. Any release may change or remove what is here.
#[doc(hidden)]
pub mod internal {
    pub use crate::causes::{causes, with_causes};
    pub use crate::context::{Answers, Watcher, watcher};
    pub use crate::gateway::{Gateway, Reachable};
    pub use crate::tool_reader::ToolReader;
}

/// A boxed `Send` future, for the traits that must work as `dyn`.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
