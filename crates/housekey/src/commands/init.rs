// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey init`.

mod coding;

use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use client_config::{Client, ClientFile, Draft, Entry, Import};
use house_model::{Kind, State};
use hub_api::request::{ListedTool, Secret, SetListing, SetSecret};
use mcp_catalog::{Hint, ToolSpec};
use serde_json::{Value, json};
use wording::{count, parse};

use self::coding::Project;
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::import::Existing;
use crate::output::style;
use crate::{file, import, signal};

const NOT_EMPTY: &str = "The store is not empty: applying deletes what this file leaves out.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Import nothing, and write a sandboxed shell for the project in DIR [default: this folder]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    #[arg(conflicts_with_all = ["from", "add", "no_start"])]
    coding: Option<PathBuf>,
    /// Import this client file alone; may be repeated
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    /// Add the servers that the file lacks, and keep all that it has
    #[arg(long)]
    add: bool,
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = file::DEFAULT)]
    file: PathBuf,
    /// The account to grant the servers to [default: named after the first client found]
    #[arg(long = "as", value_name = "ACCOUNT")]
    account: Option<String>,
    /// Start no server, and leave each `reader` role empty
    #[arg(long)]
    no_start: bool,
    /// How long a server may take to start, and again to list its tools
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse::duration)]
    timeout: Duration,
}

impl Args {
    pub(crate) async fn run(self, app: &App) -> Result {
        if let Some(account) = &self.account {
            authority::check_account_slug(account).map_err(Failure::usage)?;
        }
        if app.options.hub.is_some() {
            return Err(Failure::usage("`init` imports this machine's servers into its own store")
                .help("leave out `--hub`, or run it on the hub's machine"));
        }
        let is_adding = self.add && self.file.exists();
        let existing = is_adding.then(|| Existing::read(app, &self.file)).transpose()?;
        if !is_adding {
            self.check_target()?;
        }
        if let Some(folder) = &self.coding {
            return self.for_project(app, &Project::find(app, folder)?).await;
        }
        let mut import = existing.as_ref().map(Existing::import).unwrap_or_default();
        let entries = self.entries(app, &mut import)?;
        let first_client = entries.first().map_or(Client::ClaudeCode, |entry| entry.file.client);
        app.ensure_store()?;
        let stored = file::stored_state(app).await?.state;
        for entry in entries {
            import::ask_for_inputs(&mut import, &entry).await?;
            import.add(&entry, &stored);
        }
        let first_new = import.drafts.first().filter(|_| is_adding);
        let client = first_new.map_or(first_client, |draft| draft.entry.file.client);
        let account = existing.as_ref().map_or(client.account(), |file| file.account_for(client));
        let account = self.account.as_deref().unwrap_or(account);
        if let Some(file) = existing.as_ref().filter(|_| first_new.is_some()) {
            // A trial, before any server is started or any secret stored.
            file.text_with(app, &import.drafts, account)?;
        }
        if !self.no_start {
            signal::unless_stopped(import::probe_all(&mut import, self.timeout)).await?;
        }

        // Secrets first: the file must never name a service whose secrets were lost.
        for draft in &mut import.drafts {
            store_secrets(app, draft).await?;
            store_listing(app, draft).await?;
        }
        match &existing {
            Some(_) if import.drafts.is_empty() => {}
            Some(file) => file.add(app, &import.drafts, account)?,
            None => write_new(&self.file, &import::first_file(&import.drafts, account))
                .map_err(|cause| self.unwritable(&cause))?,
        }

        let services: Vec<_> = import.drafts.iter().map(describe).collect();
        let report = json!({
            "file": self.file.display().to_string(),
            "account": account,
            "services": services,
            "skipped": import.skipped,
        });
        app.show(&report, |_| {
            let next = self.next_commands(app, client, account);
            let done = self.render(&import, &stored, is_adding);
            if is_adding && import.drafts.is_empty() {
                return done;
            }
            format!("{done}\n\nRead the file, then:\n{next}")
        })
    }

    async fn for_project(&self, app: &App, project: &Project) -> Result {
        app.ensure_store()?;
        let stored = file::stored_state(app).await?.state;
        let account = self.account.as_deref().unwrap_or(Client::ClaudeCode.account());
        let text = format!("{}{}", import::HEAD, project.yaml(account)?);
        write_new(&self.file, &text).map_err(|cause| self.unwritable(&cause))?;

        let file = self.file.display().to_string();
        let report = json!({"file": file, "account": account, "project": project.describe()});
        app.show(&report, |_| {
            let (file, root) = (style::bold(&file), style::bold(project.root.display()));
            let paths = count(project.toolchains.read.len(), "path");
            let mut lines = vec![format!(
                "Wrote {file}: an agent can write in {root}, and read {paths} of your toolchains."
            )];
            let notes = project
                .notes()
                .into_iter()
                .chain((!stored.is_empty()).then(|| NOT_EMPTY.to_owned()));
            lines.extend(notes.map(|note| style::caution(note).to_string()));
            let next = self.next_commands(app, Client::ClaudeCode, account);
            format!("{}\n\nRead the file, then:\n{next}", lines.join("\n"))
        })
    }

    /// Checks that the file can be written, before any server is started or any secret stored.
    fn check_target(&self) -> Result {
        if self.file.symlink_metadata().is_ok() {
            let message = format!("`{}` exists already", self.file.display());
            return Err(Failure::new(message)
                .help("add to it with `--add`, or write another with `-f FILE`"));
        }
        let folder = self.file.parent().filter(|folder| !folder.as_os_str().is_empty());
        let probe = tempfile::tempfile_in(folder.unwrap_or(Path::new(".")));
        probe.map(drop).map_err(|cause| self.unwritable(&cause.kind().into()))
    }

