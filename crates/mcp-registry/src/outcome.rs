// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the registry writes into results: error codes and hints.

use std::fmt;

use mcp_catalog::{Content, ToolResult};
use serde_json::json;

const ERROR_KEY: &str = "housekey/error";
const HINT_KEY: &str = "housekey/hint";

/// Why the registry ended a call. The code starts the result's text, and is in its `_meta` as
/// `{"housekey/error": {"code": ..}}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorCode {
    /// The handler ran past its deadline. A mutation may have acted.
    Timeout,
    /// The queue was full. Nothing ran.
    Busy,
    /// The host had no active context. Nothing ran.
    NoContext,
    /// A guarded path left its root. Nothing ran.
    PathDenied,
}

impl ErrorCode {
    /// The code that `result` carries.
    pub fn of(result: &ToolResult) -> Option<Self> {
        let code = result.meta(ERROR_KEY)?.get("code")?.as_str()?;
        let all = [Self::Timeout, Self::Busy, Self::NoContext, Self::PathDenied];
        all.into_iter().find(|known| known.as_str() == code)
    }

    /// The code as clients see it, such as `PATH_DENIED`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Timeout => "TIMEOUT",
            Self::Busy => "BUSY",
            Self::NoContext => "NO_CONTEXT",
            Self::PathDenied => "PATH_DENIED",
        }
    }

    /// A failed result with this code.
    pub fn result(self, message: impl fmt::Display) -> ToolResult {
        ToolResult::error(format!("{self}: {message}"))
            .with_meta(ERROR_KEY, json!({"code": self.as_str()}))
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// Lets a handler give a hint of its own, in place of its command's.
pub trait WithHint {
    /// Adds advice for the model as a last text block, and as `housekey/hint` in `_meta`.
    #[must_use]
    fn with_hint(self, hint: &str) -> Self;
}

impl WithHint for ToolResult {
    fn with_hint(self, hint: &str) -> Self {
        self.with_content(Content::text(format!("Hint: {hint}"))).with_meta(HINT_KEY, hint)
    }
}

/// Adds the command's hint, unless the call failed or the handler gave one.
pub(crate) fn with_success_hint(result: ToolResult, hint: &str) -> ToolResult {
    let structured = result.structured_content().and_then(|content| content.get("hint"));
    let has_own = result.meta(HINT_KEY).or(structured).is_some_and(|own| own.is_string());
    if has_own || result.is_error() { result } else { result.with_hint(hint) }
}
