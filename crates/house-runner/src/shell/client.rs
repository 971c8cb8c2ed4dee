// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a line or a path amounts to when a client acts on it, and not Housekey.
//!
//! The client's own shell will run the line as it is written. So what `walk` checks while a line runs
//! is settled here beforehand, and a line that cannot be foreseen is not covered.

use std::path::{Path, PathBuf};

use authority::internal::without_dots;
use command_prefix::{Command, Condition, Pipeline, Script, Shell, Word};
use house_tools::native::NativeCall;
use house_tools::{ShellLine, ShellPolicy};
use mcp_catalog::Cancellation;

use super::assess::{LineRequest, by_rules};
use super::place::real_path;
use super::protected::Protected;
use super::reach::{Bounds, Reach};
use super::{cd, glob};

const PROGRAM: &str = "housekey";

/// A `native` service's folder, and what must not be touched unasked.
#[derive(Clone, Debug)]
pub struct ClientPlaces {
    /// Rules count inside it.
    pub root: PathBuf,
    /// The data folder, its files and the key.
    pub private: Vec<PathBuf>,
    /// The owner's files and the program itself.
    pub own_files: Vec<PathBuf>,
    /// The clients' settings that are not in their usual places.
    pub moved_settings: Vec<PathBuf>,
    /// How many paths the globs of one command may match.
    pub max_glob_paths: usize,
}

/// The check of the files that one line names.
struct FileCheck<'a> {
    policy: &'a ShellPolicy,
    bounds: Bounds,
    root: PathBuf,
    max_glob_paths: usize,
    /// False if the client works on another machine.
    can_see_files: bool,
    stop: &'a Cancellation,
}

impl ClientPlaces {
    /// Why the call must ask whatever its grants say, if it must. It may block on the file system.
    pub fn why_files_ask(&self, call: &NativeCall, writes: bool) -> Option<String> {
        let bounds = self.bounds(&self.real_root(), &call.cwd);
        call.values.iter().find_map(|path| {
            let why = bounds.why_file_asks(Path::new(path), writes)?;
            Some(format!("`{path}` {why}"))
        })
    }

    /// What the rules say of a line. It may block on the file system, until `stop`.
    pub fn judge_line(
        &self,
        policy: &ShellPolicy,
        call: &NativeCall,
        mut request: LineRequest,
        stop: &Cancellation,
    ) -> ShellLine {
        let root = self.real_root();
        let check = FileCheck {
            policy,
            bounds: self.bounds(&root, &call.cwd),
            root,
            max_glob_paths: self.max_glob_paths,
            can_see_files: call.cwd.is_dir(),
            stop,
        };
        let mut expanded = Vec::new();
        let judged =
            by_rules(policy, &mut request, |script| check.run(script, call, &mut expanded));
        let (authority::Coverage::Learned { rules } | authority::Coverage::Declared { rules }) =
            &judged.coverage
        else {
            return judged;
        };
        match expanded.iter().find_map(|command| policy.check_expanded(command, rules).err()) {
            Some(why) => {
                ShellLine::refused(judged.script, format!("with its globs expanded, {why}"))
            }
            None => judged,
        }
    }

    fn real_root(&self) -> PathBuf {
        real_path(&self.root).unwrap_or_else(|| self.root.clone())
    }

    fn bounds(&self, root: &Path, cwd: &Path) -> Bounds {
        let protected = Protected::new(&self.own_files, &self.moved_settings, cwd);
        Bounds::new(root, self.private.iter().cloned()).protecting(protected)
    }
}

