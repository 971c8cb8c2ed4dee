// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod admission;
mod call;
mod command;
mod completions;
mod filter;
mod groups;
mod handler;
mod outcome;
mod paths;
mod prompts;
mod queue;
mod registry;
mod resources;
mod run;
mod settings;
mod table;
mod turn;
mod uri_template;
mod version;

pub use admission::Admission;
pub use call::{Call, Hold};
pub use command::{Command, RegisterError, effective_timeout};
pub use completions::Completions;
pub use groups::{Group, Grouped, SearchWords};
pub use handler::{BoxError, Handler, IntoToolResult, Json};
pub use outcome::{ErrorCode, WithHint};
pub use paths::{ConfinedPath, PathError, Root};
pub use prompts::{IntoPromptResult, Prompts};
pub use registry::{Registration, Registry};
pub use resources::{IntoResourceResult, Resources};
pub use settings::RegistryBuilder;
pub use version::{Version, VersionError};
