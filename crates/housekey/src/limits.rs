// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `--limit NAME=VALUE`: one setting for each bound of the libraries.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use mcp_transport_http::Transport as HttpTransport;
use mcp_transport_stdio::Transport;
use wording::parse::{count, duration, size};

/// Every bound, in the types that the libraries take them in.
pub(crate) struct Limits {
    pub(crate) hub: hub::Config,
    pub(crate) file: planner::Limits,
    pub(crate) client_file_bytes: usize,
    pub(crate) hook_event_bytes: usize,
    pub(crate) log_backlog_bytes: usize,
    pub(crate) stdio: Transport,
    pub(crate) http: hub::HttpConfig,
    pub(crate) console: console::Limits,
}

type Set = fn(&mut Limits, &str) -> Result<(), String>;

/// Each has a row in docs/commands.md, or on the page of the one topic that it is for.
#[rustfmt::skip]
const SETTINGS: &[(&str, Set)] = &[
    ("approval-lifetime", |l, v| duration(v).map(|v| l.hub.approval_lifetime = v)),
    ("rejection-hold", |l, v| duration(v).map(|v| l.hub.rejection_hold = v)),
    ("approval-size", |l, v| size(v).map(|v| l.hub.max_approval_bytes = v)),
    ("pending-approvals", |l, v| count(v).map(|v| l.hub.max_pending_approvals = v)),
    ("proposals", |l, v| count(v).map(|v| l.hub.max_proposals = v)),
    ("calls-per-account", |l, v| count(v).map(|v| l.hub.max_calls_per_account = v)),
    ("queued-calls", |l, v| count(v).map(|v| l.hub.max_queued_calls = v)),
    ("output-size", |l, v| size(v).map(|v| l.hub.max_output_bytes = v)),
    ("glob-paths", |l, v| count(v).map(|v| l.hub.max_glob_paths = v)),
    ("audit-body-size", |l, v| size(v).map(|v| l.hub.max_body_bytes = v)),
    ("audit-backlog-size", |l, v| size(v).map(|v| l.hub.max_audit_backlog_bytes = v)),
    ("upstream-message-size", |l, v| size(v).map(|v| l.hub.max_upstream_message_bytes = v)),
    ("watched-resources", |l, v| count(v).map(|v| l.hub.max_watched_resources = v)),
    ("store-wait", |l, v| duration(v).map(|v| l.hub.store_wait = v)),
    ("discovery-wait", |l, v| duration(v).map(|v| l.hub.discovery_wait = v)),
    ("start-wait", |l, v| duration(v).map(|v| l.hub.start_wait = v)),
    ("ping-interval", |l, v| duration(v).map(|v| l.hub.ping_interval = v)),
    ("hang-wait", |l, v| duration(v).map(|v| l.hub.hang_wait = v)),
    ("message-size", |l, v| size(v).map(|v| l.set_message_size(v))),
    ("parsed-size", |l, v| size(v).map(|v| l.set_parsed_size(v))),
    ("in-flight", |l, v| count(v).map(|v| l.stdio = l.stdio.clone().max_in_flight(v))),
    ("in-flight-size", |l, v| size(v).map(|v| l.stdio = l.stdio.clone().max_in_flight_bytes(v))),
    ("backlog-size", |l, v| size(v).map(|v| l.stdio = l.stdio.clone().max_backlog_bytes(v))),
    ("unread-size", |l, v| size(v).map(|v| l.stdio = l.stdio.clone().max_unread_bytes(v))),
    ("write-wait", |l, v| duration(v).map(|v| l.set_write_wait(v))),
    ("drain-wait", |l, v| duration(v).map(|v| l.set_drain_wait(v))),
    ("http-requests-per-token", |l, v| count(v).map(|v| l.on_http(|t| t.max_in_flight_per_caller(v)))),
    ("http-requests", |l, v| count(v).map(|v| l.on_http(|t| t.max_in_flight(v)))),
    ("http-requests-size", |l, v| size(v).map(|v| l.on_http(|t| t.max_in_flight_bytes(v)))),
    ("http-unread-size", |l, v| size(v).map(|v| l.on_http(|t| t.max_unread_bytes(v)))),
    ("http-shares", |l, v| count(v).map(|v| l.on_http(|t| t.shares(v)))),
    ("http-connections", |l, v| count(v).map(|v| l.http.max_connections = v)),
    ("http-header-wait", |l, v| duration(v).map(|v| l.http.header_timeout = v)),
    ("http-body-wait", |l, v| duration(v).map(|v| l.on_http(|t| t.body_timeout(v)))),
    ("http-sessions", |l, v| count(v).map(|v| l.on_http(|t| t.max_sessions(v)))),
    ("http-session-idle", |l, v| duration(v).map(|v| l.on_http(|t| t.session_idle_timeout(v)))),
    ("http-backlog-size", |l, v| size(v).map(|v| l.on_http(|t| t.max_backlog_bytes(v)))),
    ("console-sessions", |l, v| count(v).map(|v| l.console.sessions = v)),
    ("console-session-lifetime", |l, v| duration(v).map(|v| l.console.session_lifetime = v)),
    ("console-rows", |l, v| count(v).map(|v| l.console.rows = v)),
    ("console-form-size", |l, v| size(v).map(|v| l.console.form_bytes = v)),
    ("console-form-wait", |l, v| duration(v).map(|v| l.console.form_wait = v)),
    ("webhook-wait", |l, v| duration(v).map(|v| l.hub.webhook_wait = v)),
    ("tunnel-register-wait", |l, v| duration(v).map(|v| l.http.tunnel.register_wait = v)),
    ("tunnel-register-size", |l, v| size(v).map(|v| l.http.tunnel.max_register_bytes = v)),
    ("tunnel-unregistered", |l, v| count(v).map(|v| l.http.tunnel.max_unregistered = v)),
    ("tunnel-silence", |l, v| duration(v).map(|v| l.http.tunnel.silence = v)),
    ("tunnel-pause", |l, v| duration(v).map(|v| l.http.tunnel.longest_pause = v)),
    ("file-size", |l, v| size(v).map(|v| l.file.file_bytes = v)),
    ("file-depth", |l, v| count(v).map(|v| l.file.depth = v)),
    ("file-alias-nodes", |l, v| count(v).map(|v| l.file.alias_nodes = v)),
    ("file-alias-size", |l, v| size(v).map(|v| l.file.alias_bytes = v)),
    ("client-file-size", |l, v| size(v).map(|v| l.client_file_bytes = v)),
    ("hook-event-size", |l, v| size(v).map(|v| l.hook_event_bytes = v)),
    ("log-backlog-size", |l, v| size(v).map(|v| l.log_backlog_bytes = v)),
];

