// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

#![doc = include_str!("../README.md")]

#[cfg(unix)]
mod command;
mod environment;
#[cfg(unix)]
mod keeper;
#[cfg(unix)]
mod mark;
#[cfg(unix)]
mod members;
#[cfg(unix)]
mod open_files;
#[cfg_attr(not(unix), path = "server_without_unix.rs")]
mod server;
mod stopped;

#[cfg(unix)]
pub use command::CommandTree;
pub use environment::clean_environment;
#[cfg(unix)]
pub use open_files::keep_open_files_limit_for_children;
pub use server::ServerTree;
pub use stopped::is_stopped;

/// The id of a child that has not been reaped yet.
#[cfg(unix)]
fn pid_of(child: &tokio::process::Child) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(child.id()?.try_into().ok()?)
}
