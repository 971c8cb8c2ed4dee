// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey connect`.

mod undo;

use std::env;
use std::fmt::Display;
use std::path::{self, Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use client_config::hook::{HookFile, Installation};
use client_config::{Backup, Change, Client, ClientFile, Entry, Launch, Replacement, TextFile};
use house_model::{Service, State};
use hub_api::request::{IssueToken, RevokeToken};
use serde::Serialize;

use crate::app::App;
use crate::bypass::{self, Named};
use crate::failure::{Failure, Result};
use crate::file;
use crate::output::style;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,
    /// The account that the client acts as
    #[arg(long = "as", value_name = "ACCOUNT", required_unless_present = "undo")]
    account: Option<String>,
    /// Remove the file's entries whose servers the account reaches through Housekey
    #[arg(long)]
    replace: bool,
    /// Undo the last --replace; if there is none, remove the `housekey` entry
    #[arg(long, conflicts_with = "replace")]
    undo: bool,
    /// Also put the client's own shell and file tools under the account's `native` service
    #[arg(long, conflicts_with_all = ["undo", "config"])]
    hooks: bool,
    /// The `native` service, if the account holds several
    #[arg(long, value_name = "SLUG", requires = "hooks")]
    service: Option<String>,
}

// The file to edit. As a doc comment, this would replace the help of both commands.
#[derive(clap::Args)]
pub(crate) struct Place {
    /// The client whose config is edited
    #[arg(ignore_case = true, value_parser = client_parser())]
    client: Client,
    /// Edit the client's file for the project in this folder, not the user's
    #[arg(long, conflicts_with = "config")]
    project: bool,
    /// Edit this file
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
}

#[derive(Default, Serialize)]
struct Report {
    file: String,
    changed: bool,
    backup: Option<String>,
    token_id: Option<String>,
    removed: Vec<Named>,
    /// The entries through which the client still reaches a server directly.
    bypassing: Vec<Named>,
    hooks: Option<Change>,
    warnings: Vec<String>,
}

impl Args {
    pub(crate) async fn run(self, app: &App) -> Result {
        let folder = env::current_dir().map_err(Failure::new)?;
        let target = self.place.target(&folder)?;
        let old = TextFile::read(&target.path, app.limits.client_file_bytes)
            .map_err(|cause| Failure::new(cannot_edit(&target, cause)))?;
        let Some(account) = self.account.as_deref().filter(|_| !self.undo) else {
            return undo::run(app, &target, &old);
        };
        authority::check_account_slug(account).map_err(Failure::usage)?;
        let state = file::stored_state(app).await?.state;
        let program = as_text(&env::current_exe().map_err(Failure::new)?)?;
        let waits = app.limits.hub.approval_wait.saturating_add(app.limits.hub.start_wait);
        let mut launch = Launch::new(program, &state, account, waits);
        // A trial, so that no token is issued for a file that cannot take it.
        edited(&target, &old, &launch, &[])?;
        if app.options.hub.is_none() {
            launch.args = serve_args(app, account)?;
        }
        // A hook that is there must not stay on the old account or token.
        let has_hook = HookFile::is_beside(&target, app.limits.client_file_bytes);
        let is_wanted = self.hooks || (has_hook && self.place.config.is_none());
        let hooks = is_wanted.then(|| self.hooks(app, &target, account, &launch)).transpose()?;

        let mut gone = Vec::new();
        if self.replace {
            gone = bypass::find(app, [target.clone()].into_iter(), &folder);
            gone.retain(|entry| is_reached(entry, &state, account));
        }
        let edit = |launch| {
            let report = edit(&target, &old, &launch, &gone)?;
            let just_edited = report.changed.then_some(target.path.as_path());
            let hooks = hooks.as_ref().map(|hooks| hooks.install(&launch, just_edited));
            Ok(Report { hooks: hooks.transpose().map_err(Failure::new)?, ..report })
        };
        let mut report = match &app.options.hub {
            Some(url) => self.through_bridge(app, account, url, launch, edit).await?,
            None => edit(launch)?,
        };
        let others = target.client.files(&folder).filter(|file| file.path != target.path);
        let bypassing = bypass::find(app, [target.clone()].into_iter().chain(others), &folder);
        report.bypassing = bypassing.iter().map(Named::from).collect();
        report.warnings = hooks.map(|hooks| hooks.warnings(&state)).unwrap_or_default();
        app.show(&report, |report| self.render(report, account))
    }

