// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The files that a client's own tools never touch unasked, beyond Housekey's data.

use std::path::{Path, PathBuf};

use house_tools::native::{self, SETTINGS, SYSTEM_SETTINGS};

use super::place::{is_under, real_path};

/// What is protected by its place. More is protected by its name.
#[derive(Debug)]
pub(super) struct Protected {
    /// The owner's files and the program itself.
    own_files: Vec<PathBuf>,
    /// Where the clients' settings really are, which a link or a variable may make anywhere.
    settings: Vec<PathBuf>,
    /// The folder that the client works in, with no link in it.
    cwd: PathBuf,
}

impl Protected {
    pub(super) fn new(own_files: &[PathBuf], moved_settings: &[PathBuf], cwd: &Path) -> Self {
        let cwd = real_path(cwd).unwrap_or_else(|| cwd.to_owned());
        let mut settings = moved_settings.to_vec();
        settings.extend(SYSTEM_SETTINGS.iter().map(PathBuf::from));
        for folder in [Some(cwd.clone()), std::env::home_dir()].into_iter().flatten() {
            settings.extend(SETTINGS.iter().map(|name| folder.join(name)));
        }
        Self {
            own_files: with_real_places(own_files.to_vec()),
            settings: with_real_places(settings),
            cwd,
        }
    }

    /// Completes "the path ...", if it is protected from a command that does or does not write.
    pub(super) fn why(&self, path: &Path, writes: bool) -> Option<&'static str> {
        let is_in =
            |folder: &PathBuf| is_under(path, folder) && !native::is_work_inside(path, folder);
        if native::is_own_file(path) || self.own_files.iter().any(is_in) {
            Some("is one of Housekey's own files")
        } else if writes && native::is_in_git_folder(path) {
            Some("lies in `.git`, where a change can make git run anything")
        } else if writes && (native::is_in_settings(path) || self.settings.iter().any(is_in)) {
            Some("is among a client's settings")
        } else {
            None
        }
    }

    /// Whether copying into `folder`, or moving it, may change a protected file or one of `private`.
    pub(super) fn is_above_some(&self, folder: &Path, private: &[PathBuf]) -> bool {
        self.own_files
            .iter()
            .chain(&self.settings)
            .chain(private)
            .any(|path| is_under(path, folder))
    }

    /// Too many harmless lines name such a folder, as `git add .` does.
    pub(super) fn holds_cwd(&self, folder: &Path) -> bool {
        self.cwd.starts_with(folder)
    }
}

fn with_real_places(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    // Most are not there, which one look shows.
    let real = |path: &PathBuf| path.symlink_metadata().ok().and_then(|_| real_path(path));
    paths.retain(|path| path.is_absolute());
    paths.extend(Vec::from_iter(paths.iter().filter_map(real)));
    paths
}
