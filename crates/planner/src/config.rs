// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A file that has parsed.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use authority::{DeclaredRole, Problem};
use house_model::{Account, Kind, Service, State};
use serde_json::{Map, Value};

use crate::diagnostic::Finding;
use crate::locate::locate;
use crate::source::{Source, Span, Undecodable};
use crate::yaml::Node;
use crate::{Diagnostic, Limits, ParseError, read, yaml};

/// The services and accounts that a file declares. Its structure is right; whether it makes sense
/// is for [`plan`](crate::plan) to say.
pub struct Config {
    pub(crate) desired: State,
    pub(crate) source: Source,
    pub(crate) root: Node,
}

impl Config {
    /// Reads a file within the default [`Limits`].
    pub fn parse(file: &[u8]) -> Result<Self, ParseError> {
        Self::parse_within(file, Limits::default())
    }

    /// Reads a file within `limits`.
    pub fn parse_within(file: &[u8], limits: Limits) -> Result<Self, ParseError> {
        let (source, root) = load(file, limits)?;
        let root = root
            .ok_or_else(|| ParseError::new([read::no_services().hiding(Span::at(0))], &source))?;
        let content = read::read(&root).map_err(|findings| ParseError::new(findings, &source))?;
        let desired = declared(content)
            .map_err(|problem| ParseError::new([locate(&problem, &root)], &source))?;
        Ok(Self { desired, source, root })
    }

    /// Makes each `root`, `cwd`, `ca_file`, `under` and path of a `sandbox` on this machine absolute,
    /// and gives a `process` or `native` service without a `root` the file's folder. Until then they
    /// are planned as written.
    ///
    /// `folder` should be canonical, so that a leading `..` can be resolved without the disk.
    /// `home` is what a leading `~` stands for.
    #[must_use]
    pub fn located_in(mut self, folder: &str, home: Option<&str>) -> Self {
        let locate = |path: &mut String| {
            if !path.is_empty() {
                *path = resolve(Path::new(path), folder, home).to_string_lossy().into_owned();
            }
        };
        for service in self.desired.services.values_mut() {
            match &mut service.kind {
                Kind::Proxy(proxy) => proxy.ca_file.iter_mut().for_each(locate),
                Kind::House(house) => house.ca_file.iter_mut().for_each(locate),
                _ => {}
            }
            let this_folder = || ".".to_owned();
            let (path, sandbox) = match &mut service.kind {
                Kind::Process(process) => {
                    (Some(process.root.get_or_insert_with(this_folder)), process.sandbox.as_mut())
                }
                Kind::Native(native) => (Some(native.root.get_or_insert_with(this_folder)), None),
                Kind::Stdio(stdio) => (stdio.cwd.as_mut(), stdio.sandbox.as_mut()),
                _ => continue,
            };
            let under = service.roles.values_mut().flat_map(DeclaredRole::folders_mut);
            let reached = sandbox
                .into_iter()
                .flat_map(|it| it.write.iter_mut().flatten().chain(&mut it.read));
            path.into_iter().chain(under).chain(reached).for_each(locate);
        }
        self
    }

    /// The services and accounts that it declares, which may not make sense.
    #[doc(hidden)]
    pub fn declared(&self) -> &State {
        &self.desired
    }

    /// Whether any role has `except`, `entities`, `when` or `limit`, which may not fit a server's tools.
    #[doc(hidden)]
    pub fn has_narrowed_roles(&self) -> bool {
        let mut roles = self.desired.services.values().flat_map(|service| service.roles.values());
        roles.any(|role| matches!(role, DeclaredRole::Narrowed(_)))
    }

    /// Whether any service is a house, whose lists may not fit its entities.
    #[doc(hidden)]
    pub fn has_house(&self) -> bool {
        self.desired.services.values().any(|service| matches!(service.kind, Kind::House(_)))
    }

    /// Whether any service has a sandbox, which may not fit the hub's machine.
    #[doc(hidden)]
    pub fn has_sandbox(&self) -> bool {
        self.desired.services.values().any(|service| service.kind.sandbox().is_some())
    }

    /// Like [`Self::warning`], for an error.
    #[doc(hidden)]
    pub fn error(&self, problem: &Problem) -> Diagnostic {
        locate(problem, &self.root).into_error(&self.source)
    }

    /// Places a warning that planning could not give, since it depends on a server's tools. Its path
    /// starts at the file's root.
    #[doc(hidden)]
    pub fn warning(&self, problem: &Problem) -> Diagnostic {
        locate(problem, &self.root).into_warning(&self.source)
    }
}

/// Slugs only: the file's text may hold secrets.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("services", &self.desired.services.keys())
            .field("accounts", &self.desired.accounts.keys())
            .finish_non_exhaustive()
    }
}

/// The text of a file, and its YAML if it has any.
pub(crate) fn load(file: &[u8], limits: Limits) -> Result<(Source, Option<Node>), ParseError> {
    if file.len() > limits.file_bytes {
        return Err(ParseError::new([too_large(limits.file_bytes)], &Source::default()));
    }
    let source = Source::decode(file).map_err(not_text)?;
    let root =
        yaml::load(&source, limits).map_err(|finding| ParseError::new([*finding], &source))?;
    Ok((source, root))
}

fn declared(mut content: Map<String, Value>) -> Result<State, Problem> {
    let mut section = |key| {
        let entries = content.remove(key).map(into_object).unwrap_or_default();
        entries.into_iter().map(|(slug, fields)| {
            let mut fields = into_object(fields);
            fields.insert("slug".to_owned(), slug.as_str().into());
            (slug, fields)
        })
    };
    let mut state = State::default();
    for (slug, fields) in section("services") {
        let service = Service::from_args(fields).map_err(|p| p.under(["services", &slug]))?;
        state.services.insert(slug, service);
    }
    for (slug, mut fields) in section("service_accounts") {
        fields.entry("name").or_insert_with(|| slug.as_str().into());
        let account: Account = serde_json::from_value(fields.into())
            .map_err(|error| Problem::error(error.to_string()).at(["service_accounts", &slug]))?;
        state.accounts.insert(slug, account);
    }
    Ok(state)
}

fn into_object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

fn resolve(written: &Path, folder: &str, home: Option<&str>) -> PathBuf {
    let (base, rest) = match (written.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => (home, rest),
        _ if written.is_absolute() => return written.to_owned(),
        _ => (folder, written),
    };
    let mut resolved = PathBuf::from(base);
    let mut parts = rest.components().filter(|part| *part != Component::CurDir).peekable();
    // A later `..` stays, because the name before it may be a symbolic link.
    while parts.next_if_eq(&Component::ParentDir).is_some() {
        resolved.pop();
    }
    resolved.extend(parts);
    resolved
}

fn too_large(limit: usize) -> Finding {
    const MIB: usize = 1 << 20;
    let size = match limit % MIB {
        0 => format!("{} MiB", limit / MIB),
        _ => format!("{limit} bytes"),
    };
    Finding::new(format!("the file is larger than {size}"))
}

fn not_text(Undecodable { encoding, before }: Undecodable) -> ParseError {
    let finding = Finding::new(format!("the file is not {encoding} text"))
        .help("save it again with the encoding UTF-8")
        .hiding(Span::at(before.text().len()));
    ParseError::new([finding], &before)
}