    /// The hook to install, once its file is known to take it.
    fn hooks<'a>(
        &'a self,
        app: &App,
        target: &ClientFile,
        account: &'a str,
        launch: &Launch,
    ) -> Result<Installation<'a>> {
        let hooks = Installation {
            file: HookFile::beside(target).map_err(Failure::usage)?,
            account,
            service: self.service.as_deref(),
            approval_wait: app.options.approval_wait,
            most_bytes: app.limits.client_file_bytes,
        };
        hooks.check(launch).map_err(Failure::usage)?;
        Ok(hooks)
    }

    /// The owner's token issues one for the account, and only that goes into the file.
    async fn through_bridge(
        &self,
        app: &App,
        account: &str,
        url: &str,
        mut launch: Launch,
        edit: impl FnOnce(Launch) -> Result<Report>,
    ) -> Result<Report> {
        if self.place.project {
            let message = "with `--hub` the entry holds a token, and a project's file is shared";
            return Err(Failure::usage(message).help("leave out `--project`"));
        }
        let account = Some(account.to_owned());
        let issued = app.admin(IssueToken { account, ..IssueToken::default() }).await?;
        launch.args = ["bridge", "--hub", url].map(str::to_owned).into();
        launch.token = Some(issued.token);
        // The services run where the hub does.
        launch.variables.clear();
        match edit(launch) {
            Ok(report) => Ok(Report { token_id: Some(issued.id), ..report }),
            Err(failure) => {
                let _ = app.admin(RevokeToken { id: issued.id }).await;
                Err(failure)
            }
        }
    }

    fn render(&self, report: &Report, account: &str) -> String {
        let (title, account) = (self.place.client.title(), style::bold(account));
        let file = style::plain(&report.file);
        let mut lines = vec![if report.changed {
            format!("Added Housekey to {file}. Restart {title}, and it acts as {account}.")
        } else {
            format!("{file} has Housekey as {account} already.")
        }];
        if let Some(backup) = &report.backup {
            lines.push(format!("The old file is {}.", style::plain(backup)));
        }
        if let Some(Change { file, changed, backup, .. }) = &report.hooks {
            let state = if *changed { "now" } else { "already" };
            let file = style::plain(file);
            lines.push(format!("The hook for {title}'s own tools is {state} in {file}."));
            lines.extend(backup.iter().map(|it| format!("The old file is {}.", style::plain(it))));
        }
        lines.extend(report.warnings.iter().map(|it| style::caution(it).to_string()));
        if let Some(id) = &report.token_id {
            lines.push(format!("The file now holds the new token {}.", style::plain(id)));
        }
        let removed = "Removed these entries. `--undo` in place of `--replace` brings them back:";
        lines.extend(bypass::lines(removed, &report.removed));
        lines.extend(bypass::lines(bypass::HEADING, &report.bypassing));
        if !report.bypassing.is_empty() {
            let advice = if self.replace {
                "They are in another file, or the account holds no service that is the same."
            } else {
                "Once they work through Housekey, `--replace` removes those that it has imported."
            };
            lines.push(advice.to_owned());
        }
        lines.join("\n")
    }
}

