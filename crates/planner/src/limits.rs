// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Bounds on what one file may cost to read.

/// How large a file may be. The defaults are far above what 10,000 services need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of the file. 16 MiB by default.
    pub file_bytes: usize,
    /// Levels of nesting, aliases included. 64 by default.
    pub depth: usize,
    /// Keys and values that all aliases together may stand for. A million by default.
    pub alias_nodes: usize,
    /// Bytes of text that all aliases together may stand for. 64 MiB by default.
    pub alias_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 16 << 20, depth: 64, alias_nodes: 1_000_000, alias_bytes: 64 << 20 }
    }
}
