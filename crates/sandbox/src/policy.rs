// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a confined process may reach.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fmt};

use crate::{Error, system};

/// Programs, libraries, settings, and what the kernel says of itself. `/etc/resolv.conf` is often a
/// link into `/run`. `/opt`, `/var` and `/srv` are left out, since programs keep their data there.
const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/etc/resolv.conf",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/proc",
    "/sbin",
    "/sys",
    "/usr",
];
/// No terminal is among them.
const DEVICES: &[&str] = &["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];
/// In the home folder. Not all of `.config/git`, where git may store credentials.
const GIT_CONFIG: &[&str] =
    &[".config/git/attributes", ".config/git/config", ".config/git/ignore", ".gitconfig"];

/// What a confined process may reach, beside the system's folders and a few harmless devices.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The files and folders that it may change, read and run. Each must exist.
    pub write: Vec<PathBuf>,
    /// Those that it may read and run. One that does not exist is passed over.
    pub read: Vec<PathBuf>,
    /// Its `PATH`. It may read the absolute folders there.
    pub search_path: OsString,
    /// Its home folder, of which it may read git's config alone.
    pub home: Option<PathBuf>,
    /// What must not be readable. Landlock cannot subtract, so a policy that reaches one is refused.
    pub hidden: Vec<PathBuf>,
    /// What other sandboxes may change. As in `write`, no link there is followed.
    pub changeable: ChangeablePaths,
    /// Whether it may open IP sockets.
    pub network: bool,
    /// Whether it may open Unix sockets.
    pub sockets: bool,
}

/// The paths that any of a host's sandboxes may change. Clones share the list, so a sandbox that
/// is in use learns of one that is added later.
#[derive(Clone, Debug, Default)]
pub struct ChangeablePaths(Arc<Mutex<Vec<PathBuf>>>);

impl ChangeablePaths {
    /// Replaces the list.
    pub fn set(&self, paths: Vec<PathBuf>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = paths;
    }

    /// The list as it is now.
    pub fn get(&self) -> Vec<PathBuf> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Why a path can be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is in [`Policy::write`].
    Write,
    /// It is in [`Policy::read`].
    Read,
    /// It is in [`Policy::search_path`].
    SearchPath,
    /// It is git's config, in [`Policy::home`].
    GitConfig,
    /// It is one of the system's folders.
    System,
    /// It is a harmless device.
    Device,
}

impl Policy {
    /// What is wrong with its paths as they are now. It does not look at the kernel.
    pub fn problems(&self) -> Vec<Error> {
        system::problems(self)
    }

    /// Every path that can be reached, whether it exists or not.
    pub fn paths(&self) -> Vec<(PathBuf, Origin)> {
        let mut paths = Vec::new();
        paths.extend(self.write.iter().map(|path| (path.clone(), Origin::Write)));
        paths.extend(self.read.iter().map(|path| (path.clone(), Origin::Read)));
        let searched = env::split_paths(&self.search_path).filter(|path| path.is_absolute());
        paths.extend(searched.map(|path| (path, Origin::SearchPath)));
        if let Some(home) = self.home.as_deref().filter(|home| Path::is_absolute(home)) {
            paths.extend(GIT_CONFIG.iter().map(|name| (home.join(name), Origin::GitConfig)));
        }
        paths.extend(SYSTEM.iter().map(|path| (path.into(), Origin::System)));
        paths.extend(DEVICES.iter().map(|path| (path.into(), Origin::Device)));
        paths
    }
}

/// The words that go before the path.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Write => "the writable",
            Self::Read => "the readable",
            Self::SearchPath => "PATH's folder",
            Self::GitConfig => "git's config",
            Self::System => "the system's folder",
            Self::Device => "the device",
        })
    }
}