impl Place {
    pub(super) fn target(&self, folder: &Path) -> Result<ClientFile> {
        let (client, title) = (self.client, self.client.title());
        if let Some(path) = &self.config {
            return Ok(ClientFile { client, path: folder.join(path), project: None });
        }
        if self.project {
            let none = || Failure::usage(format!("{title} has no file for a project"));
            return client.project_file(folder).ok_or_else(none);
        }
        client.user_file().ok_or_else(|| {
            Failure::usage(format!("there is no home folder to find {title}'s file in"))
                .help("name the file with `--config FILE`")
        })
    }
}

/// A client starts its servers in a folder and an environment of its own, so the entry names the
/// store and the key by their absolute paths.
fn serve_args(app: &App, account: &str) -> Result<Vec<String>> {
    app.caller(account)?;
    let mut args = vec!["serve".to_owned(), "--as".to_owned(), account.to_owned()];
    args.extend(["--data-dir".to_owned(), as_text(&app.data_dir()?)?]);
    if let Some(key_file) = &app.options.key_file {
        args.extend(["--key-file".to_owned(), as_text(key_file)?]);
    }
    Ok(args)
}

/// Whether the account holds a service that is the entry's server.
fn is_reached(entry: &Entry, state: &State, account: &str) -> bool {
    let Some(account) = state.accounts.get(account) else { return false };
    let is_held = |it: &Service| !it.archived && !account.grants_on(&it.slug).is_empty();
    entry.served_by(state).into_iter().any(is_held)
}

fn client_parser() -> impl TypedValueParser<Value = Client> {
    let spellings = |client: Client| {
        let name = PossibleValue::new(client.name());
        match client {
            Client::ClaudeCode => name.alias("claude"),
            Client::Gemini => name.alias("gemini-cli"),
            Client::VsCode => name.aliases(["vs-code", "code"]),
            _ => name,
        }
    };
    PossibleValuesParser::new(Client::ALL.map(spellings)).try_map(move |typed| {
        let is_typed = |client: &Client| spellings(*client).matches(&typed, true);
        Client::ALL.into_iter().find(is_typed).ok_or("there is no such client")
    })
}

fn edited(target: &ClientFile, old: &TextFile, launch: &Launch, gone: &[Entry]) -> Result<String> {
    client_config::with_housekey(target, &old.text, launch)
        .and_then(|text| client_config::without(target, &text, &Vec::from_iter(gone)))
        .map_err(|why| not_understood(target, why))
}

fn edit(target: &ClientFile, old: &TextFile, launch: &Launch, gone: &[Entry]) -> Result<Report> {
    let text = edited(target, old, launch, gone)?;
    let changed = text != old.text;
    let mut backup = None;
    if changed {
        // An entry may hold credentials, and nobody will think of them in a backup.
        let kind = match client_config::entries(target, &old.text) {
            _ if !gone.is_empty() => Backup::Replaced,
            Ok(entries) if entries.is_empty() => Backup::Plain,
            _ => Backup::Private,
        };
        let replaced = old.replace(&target.path, &text, launch.token.is_some(), kind);
        backup = replaced.map_err(|cause| Failure::new(cannot_edit(target, cause)))?;
    }
    if let Some(backup) = backup.as_ref().filter(|_| !gone.is_empty()) {
        // The edit is made, and `--undo` can do without this.
        let _ = Replacement::record(backup, gone);
    }
    Ok(Report {
        file: target.path.display().to_string(),
        changed,
        backup: backup.map(|path| path.display().to_string()),
        removed: gone.iter().map(Named::from).collect(),
        ..Report::default()
    })
}

fn not_understood(target: &ClientFile, why: String) -> Failure {
    Failure::usage(cannot_edit(target, why)).help("the file is as it was")
}

fn cannot_edit(target: &ClientFile, why: impl Display) -> String {
    Change::failure(&target.path, why)
}

fn as_text(path: &Path) -> Result<String> {
    let path = path::absolute(path).map_err(Failure::new)?;
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| Failure::new(format!("the path `{}` is not UTF-8", path.display())))
}
