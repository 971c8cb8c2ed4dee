// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One client's entry as a service.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use house_model::{Kind, ProxySettings, Service, StdioSettings};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::secrets::{FoundSecrets, reference};
use super::variables::{Answers, Variables};
use super::{Draft, slug};
use crate::{Entry, TextFile};

const MOST_ENV_FILE_BYTES: usize = 1 << 20;

/// The error is why it cannot be imported.
pub(super) fn from_entry(entry: &Entry, answers: &Answers) -> Result<Draft, String> {
    let variables = Variables { entry, answers };
    let mut importer =
        Importer { entry, variables, secrets: FoundSecrets::default(), notes: Vec::new() };
    importer.secrets.reserved = referenced(entry);
    let url = ["url", "serverUrl", "httpUrl"].into_iter().find_map(|key| entry.field(key));
    let kind = match (entry.field("command"), url, entry.field("type").and_then(Value::as_str)) {
        (_, _, Some("ws")) => return Err("Housekey does not call servers over WebSocket".into()),
        (None, Some(url), _) | (_, Some(url), Some("http" | "sse" | "streamable-http")) => {
            Kind::Proxy(importer.proxy(&text("url", url)?)?)
        }
        (Some(program), _, _) => Kind::Stdio(importer.stdio(&text("command", program)?)?),
        (None, None, _) => return Err("it has neither a `command` nor a `url`".into()),
    };
    let mut service = Service::new(slug::of(&entry.name), kind);
    if !entry.name.trim().is_empty() {
        service.name.clone_from(&entry.name);
    }
    let number = |key| text(key, entry.field(key)?).ok()?.trim().parse::<f64>().ok();
    let timeout = number("tool_timeout_sec").map(|seconds| seconds * 1e3).or(number("timeout"));
    // A `timeout` under 1000 was written in seconds for some other client. Ours ignore it.
    service.timeout_ms = timeout.filter(|ms| (1e3..=864e5).contains(ms)).map(|ms| ms as u64);

    let Importer { secrets: FoundSecrets { stored, missing, .. }, notes, .. } = importer;
    Ok(Draft {
        entry: entry.clone(),
        service,
        secrets: stored,
        missing,
        notes,
        tools: None,
        failure: None,
    })
}

struct Importer<'a> {
    entry: &'a Entry,
    variables: Variables<'a>,
    secrets: FoundSecrets,
    notes: Vec<String>,
}

impl Importer<'_> {
    fn stdio(&mut self, program: &str) -> Result<StdioSettings, String> {
        let mut stdio = StdioSettings::default();
        let mut variables = self.env_file()?;
        for name in self.list("env_vars")? {
            variables.insert(name.clone(), reference(&name));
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
        headers
            .extend(self.table("env_http_headers")?.into_iter().map(|(h, v)| (h, reference(&v))));
        if let Some(name) = self.entry.field("bearer_token_env_var").and_then(Value::as_str) {
            headers.insert("Authorization".into(), format!("Bearer {}", reference(name)));
        }
        if let Some((bare, login)) = without_login(&url, &parsed) {
            let login =
                self.resolve(&login).map_err(|name| format!("its URL needs `{name}` set"))?;
            let basic = format!("Basic {}", BASE64_STANDARD.encode(login));
            headers.entry("Authorization".into()).or_insert(basic);
            url = bare;
        }
        for (name, value) in headers {
            self.header(name, &value)?;
        }
        if self.entry.field("headersHelper").is_some() {
            self.notes.push("its `headersHelper` is not run: store the headers as secrets".into());
        }

        let mut proxy = ProxySettings::default();
        proxy.endpoint = self.secrets.url(url.split('#').next().unwrap_or_default());
        Ok(proxy)
    }

    /// Stores a header as a secret. `housekey.yaml` has no place for headers, so the variables in one
    /// are read now.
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
        let Some(value) = self.entry.field(key) else { return Ok(None) };
        let path = self.variables.in_value(&text(key, value)?, &mut self.secrets)?;
        let path = self.resolve(&path).map_err(|name| format!("its `{key}` needs `{name}` set"))?;
        let (base, path) = match path.strip_prefix("~/") {
            Some(rest) => (env::home_dir(), rest),
            None => (self.entry.file.project.clone().or(env::current_dir().ok()), path.as_str()),
        };
        Ok(Some(base.unwrap_or_default().join(path)))
    }

    /// The error is the variable that has no value.
    fn resolve(&self, text: &str) -> Result<String, String> {
        let lookup = |name: &str| self.secrets.stored.get(name).cloned().or(env::var(name).ok());
        house_tools::env::expand(text, lookup).map_err(|unset| unset.name().to_owned())
    }

    fn list(&self, key: &str) -> Result<Vec<String>, String> {
        let Some(value) = self.entry.field(key) else { return Ok(Vec::new()) };
        let items = value.as_array().ok_or_else(|| format!("its `{key}` is not a list"))?;
        items.iter().map(|item| text(key, item.get("name").unwrap_or(item))).collect()
    }

    fn table(&self, key: &str) -> Result<BTreeMap<String, String>, String> {
        let Some(value) = self.entry.field(key) else { return Ok(BTreeMap::new()) };
        let table = value.as_object().ok_or_else(|| format!("its `{key}` is not a table"))?;
        let set = table.iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| Ok((name.clone(), text(key, value)?))).collect()
    }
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
