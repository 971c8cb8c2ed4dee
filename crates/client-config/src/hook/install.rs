// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Installing Housekey's hook in a client.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use house_model::{Kind, State};
use serde_json::{Value, json};

use super::command::{self, Options};
use super::{HookClient, Moment, settings};
use crate::client::folder_in;
use crate::edit::TOKEN;
use crate::{Backup, Change, Client, ClientFile, Launch, TextFile};

const PLUGIN: &str = include_str!("opencode.mjs");
const PLUGIN_MARK: &str = "// Written by `housekey connect`";
const PLUGIN_BLANK: &str = r#"{ program: "", args: [], env: {}, timeout: 0 }"#;
/// The client waits at least this long for the hook.
const SHORTEST_TIMEOUT: Duration = Duration::from_mins(10);
/// Between the wait for the owner and the hook's deadline, and between that and the client's.
const MARGIN: Duration = Duration::from_secs(30);

/// The file that holds a client's hooks, or opencode's plugin.
pub struct HookFile {
    pub(crate) client: HookClient,
    pub(crate) path: PathBuf,
    servers: ClientFile,
}

/// What `connect --hooks` is asked to install.
pub struct Installation<'a> {
    /// Where it goes.
    pub file: HookFile,
    /// The account that the client acts as.
    pub account: &'a str,
    /// The `native` service, if the user has named one.
    pub service: Option<&'a str>,
    /// How long a call waits for the owner, if the user has said so.
    pub approval_wait: Option<Duration>,
    /// The most that a client's file may hold.
    pub most_bytes: usize,
}

impl HookFile {
    /// The one that goes with `servers`, the user's or a project's file of MCP servers. The error says
    /// why there is none.
    pub fn beside(servers: &ClientFile) -> Result<Self, String> {
        let beside = |name| servers.path.with_file_name(name);
        let (client, path) = match (servers.client, &servers.project) {
            // Unlike the project's `settings.json`, this one is not shared.
            (Client::ClaudeCode, Some(project)) => {
                (HookClient::ClaudeCode, project.join(".claude/settings.local.json"))
            }
            (Client::ClaudeCode, None) => match folder_in("CLAUDE_CONFIG_DIR") {
                Some(folder) => (HookClient::ClaudeCode, folder.join("settings.json")),
                None => (HookClient::ClaudeCode, beside(".claude/settings.json")),
            },
            (Client::Codex, _) => (HookClient::Codex, beside("hooks.json")),
            (Client::Cursor, _) => (HookClient::Cursor, beside("hooks.json")),
            (Client::Gemini, _) => (HookClient::Gemini, servers.path.clone()),
            (Client::Opencode, Some(project)) => {
                (HookClient::Opencode, project.join(".opencode/plugins/housekey.js"))
            }
            (Client::Opencode, None) => (HookClient::Opencode, beside("plugins/housekey.js")),
            (Client::ClaudeDesktop | Client::VsCode, _) => {
                return Err(format!("Housekey has no hook for {}", servers.client.title()));
            }
        };
        Ok(Self { client, path, servers: servers.clone() })
    }

    /// Whether `connect` has installed a hook that goes with `servers`.
    pub fn is_beside(servers: &ClientFile, most_bytes: usize) -> bool {
        Self::beside(servers).is_ok_and(|file| file.installed(most_bytes).is_some())
    }

    /// Tells of the hook that goes with `servers`, if there is one, and of how to remove it.
    pub fn reminder(servers: &ClientFile, most_bytes: usize) -> Option<String> {
        let flag = if servers.project.is_some() { " --project" } else { "" };
        let name = servers.client.name();
        Self::is_beside(servers, most_bytes)
            .then(|| format!("The hooks remain. `housekey disconnect {name}{flag}` removes them."))
    }

    /// The words of the hook that `connect` has installed here.
    fn installed(&self, most_bytes: usize) -> Option<Vec<String>> {
        let text = text_of(&self.path, most_bytes);
        if self.client != HookClient::Opencode {
            return settings::installed(&text).into_iter().next();
        }
        let args = || {
            let hook = text.lines().find_map(|line| line.strip_prefix("const HOOK = "))?;
            let hook: Value = serde_json::from_str(hook.trim_end_matches(';')).ok()?;
            serde_json::from_value(hook.get("args")?.clone()).ok()
        };
        is_own_plugin(&text).then(|| args().unwrap_or_default())
    }

    /// Whether a command of the user's own runs the hook.
    pub(crate) fn has_handwritten(&self, most_bytes: usize) -> bool {
        settings::has_handwritten(&text_of(&self.path, most_bytes))
    }