impl FileCheck<'_> {
    /// `Ok(Some(why))` means that the rules for the root do not count, and `Err(why)` that no rule
    /// does. Each command that has a glob is added to `expanded` as its program will get it.
    fn run(
        &self,
        script: &mut Script,
        call: &NativeCall,
        expanded: &mut Vec<Command>,
    ) -> Result<Option<String>, String> {
        let outside_root =
            || format!("the client works outside `{}`, where no rule counts", self.root.display());
        let cwd = self.inside_root(&call.cwd).ok_or_else(outside_root)?;
        let mut folder = match &call.folder {
            Some(folder) => self.inside_root(folder).ok_or_else(outside_root)?,
            None => cwd,
        };
        let mut outside = if call.folder.is_none() {
            Some(
                "this client does not say where a line runs, so only `shell.allow` counts"
                    .to_owned(),
            )
        } else if !self.can_see_files {
            Some("the hub cannot see the client's files, so only `shell.allow` counts".to_owned())
        } else {
            None
        };

        let conditions: Vec<_> = script.pipelines.iter().map(|it| it.condition).collect();
        for (index, Pipeline { commands, .. }) in script.pipelines.iter_mut().enumerate() {
            if let Some(change) = cd::as_cd(commands) {
                folder = self.destination(&folder, change)?;
                if !is_sure_to_count(&conditions, index, &folder) {
                    return Err(
                        "what follows `cd` may run without it; join them with `&&`".to_owned()
                    );
                }
                continue;
            }
            for command in commands {
                let programs = self.policy.programs();
                if !programs.only_reads(Shell::Bash, command) && runs_housekey(command, &folder) {
                    return Err(format!("it may run `{PROGRAM}`, which always asks"));
                }
                let survey = self.bounds.survey(programs, command, &folder, self.stop);
                survey.mark_files(command);
                let mut whole = command.clone();
                if command.words.iter().any(|word| word.glob.is_some()) {
                    whole.words = self.expand(&command.words, &folder)?;
                    survey.mark_files(&mut whole);
                    expanded.push(whole.clone());
                }
                match survey.farthest(&whole, |word| vec![word.clone()]) {
                    (Reach::InRoot, _) => {}
                    (Reach::Outside, word) => {
                        _ = outside.get_or_insert(Reach::Outside.explain(word))
                    }
                    (forbidden, word) => return Err(forbidden.explain(word)),
                }
            }
        }
        Ok(outside)
    }

    fn inside_root(&self, folder: &Path) -> Option<PathBuf> {
        // A shell applies `..` to the text, and the kernel to where links lead.
        let (place, tidy_place) = (real_path(folder)?, real_path(&without_dots(folder))?);
        (place == tidy_place && place.starts_with(&self.root)).then_some(place)
    }

    fn destination(&self, from: &Path, change: &Command) -> Result<PathBuf, String> {
        let name = cd::folder_named(change)?;
        // After a link, the shell's idea of `..` is no longer that of the folder that it is in.
        let is_plain = change.words.iter().all(|word| word.glob.is_none()) && !name.contains("..");
        let place = self.inside_root(&from.join(name)).filter(|_| is_plain);
        place.ok_or_else(|| format!("`cd {name:.80}` may leave the root"))
    }

    /// Refuses what the client's shell may expand in another way than Housekey's.
    fn expand(&self, words: &[Word], folder: &Path) -> Result<Vec<Word>, String> {
        let mut expanded = Vec::new();
        for word in words {
            let names = glob::expand(vec![word.clone()], folder, self.max_glob_paths, self.stop)?;
            let Some(pattern) = &word.glob else {
                expanded.extend(names);
                continue;
            };
            let is_option = word.text.starts_with('-');
            let names_its_option =
                pattern.split(['*', '?', '[']).next().is_some_and(|it| it.contains('='));
            // `glob` puts `./` before a name that would pass for an option. The client's shell will not.
            let finds_option = !word.text.starts_with("./")
                && names.iter().any(|name| name.text.starts_with("./"));
            let is_unsure = if is_option {
                !names_its_option
            } else {
                !self.can_see_files || pattern.contains("**")
            };
            if is_unsure || finds_option {
                return Err(format!(
                    "there is no telling what the shell makes of `{:.80}`",
                    word.text
                ));
            }
            expanded.extend(names);
        }
        Ok(expanded)
    }
}

/// Whether every later pipeline runs only after the `cd` at `index` has succeeded.
fn is_sure_to_count(conditions: &[Condition], index: usize, folder: &Path) -> bool {
    let is_chained = conditions.iter().skip(index + 1).all(|it| *it == Condition::AfterSuccess);
    let may_be_skipped = conditions.get(index) == Some(&Condition::AfterFailure);
    (index == 0 && folder.is_dir()) || (is_chained && !may_be_skipped)
}

/// Any word may be the program, since `env`, `xargs` and `sh -c` run others. A folder is none.
fn runs_housekey(command: &Command, folder: &Path) -> bool {
    let names_it = |text: &str| {
        Path::new(text).file_name().is_some_and(|name| name.eq_ignore_ascii_case(PROGRAM))
            && !text.contains("://")
    };
    let is_only_a_name = |index: usize| {
        let text_at = |index| command.words.get(index).map(|word: &Word| word.text.as_str());
        matches!(
            (text_at(0), text_at(index.saturating_sub(1))),
            (Some("cargo"), Some("-p")) | (Some("git"), Some("-m"))
        )
    };
    let mut is_code = false;
    command.words.iter().enumerate().any(|(index, Word { text, .. })| {
        let is_separator = |c: char| c.is_whitespace() || "\"'`;|&()".contains(c);
        let is_inside = is_code && text.split(is_separator).any(names_it);
        is_code = text.starts_with('-') && text.ends_with(['c', 'e']);
        is_inside
            || (names_it(text)
                && !is_only_a_name(index)
                && (index == 0 || !folder.join(text).is_dir()))
    })
}
