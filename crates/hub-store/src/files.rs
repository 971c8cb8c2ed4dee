// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The data folder, and files that only their owner can read.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// Starts the name of the file that a process locks while it refreshes a service's sign-in.
pub(crate) const LOCK_PREFIX: &str = "housekey.lock";

/// Starts the name of the file that a process locks while it serves. It has the prefix of a lock, so
/// that it counts among the hub's files.
pub const PRESENCE_PREFIX: &str = "housekey.lock-serving.";

/// The same for the file that a call locks while it waits for an approval.
pub(crate) const WAITING_PREFIX: &str = "housekey.lock-wait.";

const TUNNEL_PREFIX: &str = "housekey.tunnel.";

/// What the names of the hub's files start with.
const OURS: [&str; 5] =
    ["housekey.db", "housekey.epoch", "housekey.key", LOCK_PREFIX, TUNNEL_PREFIX];

/// Creates the data folder, or makes an existing one private unless it also serves another purpose.
pub(crate) fn prepare_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    builder.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(path)?;

    let is_ours = |entry: &fs::DirEntry| is_own_name(&entry.file_name());
    let entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    let (ours, others): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_ours);
    // As after a restore. One may be gone already: another process's draft, or its log.
    for file in ours {
        let _ = restrict(&file.path());
    }
    if others.is_empty() { restrict(path) } else { Ok(()) }
}

/// Whether a file of this name in the data folder is the hub's.
pub(crate) fn is_own_name(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| OURS.iter().any(|own| name.starts_with(own)))
}

/// The store and its key, with the files that SQLite would read beside it if they were there.
pub fn all_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let endings = ["db", "db-journal", "db-shm", "db-wal", "epoch", "key"];
    endings.into_iter().map(|ending| folder.join(format!("housekey.{ending}")))
}

/// The file that a hub locks while the tunnel `slug` is connected to it.
pub fn tunnel_lock(folder: &Path, slug: &str) -> PathBuf {
    folder.join(format!("{TUNNEL_PREFIX}{slug}"))
}

/// Options that give a new file mode 0600.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Makes sure that a private file exists, without opening one that does: closing any descriptor
/// of a database drops the locks that SQLite holds on it in this process.
pub(crate) fn ensure_exists(path: &Path) -> io::Result<()> {
    match private().create_new(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => created.map(drop),
    }
}

/// Takes away whatever group and others may do.
fn restrict(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs::metadata(path)?.permissions().mode();
        if mode & 0o077 != 0 {
            fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700))?;
        }
    }
    Ok(())
}
