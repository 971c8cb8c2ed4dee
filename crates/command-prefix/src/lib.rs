// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod cover;
mod effect;
mod hazard;
mod invocation;
mod parse;
mod programs;
mod refusal;
mod rule;
mod script;
mod sed;
mod suggest;
mod target;
mod wrapper;

pub use programs::{Programs, StatementError};
pub use refusal::Refusal;
pub use rule::Rule;
pub use script::{Command, Condition, Pipeline, Redirect, Script, Shell, Stream, Word};
pub use suggest::Suggestion;