    /// The settings that keep tools from the hook.
    fn hindrances(&self, most_bytes: usize) -> Vec<String> {
        let client = self.servers.client;
        let path = if client == Client::Codex { &self.servers.path } else { &self.path };
        let switch = settings::switch_that_is_off(client, &text_of(path, most_bytes));
        let switch = switch.map(|key| {
            let path = path.to_string_lossy();
            format!(
                "The hook does not run until you remove {key} from {}.",
                authority::escape(&path)
            )
        });
        let matcher = settings::narrow_matcher(&text_of(&self.path, most_bytes)).map(|matcher| {
            let matcher = authority::escape(&matcher);
            format!("The hook has the `matcher` `{matcher}`, so other tools go around it.")
        });
        switch.into_iter().chain(matcher).collect()
    }

    /// Where the token for a hub is kept. In the hook's command it would show in `ps`, and in what
    /// clients say of a hook that fails.
    pub(crate) fn token_path(&self) -> PathBuf {
        self.path.with_file_name("housekey.token")
    }
}

/// A file that cannot be read counts as empty.
pub(crate) fn text_of(path: &Path, most_bytes: usize) -> String {
    TextFile::read(path, most_bytes).map(|file| file.text).unwrap_or_default()
}

/// Whether `text` is a plugin that `connect` wrote.
pub(crate) fn is_own_plugin(text: &str) -> bool {
    text.contains(PLUGIN_MARK)
}

