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
#[doc(hidden)]
pub use house::Plan;
pub use house::{
    Action, ActionError, Entity, House, HouseSettings, HouseTool, Target, check_ca_file,
};
#[doc(hidden)]
pub use house::{History, Sight, ToolWords, check_house_roles, picks_by_place};
pub use native::NativeSettings;
pub use process::{
    ArgumentError, Guard, GuardedPath, Invocation, ProcessSettings, ProcessTool, ShellLine,
    ShellPolicy, ShellSettings,
};
pub use row::{EntityTraits, Row};
pub use sandbox::SandboxSettings;
#[doc(hidden)]
pub use sandbox::sandbox_key;
