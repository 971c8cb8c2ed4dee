// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]
#![expect(missing_debug_implementations, reason = "a client's file and its parts hold secrets")]

mod change;
mod client;
mod dialect;
mod disconnect;
mod edit;
mod entries;
pub mod hook;
mod import;
mod launch;
mod remove;
mod replacement;
mod restrictions;
mod text_file;
mod token;

pub use change::Change;
pub use client::{Client, ClientFile};
pub use disconnect::{disconnect, disconnect_advice};
pub use edit::{ENTRY_NAME, with_housekey, with_line_ends_of};
pub use entries::{Entry, entries};
pub use import::{Draft, ENABLED, Import, Question, READER, Skipped, ToolCount};
pub use launch::Launch;
pub use remove::without;
pub use replacement::Replacement;
pub use text_file::{Backup, TextFile, without_bom};
