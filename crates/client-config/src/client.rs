// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The MCP clients that Housekey knows, and where each keeps its files.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

/// A program that starts MCP servers from a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Anthropic's desktop app.
    ClaudeDesktop,
    /// Anthropic's coding agent.
    ClaudeCode,
    /// The Cursor editor.
    Cursor,
    /// Visual Studio Code.
    VsCode,
    /// OpenAI's coding agent.
    Codex,
    /// Google's coding agent.
    Gemini,
    /// The opencode coding agent.
    Opencode,
}

/// opencode reads each of these that exists, in the user's folder or in a project. The first counts most.
const OPENCODE_USER: [&str; 3] = ["opencode.jsonc", "opencode.json", "config.json"];
const OPENCODE_PROJECT: [&str; 4] =
    [".opencode/opencode.jsonc", ".opencode/opencode.json", "opencode.jsonc", "opencode.json"];

/// A file that lists servers, or would if it existed.
#[derive(Clone, Debug)]
pub struct ClientFile {
    /// The client that reads it.
    pub client: Client,
    /// Where it is.
    pub path: PathBuf,
    /// The folder that the file is for, unless it is for the user.
    pub project: Option<PathBuf>,
}

impl Client {
    /// Every client, in the order in which their files are searched.
    pub const ALL: [Self; 7] = [
        Self::ClaudeDesktop,
        Self::ClaudeCode,
        Self::Cursor,
        Self::VsCode,
        Self::Codex,
        Self::Gemini,
        Self::Opencode,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "claude-desktop",
            Self::ClaudeCode => "claude-code",
            Self::Cursor => "cursor",
            Self::VsCode => "vscode",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Opencode => "opencode",
        }
    }

    /// A slug for an account that is this client's.
    pub fn account(self) -> &'static str {
        match self {
            Self::ClaudeDesktop | Self::ClaudeCode => "claude",
            other => other.name(),
        }
    }

    /// The user's files, then those of the project in `folder`, unless they are one.
    pub fn files(self, folder: &Path) -> impl Iterator<Item = ClientFile> + use<> {
        let user = self.user_file();
        let is_other = |file: &ClientFile| user.as_ref().is_none_or(|user| user.path != file.path);
        let project = self.project_file(folder).filter(is_other);
        user.into_iter().chain(project).flat_map(|file| file.with_alternatives())
    }

    /// The file that counts in every folder. There is none without a home folder.
    pub fn user_file(self) -> Option<ClientFile> {
        let home = || env::home_dir().filter(|home| home.is_absolute());
        let path = match self {
            Self::ClaudeDesktop => {
                let folder = packaged_claude().or_else(|| Some(settings_folder()?.join("Claude")));
                folder?.join("claude_desktop_config.json")
            }
            Self::ClaudeCode => folder_in("CLAUDE_CONFIG_DIR").or_else(home)?.join(".claude.json"),
            Self::Cursor => home()?.join(".cursor/mcp.json"),
            Self::VsCode => settings_folder()?.join("Code/User/mcp.json"),
            Self::Codex => folder_in("CODEX_HOME")
                .or_else(|| Some(home()?.join(".codex")))?
                .join("config.toml"),
            Self::Gemini => {
                folder_in("GEMINI_CLI_HOME").or_else(home)?.join(".gemini/settings.json")
            }
            Self::Opencode => {
                let settings =
                    folder_in("XDG_CONFIG_HOME").or_else(|| Some(home()?.join(".config")));
                let folder = settings?.join("opencode");
                existing(&folder, &OPENCODE_USER).next().unwrap_or(folder.join("opencode.json"))
            }
        };
        Some(ClientFile { client: self, path, project: None })
    }

    /// The file that counts in `folder` alone, if this client has such files.
    pub fn project_file(self, folder: &Path) -> Option<ClientFile> {
        let others = if self == Self::Opencode { OPENCODE_PROJECT.as_slice() } else { &[] };
        let path = existing(folder, others).next().unwrap_or(folder.join(self.project_path()?));
        Some(ClientFile { client: self, path, project: Some(folder.to_owned()) })
    }

    fn project_path(self) -> Option<&'static str> {
        match self {
            Self::ClaudeDesktop => None,
            Self::ClaudeCode => Some(".mcp.json"),
            Self::Cursor => Some(".cursor/mcp.json"),
            Self::VsCode => Some(".vscode/mcp.json"),
            Self::Codex => Some(".codex/config.toml"),
            Self::Gemini => Some(".gemini/settings.json"),
            Self::Opencode => Some("opencode.json"),
        }
    }
}

/// Its name on the command line.
impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ClientFile {
    /// The path, and the project if the path does not tell it.
    pub fn origin(&self) -> String {
        match self.project.as_ref().filter(|project| !self.path.starts_with(project)) {
            Some(project) => format!("{} (for {})", self.path.display(), project.display()),
            None => self.path.display().to_string(),
        }
    }

    /// This file, and those that its client reads under another name in the same place.
    pub(crate) fn with_alternatives(&self) -> Vec<Self> {
        let is_users = || self.client.user_file().is_some_and(|user| user.path == self.path);
        let others = match (self.client, &self.project, self.path.parent()) {
            (Client::Opencode, Some(project), _) => existing(project, &OPENCODE_PROJECT).collect(),
            (Client::Opencode, None, Some(folder)) if is_users() => {
                existing(folder, &OPENCODE_USER).collect()
            }
            _ => Vec::new(),
        };
        let others = others.into_iter().filter(|path| *path != self.path);
        [self.clone()].into_iter().chain(others.map(|path| Self { path, ..self.clone() })).collect()
    }

    /// The file at an absolute `path`. If no client keeps a file there, its name decides: TOML
    /// counts as Codex's, `opencode.json` as opencode's, and other files as Claude Code's.
    pub fn at(path: PathBuf) -> Self {
        let clients = Client::ALL.into_iter();
        let known = clients.flat_map(|client| {
            let project = client.project_path().map(Path::new);
            let folder = project.and_then(|tail| path.ancestors().nth(tail.components().count()));
            client.user_file().into_iter().chain(folder.and_then(|f| client.project_file(f)))
        });
        if let Some(file) = known.into_iter().find(|file| file.path == path) {
            return file;
        }
        let client = if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml")) {
            Client::Codex
        } else if path.ends_with("claude_desktop_config.json") {
            Client::ClaudeDesktop
        } else if path.file_stem().is_some_and(|stem| stem == "opencode") {
            Client::Opencode
        } else {
            Client::ClaudeCode
        };
        Self { client, path, project: None }
    }
}

fn existing(folder: &Path, names: &[&str]) -> impl Iterator<Item = PathBuf> {
    names.iter().map(|name| folder.join(name)).filter(|path| path.exists())
}

pub(crate) fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn settings_folder() -> Option<PathBuf> {
    if cfg!(windows) {
        folder_in("APPDATA")
    } else if cfg!(target_os = "macos") {
        Some(env::home_dir()?.join("Library/Application Support"))
    } else {
        folder_in("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")))
    }
}

/// Installed as a Windows package, Claude Desktop reads a private copy of `%APPDATA%`.
fn packaged_claude() -> Option<PathBuf> {
    let packages = folder_in("LOCALAPPDATA").filter(|_| cfg!(windows))?.join("Packages");
    let mut packages = fs::read_dir(packages).ok()?.flatten();
    let claude =
        packages.find(|entry| entry.file_name().to_string_lossy().starts_with("Claude_"))?;
    Some(claude.path().join("LocalCache/Roaming/Claude"))
}
