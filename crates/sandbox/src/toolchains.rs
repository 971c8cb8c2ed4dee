// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a project's compilers and interpreters must be able to read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::Policy;

/// The folders of version and package managers: the variable that moves one, its usual place in the
/// home folder, and its parts that hold programs and packages. `""` is all of it. Credentials lie
/// beside these parts, as `credentials.toml` does in `.cargo`.
const MANAGERS: &[(Option<&str>, &str, &[&str])] = &[
    (Some("CARGO_HOME"), ".cargo", &["bin", "config", "config.toml", "git", "registry"]),
    (Some("RUSTUP_HOME"), ".rustup", &[""]),
    (Some("PYENV_ROOT"), ".pyenv", &[""]),
    (Some("NVM_DIR"), ".nvm", &["versions"]),
    (Some("VOLTA_HOME"), ".volta", &[""]),
    (Some("GOPATH"), "go", &["pkg/mod"]),
    (Some("RBENV_ROOT"), ".rbenv", &[""]),
    (Some("ASDF_DATA_DIR"), ".asdf", &[""]),
    (Some("MISE_DATA_DIR"), ".local/share/mise", &[""]),
    (None, ".cache/pypoetry", &["virtualenvs"]),
    (None, ".local", &["lib", "pipx/venvs", "share/fnm", "share/pipx/venvs", "share/pnpm"]),
    (None, ".local/share/uv", &["python", "tools"]),
    (None, ".m2", &["repository"]),
    (None, ".sdkman", &["candidates"]),
];

/// Programs that need the `lib` beside their `bin`, wherever they are installed.
const PROGRAMS: &[&str] = &["cc", "clang", "git", "go", "java", "node", "python3", "ruby", "rustc"];

/// Files that tools look for in each folder above the project, and fail on if they cannot read one.
const SETTINGS_ABOVE: &[&str] = &[
    ".cargo/config",
    ".cargo/config.toml",
    ".python-version",
    ".tool-versions",
    "rust-toolchain",
    "rust-toolchain.toml",
];

/// git's settings whose value is a file that it reads.
const GIT_FILE_KEYS: &str = r"^(core\.(excludes|attributes)file|commit\.template)$";

/// In lower case.
const CREDENTIAL_WORDS: &[&str] = &["token", "password", "secret", "authorization", "_auth"];

/// The toolchains of this process's user.
#[derive(Clone, Debug, Default)]
pub struct Toolchains {
    /// What they must be able to read, beside what every sandbox may. None is in another.
    pub read: Vec<PathBuf>,
    /// The variables that tell them where they are, which a child would not inherit.
    pub env: BTreeMap<String, String>,
    /// Settings that a tool does not run without, and that look as if they hold a credential.
    pub credentials: Vec<PathBuf>,
}

impl Toolchains {
    /// Looks in the home folder, on `PATH` and above `project`, which should be canonical. Nothing is
    /// listed that holds the home folder or one of `hidden`. It runs `git config`, and nothing else.
    pub fn find(project: &Path, hidden: &[PathBuf]) -> Self {
        let home = env::home_dir().unwrap_or_else(|| "/".into());
        let mut found = Self::default();
        let mut paths = BTreeSet::new();
        for &(variable, usual, parts) in MANAGERS {
            let moved = variable.and_then(|name| Some((name, env::var(name).ok()?)));
            let moved = moved.filter(|(_, folder)| Path::new(folder).is_absolute());
            let folder =
                moved.as_ref().map_or_else(|| home.join(usual), |(_, folder)| folder.into());
            if let Some((name, value)) = moved.filter(|_| folder != home.join(usual)) {
                found.env.insert(name.to_owned(), value);
            }
            // Collecting the components drops the slash that an empty part leaves.
            paths.extend(parts.iter().map(|part| folder.join(part).components().collect()));
        }
        paths.extend(installations().filter(|prefix| *prefix != home.join(".local")));
        for folder in project.ancestors().skip(1) {
            paths.extend(SETTINGS_ABOVE.iter().map(|name| folder.join(name)));
        }
        paths.extend(git_files(project));

        let given =
            Policy { write: vec![project.into()], home: Some(home.clone()), ..Policy::default() };
        let given: Vec<_> = given.paths().into_iter().map(|(path, _)| path).collect();
        let hidden = [hidden, &[home]].concat();
        // A folder sorts before what is in it.
        for path in paths.into_iter().filter(|path: &PathBuf| path.exists()) {
            if may_hold_credential(&path) {
                found.credentials.push(path.clone());
            }
            let is_covered = given.iter().chain(&found.read).any(|folder| path.starts_with(folder));
            let policy = Policy {
                read: vec![path.clone()],
                write: vec![project.into()],
                hidden: hidden.clone(),
                ..Policy::default()
            };
            if !is_covered && policy.problems().iter().all(|problem| problem.path() != Some(&path))
            {
                found.read.push(path);
            }
        }
        let npm_settings = found.read.iter().map(|prefix| prefix.join("etc/npmrc"));
        found.credentials.extend(npm_settings.filter(|file| may_hold_credential(file)));
        found
    }
}

/// The folders that hold the `bin` and `lib` of a program on `PATH`, or of what that links to.
fn installations() -> impl Iterator<Item = PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let programs = PROGRAMS.iter().filter_map(move |name| {
        let folders = env::split_paths(&search_path).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).find(|program| program.is_file())
    });
    let both = programs.flat_map(|program| [program.canonicalize().ok(), Some(program)]).flatten();
    both.filter_map(|program| {
        let prefix = program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
        prefix.join("lib").is_dir().then(|| prefix.to_owned())
    })
}

/// The user's git config with the files that it includes or names.
fn git_files(project: &Path) -> Vec<PathBuf> {
    let config = |arguments: &[&str]| -> Vec<String> {
        let mut git = Command::new("git");
        git.args(["config", "--global", "--includes", "--null"]).args(arguments);
        let output = git.current_dir(project).stdin(Stdio::null()).output();
        let printed = output.map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&printed).split('\0').map(str::to_owned).collect()
    };
    let origins = config(&["--show-origin", "--name-only", "--list"]);
    let named = config(&["--type=path", "--get-regexp", GIT_FILE_KEYS]);
    let origins = origins.iter().filter_map(|origin| origin.strip_prefix("file:"));
    let named = named.iter().filter_map(|entry| Some(entry.split_once('\n')?.1));
    origins
        .chain(named)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute() && path.is_file())
        .collect()
}

/// Whether `path` is a file that sets something named like a credential, or has a password in a URL.
fn may_hold_credential(path: &Path) -> bool {
    let text =
        if path.is_file() { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    text.to_ascii_lowercase().lines().any(|line| {
        let address = line.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        let user = address.and_then(|address| address.rsplit_once('@'));
        user.is_some_and(|(user, _)| user != "git")
            || (line.contains('=') && CREDENTIAL_WORDS.iter().any(|word| line.contains(word)))
    })
}
