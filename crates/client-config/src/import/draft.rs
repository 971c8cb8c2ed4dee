// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One client's entry as a service.

mod oauth;
mod sandbox;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use house_model::{Kind, ProxySettings, Service, StdioSettings};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::secrets::{FoundSecrets, is_harmless, optional_reference, reference};
use super::variables::{Answers, Variables};
use super::{Draft, dropped, slug};
use crate::restrictions::{OFF_KEYS, ONLY_KEYS};
use crate::{Entry, TextFile};

const MOST_ENV_FILE_BYTES: usize = 1 << 20;

/// The hub sets these itself, and does not call a server for which one is given.
#[rustfmt::skip]
const PROTOCOL_HEADERS: [&str; 9] = [
    "accept", "content-length", "content-type", "last-event-id", "mcp-method", "mcp-name",
    "mcp-protocol-version", "mcp-session-id", "transfer-encoding",
];

/// The error is why it cannot be imported.
pub(super) fn from_entry(entry: &Entry, answers: &Answers) -> Result<Draft, String> {
    let variables = Variables { entry, answers };
    let mut importer = Importer {
        entry,
        variables,
        secrets: FoundSecrets::default(),
        notes: Vec::new(),
        used: keys_of_restrictions(entry),
    };
    importer.secrets.reserved = referenced(entry);
    const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
    let url = URL_KEYS.into_iter().find_map(|key| entry.field(key));
    let mut kind =
        match (entry.field("command"), url, importer.take("type").and_then(Value::as_str)) {
            (_, _, Some("ws")) => {
                return Err("Housekey does not call servers over WebSocket".into());
            }
            (None, Some(url), _) | (_, Some(url), Some("http" | "sse" | "streamable-http")) => {
                importer.first(URL_KEYS);
                Kind::Proxy(importer.proxy(&text("url", url)?)?)
            }
            (Some(program), _, _) => Kind::Stdio(importer.stdio(&text("command", program)?)?),
            (None, None, _) => return Err("it has neither a `command` nor a `url`".into()),
        };
    let start = importer.milliseconds(&[("startup_timeout_sec", 1e3), ("startup_timeout_ms", 1.0)]);
    match &mut kind {
        Kind::Proxy(proxy) => proxy.start_timeout_ms = start,
        Kind::Stdio(stdio) => stdio.start_timeout_ms = start,
        _ => {}
    }
    let mut service = Service::new(slug::of(&entry.name), kind);
    if !entry.name.trim().is_empty() {
        service.name.clone_from(&entry.name);
    }
    service.timeout_ms = importer.milliseconds(&[("tool_timeout_sec", 1e3), ("timeout", 1.0)]);
    if let Some(description) = importer.take("description").and_then(Value::as_str) {
        description.clone_into(&mut service.description);
    }
    service.log_bodies = true;
    service.pin = true;

    let Importer { secrets: FoundSecrets { stored, missing, .. }, notes, used, .. } = importer;
    Ok(Draft {
        entry: entry.clone(),
        service,
        secrets: stored,
        missing,
        notes,
        dropped: dropped::keys(&entry.fields, &used),
        sources: vec![entry.source()],
        listed: Vec::new(),
        tools: None,
        failure: None,
    })
}

struct Importer<'a> {
    entry: &'a Entry,
    variables: Variables<'a>,
    secrets: FoundSecrets,
    notes: Vec<String>,
    /// The dotted path of each key that the service has a place for.
    used: Vec<String>,
}

