// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey connect`.

use std::env;
use std::path::{self, Path, PathBuf};

use serde::Serialize;

use crate::app::App;
use crate::clients::{self, Client, ClientFile, Entry, TextFile};
use crate::failure::{Failure, Result};
use crate::file;
use crate::output::{self, style};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The client whose config gets a `housekey` entry
    #[arg(ignore_case = true)]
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
        let name = target.path.display().to_string();
        let cannot = |why: String| format!("cannot edit `{name}`: {why}");
        let is_known = file::stored(app).await?.state.accounts.contains_key(&self.account);

        let old = TextFile::read(&target.path, app.limits.client_file_bytes)
            .map_err(|cause| Failure::new(cannot(cause.to_string())))?;
        let program = as_text(&env::current_exe().map_err(Failure::new)?)?;
        let text = clients::with_housekey(&target, &old.text, &program, &self.serve_args(app)?)
            .map_err(|why| Failure::usage(cannot(why)).help("the file is as it was"))?;
        let changed = text != old.text;
        let backup = changed.then(|| old.replace(&target.path, &text)).transpose();
        let backup = backup.map_err(|cause| Failure::new(cannot(cause.to_string())))?.flatten();

        if !is_known {
            let advice = "declare it in the file and run `housekey apply`";
            let warning = style::caution("warning");
            output::note(format!(
                "{warning}: the store has no account `{}`: {advice}",
                self.account
            ));
        }
        let report = Report {
            changed,
            backup: backup.map(|path| path.display().to_string()),
            bypassing: bypassing(app, &target, &folder),
            file: name,
        };
        app.show(&report, |report| self.render(report))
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

    /// A client starts its servers in a folder and an environment of its own, so nothing is left
    /// to either.
    fn serve_args(&self, app: &App) -> Result<Vec<String>> {
        let mut args = vec!["serve".to_owned(), "--as".to_owned(), self.account.clone()];
        args.extend(["--data-dir".to_owned(), as_text(&app.data_dir()?)?]);
        if let Some(key_file) = &app.options.key_file {
            args.extend(["--key-file".to_owned(), as_text(key_file)?]);
        }
        Ok(args)
    }

    fn render(&self, report: &Report) -> String {
        let (title, account) = (self.client.title(), style::bold(&self.account));
        let file = style::plain(&report.file);
        let mut lines = vec![if report.changed {
            format!("Added Housekey to {file}. Restart {title}, and it acts as {account}.")
        } else {
            format!("{file} has Housekey as {account} already.")
        }];
        lines.extend(report.backup.iter().map(|b| format!("The old file is {}.", style::plain(b))));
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

/// From `target`, and from the other files that its client reads here.
fn bypassing(app: &App, target: &ClientFile, folder: &Path) -> Vec<Bypass> {
    let others = target.client.files(folder).filter(|file| file.path != target.path);
    let read = |file: ClientFile| {
        let text = TextFile::read(&file.path, app.limits.client_file_bytes).ok()?;
        clients::entries(&file, &text.text).ok()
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
