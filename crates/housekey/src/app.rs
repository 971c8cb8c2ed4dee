// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What every command shares: the global options, and the hub that they lead to.

use std::cell::OnceCell;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use hub::{Admin, Caller, Hub, Remote};
use hub_api::request::Request;
use serde::Serialize;
use tracing::level_filters::LevelFilter;
use wording::parse;

use crate::failure::{Failure, Result};
use crate::limits::{Limits, Setting};
use crate::{logging, output};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Options {
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub(crate) json: bool,

    /// The folder of the store [default: the platform's state folder]
    #[arg(long, global = true, value_name = "DIR", env = "HOUSEKEY_DATA_DIR")]
    pub(crate) data_dir: Option<PathBuf>,

    /// Use the running hub at this URL instead of the local store; its token is in HOUSEKEY_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) hub: Option<String>,

    /// The key that encrypts stored secrets [default: housekey.key in the data folder]
    #[arg(long, global = true, value_name = "FILE", env = "HOUSEKEY_KEY_FILE")]
    pub(crate) key_file: Option<PathBuf>,

    /// How long a gated call waits for your decision [default: 45]
    #[arg(long, global = true, value_name = "SECONDS", env = "HOUSEKEY_APPROVAL_WAIT")]
    #[arg(value_parser = parse::duration)]
    pub(crate) approval_wait: Option<Duration>,

    /// Change a limit; an unknown name lists them all
    #[arg(long = "limit", global = true, value_name = "NAME=VALUE", env = "HOUSEKEY_LIMITS")]
    #[arg(value_delimiter = ',')]
    limits: Vec<Setting>,

    /// What to log on stderr: off, error, warn, info, debug or trace
    #[arg(long, global = true, value_name = "LEVEL", env = "HOUSEKEY_LOG", default_value = "warn")]
    log: LevelFilter,
}

/// One run of the program. The store is opened only if a command needs it.
pub(crate) struct App {
    pub(crate) options: Options,
    pub(crate) limits: Limits,
    hub: OnceCell<Hub>,
    remote_admin: tokio::sync::OnceCell<Admin>,
}

impl App {
    pub(crate) fn new(options: Options) -> Self {
        let mut limits = Limits::with(&options.limits);
        logging::start(options.log, limits.log_backlog_bytes);
        limits.hub.approval_wait = options.approval_wait.unwrap_or(limits.hub.approval_wait);
        Self { options, limits, hub: OnceCell::new(), remote_admin: Default::default() }
    }

    /// Sends an admin request. Every admin command reads and changes state through here alone.
    pub(crate) async fn admin<R: Request>(&self, request: R) -> Result<R::Reply> {
        if self.options.hub.is_none() {
            return Ok(self.hub()?.admin().send(request).await?);
        }
        let connect = async || Ok::<_, Failure>(self.remote()?.admin().await?);
        Ok(self.remote_admin.get_or_try_init(connect).await?.send(request).await?)
    }

    /// The hub that `--hub` names. Its token comes from the environment, since other users can
    /// read a command line.
    pub(crate) fn remote(&self) -> Result<Remote> {
        let url = self.options.hub.as_ref();
        let url = url.ok_or_else(|| Failure::usage("this command needs `--hub URL`"))?;
        let token = env::var("HOUSEKEY_TOKEN").ok().filter(|token| !token.trim().is_empty());
        let token = token.ok_or_else(|| {
            Failure::usage("`--hub` needs a token in `HOUSEKEY_TOKEN`")
                .help("`housekey token issue`, on the hub's machine, makes one")
        })?;
        Remote::new(url, &token).map_err(Failure::usage)
    }

    /// The hub in this process, for the commands that act as an agent.
    pub(crate) fn hub(&self) -> Result<&Hub> {
        self.open_hub(true)
    }

    /// The same, but a missing store is an error.
    pub(crate) fn existing_hub(&self) -> Result<&Hub> {
        self.open_hub(false)
    }

    pub(crate) fn opened_hub(&self) -> Option<&Hub> {
        self.hub.get()
    }

    fn open_hub(&self, creates_store: bool) -> Result<&Hub> {
        if let Some(hub) = self.hub.get() {
            return Ok(hub);
        }
        if self.options.hub.is_some() {
            return Err(Failure::usage("this command works on a local store, not with `--hub`")
                .help("`housekey bridge --hub URL` connects an agent to a running hub"));
        }
        let mut config = self.limits.hub.clone();
        config.data_dir = self.data_dir()?;
        config.key_file.clone_from(&self.options.key_file);
        config.creates_store = creates_store;
        let hub = Hub::open(config)?;
        Ok(self.hub.get_or_init(|| hub))
    }

    /// The identity behind `--as`. An unknown account most often means the wrong store, so the
    /// error names the store.
    pub(crate) fn caller(&self, account: &str) -> Result<Caller> {
        let folder = self.data_dir()?;
        self.hub()?.caller(account).map_err(|error| {
            let help = format!("the store is in `{}`; `housekey apply` fills it", folder.display());
            Failure::from(error).help(help)
        })
    }

    pub(crate) fn data_dir(&self) -> Result<PathBuf> {
        let default = || state_folder().map(|folder| folder.join("housekey"));
        self.options.data_dir.clone().or_else(default).ok_or_else(|| {
            Failure::usage("there is no home folder to keep the store in")
                .help("pass `--data-dir`, or set `HOUSEKEY_DATA_DIR`")
        })
    }

    /// A command for the owner to type next, in backticks, that reaches the same store.
    pub(crate) fn suggest(&self, command: &str) -> String {
        let from_env = env::var_os("HOUSEKEY_DATA_DIR").map(PathBuf::from);
        match self.options.data_dir.as_ref().filter(|folder| from_env.as_ref() != Some(folder)) {
            Some(folder) => format!("`housekey {command} --data-dir {}`", folder.display()),
            None => format!("`housekey {command}`"),
        }
    }

    /// Prints a command's result: as JSON if that was asked for, else as `render` gives it.
    pub(crate) fn show<T: Serialize>(
        &self,
        value: &T,
        render: impl FnOnce(&T) -> String,
    ) -> Result {
        if self.options.json { output::json(value) } else { output::print(&render(value)) }
    }

    /// Writes out the audit trail and stops whatever the hub started.
    pub(crate) async fn close(&self) -> Result {
        if let Some(hub) = self.hub.get() {
            hub.close().await?;
        }
        Ok(())
    }
}

fn state_folder() -> Option<PathBuf> {
    let from_env = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    if cfg!(windows) {
        return from_env("LOCALAPPDATA");
    }
    let in_home =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    from_env("XDG_STATE_HOME").or_else(|| Some(env::home_dir()?.join(in_home)))
}