/// A known name with a value that fits it.
#[derive(Clone)]
pub(crate) struct Setting {
    set: Set,
    value: String,
}

impl Limits {
    /// The defaults, changed by `settings`. The data folder is still to be filled in.
    pub(crate) fn with(settings: &[Setting]) -> Self {
        let mut limits = Self {
            hub: hub::Config::new(PathBuf::new()),
            file: planner::Limits::default(),
            client_file_bytes: 256 << 20,
            hook_event_bytes: 16 << 20,
            log_backlog_bytes: 1 << 20,
            stdio: Transport::new(),
            http: hub::HttpConfig::default(),
            console: console::Limits::default(),
        };
        for Setting { set, value } in settings {
            // It succeeded when the setting was parsed.
            let _ = set(&mut limits, value);
        }
        limits
    }

    fn set_message_size(&mut self, bytes: usize) {
        self.stdio = self.stdio.clone().max_message_bytes(bytes);
        self.on_http(|transport| transport.max_message_bytes(bytes));
    }

    fn set_parsed_size(&mut self, bytes: usize) {
        self.stdio = self.stdio.clone().max_parsed_bytes(bytes);
        self.on_http(|transport| transport.max_parsed_bytes(bytes));
    }

    fn set_write_wait(&mut self, wait: Duration) {
        self.stdio = self.stdio.clone().write_timeout(wait);
        self.http.write_timeout = wait;
    }

    fn set_drain_wait(&mut self, wait: Duration) {
        self.stdio = self.stdio.clone().drain_timeout(wait);
        self.on_http(|transport| transport.drain_timeout(wait));
    }

    fn on_http(&mut self, set: impl FnOnce(HttpTransport) -> HttpTransport) {
        self.http.transport = set(self.http.transport.clone());
    }
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').unwrap_or((text, ""));
        let Some(&(_, set)) = SETTINGS.iter().find(|(known, _)| *known == name.trim()) else {
            let names: Vec<_> = SETTINGS.iter().map(|(name, _)| *name).collect();
            return Err(format!("the limits are {}", names.join(", ")));
        };
        set(&mut Limits::with(&[]), value)?;
        Ok(Self { set, value: value.to_owned() })
    }
}
