// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where a path leads for a command, which is not always where it leads for this process.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// Linux follows no longer chain.
const MAX_LINKS: u32 = 40;

/// The end of a path.
pub(super) enum Place {
    /// A path with no link or `..` in it. It need not exist.
    At(PathBuf),
    /// The command's own entry in `/proc`, or a file in it.
    OwnProcess,
    /// Another process's entry in `/proc`.
    OtherProcess,
    /// It passes through a loop, or through a link that only the command can follow.
    Unknown,
}

/// Follows an absolute path name by name, as the kernel will, but also through missing names.
pub(super) fn locate(path: &Path) -> Place {
    let mut at = PathBuf::from("/");
    let mut pending = reversed(path);
    let mut links = 0;
    while let Some(name) = pending.pop() {
        if name == ".." {
            at.pop();
            continue;
        }
        if at == Path::new("/proc") {
            if name.as_encoded_bytes().iter().all(u8::is_ascii_digit) {
                return Place::OtherProcess;
            }
            if name == "self" || name == "thread-self" {
                let leaves =
                    pending.iter().any(|next| ["..", "cwd", "root"].iter().any(|n| next == n));
                return if leaves { Place::Unknown } else { Place::OwnProcess };
            }
        }
        at.push(name);
        let Ok(target) = at.read_link() else { continue };
        links += 1;
        if links > MAX_LINKS {
            return Place::Unknown;
        }
        at.pop();
        if target.has_root() {
            at = PathBuf::from("/");
        }
        pending.extend(reversed(&target));
    }
    Place::At(at)
}

/// Where an absolute path leads on this machine, also if it does not exist yet.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    match locate(path) {
        Place::At(place) => Some(place),
        Place::OwnProcess | Place::OtherProcess | Place::Unknown => None,
    }
}

/// Ignores case, as some file systems do.
pub(super) fn is_under(path: &Path, folder: &Path) -> bool {
    let mut parts = path.iter();
    folder.iter().all(|wanted| parts.next().is_some_and(|part| part.eq_ignore_ascii_case(wanted)))
}

/// The names and `..` of a path, last first.
fn reversed(path: &Path) -> Vec<OsString> {
    let counts = |part: &Component<'_>| matches!(part, Component::Normal(_) | Component::ParentDir);
    path.components().rev().filter(counts).map(|part| part.as_os_str().to_owned()).collect()
}
