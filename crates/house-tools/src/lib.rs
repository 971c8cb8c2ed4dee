// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

mod capability;
pub mod env;
mod house;
#[doc(hidden)]
pub mod native;
mod process;
mod row;
mod sandbox;

pub use capability::{CapabilityError, CapabilityId, CapabilityPattern, Scope, group_by_domain};
pub use house::{Action, ActionError, Entity, House, HouseSettings, HouseTool, Target};
#[doc(hidden)]
pub use house::{
    History, Plan, Sight, ToolWords, check_ca_file, check_house_roles, picks_by_place,
};
pub use native::NativeSettings;
pub use process::{
    ArgumentError, Guard, GuardedPath, Invocation, ProcessSettings, ProcessTool, ShellLine,
    ShellPolicy, ShellSettings,
};
pub use row::{EntityTraits, Row};
pub use sandbox::SandboxSettings;
#[doc(hidden)]
pub use sandbox::sandbox_key;
