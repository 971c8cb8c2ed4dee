// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! From a policy's paths to open descriptors, which are what Landlock takes.
//!
//! A path may lie in a writable folder, as `.venv/bin` on `PATH` does. A confined process could
//! put a link to `~/.ssh` there, for the next command to be given. So no link is followed in a folder
//! that any sandbox can write, and the open itself follows none, in case one has just been made.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{self, Component, Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use crate::{Error, Origin, Policy};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// A file or folder that can be reached.
pub(super) struct Place {
    pub(super) file: File,
    pub(super) origin: Origin,
}

/// A device and an inode. Landlock goes by these, so it sees through a bind mount, and so must we.
type Identity = (u64, u64);

/// Each path that exists, or what is wrong with it.
pub(super) fn open(policy: &Policy) -> Vec<Result<Place, Error>> {
    let by_others = policy.changeable.get();
    let writable: Vec<_> =
        policy.write.iter().chain(&by_others).flat_map(fs::canonicalize).collect();
    let mut places = Vec::new();

    let mut off_limits: Vec<(Identity, &PathBuf)> = Vec::new();
    for hidden in &policy.hidden {
        match resolve(hidden, &writable) {
            Ok(resolved) => {
                let holders = resolved.ancestors().flat_map(fs::metadata);
                off_limits.extend(holders.map(|holder| (identity(&holder), hidden)));
            }
            Err(error) => places.push(Err(error)),
        }
    }

    for (path, origin) in policy.paths() {
        let (file, metadata) = match open_one(&path, &writable) {
            Ok(opened) => opened,
            Err(error) if is_fatal(&error, origin) => {
                places.push(Err(error));
                continue;
            }
            Err(_) => continue,
        };
        places.push(match off_limits.iter().find(|(holder, _)| *holder == identity(&metadata)) {
            Some(&(_, hidden)) => Err(Error::Exposes { path, origin, hidden: hidden.clone() }),
            None => Ok(Place { file, origin }),
        });
    }
    places
}

/// To leave a path out only takes access away, but the owner must hear of one that they named.
fn is_fatal(error: &Error, origin: Origin) -> bool {
    match (origin, error) {
        (Origin::Read, Error::Unusable { error, .. }) => error.kind() != ErrorKind::NotFound,
        (Origin::Read | Origin::Write, _) => true,
        _ => false,
    }
}

fn open_one(path: &Path, writable: &[PathBuf]) -> Result<(File, Metadata), Error> {
    let (resolved, flags) = (resolve(path, writable)?, OFlags::PATH | OFlags::CLOEXEC);
    let opened = openat2(CWD, resolved, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    let file = File::from(opened.map_err(|error| unusable(path, error.into()))?);
    let metadata = file.metadata().map_err(|error| unusable(path, error))?;
    Ok((file, metadata))
}

/// `path` with no link or `..` in it. It need not exist.
fn resolve(path: &Path, writable: &[PathBuf]) -> Result<PathBuf, Error> {
    let mut rest = path::absolute(path).map_err(|error| unusable(path, error))?;
    let mut resolved = PathBuf::new();
    for _ in 0..=MAX_LINKS {
        let mut parts = rest.components();
        let target = loop {
            match parts.next() {
                None => return Ok(resolved),
                Some(Component::CurDir) => {}
                Some(Component::ParentDir) => drop(resolved.pop()),
                Some(part) => {
                    resolved.push(part);
                    if let Ok(target) = fs::read_link(&resolved) {
                        break target;
                    }
                }
            }
        };
        if writable.iter().any(|folder| resolved.starts_with(folder)) {
            return Err(Error::ChangeableLink { path: path.to_owned(), link: resolved });
        }
        resolved.pop();
        rest = target.join(parts.as_path());
    }
    Err(unusable(path, Errno::LOOP.into()))
}

fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

fn unusable(path: &Path, error: io::Error) -> Error {
    Error::Unusable { path: path.to_owned(), error }
}
