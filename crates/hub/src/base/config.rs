// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where the hub keeps its data, and its limits.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hub_api::Result;
use hub_store::Store;

use crate::base::Clock;

/// How to open a [`Hub`](crate::Hub). Start from [`Config::new`] and set the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The folder of the store. It is created with mode 0700.
    pub data_dir: PathBuf,
    /// The key that encrypts stored secrets, created if absent. By default `housekey.key` in
    /// `data_dir`.
    pub key_file: Option<PathBuf>,
    /// Whether a missing store or key is created: true. Otherwise it is an error.
    pub creates_store: bool,
    /// For a first `housekey diff`: a scratch folder that holds the store and its key, while
    /// everything else takes them to be in their places.
    #[doc(hidden)]
    pub stand_in_dir: Option<PathBuf>,
    /// How long a gated call waits for the owner: 45 s.
    pub approval_wait: Duration,
    /// How long an approval lasts from when it is asked for: 1 hour.
    pub approval_lifetime: Duration,
    /// How long a rejected call is refused without a new question: 10 minutes.
    pub rejection_hold: Duration,
    /// How many approvals one account may have pending: 100.
    pub max_pending_approvals: u32,
    /// How long the webhook may take over one notice: 10 s.
    pub webhook_wait: Duration,
    /// How many open proposals one account may have: 20.
    pub max_proposals: u32,
    /// How large the arguments of a gated call may be, since the owner is shown them whole: 1 MiB.
    pub max_approval_bytes: usize,
    /// How much of a call's arguments, and of its result, an audit record keeps: 16 KiB.
    pub max_body_bytes: usize,
    /// How much may wait to be written to the audit trail before calls wait too: 4 MiB.
    pub max_audit_backlog_bytes: usize,
    /// How many calls one account may have in flight over HTTP: 128.
    pub max_calls_per_account: usize,
    /// How many calls may wait in one `process` service's queue: 256.
    pub max_queued_calls: usize,
    /// How much of a command's output, and of its error output, is kept: 64 KiB.
    pub max_output_bytes: usize,
    /// How many paths the globs of one command in a shell line may match: 10,000.
    pub max_glob_paths: usize,
    /// How large one message from another MCP server may be: 64 MiB.
    pub max_upstream_message_bytes: usize,
    /// How many resources of one MCP server are watched for clients, the oldest giving way: 1,024.
    pub max_watched_resources: usize,
    /// How long a write waits for another process to release the store: 10 s.
    pub store_wait: Duration,
    /// How long a list waits for a service that has never told its tools: 3 s from its start.
    pub discovery_wait: Duration,
    /// How long a call, or `status`, waits for a service that is starting: 30 s.
    pub start_wait: Duration,
    /// How long after one answered ping an MCP server is sent the next: 15 s.
    pub ping_interval: Duration,
    /// How long a silent MCP server gets to answer each of two requests before it is down: 10 s.
    /// One that may be working, on a call or by itself, is not restarted that soon.
    pub hang_wait: Duration,
    /// Where the hub reads the time. By default it shows the system's.
    pub clock: Clock,
}

impl Config {
    /// The defaults, with the store in `data_dir`.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            data_dir: data_dir.into(),
            key_file: None,
            creates_store: true,
            stand_in_dir: None,
            approval_wait: Duration::from_secs(45),
            approval_lifetime: Duration::from_hours(1),
            rejection_hold: Duration::from_mins(10),
            max_pending_approvals: 100,
            webhook_wait: Duration::from_secs(10),
            max_proposals: 20,
            max_approval_bytes: 1 << 20,
            max_body_bytes: 16 << 10,
            max_audit_backlog_bytes: 4 << 20,
            max_calls_per_account: 128,
            max_queued_calls: 256,
            max_output_bytes: 64 << 10,
            max_glob_paths: 10_000,
            max_upstream_message_bytes: 64 << 20,
            max_watched_resources: 1024,
            store_wait: Duration::from_secs(10),
            discovery_wait: Duration::from_secs(3),
            start_wait: Duration::from_secs(30),
            ping_interval: Duration::from_secs(15),
            hang_wait: Duration::from_secs(10),
            clock: Clock::default(),
        }
    }

    /// For the command line: whether `data_dir` holds a store.
    #[doc(hidden)]
    pub fn has_store(&self) -> Result<bool> {
        Store::exists(&self.data_dir)
    }

    /// For the command line: where the key is, or would be.
    #[doc(hidden)]
    pub fn key_path(&self) -> PathBuf {
        Store::key_path(&self.data_dir, self.key_file.as_deref())
    }

    /// For `housekey backup`: copies the store as it is, without upgrading it. Returns the size.
    #[doc(hidden)]
    pub fn back_up(&self, file: &Path, may_replace: bool) -> Result<u64> {
        hub_store::back_up(
            &self.data_dir,
            self.key_file.as_deref(),
            self.store_wait,
            file,
            may_replace,
        )
    }

    /// The data folder, its files and the key. The files are named too, since the folder may be a
    /// service's root, or one of them may be a link to somewhere else.
    pub(crate) fn own_paths(&self) -> Vec<PathBuf> {
        let files = hub_store::files::all_in(&self.data_dir).chain(self.key_file.clone());
        std::iter::once(self.data_dir.clone()).chain(files).collect()
    }
}
