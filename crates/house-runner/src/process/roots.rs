// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The path guards of a service.
//!
//! The registry's own guards see only a parameter's value. Here the whole path that the program
//! gets is checked, since `{dir}/etc` with an empty `dir` is `/etc`.

use std::path::Path;

use house_tools::{Guard, GuardedPath, Invocation, ProcessTool};
use mcp_catalog::{Object, ToolResult};
use mcp_registry::{ErrorCode, Root};
use serde_json::Value;

#[derive(Debug)]
pub(super) struct Roots {
    pub(super) project: Root,
    pub(super) user: Option<Root>,
}

impl Roots {
    pub(super) fn invocation(
        &self,
        tool: &ProcessTool,
        mut arguments: Object,
    ) -> Result<Invocation, ToolResult> {
        for (name, _) in tool.guards().filter(|(_, guard)| *guard == Guard::User) {
            if let Some((value, home)) = arguments.get_mut(name).zip(self.user.as_ref()) {
                start_at(home.path(), value);
            }
        }
        let invocation = tool
            .invocation(&arguments)
            .map_err(|error| ToolResult::error(format!("invalid arguments: {error}")))?;
        for guarded in invocation.paths() {
            self.check(guarded).map_err(|why| {
                ErrorCode::PathDenied.result(format!("`{}` is refused: {why}", guarded.param))
            })?;
        }
        Ok(invocation)
    }

    fn check(&self, guarded: &GuardedPath) -> Result<(), String> {
        let root = match guarded.guard {
            Guard::Project => Some(&self.project),
            Guard::User => self.user.as_ref().filter(|_| Path::new(&guarded.path).is_absolute()),
            _ => return Err("this build does not know its guard".to_owned()),
        };
        let root = root.ok_or("it does not start at the home folder")?;
        root.resolve(&guarded.path).map(drop).map_err(|error| error.to_string())
    }
}

/// Commands run in the project's root, so a path under the home folder must be given in full.
fn start_at(home: &Path, value: &mut Value) {
    match value {
        Value::String(path) if !path.is_empty() => {
            let relative = Path::new(path).strip_prefix("~").unwrap_or(Path::new(path));
            *path = home.join(relative).to_string_lossy().into_owned();
        }
        Value::Array(paths) => paths.iter_mut().for_each(|path| start_at(home, path)),
        _ => {}
    }
}
