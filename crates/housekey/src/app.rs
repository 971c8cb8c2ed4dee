// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What every command shares: the global options, and the hub that they lead to.

use std::cell::OnceCell;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use hub::{Admin, Caller, Config, Hub, Remote};
use hub_api::request::Request;
use serde::Serialize;
use tempfile::TempDir;
use tracing::level_filters::LevelFilter;
use wording::parse;

use crate::failure::{Failure, Result};
use crate::limits::{Limits, Setting};
use crate::logging;
use crate::output::{self, style};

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

    /// Make a new key if the store's is lost; its secrets must then be set again
    #[arg(long, global = true)]
    new_key: bool,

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
    /// After `hub`, so that it is deleted once that is closed.
    stand_in: OnceCell<TempDir>,
    remote_admin: tokio::sync::OnceCell<Admin>,
}

impl App {
    pub(crate) fn new(options: Options) -> Self {
        let mut limits = Limits::with(&options.limits);
        logging::start(options.log, limits.log_backlog_bytes);
        limits.hub.approval_wait = options.approval_wait.unwrap_or(limits.hub.approval_wait);
        Self {
            options,
            limits,
            hub: OnceCell::new(),
            stand_in: OnceCell::new(),
            remote_admin: Default::default(),
        }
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

    /// The hub in this process. A missing store or key is an error, and nothing is created.
    pub(crate) fn hub(&self) -> Result<&Hub> {
        if let Some(hub) = self.hub.get() {
            return Ok(hub);
        }
        if self.options.hub.is_some() {
            return Err(Failure::usage("this command works on a local store, not with `--hub`")
                .help("`housekey bridge --hub URL` connects an agent to a running hub"));
        }
        if self.options.new_key {
            self.replace_lost_key()?;
        }
        self.open_hub(self.config()?)
    }

    pub(crate) fn opened_hub(&self) -> Option<&Hub> {
        self.hub.get()
    }

    /// For a command that may be the first on a machine: creates the store if there is none.
    pub(crate) fn ensure_store(&self) -> Result {
        if let Some(mut config) = self.missing_store()? {
            let folder = config.data_dir.display().to_string();
            config.creates_store = true;
            self.open_hub(config)?;
            output::note(style::dim(format!("Created a store in {folder}.")));
        }
        Ok(())
    }

    /// If there is no store, goes on with an empty one that is gone when the command ends.
    pub(crate) fn suppose_store(&self) -> Result {
        if let Some(mut config) = self.missing_store()? {
            let folder = config.data_dir.display().to_string();
            let scratch = TempDir::new().map_err(|cause| {
                Failure::new(format!("cannot make a temporary folder: {cause}"))
            })?;
            config.stand_in_dir = Some(self.stand_in.get_or_init(|| scratch).path().to_owned());
            config.creates_store = true;
            self.open_hub(config)?;
            let note = format!("There is no store in {folder} yet; `apply` would create it.");
            output::note(style::caution(note));
        }
        Ok(())
    }

    /// For the commands that store a secret again. A key that `--key-file` names may only be mistyped.
    pub(crate) fn replace_lost_default_key(&self) -> Result {
        let is_default = self.options.hub.is_none() && self.options.key_file.is_none();
        if is_default { self.replace_lost_key() } else { Ok(()) }
    }

    fn replace_lost_key(&self) -> Result {
        let mut config = self.config()?;
        let key = config.key_path();
        if config.has_store()? && !key.exists() {
            config.creates_store = true;
            self.open_hub(config)?;
            output::note(style::caution(format!(
                "There was no key at {}, so a new one was made. It does not open the secrets that \
                 were stored before: `status` names those to set again.",
                key.display()
            )));
        }
        Ok(())
    }

    /// The settings, if the store is to be local and there is none.
    fn missing_store(&self) -> Result<Option<Config>> {
        if self.options.hub.is_some() || self.hub.get().is_some() {
            return Ok(None);
        }
        let config = self.config()?;
        Ok((!config.has_store()?).then_some(config))
    }

    /// The settings of the local store, which create nothing.
    pub(crate) fn config(&self) -> Result<Config> {
        let mut config = self.limits.hub.clone();
        config.data_dir = self.data_dir()?;
        config.key_file.clone_from(&self.options.key_file);
        config.creates_store = false;
        Ok(config)
    }

    fn open_hub(&self, config: Config) -> Result<&Hub> {
        let hub = Hub::open(config).map_err(|error| self.store_failure(error))?;
        Ok(self.hub.get_or_init(|| hub))
    }

    /// Adds what to do if the cause is that the store or its key is missing.
    pub(crate) fn store_failure(&self, error: hub::Error) -> Failure {
        let (hub::Error::Refused(_), Ok(config)) = (&error, self.config()) else {
            return error.into();
        };
        let help = match config.has_store() {
            Ok(false) => {
                "check `--data-dir` and `HOUSEKEY_DATA_DIR`; `housekey apply` creates a store"
            }
            Ok(true) if !config.key_path().exists() => {
                "check `--key-file`, or put the key back; if it is lost, `housekey status --new-key` \
                 makes another, and the stored secrets must be set again"
            }
            _ => return error.into(),
        };
        Failure::new(error).help(help)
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
