// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Path guards: a parameter must name a place inside a root.

mod confined;
#[cfg_attr(unix, path = "folder_unix.rs")]
#[cfg_attr(not(unix), path = "folder_other.rs")]
mod folder;
mod root;

use std::collections::BTreeMap;

use mcp_catalog::Object;
use serde_json::Value;

pub use confined::ConfinedPath;
pub use root::{PathError, Root};

/// The places that a call's guarded parameters name, by parameter.
pub(crate) type Checked = BTreeMap<String, Vec<ConfinedPath>>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum RootName {
    Project,
    User,
}

#[derive(Debug, Default)]
pub(crate) struct Roots {
    pub(crate) project: Option<Root>,
    pub(crate) user: Option<Root>,
}

impl RootName {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::User => "user",
        }
    }
}

impl Roots {
    pub(crate) fn get(&self, name: RootName) -> Option<&Root> {
        match name {
            RootName::Project => self.project.as_ref(),
            RootName::User => self.user.as_ref(),
        }
    }

    /// Resolves every guarded parameter, or says which one fails and why.
    pub(crate) fn check(
        &self,
        guards: &BTreeMap<String, RootName>,
        arguments: &Object,
    ) -> Result<Checked, String> {
        let mut checked = Checked::new();
        for (parameter, &root) in guards {
            let (values, is_array) = match arguments.get(parameter) {
                Some(Value::Array(values)) => (values.as_slice(), true),
                Some(value) => (std::slice::from_ref(value), false),
                None => continue,
            };
            let places = values.iter().enumerate().filter_map(|(index, value)| {
                let refuse = |problem| {
                    let index = if is_array { format!(".{index}") } else { String::new() };
                    let root = root.as_str();
                    format!("`{parameter}{index}` is not an allowed {root} path: {problem}")
                };
                self.resolve(root, value).map_err(refuse).transpose()
            });
            checked.insert(parameter.clone(), places.collect::<Result<_, _>>()?);
        }
        Ok(checked)
    }

    fn resolve(&self, root: RootName, value: &Value) -> Result<Option<ConfinedPath>, PathError> {
        match value {
            Value::Null => Ok(None),
            Value::String(text) if text.is_empty() => Ok(None),
            Value::String(text) => {
                self.get(root).ok_or(PathError::Outside)?.resolve(text).map(Some)
            }
            _ => Err(PathError::Malformed),
        }
    }
}
