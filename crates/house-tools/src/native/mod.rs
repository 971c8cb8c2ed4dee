// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools of a `native` service, which stand for a coding agent's own.

mod tool_use;

pub use tool_use::{Action, ToolUse};
