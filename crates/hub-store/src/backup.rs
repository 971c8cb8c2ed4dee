// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A copy of the store, made while others go on using it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hub_api::{Error, Result};

use crate::schema::{self, Durability};
use crate::store::DATABASE;
use crate::{Store, files};

/// Copies the store in `folder`, as it is at one moment, to the private file `target`, and returns
/// the size. `target` appears only once it is whole and on disk.
///
/// The store is not upgraded, so the release that wrote it can open the copy.
pub fn back_up(
    folder: &Path,
    key_file: Option<&Path>,
    wait: Duration,
    target: &Path,
    may_replace: bool,
) -> Result<u64> {
    Store::require(folder, key_file)?;
    let refused = |why: &str| Error::Refused(format!("`{}` {why}", target.display()));
    let (parent, path) = locate(target).map_err(Error::file(target))?;
    if is_of_store(&path, folder, &Store::key_path(folder, key_file)) {
        return Err(refused("is one of the store's own files; choose another name"));
    }
    // SQLite would read such a log into the copy.
    if ["-wal", "-journal"].iter().any(|ending| with_ending(&path, ending).exists()) {
        return Err(refused(
            "has SQLite's log beside it, so it may be in use; choose another name",
        ));
    }
    let exists = || refused("exists already; `--force` replaces it");
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() => return Err(refused("exists, and is not a plain file")),
        Ok(_) if !may_replace => return Err(exists()),
        _ => {}
    }

    // It has mode 0600, and is deleted on any error.
    let draft = tempfile::Builder::new().prefix(".housekey-partial-").tempfile_in(&parent);
    let draft = draft.map_err(|cause| Error::file(target)(cause.kind().into()))?;
    let name =
        draft.path().to_str().ok_or_else(|| refused("is in a folder whose path is not UTF-8"))?;
    let source = schema::connect(&folder.join(DATABASE), wait, Durability::Crash)?;
    // One read transaction, which holds up no writer.
    let copied = source.execute("VACUUM INTO $1", [name]);
    copied.map_err(|cause| refused(&format!("was not written: {cause}")))?;
    draft.as_file().sync_all().map_err(Error::file(target))?;

    let placed = if may_replace { draft.persist(&path) } else { draft.persist_noclobber(&path) };
    let file = placed.map_err(|failure| match failure.error.kind() {
        io::ErrorKind::AlreadyExists => exists(),
        _ => Error::file(target)(failure.error),
    })?;
    // Not every system can sync a folder.
    let _ = File::open(&parent).and_then(|parent| parent.sync_all());
    Ok(file.metadata().map_err(Error::file(target))?.len())
}

/// The real path of the folder that `target` is in, and that of `target` itself unless it is a link.
fn locate(target: &Path) -> io::Result<(PathBuf, PathBuf)> {
    let absolute = std::path::absolute(target)?;
    let names_folder = target.to_string_lossy().ends_with(std::path::is_separator);
    match (absolute.parent(), absolute.file_name()) {
        (Some(parent), Some(name)) if !names_folder => {
            let parent = parent.canonicalize()?;
            Ok((parent.clone(), parent.join(name)))
        }
        _ => Err(io::Error::other("it names a folder, not a file")),
    }
}

/// The store's files may be links to other places, and some come and go.
fn is_of_store(path: &Path, folder: &Path, key: &Path) -> bool {
    let is_in_folder = folder.canonicalize().is_ok_and(|folder| path.parent() == Some(&folder));
    if is_in_folder && path.file_name().is_some_and(files::is_own_name) {
        return true;
    }
    let mut own = files::all_in(folder).chain([key.to_owned()]).flat_map(|it| it.canonicalize());
    own.any(|own| ["", "-wal", "-shm", "-journal"].iter().any(|it| with_ending(&own, it) == path))
}

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
