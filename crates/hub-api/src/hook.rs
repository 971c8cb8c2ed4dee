// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a client's hook tells the hub.

use std::path::PathBuf;

use house_tools::native::ToolUse;
use serde::{Deserialize, Serialize};

/// One event of one use of a client's own tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookEvent {
    /// The `native` service. Without it, the account's grants and the client's folder choose one.
    pub service: Option<String>,
    /// What the client is doing.
    pub tool_use: ToolUse,
    /// How far it has come.
    pub stage: HookStage,
}

/// How far a use of a tool has come.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum HookStage {
    /// The client waits to hear whether it may go on.
    Before(HookSetting),
    /// The tool has run.
    After {
        /// Whether the client says that it failed.
        has_failed: bool,
    },
}

/// What only the hook's own process knows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookSetting {
    /// How long a call that asks is held.
    pub wait_ms: u64,
    /// Housekey's program.
    pub own_files: Vec<PathBuf>,
    /// The clients' settings that a variable has moved from their usual places.
    pub moved_settings: Vec<PathBuf>,
}
