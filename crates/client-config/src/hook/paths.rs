// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where a path or a glob pattern in a tool's input leads.

use std::path::{Component, Path, PathBuf};

use house_tools::native::Action;

/// A pattern whose braces stand for more patterns than this counts as reading everything.
const MOST_ALTERNATIVES: usize = 256;
const EVERYTHING: &str = "/";

pub(super) fn reads(paths: impl IntoIterator<Item: AsRef<str>>) -> Vec<Action> {
    actions(paths, |path| Action::Read { path })
}

pub(super) fn writes(paths: impl IntoIterator<Item: AsRef<str>>) -> Vec<Action> {
    actions(paths, |path| Action::Write { path })
}

fn actions(
    paths: impl IntoIterator<Item: AsRef<str>>,
    action: fn(String) -> Action,
) -> Vec<Action> {
    let mut actions = Vec::new();
    for path in paths {
        actions.extend(readings(path.as_ref()).into_iter().map(action));
    }
    actions
}

/// What a client may take `path` to mean. Some tools hand `link/../x` to the kernel, which follows
/// the link, and others shorten it to `x` first.
fn readings(path: &str) -> Vec<String> {
    let (mut shortened, mut is_shorter) = (PathBuf::new(), false);
    for part in Path::new(path).components() {
        if part == Component::ParentDir && shortened.file_name().is_some() {
            is_shorter = shortened.pop();
        } else {
            shortened.push(part);
        }
    }
    let mut readings = vec![path.to_owned()];
    if is_shorter {
        readings.push(join(".", &shortened.to_string_lossy()));
    }
    readings
}

/// A space for Rust's `trim` or for JavaScript's.
pub(super) fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// `path` as seen from `folder`.
pub(super) fn join(folder: &str, path: &str) -> String {
    if matches!(path, "" | ".") {
        return folder.to_owned();
    }
    Path::new(folder).join(path).to_string_lossy().into_owned()
}

/// What a search of `folder` reads: the folder, or where `pattern` leads if that is elsewhere.
pub(super) fn searched(folder: &str, pattern: Option<&str>) -> Vec<String> {
    let place = |start: String| {
        let is_inside =
            Path::new(&start).is_relative() && !start.split('/').any(|name| name == "..");
        if is_inside { folder.to_owned() } else { join(folder, &start) }
    };
    starts(pattern.unwrap_or_default()).into_iter().map(place).collect()
}

/// The files and folders that hold all that `pattern` can match. An empty path is the folder that
/// the search starts in.
pub(super) fn starts(pattern: &str) -> Vec<String> {
    let Some(patterns) = without_braces(pattern) else { return vec![EVERYTHING.to_owned()] };
    let start = |pattern: String| {
        let Some(first) = pattern.find(['*', '?', '[', '{', '(', '\\']) else { return pattern };
        let (start, rest) = pattern.split_at(pattern[..first].rfind('/').map_or(0, |at| at + 1));
        // `*/../..` and `[.][.]` climb out too, and it is not known from where.
        if rest.split('/').any(may_be_parent) || rest.starts_with("\\/") {
            return EVERYTHING.to_owned();
        }
        start.strip_suffix('/').filter(|start| !start.is_empty()).unwrap_or(start).to_owned()
    };
    patterns.into_iter().map(start).collect()
}

/// Whether a name in a pattern can stand for `..`. That of a route such as `[...slug]` cannot.
fn may_be_parent(name: &str) -> bool {
    let is_route = name
        .strip_prefix("[[...")
        .or(name.strip_prefix("[..."))
        .is_some_and(|rest| rest.trim_end_matches(']').chars().all(char::is_alphanumeric));
    !is_route && name.replace(['[', ']', '\\'], "").contains("..")
}

/// The patterns that `a{b,c}` stands for, or `None` if they are too many or in doubt.
fn without_braces(pattern: &str) -> Option<Vec<String>> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    for _ in 0..MOST_ALTERNATIVES {
        let Some(pattern) = pending.pop() else { return Some(done) };
        let Some((before, rest)) = pattern.rsplit_once('{') else {
            done.push(pattern);
            continue;
        };
        let (choices, after) = rest.split_once('}')?;
        // An escape may hide a brace or a comma, and `{a..z}` is a range.
        if pattern.contains('\\') || choices.contains("..") {
            return None;
        }
        if choices.contains(',') {
            let choices = choices.rsplit(',').take(MOST_ALTERNATIVES);
            pending.extend(choices.map(|choice| format!("{before}{choice}{after}")));
        } else if choices.contains('/') {
            return None;
        } else {
            // Some clients keep such braces as part of the name.
            pending.push(format!("{before}[{choices}]{after}"));
        }
    }
    None
}
