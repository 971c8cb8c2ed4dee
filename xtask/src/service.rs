// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Servers that run on loopback for the length of a test.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::process::show;

/// Long enough for a slow server on a busy machine.
const PATIENCE: Duration = Duration::from_secs(300);

/// A loopback address that nothing listens on at the moment.
pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?)
}

/// A running server. Dropping it kills the process, so start the server itself, not a wrapper.
#[derive(Debug)]
pub struct Service {
    child: Child,
    shown: String,
    log: PathBuf,
}

impl Service {
    /// Starts `command` with both of its outputs going to the file `log`.
    pub fn start(command: &mut Command, log: &Path) -> Result<Self> {
        let file = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
        let shown = show(command);
        let child = command.stdout(file.try_clone()?).stderr(file).spawn();
        let child = child.with_context(|| format!("cannot start `{shown}`"))?;
        Ok(Self { child, shown, log: log.to_owned() })
    }

    /// Waits until it accepts connections at `address`.
    pub fn wait_for_port(&mut self, address: SocketAddr) -> Result<()> {
        self.wait_for(&format!("listening on {address}"), |_| {
            TcpStream::connect(address).ok().map(drop)
        })
    }

    /// Waits until `ready`, which is given the log so far, returns something.
    pub fn wait_for<T>(
        &mut self,
        what: &str,
        mut ready: impl FnMut(&str) -> Option<T>,
    ) -> Result<T> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(value) = ready(&self.log()) {
                return Ok(value);
            }
            if let Some(status) = self.child.try_wait()? {
                bail!("`{}` ended ({status}) before {what}\n{}", self.shown, self.log());
            }
            let in_time = Instant::now() < deadline;
            ensure!(in_time, "`{}` timed out before {what}\n{}", self.shown, self.log());
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits until it ends by itself, and fails unless its status is 0.
    pub fn wait_for_success(&mut self) -> Result<()> {
        let ended = self.wait_for("ending", |_| None::<()>);
        match self.child.try_wait()? {
            Some(status) if status.success() => Ok(()),
            _ => ended,
        }
    }

    /// What it has printed so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // Both fail only if it has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
