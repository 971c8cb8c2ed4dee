// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Deciding whether a path stays inside a folder.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use super::ConfinedPath;

/// Linux's limits: no longer path and no longer chain of links could be opened.
const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: u32 = 40;

/// A folder that guarded paths must stay inside.
///
/// ```
/// let project = mcp_registry::Root::new(".")?.scheme("res").reserve(".git");
/// assert!(project.resolve("res://src/new.rs").is_ok());
/// assert!(project.resolve("src/../../secret").is_err());
/// assert!(project.resolve(".git/config").is_err());
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Root {
    /// As the host spelled it, which is how callers will spell absolute paths.
    declared: PathBuf,
    canonical: PathBuf,
    scheme: Option<String>,
    reserved: Vec<PathBuf>,
}

/// Why a path was refused. No message reveals where the root is.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// It leads out of the root, by `..`, as an absolute path or through a link.
    #[error("it leads outside the root")]
    Outside,
    /// It leads into this reserved folder.
    #[error("`{}` is reserved", .0.display())]
    Reserved(PathBuf),
    /// It starts with this scheme, which is not the root's.
    #[error("the scheme `{0:.32}://` is not this root's")]
    Scheme(String),
    /// It is not text, has a NUL character, or is longer than any path.
    #[error("it is not a path")]
    Malformed,
    /// Its links loop.
    #[error("it passes through too many symbolic links")]
    TooManyLinks,
    /// The file system would not say where it leads.
    #[error("it cannot be resolved: {0}")]
    Io(#[from] io::Error),
}

impl Root {
    /// The existing folder at `path`.
    pub fn new(path: impl AsRef<Path>) -> io::Result<Self> {
        let canonical = path.as_ref().canonicalize()?;
        if !canonical.is_dir() {
            return Err(ErrorKind::NotADirectory.into());
        }
        let declared = std::path::absolute(path)?;
        Ok(Self { declared, canonical, scheme: None, reserved: Vec::new() })
    }

    /// Also accepts `scheme://path` for `path`. Either `"res"` or `"res://"` will do.
    #[must_use]
    pub fn scheme(mut self, scheme: &str) -> Self {
        self.scheme = Some(scheme.trim_end_matches("://").to_owned());
        self
    }

    /// Refuses this folder or file, given relative to the root, and all under it.
    ///
    /// Case is ignored, as some file systems ignore it. The folders above it stay allowed.
    #[must_use]
    pub fn reserve(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let without_scheme = path.to_str().and_then(split_scheme).map(|(_, rest)| Path::new(rest));
        self.reserved.push(without_scheme.unwrap_or(path).to_owned());
        self
    }

    /// Where the root is, with links resolved.
    pub fn path(&self) -> &Path {
        &self.canonical
    }

    /// Checks that `value` stays inside the root. It need not exist.
    ///
    /// Programs disagree on whether a backslash separates names and on whether `..` applies before
    /// or after links, so the path must stay inside however it is read.
    pub fn resolve(&self, value: &str) -> Result<ConfinedPath, PathError> {
        if value.len() > MAX_PATH_BYTES || value.contains('\0') {
            return Err(PathError::Malformed);
        }
        let forward = value.replace('\\', "/");
        let reserved = self.reserved_places();
        let locate = |text| {
            let path = self.without_scheme(text)?;
            let place = self.walk(path, &reserved)?;
            if path.components().any(|part| part == Component::ParentDir) {
                self.walk(&without_dots(path), &reserved)?;
            }
            Ok::<_, PathError>(place)
        };
        let place = locate(&forward)?;
        if forward != value && !cfg!(windows) {
            locate(value)?;
        }
        let relative =
            place.strip_prefix(&self.canonical).map_err(|_| PathError::Outside)?.to_owned();
        Ok(ConfinedPath::new(self.canonical.clone(), place, relative))
    }

