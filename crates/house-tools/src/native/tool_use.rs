// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a coding agent is about to do, in words that are the same for every client.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One use of a client's own tool, as its hook has heard of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolUse {
    /// The client's name for the tool, such as `apply_patch`.
    pub name: String,
    /// All that the model gave the tool. An approval holds only while this is unchanged.
    pub input: Value,
    /// The absolute path of the folder that the client works in. Relative paths start here.
    pub cwd: String,
    /// What all the events of this use have in common, and those of no other use. It is `None` if
    /// the client gives no such thing.
    pub id: Option<String>,
    /// Whether the client will announce this use a second time, under the same `id`.
    pub is_announced_again: bool,
    /// What the use amounts to. There is at least one action, and it runs only if all of them may.
    pub actions: Vec<Action>,
}

/// A call of one of a `native` service's tools.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Runs a shell line.
    Run {
        /// The line.
        command: String,
        /// The folder that it runs in, or `None` if the client does not tell its hooks.
        folder: Option<String>,
    },
    /// Reads a file, or lists or searches a folder.
    Read {
        /// The file or folder.
        path: String,
    },
    /// Creates, changes, moves or deletes a file.
    Write {
        /// The file.
        path: String,
    },
    /// Fetches an address.
    Fetch {
        /// The address.
        url: String,
    },
    /// Uses a tool that Housekey does not know.
    Other {
        /// The client's name for it.
        name: String,
    },
}
