// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What coding agents send to a hook, and how they are answered.

mod claude_code;
mod codex;
mod command;
mod cursor;
mod fields;
mod gemini;
mod install;
mod opencode;
mod patch;
mod paths;
mod reply;
mod settings;
#[cfg(test)]
mod tests;

use std::env;
use std::path::{self, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use house_tools::native::{Action, ToolUse};
use serde_json::Value;

use self::fields::Fields;
pub use self::install::{HookFile, Installation};
pub(crate) use self::install::{is_own_plugin, text_of};
pub use self::reply::Reply;
pub(crate) use self::settings::without_hooks;

/// A coding agent that asks a hook before it uses a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookClient {
    /// Anthropic's coding agent.
    ClaudeCode,
    /// OpenAI's coding agent.
    Codex,
    /// Google's Gemini CLI.
    Gemini,
    /// The Cursor editor.
    Cursor,
    /// opencode, through the plugin that `connect` installs.
    Opencode,
}

/// What a client has told its hook.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The client waits to hear whether it may use a tool.
    Before(ToolUse),
    /// The client has used a tool.
    After {
        /// What it did.
        tool_use: ToolUse,
        /// Whether that failed, or `None` if the client does not say.
        has_failed: Option<bool>,
    },
    /// The tool is Housekey's own or touches nothing, or another event stands for this use.
    NoOpinion,
}

/// Why an event, or a client's name, could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

type Result<T> = std::result::Result<T, Unreadable>;

/// When an event fires.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Moment {
    Before,
    After,
    AfterFailure,
}

/// A use of a tool, as each client's table of tools is given it.
struct Call<'a> {
    name: &'a str,
    input: Fields<'a>,
    event: Fields<'a>,
    cwd: &'a str,
    own_servers: &'a [String],
}

impl HookClient {
    /// Every client that has hooks.
    pub const ALL: [Self; 5] =
        [Self::ClaudeCode, Self::Codex, Self::Gemini, Self::Cursor, Self::Opencode];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Opencode => "opencode",
        }
    }

    /// Reads one event. `own_servers` are the names of Housekey's MCP entries in this client.
    pub fn read(self, event: &[u8], own_servers: &[String]) -> Result<Event> {
        let event = parse(event)?;
        let event = Fields::of_event(&event);
        // Cursor also runs Claude Code's hooks. Its own hook judges that use, as its own account.
        if self == Self::ClaudeCode && event.has("cursor_version") {
            return Ok(Event::NoOpinion);
        }
        let moment = self.moment(event)?;
        let (name, input) = (event.text("tool_name")?, event.value("tool_input")?);
        let cwd = if self == Self::Cursor { cursor::cwd(event)? } else { event.text("cwd")? };
        if !path::Path::new(cwd).is_absolute() {
            return Err(Unreadable(format!("the event's folder `{cwd}` is not an absolute path")));
        }

        let call = Call { name, input: Fields::of_input(input), event, cwd, own_servers };
        let found = match self {
            Self::ClaudeCode => claude_code::actions(&call),
            Self::Codex => codex::actions(&call),
            Self::Gemini => gemini::actions(&call),
            Self::Cursor => cursor::actions(&call),
            Self::Opencode => opencode::actions(&call),
        };
        let found = found.map_err(|why| Unreadable(format!("in a call of `{name}`, {why}")))?;
        let Some(found) = found else { return Ok(Event::NoOpinion) };
        let mut actions = Vec::new();
        for action in found {
            if !actions.contains(&action) {
                actions.push(action);
            }
        }
        if actions.is_empty() {
            return Err(Unreadable(format!("a call of `{name}` names no file or address")));
        }

        let (name, cwd) = (name.to_owned(), cwd.to_owned());
        let is_announced_again = self == Self::Codex && codex::is_patch_in_shell_line(&call);
        let (input, id) = (input.clone(), self.id(&call)?);
        let tool_use = ToolUse { name, input, cwd, id, is_announced_again, actions };
        Ok(match moment {
            Moment::Before => Event::Before(tool_use),
            Moment::After => Event::After { tool_use, has_failed: self.has_failed(&call) },
            Moment::AfterFailure => Event::After { tool_use, has_failed: Some(true) },
        })
    }

    /// How long a hook may hold a call and still answer within the client's default timeout.
    pub fn longest_wait(self) -> Duration {
        Duration::from_secs(match self {
            Self::ClaudeCode | Self::Codex | Self::Opencode => 570,
            Self::Gemini => 50,
            // Cursor does not state its default.
            Self::Cursor => 25,
        })
    }

    /// The events that Housekey's hook is installed for.
    fn events(self) -> &'static [(&'static str, Moment)] {
        use Moment::{After, AfterFailure, Before};
        match self {
            Self::ClaudeCode => &[
                ("PreToolUse", Before),
                ("PostToolUse", After),
                ("PostToolUseFailure", AfterFailure),
            ],
            Self::Codex => &[("PreToolUse", Before), ("PostToolUse", After)],
            Self::Gemini => &[("BeforeTool", Before), ("AfterTool", After)],
            Self::Cursor => &[
                ("preToolUse", Before),
                (cursor::MCP_EVENT, Before),
                ("postToolUse", After),
                ("postToolUseFailure", AfterFailure),
            ],
            Self::Opencode => &[("tool.execute.before", Before), ("tool.execute.after", After)],
        }
    }

    fn moment(self, event: Fields<'_>) -> Result<Moment> {
        let name = event.text("hook_event_name")?;
        let known = self.events().iter().find(|(known, _)| *known == name);
        known.map(|(_, moment)| *moment).ok_or_else(|| {
            let known = Vec::from_iter(self.events().iter().map(|(name, _)| *name)).join("`, `");
            let client = self.name();
            Unreadable(format!("the hook for {client} takes the events `{known}`, not `{name}`"))
        })
    }

    fn id(self, call: &Call<'_>) -> Result<Option<String>> {
        let session = if self == Self::Cursor { "conversation_id" } else { "session_id" };
        let of_patch = if self == Self::Codex { codex::patch_id(call) } else { None };
        let own = of_patch.as_deref().or(call.event.optional_text("tool_use_id")?);
        let parts = call.event.optional_text(session)?.zip(own);
        Ok(parts.map(|(session, call)| format!("{session}/{call}")))
    }

    fn has_failed(self, call: &Call<'_>) -> Option<bool> {
        match self {
            Self::ClaudeCode => Some(false),
            // It has no event for a patch that fails, and no exit code for a line.
            Self::Codex => (call.name == "apply_patch").then_some(false),
            Self::Gemini => gemini::has_failed(call),
            Self::Cursor => Some(cursor::has_failed(call)),
            Self::Opencode => Some(opencode::has_failed(call)),
        }
    }
}