    fn without_scheme<'a>(&self, text: &'a str) -> Result<&'a Path, PathError> {
        if !cfg!(windows)
            && matches!(text.as_bytes(), [drive, b':', b'/', ..] if drive.is_ascii_alphabetic())
        {
            return Err(PathError::Outside);
        }
        match split_scheme(text) {
            None => Ok(Path::new(text)),
            Some((scheme, _)) if self.scheme.as_deref() != Some(scheme) => {
                Err(PathError::Scheme(scheme.to_owned()))
            }
            Some((_, rest)) if Path::new(rest).has_root() => Err(PathError::Outside),
            Some((_, rest)) => Ok(Path::new(rest)),
        }
    }

    /// Each reserved path with where it is, and with where it leads if it is itself a link.
    fn reserved_places(&self) -> Vec<(&Path, PathBuf)> {
        let mut places = Vec::new();
        for name in &self.reserved {
            let inside = name.strip_prefix(&self.declared).unwrap_or(name);
            places.push((name.as_path(), without_dots(&self.canonical.join(inside))));
            places.extend(self.walk(name, &[]).ok().map(|target| (name.as_path(), target)));
        }
        places
    }

    fn walk(&self, path: &Path, reserved: &[(&Path, PathBuf)]) -> Result<PathBuf, PathError> {
        let mut walk = Walk { root: self, reserved, at: self.canonical.clone(), links: 0 };
        walk.follow(path)?;
        if walk.at.starts_with(&self.canonical) { Ok(walk.at) } else { Err(PathError::Outside) }
    }
}

/// Resolves a path name by name, as the kernel would, but also through names that do not exist.
///
/// It stands only inside the root or on the way down to it. Elsewhere there are links, such as
/// `/proc/self/cwd`, that lead to one place for this process and to another for its children.
struct Walk<'a> {
    root: &'a Root,
    reserved: &'a [(&'a Path, PathBuf)],
    at: PathBuf,
    links: u32,
}

impl Walk<'_> {
    fn follow(&mut self, mut path: &Path) -> Result<(), PathError> {
        for spelling in [&self.root.declared, &self.root.canonical] {
            if let Ok(rest) = path.strip_prefix(spelling) {
                self.at.clone_from(&self.root.canonical);
                path = rest;
                break;
            }
        }
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(self.at.pop()),
                Component::Prefix(_) | Component::RootDir => self.at.push(part),
                Component::Normal(name) => {
                    self.at.push(name);
                    self.check_position()?;
                }
            }
        }
        Ok(())
    }

    fn check_position(&mut self) -> Result<(), PathError> {
        if self.root.canonical.starts_with(&self.at) {
            return Ok(());
        }
        if !self.at.starts_with(&self.root.canonical) {
            return Err(PathError::Outside);
        }
        if let Some((name, _)) = self.reserved.iter().find(|(_, place)| is_under(&self.at, place)) {
            return Err(PathError::Reserved(name.to_path_buf()));
        }
        match self.at.symlink_metadata() {
            Ok(found) if found.is_symlink() => self.follow_link(),
            Ok(_) => Ok(()),
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
            Err(e) => Err(e.into()),
        }
    }

    fn follow_link(&mut self) -> Result<(), PathError> {
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(PathError::TooManyLinks);
        }
        let target = self.at.read_link()?;
        self.at.pop();
        self.follow(&target)
    }
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    text.split_once("://").filter(|(scheme, _)| !scheme.contains('/'))
}

/// Applies `..` to the text alone, as programs that tidy a path before opening it do.
fn without_dots(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match (part, tidy.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(tidy.pop()),
            _ => tidy.push(part),
        }
    }
    tidy
}

/// Compares names as the most lenient file systems do: without case, or final dots and spaces.
fn is_under(path: &Path, folder: &Path) -> bool {
    let fold = |part: Component<'_>| {
        part.as_os_str().to_string_lossy().trim_end_matches(['.', ' ']).to_lowercase()
    };
    let mut parts = path.components();
    folder.components().all(|wanted| parts.next().is_some_and(|part| fold(part) == fold(wanted)))
}
