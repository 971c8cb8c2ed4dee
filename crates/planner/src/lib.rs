// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod add;
mod config;
mod diagnostic;
mod excerpt;
mod export;
mod grammar;
mod learned;
mod limits;
mod locate;
mod plan;
mod read;
mod review;
mod roles;
mod schema;
mod source;
mod step;
mod yaml;

pub use config::Config;
pub use diagnostic::{Diagnostic, ParseError};
pub use export::{export, export_with_comments};
pub use house_model::{Change, State};
#[doc(hidden)]
pub use learned::RuleFragment;
pub use limits::Limits;
pub use plan::{Plan, plan};
pub use roles::parse_roles;
pub use schema::json_schema;
pub use step::Step;
