// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A use of a client's tool as the arguments of one call, and those arguments as the judge needs them.
//!
//! Beside the tool's own argument they hold `cwd`, `tool` and `input`, so that the owner sees the
//! whole use and an approval is tied to all of it. A line that does not run in `cwd` also has `folder`,
//! or `folder_is_unknown`.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::{Action, NativeTool, ToolUse};

/// How many files or addresses one use may name.
const MAX_ACTIONS: usize = 1000;
/// What clients call the line, the path or the address.
const ARGUMENT_KEYS: [&str; 5] = ["command", "filePath", "file_path", "path", "url"];
const UNKNOWN_FOLDER: &str = "folder_is_unknown";

/// One call of a `native` service's tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NativeCall {
    /// The line, the absolute paths, the addresses or the name. Only paths and addresses can be several.
    pub values: Vec<String>,
    /// The folder that the client works in.
    pub cwd: PathBuf,
    /// The folder that a line runs in, if the client has said.
    pub folder: Option<PathBuf>,
}

impl ToolUse {
    /// The tool that it is a call of, and that call's arguments.
    ///
    /// # Errors
    ///
    /// If its actions are too many, or are not one call of one tool.
    pub fn as_call(&self) -> Result<(NativeTool, Map<String, Value>), String> {
        let Some(first) = self.actions.first() else {
            return Err(format!("`{}` names nothing to act on", self.name));
        };
        if self.actions.len() > MAX_ACTIONS {
            return Err(format!("one call may name at most {MAX_ACTIONS} files or addresses"));
        }
        let (tool, _) = first.tool_and_value();
        let mut values = Vec::new();
        for (other, value) in self.actions.iter().map(Action::tool_and_value) {
            let takes_several = !matches!(tool, NativeTool::Run | NativeTool::Other);
            if other != tool || !(values.is_empty() || takes_several) {
                return Err(format!("`{}` does several things at once", self.name));
            }
            if !values.contains(&value) {
                values.push(value);
            }
        }

        let mut arguments = Map::new();
        match first {
            Action::Run { folder: None, .. } => {
                arguments.insert(UNKNOWN_FOLDER.to_owned(), json!(true));
            }
            Action::Run { folder: Some(folder), .. } if *folder != self.cwd => {
                arguments.insert("folder".to_owned(), json!(folder));
            }
            _ => {}
        }
        // The owner need not read the argument twice, and `redact` must find it in one place.
        let mut input = self.input.clone();
        if let (Some(fields), [only]) = (input.as_object_mut(), values.as_slice()) {
            fields.retain(|key, value| !ARGUMENT_KEYS.contains(&key.as_str()) || value != only);
        }
        if input != json!({}) {
            arguments.insert(NativeCall::INPUT.to_owned(), input);
        }
        let named = if let [only] = values.as_slice() { json!(only) } else { json!(values) };
        arguments.insert(tool.argument().to_owned(), named);
        arguments.insert("cwd".to_owned(), json!(self.cwd));
        arguments.insert("tool".to_owned(), json!(self.name));
        Ok((tool, arguments))
    }
}

impl Action {
    fn tool_and_value(&self) -> (NativeTool, &str) {
        match self {
            Self::Run { command, .. } => (NativeTool::Run, command),
            Self::Read { path } => (NativeTool::Read, path),
            Self::Write { path } => (NativeTool::Write, path),
            Self::Fetch { url } => (NativeTool::Fetch, url),
            Self::Other { name } => (NativeTool::Other, name),
        }
    }
}

impl NativeCall {
    /// The argument that holds the rest of the client's input.
    pub const INPUT: &str = "input";

    /// Reads the arguments of a call. Without a `cwd`, as from `explain`, the client works in `root`.
    ///
    /// # Errors
    ///
    /// If a value is blank, or is a path that clients read in different ways.
    pub fn new(
        tool: NativeTool,
        arguments: &Map<String, Value>,
        root: &Path,
    ) -> Result<Self, String> {
        let cwd = arguments.get("cwd").and_then(Value::as_str).map_or(root, Path::new);
        if !cwd.is_absolute() {
            return Err("`cwd` is not an absolute path".to_owned());
        }
        let folder = match arguments.get("folder").and_then(Value::as_str) {
            _ if arguments.contains_key(UNKNOWN_FOLDER) => None,
            Some(folder) => Some(absolute(folder, cwd)?),
            None => Some(cwd.to_owned()),
        };

        let name = tool.argument();
        let given = match arguments.get(name) {
            Some(Value::Array(items)) => items.as_slice(),
            Some(one) => std::slice::from_ref(one),
            None => &[],
        };
        let mut values = Vec::new();
        for value in given {
            let text =
                value.as_str().filter(|text| !text.trim().is_empty() && !text.contains('\0'));
            let text = text.ok_or_else(|| format!("`{name}` is blank or holds a NUL"))?;
            values.push(match tool {
                NativeTool::Read | NativeTool::Write => absolute(text, cwd)?.display().to_string(),
                _ => text.to_owned(),
            });
        }
        if values.is_empty() {
            return Err(format!("`{name}` is missing"));
        }
        Ok(Self { values, cwd: cwd.to_owned(), folder })
    }
}

/// One client expands `~`, and another strips `@`, quotes or spaces, or takes `\` for an escape.
fn absolute(text: &str, cwd: &Path) -> Result<PathBuf, String> {
    let may_be_stripped = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\u{feff}');
    let is_odd = text.starts_with(['~', '@'])
        || text.starts_with("file:")
        || text.starts_with(may_be_stripped)
        || text.ends_with(may_be_stripped)
        || text.contains(|c: char| c.is_control() || c == '\\');
    if is_odd {
        return Err("clients read such a path in different ways; give an absolute one, with no \
                    backslash, and no space or quote at its ends"
            .to_owned());
    }
    // This drops `.` and doubled slashes. A `..` stays, since the name before it may be a link.
    Ok(cwd.join(text).components().collect())
}
