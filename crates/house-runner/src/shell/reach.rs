// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How far the words of a command reach: inside the root, outside it, or where no rule may go.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use authority::internal::without_dots;
use command_prefix::{Command, Programs, Shell, Word};
use mcp_catalog::Cancellation;

use super::place::{Place, is_under, locate};
use super::protected::Protected;
use super::words::{Candidate, Part, candidates, file_url};

/// Files outside the root that hold nothing.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/urandom", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

/// How far a word leads, from the nearest to the farthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    InRoot,
    Outside,
    /// No rule covers it. The text completes "the word ...".
    Forbidden(&'static str),
}

/// The root, and the files and folders that are Housekey's own.
#[derive(Debug)]
pub(super) struct Bounds {
    root: PathBuf,
    private: Vec<PathBuf>,
    /// Set for a client's own tools.
    protected: Option<Protected>,
}

/// The search through the words of one command.
pub(super) struct Survey<'a> {
    bounds: &'a Bounds,
    stop: &'a Cancellation,
    /// What a relative path may start from: the current folder, and that of a `-C`.
    folders: Vec<PathBuf>,
    only_reads: bool,
    reads_folders: bool,
    follows_links: bool,
}

impl Bounds {
    /// A private folder that holds the root is left out, so name the files in it too.
    pub(super) fn new(root: &Path, private: impl IntoIterator<Item = PathBuf>) -> Self {
        let located = private.into_iter().filter_map(|path| {
            let Place::At(place) = locate(&std::path::absolute(path).ok()?) else { return None };
            Some(place).filter(|place| !root.starts_with(place))
        });
        Self { root: root.to_owned(), private: located.collect(), protected: None }
    }

    pub(super) fn protecting(self, protected: Protected) -> Self {
        Self { protected: Some(protected), ..self }
    }

    /// Completes "the path ...", if a client's tool must ask before it reads or writes all that is there.
    pub(super) fn why_file_asks(&self, path: &Path, writes: bool) -> Option<&'static str> {
        [path.to_owned(), without_dots(path)].iter().find_map(|path| {
            let place = match locate(path) {
                Place::At(place) => place,
                Place::OtherProcess => return Some(OTHER_PROCESS),
                Place::OwnProcess | Place::Unknown => return Some(UNKNOWN_PLACE),
            };
            if let Reach::Forbidden(why) = self.of_real_path(&place, true, writes) {
                return Some(why);
            }
            let is_above = writes && self.is_above_protected(&place);
            self.why_protected(path, writes).or(is_above.then_some(ABOVE_PROTECTED))
        })
    }

    fn is_above_protected(&self, folder: &Path) -> bool {
        self.protected.as_ref().is_some_and(|it| it.is_above_some(folder, &self.private))
    }

    fn why_protected(&self, path: &Path, writes: bool) -> Option<&'static str> {
        self.protected.as_ref()?.why(path, writes)
    }

    fn of_real_path(&self, path: &Path, is_read_whole: bool, writes: bool) -> Reach {
        let Self { root, private, .. } = self;
        if private.iter().any(|private| is_under(path, private)) {
            Reach::Forbidden("leads into Housekey's own data")
        } else if let Some(why) = self.why_protected(path, writes) {
            Reach::Forbidden(why)
        } else if is_read_whole && private.iter().any(|private| is_under(private, path)) {
            Reach::Forbidden("would be read whole, and Housekey's own data is under it")
        } else if is_read_whole && Path::new("/proc").starts_with(path) {
            Reach::Forbidden("would be read whole, and other processes are under it")
        } else if path.starts_with(root) {
            Reach::InRoot
        } else {
            Reach::Outside
        }
    }

    /// Prepares to look at a command that runs in `folder`.
    pub(super) fn survey<'a>(
        &'a self,
        programs: &Programs,
        command: &Command,
        folder: &Path,
        stop: &'a Cancellation,
    ) -> Survey<'a> {
        let mut folders = vec![folder.to_owned()];
        let mut from_option = command.words.iter().skip_while(|word| word.text != "-C");
        folders.extend(from_option.nth(1).map(|word| folder.join(&word.text)));
        folders.retain(|start| start == folder || start.is_dir());
        Survey {
            bounds: self,
            stop,
            folders,
            only_reads: programs.only_reads(Shell::Bash, command),
            reads_folders: programs.reads_folders(Shell::Bash, command),
            follows_links: programs.follows_links(Shell::Bash, command),
        }
    }
}

