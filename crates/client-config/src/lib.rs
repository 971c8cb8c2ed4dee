// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]
#![expect(missing_debug_implementations, reason = "a client's file and its parts hold secrets")]

mod client;
mod edit;
mod entries;
mod import;
mod text_file;

pub use client::{Client, ClientFile};
pub use edit::{ENTRY_NAME, Launch, with_housekey};
pub use entries::{Entry, entries};
pub use import::{Draft, Import, Question, READER, Skipped, ToolCount};
pub use text_file::{TextFile, without_bom};
