// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A scratch home for each test, and the processes that run in it.
//!
//! Every wait has a generous limit, and every process is killed when its handle is dropped.

mod process;
mod server;
mod session;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;

pub use self::process::{Output, Process};
pub use self::server::{Response, Server};
pub use self::session::{Session, is_error, text_of};

pub const BINARY: &str = env!("CARGO_BIN_EXE_housekey");

/// Only a hang takes this long, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A service with a read, a mutation that leaves a folder behind, and accounts in each mode.
pub const WORKSHOP: &str = r#"
services:
  shop:
    kind: process
    tools:
      say:
        description: Repeat a text
        argv: [echo, "{text}"]
        params: {text: {type: string}}
        read_only: true
      make:
        argv: [mkdir, --, "{name}"]
        params: {name: {type: string}}
    roles:
      reader: [say]
service_accounts:
  trusted: {grants: {shop: [all]}}
  careful: {grants: {shop: [reader, "all:approval"]}}
  reader: {grants: {shop: [reader]}}
"#;

/// A temporary folder that is a command's working directory and `HOME`, and holds its store.
pub struct Home {
    folder: TempDir,
    env: Vec<(String, String)>,
}

impl Home {
    /// A home with no file and no store.
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), env: Vec::new() }
    }

    /// A home whose `housekey.yaml` is `yaml`, applied.
    #[track_caller]
    pub fn with(yaml: &str) -> Self {
        let home = Self::empty();
        home.apply(yaml);
        home
    }

    /// Sets a variable for every later command.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn data_dir(&self) -> PathBuf {
        self.path("data")
    }

    /// The store's database, for locking it or looking under the hub's interface.
    pub fn open_store(&self) -> rusqlite::Connection {
        let store = rusqlite::Connection::open(self.data_dir().join("housekey.db")).unwrap();
        store.busy_timeout(PATIENCE).unwrap();
        store
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The names in this home that start with `prefix`.
    pub fn entries(&self, prefix: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path("")).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.starts_with(prefix)).collect()
    }

    /// Writes `housekey.yaml` and applies it.
    #[track_caller]
    pub fn apply(&self, yaml: &str) {
        self.write("housekey.yaml", yaml);
        self.run(&["apply", "--yes", "--allow-destructive"]).succeeds();
    }

    /// `program`, to be run here with nothing of the developer's environment but `PATH`.
    pub fn command_of(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear();
        command.env("PATH", env::var_os("PATH").unwrap()).env("HOME", self.path(""));
        command.env("HOUSEKEY_DATA_DIR", self.data_dir()).envs(self.env.iter().cloned());
        command
    }

    /// `housekey ARGS`, to be run here.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.command_of(BINARY);
        command.args(args);
        command
    }

    /// Starts `housekey ARGS`.
    pub fn start(&self, args: &[&str]) -> Process {
        Process::start(&mut self.command(args))
    }

    /// Runs `housekey ARGS` to its end, with no input.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        self.start(args).finish()
    }

    /// Runs `housekey ARGS` to its end, with `input` on stdin.
    #[track_caller]
    pub fn run_with_input(&self, args: &[&str], input: &str) -> Output {
        let mut process = self.start(args);
        process.write(input);
        process.finish()
    }

    /// What a successful `housekey --json ARGS` prints.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[&["--json"], args].concat()).succeeds().json()
    }

    /// `housekey --json call`, which does not wait for an approval.
    #[track_caller]
    pub fn call(&self, account: &str, tool: &str, arguments: Value) -> Output {
        let arguments = arguments.to_string();
        self.run(&["--json", "--approval-wait=0", "call", "--as", account, tool, &arguments])
    }

    /// The audit records that match `filters`, oldest first.
    #[track_caller]
    pub fn audit(&self, filters: &[&str]) -> Vec<Value> {
        let output = self.run(&[&["--json", "audit"], filters].concat()).succeeds();
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The id of the first pending approval, once there is one.
    #[track_caller]
    pub fn pending_approval(&self) -> String {
        wait_for("an approval", || self.json(&["approvals"])[0]["id"].as_str().map(String::from))
    }

    /// An initialised MCP session with `housekey serve --as ACCOUNT MORE`.
    pub fn serve(&self, account: &str, more: &[&str]) -> Session {
        Session::open(self.start(&[&["serve", "--as", account], more].concat()))
    }
}

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    let mut pause = Duration::from_millis(1);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(20));
    }
}

/// One string field of each object in a list.
pub fn column<'a>(rows: impl IntoIterator<Item = &'a Value>, key: &str) -> Vec<&'a str> {
    rows.into_iter().map(|row| row[key].as_str().unwrap()).collect()
}