    fn unwritable(&self, cause: &io::Error) -> Failure {
        Failure::new(format!("cannot write `{}`: {cause}", self.file.display()))
    }

    /// A file that was asked for must be readable. One that was only found is reported and skipped.
    fn entries(&self, app: &App, import: &mut Import) -> Result<Vec<Entry>> {
        let folder = env::current_dir().map_err(Failure::new)?;
        let read = |file: &ClientFile| file.read(&folder, app.limits.client_file_bytes);
        let mut entries = Vec::new();
        for path in &self.from {
            let refuse = |why| Failure::usage(format!("cannot import `{}`: {why}", path.display()));
            let file = ClientFile::at(path::absolute(path).map_err(|e| refuse(e.to_string()))?);
            match read(&file).map_err(refuse)? {
                None => return Err(refuse("there is no such file".to_owned())),
                Some(listed) if listed.is_empty() => {
                    import.skip_file(file.path, "it lists no server")
                }
                Some(listed) => entries.extend(listed),
            }
        }
        if self.from.is_empty() {
            for file in Client::ALL.into_iter().flat_map(|client| client.files(&folder)) {
                match read(&file) {
                    Ok(listed) => entries.extend(listed.into_iter().flatten()),
                    Err(why) => import.skip_file(file.path, why),
                }
            }
        }
        Ok(entries)
    }

    fn render(&self, import: &Import, stored: &State, is_adding: bool) -> String {
        let name = style::bold(self.file.display());
        let mut lines = vec![match import.drafts.len() {
            0 if is_adding => format!("Found no server to add to {name}."),
            services if is_adding => format!("Added {} to {name}.", count(services, "service")),
            0 => format!("Found no server to import, so {name} has a small example."),
            services => format!("Wrote {name} with {}.", count(services, "service")),
        }];
        for draft in &import.drafts {
            let mut facts = vec![format!("from {}", draft.entry.file.origin())];
            if let Some(tools) = draft.tools {
                facts.push(format!(
                    "{} of {} read-only",
                    tools.read_only,
                    count(tools.all, "tool")
                ));
            }
            if !draft.secrets.is_empty() {
                facts.push(format!("{} stored", count(draft.secrets.len(), "secret")));
            }
            lines.push(format!(
                "  {}: {}",
                style::bold(&draft.service.slug),
                style::plain(facts.join(", "))
            ));
            if let Some(why) = &draft.failure {
                lines
                    .push(format!("    {}", style::caution(format!("every tool will ask: {why}"))));
            }
            for note in draft.advice() {
                lines.push(format!("    {}", style::caution(note)));
            }
        }
        for skipped in &import.skipped {
            let what =
                skipped.name.as_ref().map(|name| format!("`{name}` in ")).unwrap_or_default();
            let line = format!("Skipped {what}{}: {}", skipped.file, skipped.reason);
            lines.push(style::caution(line).to_string());
        }
        if !stored.is_empty() && !is_adding {
            lines.push(style::caution(NOT_EMPTY).to_string());
        }
        lines.join("\n")
    }

    fn next_commands(&self, app: &App, client: Client, account: &str) -> String {
        let mut apply = "apply".to_owned();
        if self.file != Path::new(file::DEFAULT) {
            apply += &format!(" -f {}", self.file.display());
        }
        let line = |command: String| {
            format!("  {}", style::accent(app.suggest(&command).trim_matches('`')))
        };
        [apply, format!("connect {client} --as {account}")].map(line).join("\n")
    }
}

/// A value that the hub refuses is left for the user to supply. Any other error stops `init`.
async fn store_secrets(app: &App, draft: &mut Draft) -> Result {
    let origin = match &draft.service.kind {
        Kind::Proxy(proxy) => Some(proxy.endpoint.clone()),
        _ => None,
    };
    for (name, value) in draft.secrets.clone() {
        let request = SetSecret {
            service: draft.service.slug.clone(),
            name: name.clone(),
            value: Secret(value),
            early: true,
            origin: origin.clone(),
        };
        match app.hub()?.admin().send(request).await {
            Ok(_) => {}
            Err(hub::Error::Refused(why)) => {
                draft.secrets.remove(&name);
                draft.notes.push(format!("`{name}` is left out: {why}"));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Lets the first plan say who gains which tool.
async fn store_listing(app: &App, draft: &Draft) -> Result {
    let listed = |tool: &ToolSpec| ListedTool {
        name: tool.name().to_owned(),
        read_only: tool.hint(Hint::ReadOnly) == Some(true),
        destructive: tool.hint(Hint::Destructive) == Some(true),
    };
    if draft.tools.is_some() {
        let tools = draft.listed.iter().map(listed).collect();
        app.admin(SetListing { service: draft.service.create_args(), tools }).await?;
    }
    Ok(())
}

fn write_new(path: &Path, text: &str) -> io::Result<()> {
    let mut file = fs::File::create_new(path)?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))
}

fn describe(draft: &Draft) -> Value {
    json!({
        "slug": draft.service.slug,
        "name": draft.entry.name,
        "file": draft.entry.file.path.display().to_string(),
        "tools": draft.tools,
        "error": draft.failure,
        "secrets": Vec::from_iter(draft.secrets.keys()),
        "dropped": draft.dropped,
        "notes": Vec::from_iter(draft.advice()),
    })
}
