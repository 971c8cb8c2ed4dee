// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Commands on this machine: their settings, checks and argv.

mod check;
mod invocation;
mod operand;
mod param;
mod settings;
mod shell;
mod template;

pub use invocation::{ArgumentError, GuardedPath, Invocation};
pub use param::Guard;
pub use settings::{ProcessSettings, ProcessTool, ShellSettings};
pub use shell::{ShellLine, ShellPolicy};
