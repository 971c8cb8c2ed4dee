// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The test `under`.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode;

/// Linux opens no longer path.
const MAX_PATH_BYTES: usize = 4096;

/// Folders whose children are home folders.
const HOMES: [&str; 4] = ["/home", "/Users", "/var/home", "/usr/home"];

type FollowLinks<'a> = &'a dyn Fn(&Path) -> Option<PathBuf>;

/// How a service reads the paths in its arguments.
#[derive(Clone, Copy)]
pub struct Paths<'a> {
    follow_links: Option<FollowLinks<'a>>,
    start: Option<&'a Path>,
    home: Option<&'a Path>,
    is_folder: fn(&Path) -> bool,
    /// For a learned rule, which only guessed that its argument is a path.
    refuses_commands: bool,
}

impl<'a> Paths<'a> {
    /// For a service on another machine. A path is judged as text, and one with `..` fails.
    pub fn remote() -> Self {
        Self {
            follow_links: None,
            start: None,
            home: None,
            is_folder: |_| false,
            refuses_commands: false,
        }
    }

    /// For a service on this machine. `follow_links` says where an absolute path leads, also if it
    /// does not exist yet, or gives `None` if there is no telling.
    pub fn local(follow_links: &'a dyn Fn(&Path) -> Option<PathBuf>) -> Self {
        Self { follow_links: Some(follow_links), ..Self::remote() }
    }

    /// A relative path starts in this folder. Without one it fails.
    #[must_use]
    pub fn starting_in(self, folder: &'a Path) -> Self {
        Self { start: Some(folder), ..self }
    }

    /// No rule is learned for the whole of this folder, as none is for the usual home folders.
    #[doc(hidden)]
    #[must_use]
    pub fn with_home(self, home: &'a Path) -> Self {
        Self { home: Some(home), ..self }
    }

    /// A rule that is learned from a path for which this holds is for that folder, and not for the
    /// one above it.
    #[doc(hidden)]
    #[must_use]
    pub fn with_folders(self, is_folder: fn(&Path) -> bool) -> Self {
        Self { is_folder, ..self }
    }

    pub(crate) fn refusing_commands(self) -> Self {
        Self { refuses_commands: true, ..self }
    }

    pub(super) fn is_under(&self, text: &str, folders: &[PathBuf]) -> bool {
        if !is_plain_path(text) || (self.refuses_commands && !is_only_a_path(text)) {
            return false;
        }
        let Some(follow_links) = self.follow_links else {
            return text.starts_with('/')
                && !has_parent_segment(text)
                && folders.iter().any(|folder| Path::new(text).starts_with(folder));
        };
        let path = match self.start {
            _ if Path::new(text).is_absolute() => PathBuf::from(text),
            Some(start) if is_plain_relative_path(text) => start.join(text),
            _ => return false,
        };
        let real_folders: Vec<_> = folders.iter().filter_map(|it| follow_links(it)).collect();
        let is_inside = |place: Option<PathBuf>| {
            place.is_some_and(|place| real_folders.iter().any(|folder| place.starts_with(folder)))
        };
        let leads_inside = |path: &Path| {
            // Deleting or moving a link acts on the link itself, so that must lie inside too.
            let lies_inside = match path.parent().zip(path.file_name()) {
                _ if folders.iter().any(|folder| folder == path) => true,
                Some((parent, name)) => is_inside(follow_links(parent).map(|it| it.join(name))),
                None => true,
            };
            lies_inside && is_inside(follow_links(path))
        };
        // Programs disagree on whether `..` applies before or after links, so both must hold.
        let has_dots = path.components().any(|part| part == Component::ParentDir);
        leads_inside(&path) && (!has_dots || leads_inside(&without_dots(&path)))
    }

