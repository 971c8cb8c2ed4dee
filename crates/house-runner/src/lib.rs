// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod child;
mod house;
mod process;
mod shell;

pub use child::Launcher;
#[doc(hidden)]
pub use child::sandbox_policy;
#[doc(hidden)]
pub use house::Acted;
pub use house::{HouseService, HouseView, Outage, Unanswered};
pub use process::{ProcessBuilder, ProcessService, SetupError};
pub use shell::ShellService;
#[doc(hidden)]
pub use shell::{ClientPlaces, LinePlan, LineRequest, look_at_files, real_path};
