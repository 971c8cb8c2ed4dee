// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The files that a client's own tools never touch unasked, beyond Housekey's data.

use std::path::{Path, PathBuf};

use house_tools::native::{self, SETTINGS};

use super::place::{Place, is_under, locate};

/// What is protected by its place. More is protected by its name.
#[derive(Debug)]
pub(super) struct Protected {
    /// The owner's files and the program itself.
    own_files: Vec<PathBuf>,
    /// Where the clients' settings really are, which a link or a variable may make anywhere.
    settings: Vec<PathBuf>,
}

impl Protected {
    pub(super) fn new(own_files: &[PathBuf], moved_settings: &[PathBuf], cwd: &Path) -> Self {
        let home = std::env::home_dir();
        let mut settings = moved_settings.to_vec();
        for folder in [Some(cwd), home.as_deref()].into_iter().flatten() {
            // One that is not there is no link, so its name protects it.
            let usual = SETTINGS.iter().map(|name| folder.join(name));
            settings.extend(usual.filter(|path| path.symlink_metadata().is_ok()));
        }
        Self {
            own_files: with_real_places(own_files.to_vec()),
            settings: with_real_places(settings),
        }
    }

    /// Completes "the path ...", if it is protected from a command that does or does not write.
    pub(super) fn why(&self, path: &Path, writes: bool) -> Option<&'static str> {
        let is_in =
            |folder: &PathBuf| is_under(path, folder) && !native::is_in_worktree_of(path, folder);
        if native::is_config_file(path) || self.own_files.iter().any(is_in) {
            Some("is one of Housekey's own files")
        } else if writes && native::is_in_git_folder(path) {
            Some("lies in `.git`, where a change can make git run anything")
        } else if writes && (native::is_in_settings(path) || self.settings.iter().any(is_in)) {
            Some("is among a client's settings")
        } else {
            None
        }
    }
}

fn with_real_places(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let real = |path: &PathBuf| match locate(path) {
        Place::At(place) if place != *path => Some(place),
        _ => None,
    };
    paths.retain(|path| path.is_absolute());
    paths.extend(Vec::from_iter(paths.iter().filter_map(real)));
    paths
}
