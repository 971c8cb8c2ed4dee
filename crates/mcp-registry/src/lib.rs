// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod call;
mod command;
mod groups;
mod handler;
mod outcome;
mod paths;
mod queue;
mod registry;
mod run;
mod settings;
mod version;

pub use call::{Call, Hold};
pub use command::{Command, RegisterError, effective_timeout};
pub use groups::{Group, Grouped};
pub use handler::{BoxError, Handler, IntoToolResult, Json};
pub use outcome::{ErrorCode, WithHint};
pub use paths::{ConfinedPath, PathError, Root};
pub use registry::{Registration, Registry};
pub use settings::RegistryBuilder;
pub use version::{Version, VersionError};