impl<'a> Importer<'a> {
    /// The value at a dotted path, which then counts as used.
    fn take(&mut self, path: &str) -> Option<&'a Value> {
        self.used.push(path.to_owned());
        let value = path.split('.').try_fold(&self.entry.fields, |table, key| table.get(key));
        value.filter(|value| !value.is_null())
    }

    /// Takes the first of these that the entry has.
    fn first<const N: usize>(
        &mut self,
        paths: [&'static str; N],
    ) -> Option<(&'static str, &'a Value)> {
        paths.into_iter().find_map(|path| Some((path, self.take(path)?)))
    }

    /// The first of these keys that has a plausible time, given the milliseconds in each one's unit.
    /// A `timeout` under 1000 was written in seconds for some other client. Ours ignore it.
    fn milliseconds(&mut self, keys: &[(&str, f64)]) -> Option<u64> {
        keys.iter().find_map(|&(key, unit)| {
            let number = text(key, self.entry.field(key)?).ok()?.trim().parse::<f64>().ok()?;
            let milliseconds = Some(number * unit).filter(|ms| (1e3..=864e5).contains(ms))?;
            self.take(key).map(|_| milliseconds as u64)
        })
    }

    fn stdio(&mut self, program: &str) -> Result<StdioSettings, String> {
        let mut stdio = StdioSettings::default();
        self.take("command");
        let mut variables = self.env_file()?;
        for name in self.list("env_vars")? {
            variables.insert(name.clone(), optional_reference(&name));
        }
        variables.extend(self.table("env")?);
        self.secrets.reserved.extend(variables.keys().cloned());
        for (name, value) in variables {
            let value = self.variables.in_value(&value, &mut self.secrets)?;
            if let Some(kept) = self.secrets.variable(&name, &value) {
                stdio.env.insert(name, kept);
            }
        }

        let mut words = vec![self.variables.in_value(program.trim(), &mut self.secrets)?];
        for argument in self.list("args")? {
            words.push(self.variables.in_argument(&argument, &mut self.secrets)?);
        }
        // Cursor takes a whole line for `command`.
        if let [line] = words.as_slice()
            && !Path::new(line).exists()
            && !line.contains(['"', '\'', '\\'])
        {
            words = line.split_whitespace().map(str::to_owned).collect();
        }
        stdio.command = self.secrets.command(&words);

        let project = self.entry.file.project.clone().filter(|folder| folder.is_dir());
        stdio.cwd = self.path("cwd")?.or(project).map(|path| path.display().to_string());
        self.sandbox(&mut stdio)?;
        Ok(stdio)
    }

    fn proxy(&mut self, url: &str) -> Result<ProxySettings, String> {
        let mut url = self.variables.in_value(url.trim(), &mut self.secrets)?;
        // The origin must be in the file: it decides where the credentials go.
        if Url::parse(&url).is_err() && house_tools::env::names(&url).next().is_some() {
            url = self.resolve(&url).map_err(|name| format!("its URL needs `{name}` to be set"))?;
        }
        let parsed = Url::parse(&url).map_err(|cause| format!("its URL is invalid: {cause}"))?;
        if !matches!(parsed.scheme(), "http" | "https") {
            return Err(format!("Housekey does not call `{}:` URLs", parsed.scheme()));
        }

        let mut headers = self.table("headers")?;
        headers.extend(self.table("http_headers")?);
        let mut proxy = ProxySettings::default();
        for (name, variable) in self.table("env_http_headers")? {
            // Codex leaves out a header whose variable is not set.
            if env::var_os(&variable).is_some() {
                headers.insert(name, reference(&variable));
            } else if !headers.contains_key(&name) {
                proxy.headers.insert(name, optional_reference(&variable));
            }
        }
        if let Some(name) = self.take("bearer_token_env_var").and_then(Value::as_str) {
            headers.insert("Authorization".into(), format!("Bearer {}", reference(name)));
        }
        if let Some((bare, login)) = without_login(&url, &parsed) {
            let login =
                self.resolve(&login).map_err(|name| format!("its URL needs `{name}` set"))?;
            let basic = format!("Basic {}", BASE64_STANDARD.encode(login));
            headers.entry("Authorization".into()).or_insert(basic);
            url = bare;
        }
        if !headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")) {
            self.oauth(&mut proxy)?;
        }
        for (name, value) in headers {
            if PROTOCOL_HEADERS.contains(&name.to_lowercase().as_str()) {
                self.notes.push(format!("its header {name} is left out, as the protocol sets it"));
            } else if !value.contains("${")
                && !value.trim().is_empty()
                && is_harmless(&name, &value)
            {
                proxy.headers.insert(name, value.trim().to_owned());
            } else {
                self.header(name, &value)?;
            }
        }
        if self.entry.field("headersHelper").is_some() {
            self.notes.push("its `headersHelper` is not run: store the headers as secrets".into());
        }

        proxy.endpoint = self.secrets.url(url.split('#').next().unwrap_or_default());
        Ok(proxy)
    }

    /// Stores a header as a secret. The variables in it are read now, since the hub may be started
    /// without them.
    fn header(&mut self, name: String, value: &str) -> Result<(), String> {
        let mut inputs = FoundSecrets::default();
        let template = self.variables.in_value(value, &mut inputs)?;
        let lookup = |name: &str| inputs.stored.get(name).cloned().or_else(|| env::var(name).ok());
        match house_tools::env::expand(&template, lookup) {
            Ok(value) if value.trim().is_empty() => {}
            Ok(value) => drop(self.secrets.stored.insert(name, value.trim().to_owned())),
            Err(unset) => {
                if inputs.missing.is_empty() {
                    self.notes.push(format!("its header {name} is left out, as {unset}"));
                }
                self.secrets.missing.insert(name);
            }
        }
        Ok(())
    }

    fn env_file(&mut self) -> Result<BTreeMap<String, String>, String> {
        let Some(path) = self.path("envFile")? else { return Ok(BTreeMap::new()) };
        let file = TextFile::read(&path, MOST_ENV_FILE_BYTES).ok().filter(TextFile::exists);
        let Some(file) = file else {
            self.notes.push(format!("its variables in {} could not be read", path.display()));
            return Ok(BTreeMap::new());
        };
        Ok(file.text.lines().filter_map(assignment).collect())
    }

    fn path(&mut self, key: &str) -> Result<Option<PathBuf>, String> {
        self.take(key).map(|value| self.located(key, &text(key, value)?)).transpose()
    }

    /// A path under `key`, made absolute.
    fn located(&mut self, key: &str, written: &str) -> Result<PathBuf, String> {
        let path = self.variables.in_value(written, &mut self.secrets)?;
        let path = self.resolve(&path).map_err(|name| format!("its `{key}` needs `{name}` set"))?;
        let (base, path) = match path.strip_prefix("~/").or((path == "~").then_some("")) {
            Some(rest) => (env::home_dir(), rest),
            None => (self.entry.file.project.clone().or(env::current_dir().ok()), path.as_str()),
        };
        Ok(base.unwrap_or_default().join(path).components().collect())
    }

    /// The error is the variable that has no value.
    fn resolve(&self, text: &str) -> Result<String, String> {
        let lookup = |name: &str| self.secrets.stored.get(name).cloned().or(env::var(name).ok());
        house_tools::env::expand(text, lookup).map_err(|unset| unset.name().to_owned())
    }

    fn list(&mut self, key: &str) -> Result<Vec<String>, String> {
        let Some(value) = self.take(key) else { return Ok(Vec::new()) };
        let items = value.as_array().ok_or_else(|| format!("its `{key}` is not a list"))?;
        items.iter().map(|item| text(key, item.get("name").unwrap_or(item))).collect()
    }

    fn table(&mut self, key: &str) -> Result<BTreeMap<String, String>, String> {
        let Some(value) = self.take(key) else { return Ok(BTreeMap::new()) };
        let table = value.as_object().ok_or_else(|| format!("its `{key}` is not a table"))?;
        let set = table.iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| Ok((name.clone(), text(key, value)?))).collect()
    }
}