impl FromStr for HookClient {
    type Err = Unreadable;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|client| client.name() == name).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Unreadable(format!("`{name}` is not a client with hooks; those are {known}"))
        })
    }
}

/// The clients' settings files and folders that the environment has moved from their usual places.
pub fn settings_paths() -> Vec<PathBuf> {
    const MOVED: [(&str, Option<&str>); 8] = [
        ("CLAUDE_CONFIG_DIR", None),
        ("CODEX_HOME", None),
        ("GEMINI_CLI_HOME", Some(".gemini")),
        ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", None),
        ("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", None),
        ("OPENCODE_CONFIG", None),
        ("OPENCODE_CONFIG_DIR", None),
        ("XDG_CONFIG_HOME", Some("opencode")),
    ];
    let moved = MOVED.into_iter().filter_map(|(variable, inside)| {
        let mut path = path::absolute(env::var_os(variable)?).ok()?;
        path.extend(inside);
        Some(path)
    });
    moved.collect()
}

fn parse(event: &[u8]) -> Result<Value> {
    // On Windows, Cursor puts a byte-order mark first.
    let event = event.strip_prefix("\u{feff}".as_bytes()).unwrap_or(event);
    serde_json::from_slice(event)
        .map_err(|error| Unreadable(format!("the event is not JSON: {error}")))
}

impl Call<'_> {
    /// Runs the input's `command`, in the folder that the input's `folder_key` may name.
    fn run(&self, folder_key: &str) -> Result<Vec<Action>> {
        let command = self.input.text("command")?;
        let folder = self.input.optional_text(folder_key)?.unwrap_or(".");
        let folder = Some(paths::join(self.cwd, folder));
        Ok(vec![Action::Run { command: command.to_owned(), folder }])
    }

    /// Reads the file or folder that the input's `key` names.
    fn read(&self, key: &str) -> Result<Vec<Action>> {
        Ok(paths::reads([self.input.text(key)?]))
    }

    /// Writes the file that the input's `key` names.
    fn write(&self, key: &str) -> Result<Vec<Action>> {
        Ok(paths::writes([self.input.text(key)?]))
    }

    /// Searches the folder that the input's `folder_key` may name, for files that match `pattern`.
    fn search(&self, folder_key: &str, pattern: Option<&str>) -> Result<Vec<Action>> {
        let folder = self.input.optional_text(folder_key)?.unwrap_or(self.cwd);
        Ok(paths::reads(paths::searched(folder, pattern)))
    }

    /// Fetches the input's `url`.
    fn fetch(&self) -> Result<Vec<Action>> {
        Ok(vec![Action::Fetch { url: self.input.text("url")?.to_owned() }])
    }

    fn other(&self) -> Vec<Action> {
        vec![Action::Other { name: self.name.to_owned() }]
    }

    fn is_own_server(&self, server: &str) -> bool {
        self.own_servers.iter().any(|own| own == server)
    }

    /// Whether the input's `server` is Housekey. The clients' tools for MCP resources have that key.
    fn asks_own_server(&self) -> bool {
        self.input.text("server").is_ok_and(|server| self.is_own_server(server))
    }

    /// Whether the name is `mcp__SERVER__TOOL` for Housekey, and can be split in no other way: the
    /// servers `housekey_` and `housekey__x` have tools that start the same.
    fn is_own_mcp_tool(&self, spell: impl Fn(&str) -> String) -> bool {
        self.own_servers.iter().any(|server| {
            let tool = self.name.strip_prefix(&format!("mcp__{}__", spell(server)));
            tool.is_some_and(|tool| !tool.starts_with('_') && !tool.contains("__"))
        })
    }
}

/// A server's name as it appears in a tool's: `_` stands for all but letters, digits and `kept`.
fn spelled(server: &str, kept: &[char]) -> String {
    server.replace(|c: char| !c.is_ascii_alphanumeric() && !kept.contains(&c), "_")
}