impl Survey<'_> {
    /// Tells the rules which words are the names of files.
    pub(super) fn mark_files(&self, command: &mut Command) {
        for word in command.words.iter_mut().skip(1) {
            word.names_file = self.exists(&word.text);
        }
    }

    /// The farthest reach of the command, and the word that has it. `names` gives what the program
    /// receives for a word.
    pub(super) fn farthest<'c>(
        &self,
        command: &'c Command,
        names: impl Fn(&Word) -> Vec<Word>,
    ) -> (Reach, &'c str) {
        let mut farthest = (Reach::InRoot, "");
        let mut note = |reach, word| {
            if reach > farthest.0 {
                farthest = (reach, word);
            }
        };
        for (_, value) in &command.variables {
            note(self.of_word(value), value);
        }
        for (index, word) in command.words.iter().enumerate() {
            let reach = names(word).iter().map(|name| self.of_word(&name.text)).max();
            // A rule spells its program out, wherever that is.
            if let Some(reach) = reach.filter(|&reach| index > 0 || reach != Reach::Outside) {
                note(reach, &word.text);
            }
        }
        if self.may_search_here(command) {
            note(self.of_word("."), ".");
        }
        farthest
    }

    /// `rg key` reads the current folder, and `rg key src` does not.
    fn may_search_here(&self, command: &Command) -> bool {
        let names_place = |pair: &[Word]| matches!(pair, [before, word] if !before.text.starts_with('-') && self.exists(&word.text));
        self.only_reads && self.reads_folders && !command.words.windows(2).skip(1).any(names_place)
    }

    fn exists(&self, name: &str) -> bool {
        let is_there = |folder: &PathBuf| folder.join(name).symlink_metadata().is_ok();
        !name.is_empty() && self.folders.iter().any(is_there)
    }

    fn of_word(&self, word: &str) -> Reach {
        if file_url(word).is_some_and(|path| path.contains(['%', '{', '[', '?', '#'])) {
            return UNKNOWN;
        }
        let reaches = candidates(word).into_iter().map(|candidate| self.of_candidate(candidate));
        reaches.max().unwrap_or(Reach::InRoot)
    }

    fn of_candidate(&self, Candidate { text, part }: Candidate<'_>) -> Reach {
        if self.stop.is_cancelled() {
            return UNKNOWN;
        }
        if DEVICES.contains(&text) {
            return Reach::InRoot;
        }
        let mut paths: Vec<_> = self.folders.iter().map(|folder| folder.join(text)).collect();
        paths.extend(in_home(text));
        if text.contains("..") {
            paths.extend(paths.clone().iter().map(|path| without_dots(path)));
        }
        let reach =
            paths.iter().map(|path| self.of_path(path, part)).max().unwrap_or(Reach::InRoot);
        // `/done/d` is a script for sed, but `mkdir /done` does make a folder.
        let is_path = match part {
            Part::Whole => !self.only_reads || starts_in_a_folder(text),
            Part::Piece => starts_in_a_folder(text),
            Part::Mention => false,
        };
        if reach == Reach::Outside && !is_path { Reach::InRoot } else { reach }
    }

    fn of_path(&self, path: &Path, part: Part) -> Reach {
        let place = locate(path);
        // `rg '// TODO' src` does not search `//`.
        if part == Part::Mention {
            return self.of_place(&place, false, false);
        }
        // A name is protected even if it is a link to somewhere else.
        let writes = !self.only_reads;
        if let Some(why) = self.bounds.why_protected(path, writes) {
            return Reach::Forbidden(why);
        }
        let reach = self.of_place(&place, self.reads_folders, writes);
        let is_beside_cwd =
            |folder| self.bounds.protected.as_ref().is_some_and(|it| !it.holds_cwd(folder));
        match &place {
            Place::At(folder)
                if writes
                    && reach <= Reach::Outside
                    && is_beside_cwd(folder)
                    && self.bounds.is_above_protected(folder) =>
            {
                Reach::Forbidden(ABOVE_PROTECTED)
            }
            Place::At(folder) if self.follows_links && reach <= Reach::Outside => {
                reach.max(self.of_links_under(folder.clone()))
            }
            _ => reach,
        }
    }

    fn of_place(&self, place: &Place, is_read_whole: bool, writes: bool) -> Reach {
        match place {
            Place::At(path) => self.bounds.of_real_path(path, is_read_whole, writes),
            Place::OwnProcess if !self.follows_links => Reach::Outside,
            Place::OwnProcess | Place::Unknown => UNKNOWN,
            Place::OtherProcess => Reach::Forbidden(OTHER_PROCESS),
        }
    }

    /// Where the links lead that a command such as `grep -R` will find.
    fn of_links_under(&self, folder: PathBuf) -> Reach {
        let mut reach = Reach::InRoot;
        let (mut pending, mut seen) = (vec![folder], HashSet::new());
        while let Some(folder) = pending.pop().filter(|_| reach <= Reach::Outside) {
            if self.stop.is_cancelled() {
                return UNKNOWN;
            }
            if !seen.insert(folder.clone()) {
                continue;
            }
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                    Ok(kind) if kind.is_symlink() => {
                        let place = locate(&entry.path());
                        reach = reach.max(self.of_place(&place, true, !self.only_reads));
                        if let Place::At(target) = place {
                            pending.push(target);
                        }
                    }
                    _ => {}
                }
            }
        }
        reach
    }
}

impl Reach {
    /// Why `word` is not covered, for a rule that may not go so far.
    pub(super) fn explain(self, word: &str) -> String {
        // What follows a `=` may be a secret, unless it is the path at fault.
        let word =
            word.split_once('=').filter(|(_, value)| !value.contains('/')).map_or(word, |w| w.0);
        match self {
            Self::Forbidden(why) => format!("`{word:.80}` {why}, which no rule covers"),
            _ => format!("`{word:.80}` leads outside the root, and a learned rule stays inside it"),
        }
    }
}

const ABOVE_PROTECTED: &str = "holds a client's settings or one of Housekey's own files";
const OTHER_PROCESS: &str = "leads into another process";
const UNKNOWN_PLACE: &str = "leads to a place that cannot be told";
const UNKNOWN: Reach = Reach::Forbidden(UNKNOWN_PLACE);

/// Bash has not expanded this `~`, but many programs do.
fn in_home(text: &str) -> Option<PathBuf> {
    let rest = text.strip_prefix('~')?;
    let below = if rest.is_empty() { rest } else { rest.split_once('/')?.1 };
    Some(std::env::home_dir()?.join(below))
}

/// False for an absolute path whose first name does not exist.
fn starts_in_a_folder(text: &str) -> bool {
    let mut parts = Path::new(text).components();
    match (parts.next(), parts.next()) {
        (Some(Component::RootDir), Some(first)) => Path::new("/").join(first).exists(),
        _ => true,
    }
}
