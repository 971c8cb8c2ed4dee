// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What an owner declares under `sandbox`, for a `process` or `stdio` service.

use std::ops::Not;
use std::path::{Component, Path};

use authority::Problem;
use serde::{Deserialize, Serialize};

/// What a service's processes may reach, beside the system's folders and those on `PATH`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "`true`, or a mapping")]
#[non_exhaustive]
pub struct SandboxSettings {
    /// What they may change. By default a `process` service's root, and nothing for a `stdio` one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write: Option<Vec<String>>,
    /// What they may read and run, beside `write` and the folder that they start in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// Whether they may open IP sockets.
    #[serde(skip_serializing_if = "Not::not")]
    pub network: bool,
    /// Whether they may reach Unix sockets.
    #[serde(skip_serializing_if = "Not::not")]
    pub sockets: bool,
}

impl SandboxSettings {
    /// The paths under `write`.
    #[doc(hidden)]
    pub fn writable(&self) -> &[String] {
        self.write.as_deref().unwrap_or_default()
    }

    /// The same, with `folder` among the readable paths.
    #[doc(hidden)]
    #[must_use]
    pub fn starting_in(mut self, folder: Option<&str>) -> Self {
        let is_new = |folder: &&str| !self.writable().iter().chain(&self.read).any(|p| p == folder);
        let folder = folder.filter(is_new).map(str::to_owned);
        self.read.splice(..0, folder);
        self
    }

    /// What this allows and `old` does not, each in words such as `write /srv/www`. Paths are
    /// compared as they are written.
    #[doc(hidden)]
    pub fn gains_over(&self, old: &Self) -> Vec<String> {
        let was_writable = |path: &str| old.writable().iter().any(|old| is_within(path, old));
        let was_readable = |path: &str| old.read.iter().any(|old| is_within(path, old));
        let write = self.writable().iter().filter(|path| !was_writable(path));
        let read = self.read.iter().filter(|path| !was_writable(path) && !was_readable(path));
        let mut gains: Vec<_> = write.map(|path| format!("write {path}")).collect();
        gains.extend(read.map(|path| format!("read {path}")));
        if self.network && !old.network {
            gains.push("the network".to_owned());
        }
        if self.sockets && !old.sockets {
            gains.push("Unix sockets".to_owned());
        }
        gains
    }

    /// Everything that is wrong or doubtful. Paths start at `sandbox`.
    #[doc(hidden)]
    pub fn check(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (key, paths) in [("write", self.writable()), ("read", &self.read)] {
            for (index, path) in paths.iter().enumerate() {
                problems.extend(check_path(path).map(|it| it.at(["sandbox", key]).at([index])));
            }
        }
        if self.sockets {
            let message = "a Unix socket can lead out of the sandbox";
            let help = "Docker, D-Bus and an SSH agent do for a command what it cannot do itself";
            problems.push(Problem::warning(message).help(help).at(["sandbox", "sockets"]));
        }
        problems
    }
}

fn check_path(path: &str) -> Option<Problem> {
    if path.is_empty() || path.contains('\0') {
        return Some(Problem::error("this is not a path"));
    }
    (path.contains('*') || path.contains("${")).then(|| {
        Problem::warning("a path of the sandbox is taken as it is written")
            .help("name a folder, with no glob or variable: all that is in it counts")
    })
}

fn is_within(path: &str, folder: &str) -> bool {
    let rest = Path::new(path).strip_prefix(folder);
    rest.is_ok_and(|rest| rest.components().all(|part| part != Component::ParentDir))
}

/// The value of the key `sandbox`, for serde's `with`: `true` stands for every default.
#[doc(hidden)]
pub mod sandbox_key {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use serde_json::Value;

    use super::SandboxSettings;

    pub fn serialize<S: Serializer>(
        sandbox: &Option<SandboxSettings>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        match sandbox {
            Some(settings) if *settings != SandboxSettings::default() => {
                settings.serialize(serializer)
            }
            _ => serializer.serialize_bool(sandbox.is_some()),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<SandboxSettings>, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Bool(is_on) => Ok(is_on.then(SandboxSettings::default)),
            // serde would take a list for the fields in their order.
            Value::Array(_) => Err(D::Error::custom("expected `true`, or a mapping")),
            other => SandboxSettings::deserialize(other).map(Some).map_err(D::Error::custom),
        }
    }
}
