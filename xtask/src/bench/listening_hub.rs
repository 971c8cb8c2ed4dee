// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A hub that listens on loopback, and load on it.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::process::{CommandExt, command};
use crate::repo;
use crate::service::Service;

pub(crate) struct ListeningHub {
    pub(crate) service: Service,
    pub(crate) address: SocketAddr,
    housekey: PathBuf,
    folder: PathBuf,
}

/// What xtask/harness/http-load prints of one run.
#[derive(Deserialize)]
pub(crate) struct Figures {
    pub(crate) calls_per_s: f64,
    pub(crate) p50_us: f64,
    pub(crate) p99_us: f64,
    /// Calls that were answered with `isError`.
    pub(crate) failed: usize,
}

impl ListeningHub {
    /// Applies `config` to a new store in `folder`, and serves it.
    pub(crate) fn start(housekey: &Path, folder: &Path, config: &Value) -> Result<Self> {
        repo::write(folder.join("housekey.yaml"), format!("{config:#}"))?;
        Self::serve(housekey, folder, &["-f", "housekey.yaml"])
    }

    /// Serves the store in `folder`, with more `options` for `serve`.
    pub(crate) fn serve(housekey: &Path, folder: &Path, options: &[&str]) -> Result<Self> {
        let mut serve = in_folder(housekey, folder);
        serve.args(["serve", "--listen", "127.0.0.1:0"]).args(options);
        let mut service = Service::start(&mut serve, &folder.join("hub.log"))?;
        let address = service.wait_for("listening", |log| {
            log.split_once("Listening on http://")?.1.split_once('\n')?.0.parse().ok()
        })?;
        Ok(Self { service, address, housekey: housekey.to_owned(), folder: folder.to_owned() })
    }

    pub(crate) fn token(&self, account: &str) -> Result<String> {
        let issued: Value = serde_json::from_str(&self.run(&["token", "issue", account])?)?;
        Ok(issued.get("token").and_then(Value::as_str).context("no token")?.to_owned())
    }

    /// What `housekey --json ARGS` prints on the same store.
    pub(crate) fn run(&self, args: &[&str]) -> Result<String> {
        in_folder(&self.housekey, &self.folder).arg("--json").args(args).read()
    }

    /// How many of an account's calls have a final record, once that is `expected` or stays less.
    pub(crate) fn audited(&self, account: &str, expected: usize) -> Result<usize> {
        let count = || {
            let records = self.run(&["audit", "--account", account])?;
            Ok(records.lines().filter(|line| !line.contains(r#""outcome":"started""#)).count())
        };
        let first = count()?;
        if first == expected { Ok(first) } else { count() }
    }
}

/// One run of the driver. `options` are separated by spaces.
pub(crate) fn drive(
    driver: &Path,
    address: SocketAddr,
    path: &str,
    options: &str,
) -> Result<Figures> {
    let mut run = command(driver);
    run.args([&address.to_string(), path]).args(options.split_whitespace());
    serde_json::from_str(&run.read()?).context("cannot read the driver's figures")
}

/// A process's resident memory in MiB, on Linux.
pub(crate) fn resident_mib(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let mut words = status.split_whitespace().skip_while(|word| *word != "VmRSS:");
    Ok(words.nth(1).context("the process has exited")?.parse::<f64>()? / 1024.0)
}

/// `housekey`, in `folder` and on the store there.
pub(crate) fn in_folder(housekey: &Path, folder: &Path) -> Command {
    let mut housekey = command(housekey);
    housekey.current_dir(folder).args(["--data-dir", "data"]);
    housekey
}