impl Installation<'_> {
    /// Fails as [`Self::install`] would on a file that cannot take the hook, and writes nothing.
    pub fn check(&self, launch: &Launch) -> Result<(), String> {
        if env::consts::FAMILY != "unix" && self.file.client != HookClient::Opencode {
            return Err("the hook's command is written for a Unix shell".to_owned());
        }
        let (path, (old, text)) = (&self.file.path, self.edited(launch)?);
        if text == old.text {
            return Ok(());
        }
        TextFile::check_writable(path).map_err(|cause| Change::failure(path, cause))
    }

    /// Installs a hook that reaches the same store or hub as `launch`, the MCP entry. `just_edited`
    /// is a file whose old content has been kept already.
    pub fn install(&self, launch: &Launch, just_edited: Option<&Path>) -> Result<Change, String> {
        let (old, text) = self.edited(launch)?;
        let (path, is_plugin) = (&self.file.path, self.file.client == HookClient::Opencode);
        if let Some(token) = launch.token.as_ref().filter(|_| !is_plugin) {
            let path = self.file.token_path();
            Change::write(&path, &self.read(&path)?, token, true, Backup::None)?;
        }
        // Settings may hold credentials, and nobody will think of them in a backup.
        let backup =
            if is_plugin || just_edited == Some(path) { Backup::None } else { Backup::Private };
        let change = Change::write(path, &old, &text, is_plugin && launch.token.is_some(), backup)?;
        if launch.token.is_none() && self.file.token_path().exists() {
            Change::delete(&self.file.token_path())?;
        }
        Ok(change)
    }

    /// What the user must still do, or should know, before the hook works as they expect.
    pub fn warnings(&self, state: &State) -> Vec<String> {
        let (account, options) = (self.account, self.options());
        let service = options.service.as_deref();
        let mut warnings = Vec::new();
        let is_held =
            |slug| state.accounts.get(account).is_some_and(|it| !it.grants_on(slug).is_empty());
        let has_service = state.services.values().any(|it| {
            let is_meant = service.is_none_or(|slug| slug == it.slug);
            matches!(it.kind, Kind::Native(_)) && !it.archived && is_meant && is_held(&it.slug)
        });
        if !has_service {
            let named = service.map(|slug| format!(" named `{slug}`")).unwrap_or_default();
            warnings.push(format!(
                "`{account}` holds no grant on a `native` service{named}, so the hook will refuse \
                 every tool. Apply such a grant before you restart the client, or run `housekey \
                 disconnect {}`.",
                self.file.client.name()
            ));
        }
        warnings.extend(self.file.hindrances(self.most_bytes));
        let notes: &[&str] = match self.file.client {
            HookClient::ClaudeCode => {
                &["Claude Code does not ask again about what Housekey allows."]
            }
            HookClient::Codex => &[
                "Codex skips the hook until you trust it: type /hooks in Codex, now and whenever \
                 the hook changes.",
                "Under `codex exec`, MCP calls need `default_tools_approval_mode = \"approve\"` in \
                 `[mcp_servers.housekey]`.",
            ],
            HookClient::Gemini => &["Gemini CLI runs hooks only in folders that you trust."],
            HookClient::Cursor | HookClient::Opencode => &[],
        };
        warnings.extend(notes.iter().map(|&note| note.to_owned()));
        warnings
    }

    /// What the user has asked for now, or else what the installed hook has.
    fn options(&self) -> Options {
        let earlier = self.file.installed(self.most_bytes).unwrap_or_default();
        let earlier = Options::among(&earlier);
        Options {
            service: self.service.map(str::to_owned).or(earlier.service),
            approval_wait: self.approval_wait.or(earlier.approval_wait),
            ..earlier
        }
    }

    fn read(&self, path: &Path) -> Result<TextFile, String> {
        TextFile::read(path, self.most_bytes).map_err(|cause| Change::failure(path, cause))
    }

    fn edited(&self, launch: &Launch) -> Result<(TextFile, String), String> {
        let HookFile { client, path, .. } = &self.file;
        let old = self.read(path)?;
        let text = if *client == HookClient::Opencode {
            self.plugin(&old, launch)
        } else {
            self.command(launch).and_then(|command| {
                settings::with_hooks(*client, &old.text, |moment| self.handler(&command, moment))
            })
        };
        Ok((old, text.map_err(|why| Change::failure(path, why))?))
    }

    fn timeout(&self) -> Duration {
        let wait = self.options().approval_wait.unwrap_or_default();
        // JavaScript's timers go wrong beyond 24 days.
        wait.saturating_add(2 * MARGIN).clamp(SHORTEST_TIMEOUT, Duration::from_hours(24))
    }

    fn args(&self, launch: &Launch) -> Vec<String> {
        let mut args = vec!["hook".to_owned(), self.file.client.name().to_owned()];
        let mut add = |flag: &str, value: String| args.extend([flag.to_owned(), value]);
        if !launch.args.iter().any(|arg| arg == "--as") {
            add("--as", self.account.to_owned());
        }
        let Options { service, approval_wait, mcp_names } = self.options();
        if let Some(service) = service {
            add("--service", service);
        }
        for name in mcp_names {
            add("--mcp-name", name);
        }
        if let Some(wait) = approval_wait {
            add("--approval-wait", wait.as_secs().to_string());
        }
        add("--deadline", self.timeout().saturating_sub(MARGIN).as_secs().to_string());
        // The options of `serve` or `bridge`.
        args.splice(2..2, launch.args.iter().skip(1).cloned());
        args
    }

    fn command(&self, launch: &Launch) -> Result<String, String> {
        let unquotable = |_| "the hook's command has a NUL character".to_owned();
        let args = self.args(launch);
        let words = [&launch.program].into_iter().chain(&args).map(String::as_str);
        let command = shlex::try_join(words).map_err(unquotable)?;
        if launch.token.is_none() {
            return Ok(command);
        }
        let path = self.file.token_path();
        let path = path.to_str().ok_or("its path is not UTF-8")?;
        Ok(format!("{TOKEN}=$(cat {}) {command}", shlex::try_quote(path).map_err(unquotable)?))
    }

    /// The hook's entry for one event.
    fn handler(&self, command: &str, moment: Moment) -> Vec<(&'static str, Value)> {
        let is_before = moment == Moment::Before;
        let command = format!("{command}{}", command::guard(moment));
        let (client, seconds) = (self.file.client, self.timeout().as_secs());
        let timeout = if client == HookClient::Gemini { seconds * 1000 } else { seconds };
        let mut handler = vec![
            ("type", json!("command")),
            ("command", json!(command)),
            ("timeout", json!(timeout)),
        ];
        handler.extend(match client {
            HookClient::Gemini => Some(("name", json!("housekey"))),
            _ if !is_before => None,
            HookClient::Cursor => Some(("failClosed", json!(true))),
            _ => Some(("onFailure", json!("block"))),
        });
        handler
    }

    fn plugin(&self, old: &TextFile, launch: &Launch) -> Result<String, String> {
        if old.exists() && !is_own_plugin(&old.text) {
            return Err("it is another plugin; rename it".to_owned());
        }
        let env = launch.token.as_ref().map_or(json!({}), |token| json!({TOKEN: token}));
        let hook = json!({
            "program": launch.program,
            "args": self.args(launch),
            "env": env,
            "timeout": self.timeout().as_secs() * 1000,
        });
        Ok(PLUGIN.replacen(PLUGIN_BLANK, &hook.to_string(), 1))
    }
}
