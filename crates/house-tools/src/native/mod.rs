// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools of a `native` service, which stand for a coding agent's own.

mod arguments;
mod protected;
mod settings;
mod tool;
mod tool_use;

pub use arguments::NativeCall;
pub use protected::{
    SETTINGS, SYSTEM_SETTINGS, is_in_git_folder, is_in_settings, is_own_file, is_work_inside,
};
pub use settings::NativeSettings;
pub use tool::NativeTool;
pub use tool_use::{Action, ToolUse};
