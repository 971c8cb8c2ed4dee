// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The registry, through its public interface.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "test helpers fail by panicking")]

mod callers;
mod deadlines;
mod errors;
mod groups;
mod handlers;
mod options;
#[cfg(unix)]
mod paths;
mod prompts_and_resources;
mod queue;
mod spans;
mod support;
mod turns;