/// The keys that the roles stand for. Codex's mode `approve` is not one: no import lets a tool that
/// writes run without asking.
fn keys_of_restrictions(entry: &Entry) -> Vec<String> {
    let keys = ["disabled", "enabled"].into_iter().chain(ONLY_KEYS).chain(OFF_KEYS);
    let mut keys: Vec<_> = keys.map(str::to_owned).collect();
    let is_kept = |mode: Option<&Value>| mode.is_some_and(|mode| mode != "approve");
    if is_kept(entry.field("default_tools_approval_mode")) {
        keys.push("default_tools_approval_mode".to_owned());
    }
    let Some(Value::Object(tools)) = entry.field("tools") else {
        keys.push("tools".to_owned());
        return keys;
    };
    for (name, tool) in tools {
        keys.push(format!("tools.{name}.enabled"));
        if is_kept(tool.get("approval_mode")) {
            keys.push(format!("tools.{name}.approval_mode"));
        }
    }
    keys
}

/// The variables that `entry` refers to. A stored secret would hide a variable of the same name, so
/// no secret may take one of these names.
fn referenced(entry: &Entry) -> BTreeSet<String> {
    let name = |after: &str| {
        let after = after.strip_prefix("env:").unwrap_or(after);
        after.split(['}', ':']).next().unwrap_or_default().to_owned()
    };
    entry.fields.to_string().split("${").skip(1).map(name).collect()
}

fn text(key: &str, value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("its `{key}` holds something other than text")),
    }
}

/// The URL without its `user:password@`, and that, decoded.
fn without_login(url: &str, parsed: &Url) -> Option<(String, String)> {
    let (scheme, rest) = url.split_once("://").filter(|_| parsed.authority().contains('@'))?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let (login, _) = authority.rsplit_once('@')?;
    let bare = format!("{scheme}://{}", rest.get(login.len() + 1..)?);
    let colon = if login.contains(':') { "" } else { ":" };
    Some((bare, format!("{}{colon}", percent_decode_str(login).decode_utf8_lossy())))
}

/// A line of a `.env` file.
fn assignment(line: &str) -> Option<(String, String)> {
    let line = line.trim();
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let value = value.trim();
    let quoted =
        ['"', '\''].into_iter().find_map(|q| Some(value.strip_prefix(q)?.rsplit_once(q)?.0));
    let value = quoted.or(value.split(" #").next().map(str::trim_end))?;
    (!name.starts_with('#')).then(|| (name.trim().to_owned(), value.to_owned()))
}
