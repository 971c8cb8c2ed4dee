// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey connect`.

use std::env;
use std::fmt::Display;
use std::path::{self, Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use client_config::{Client, ClientFile, Entry, Launch, TextFile};
use hub_api::request::{IssueToken, RevokeToken};
use serde::Serialize;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::file;
use crate::output::{self, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The client whose config gets a `housekey` entry
    #[arg(ignore_case = true, value_parser = client_parser())]
    client: Client,
    /// The account that the client acts as
    #[arg(long = "as", value_name = "ACCOUNT")]
    account: String,
    /// Edit the client's file for the project in this folder, not the user's
    #[arg(long, conflicts_with = "config")]
    project: bool,
    /// Edit this file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    file: String,
    changed: bool,
    backup: Option<String>,
    token_id: Option<String>,
    /// The entries through which the client still reaches a server directly.
    bypassing: Vec<Bypass>,
}

#[derive(Serialize)]
struct Bypass {
    name: String,
    file: String,
}

impl Args {
    pub(crate) async fn run(self, app: &App) -> Result {
        authority::check_account_slug(&self.account).map_err(Failure::usage)?;
        let folder = env::current_dir().map_err(Failure::new)?;
        let target = self.target(&folder)?;
        let old = TextFile::read(&target.path, app.limits.client_file_bytes)
            .map_err(|cause| Failure::new(cannot_edit(&target, cause)))?;
        let program = as_text(&env::current_exe().map_err(Failure::new)?)?;
        let mut report = match &app.options.hub {
            Some(url) => self.through_bridge(app, &target, &old, program, url).await?,
            None => self.in_process(app, &target, &old, program).await?,
        };
        report.bypassing = bypassing(app, &target, &folder);
        app.show(&report, |report| self.render(report))
    }

    /// A client starts its servers in a folder and an environment of its own, so the entry
    /// names the store and the key by their absolute paths.
    async fn in_process(
        &self,
        app: &App,
        target: &ClientFile,
        old: &TextFile,
        program: String,
    ) -> Result<Report> {
        let account = &self.account;
        if !file::stored_state(app).await?.state.accounts.contains_key(account) {
            let (warning, apply) = (style::caution("warning"), app.suggest("apply"));
            let advice = style::plain(format!("declare it in the file and run {apply}"));
            output::note(format!("{warning}: the store has no account `{account}`: {advice}"));
        }
        let mut args = vec!["serve".to_owned(), "--as".to_owned(), account.clone()];
        args.extend(["--data-dir".to_owned(), as_text(&app.data_dir()?)?]);
        if let Some(key_file) = &app.options.key_file {
            args.extend(["--key-file".to_owned(), as_text(key_file)?]);
        }
        edit(target, old, &Launch { program, args, token: None })
    }

    /// The owner's token issues one for the account, and only that goes into the file.
    async fn through_bridge(
        &self,
        app: &App,
        target: &ClientFile,
        old: &TextFile,
        program: String,
        url: &str,
    ) -> Result<Report> {
        if self.project {
            let message = "with `--hub` the entry holds a token, and a project's file is shared";
            return Err(Failure::usage(message).help("leave out `--project`"));
        }
        let account = Some(self.account.clone());
        let issued = app.admin(IssueToken { account, ..IssueToken::default() }).await?;
        let args = ["bridge", "--hub", url].map(str::to_owned).into();
        match edit(target, old, &Launch { program, args, token: Some(issued.token) }) {
            Ok(report) => Ok(Report { token_id: Some(issued.id), ..report }),
            Err(failure) => {
                let _ = app.admin(RevokeToken { id: issued.id }).await;
                Err(failure)
            }
        }
    }

    fn target(&self, folder: &Path) -> Result<ClientFile> {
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

    fn render(&self, report: &Report) -> String {
        let (title, account) = (self.client.title(), style::bold(&self.account));
        let file = style::plain(&report.file);
        let mut lines = vec![if report.changed {
            format!("Added Housekey to {file}. Restart {title}, and it acts as {account}.")
        } else {
            format!("{file} has Housekey as {account} already.")
        }];
        if let Some(backup) = &report.backup {
            lines.push(format!("The old file is {}.", style::plain(backup)));
        }
        if let Some(id) = &report.token_id {
            lines.push(format!("The file now holds the new token {}.", style::plain(id)));
        }
        if !report.bypassing.is_empty() {
            let warning = "These entries bypass Housekey, with no grants, approvals or audit:";
            lines.push(format!("\n{}", style::caution(warning)));
            lines.extend(report.bypassing.iter().map(|Bypass { name, file }| {
                format!("  {} in {}", style::bold(name), style::plain(file))
            }));
            lines.push(format!("Remove them from {title} once they work through Housekey."));
        }
        lines.join("\n")
    }
}

fn client_parser() -> impl TypedValueParser<Value = Client> {
    let spellings = |client: Client| {
        let name = PossibleValue::new(client.name());
        match client {
            Client::ClaudeCode => name.alias("claude"),
            Client::VsCode => name.aliases(["vs-code", "code"]),
            _ => name,
        }
    };
    PossibleValuesParser::new(Client::ALL.map(spellings)).try_map(move |typed| {
        let is_typed = |client: &Client| spellings(*client).matches(&typed, true);
        Client::ALL.into_iter().find(is_typed).ok_or("there is no such client")
    })
}

fn edit(target: &ClientFile, old: &TextFile, launch: &Launch) -> Result<Report> {
    let text = client_config::with_housekey(target, &old.text, launch)
        .map_err(|why| Failure::usage(cannot_edit(target, why)).help("the file is as it was"))?;
    let changed = text != old.text;
    let mut backup = None;
    if changed {
        let replaced = old.replace(&target.path, &text, launch.token.is_some());
        backup = replaced.map_err(|cause| Failure::new(cannot_edit(target, cause)))?;
    }
    Ok(Report {
        file: target.path.display().to_string(),
        changed,
        backup: backup.map(|path| path.display().to_string()),
        token_id: None,
        bypassing: Vec::new(),
    })
}

fn cannot_edit(target: &ClientFile, why: impl Display) -> String {
    format!("cannot edit `{}`: {why}", target.path.display())
}

/// The servers that the client still reaches directly: those in `target`, and in the other files
/// that it reads in `folder`.
fn bypassing(app: &App, target: &ClientFile, folder: &Path) -> Vec<Bypass> {
    let others = target.client.files(folder).filter(|file| file.path != target.path);
    let read = |file: ClientFile| {
        let text = TextFile::read(&file.path, app.limits.client_file_bytes).ok()?;
        client_config::entries(&file, &text.text).ok()
    };
    let entries = [target.clone()].into_iter().chain(others).filter_map(read).flatten();
    let bypass = |Entry { name, file, .. }| Bypass { name, file: file.origin() };
    entries.filter(|entry| !entry.is_housekey() && !entry.is_disabled()).map(bypass).collect()
}

fn as_text(path: &Path) -> Result<String> {
    let path = path::absolute(path).map_err(Failure::new)?;
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| Failure::new(format!("the path `{}` is not UTF-8", path.display())))
}
