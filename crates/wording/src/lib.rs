// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod access;
pub mod activity;
mod approval;
mod calendar;
mod difference;
pub mod parse;
mod proposal;
mod shown;
mod standing;
pub mod status;
pub mod terminal;
mod text;
pub mod time;
mod tool;

pub use access::{AccessLine, access_lines};
pub use approval::{rule_reach, rule_seconds, rule_with_end, wider_rules};
pub use calendar::Calendar;
pub use difference::{Difference, differences};
pub use proposal::Proposed;
pub use shown::{Line, Part, Shown};
pub use standing::{Standing, Tone};
pub use text::{brief, count, in_backticks};
pub use tool::{Access, capability_group, is_of_house, terms_of, tool_count, who_reaches};
