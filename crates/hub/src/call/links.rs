// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where the paths in a call's arguments lead, for `under` and for learned rules.

use std::cell::Cell;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use authority::Paths;
use house_model::Kind;
use house_tools::Guard;

use super::resolve::Target;

/// How many names are looked up for one call. Past that its paths fail.
const MAX_LOOKUPS: u32 = 20_000;
/// As in Linux.
const MAX_LINKS: u32 = 40;

static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(std::env::home_dir);

/// Calls `work` with the way in which the tool reads paths.
pub(super) fn with_paths_of<T>(target: &Target, work: impl FnOnce(Paths<'_>) -> T) -> T {
    let lookups_left = Cell::new(MAX_LOOKUPS);
    let follow_links = |path: &Path| {
        let mut walk = Walk { at: PathBuf::new(), links: 0, lookups_left: &lookups_left };
        walk.follow(path).map(|()| walk.at)
    };
    let mut local = Paths::local(&follow_links).with_folders(Path::is_dir);
    if let Some(home) = &*HOME {
        local = local.with_home(home);
    }
    work(match &target.service.declared.kind {
        Kind::Stdio(_) | Kind::Native(_) => local,
        Kind::Process(process) => {
            // Under `guard: user` a relative path starts at the home folder.
            let tool = process.tools.get(target.offered.name());
            let has_two_starts =
                tool.is_some_and(|tool| tool.guards().any(|(_, guard)| guard != Guard::Project));
            match process.root.as_deref().map(Path::new) {
                Some(root) if root.is_absolute() && !has_two_starts => local.starting_in(root),
                _ => local,
            }
        }
        _ => Paths::remote(),
    })
}

/// Resolves an absolute path name by name, as the kernel would, but also through names that do not
/// exist yet.
struct Walk<'a> {
    at: PathBuf,
    links: u32,
    lookups_left: &'a Cell<u32>,
}

impl Walk<'_> {
    fn follow(&mut self, path: &Path) -> Option<()> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(self.at.pop()),
                Component::Prefix(_) | Component::RootDir => self.at.push(part),
                Component::Normal(name) => {
                    self.at.push(name);
                    self.look()?;
                }
            }
        }
        Some(())
    }

    fn look(&mut self) -> Option<()> {
        self.lookups_left.set(self.lookups_left.get().checked_sub(1)?);
        match self.at.symlink_metadata() {
            // A link such as `/proc/self/cwd` leads elsewhere for the service than for the hub.
            Ok(found) if found.is_symlink() && self.at.starts_with("/proc") => None,
            Ok(found) if found.is_symlink() => {
                self.links += 1;
                let target = self.at.read_link().ok().filter(|_| self.links <= MAX_LINKS)?;
                self.at.pop();
                self.follow(&target)
            }
            Ok(_) => Some(()),
            Err(error) => {
                matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory).then_some(())
            }
        }
    }
}