    /// How to write `text`, if it fails whatever the folders are.
    pub(super) fn advice(&self, text: &str) -> Option<&'static str> {
        let is_absolute = text.starts_with('/') || Path::new(text).is_absolute();
        if text.starts_with('~') || (!is_absolute && self.start.is_none()) {
            Some("give an absolute path")
        } else if !is_plain_path(text) {
            Some("give a path with no backslash, and no space or quote at its ends")
        } else {
            (self.follow_links.is_none() && has_parent_segment(text))
                .then_some("give a path with no `..`")
        }
    }

    /// The folder that a rule may be learned for: the one that `text` really is or leads into, unless
    /// that is a home folder, holds one, or is a hidden folder in one.
    pub(crate) fn folder_to_learn(&self, text: &str) -> Option<String> {
        let follow = |path: &Path| match self.follow_links {
            Some(follow_links) => follow_links(path),
            None => Some(path.to_owned()),
        };
        let place = follow(Path::new(text))?;
        let folder = if (self.is_folder)(&place) { &place } else { place.parent()? };
        let is_beside_homes =
            |homes: &Path| homes.starts_with(folder) || folder.parent() == Some(homes);
        // `~/.ssh` and its like hold credentials beside the harmless file that was asked for.
        let is_hidden =
            folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_home_or_settings =
            |home: &Path| home.starts_with(folder) || (is_hidden && folder.parent() == Some(home));
        let mut known_homes = [Path::new("/root")].into_iter().chain(self.home);
        let is_too_wide = HOMES.map(Path::new).into_iter().any(is_beside_homes)
            || known_homes.any(|home| is_home_or_settings(follow(home).as_deref().unwrap_or(home)));
        if is_too_wide { None } else { folder.to_str().map(str::to_owned) }
    }
}

impl fmt::Debug for Paths<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paths")
            .field("is_local", &self.follow_links.is_some())
            .field("start", &self.start)
            .finish_non_exhaustive()
    }
}

/// Whether every program reads `text` as the same path. Some expand `~`, take a backslash for a
/// slash, decode `%2e`, or strip spaces and quotes from the ends.
fn is_plain_path(text: &str) -> bool {
    let may_be_stripped = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\u{feff}');
    let is_odd = |c: char| c.is_control() || (c == '\\' && !cfg!(windows));
    (1..=MAX_PATH_BYTES).contains(&text.len())
        && !text.starts_with('~')
        && !text.starts_with("//")
        && !text.starts_with(may_be_stripped)
        && !text.ends_with(may_be_stripped)
        && !text.contains(is_odd)
        && !(text.contains('%') && has_parent_segment(text))
}

/// Whether `text` is one path and no more. `/bin/rm -r /tmp/x` is a command.
pub(crate) fn is_only_a_path(text: &str) -> bool {
    let is_syntax = |c: char| c.is_control() || ";|$<>`*".contains(c);
    let is_option = |word: &str| word.len() > 1 && word.starts_with('-');
    !text.contains(is_syntax)
        && !text.contains(" /")
        && !text.contains("&&")
        && !text.split(' ').skip(1).any(is_option)
}

/// A program may take `-x` for an option, `@x` for the file `x`, and `host:x` for another machine's.
fn is_plain_relative_path(text: &str) -> bool {
    !text.starts_with(['-', '@']) && text.split('/').next().is_some_and(|name| !name.contains(':'))
}

/// Applies `..` to the text alone, as programs that tidy a path before opening it do.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// Whether any server could read a `..` segment in `uri`, however often it decodes it.
pub(crate) fn has_parent_segment(uri: &str) -> bool {
    const MAX_DECODINGS: usize = 8;
    let mut bytes = uri.as_bytes().to_vec();
    for _ in 0..MAX_DECODINGS {
        // URL parsers drop tabs and line breaks wherever they stand.
        bytes.retain(|b| !b"\t\r\n".contains(b));
        let is_separator = |b: &u8| b"/\\:;?#".contains(b) || b.is_ascii_control();
        if bytes.split(is_separator).any(|segment| segment.trim_ascii() == b"..") {
            return true;
        }
        let decoded: Vec<u8> = percent_decode(&bytes).collect();
        if decoded == bytes {
            return false;
        }
        bytes = decoded;
    }
    true
}
