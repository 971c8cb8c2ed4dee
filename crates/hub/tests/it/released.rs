// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Uses every public item of the released `hub`, as a program that was written against it would.
//!
//! Most of this only has to compile. It holds what `cargo xtask check api` does not compare: the
//! types of fields, parameters and results, and the associated types of traits. Never change a line
//! to make it compile. At a release, add that release's new items.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use authority::{DeclaredRole, DeclaredRoles, Mode, Risk, Verdict};
use house_model::{Change, State};
use hub::{
    AccessChange, Admin, Applied, Approval, ApprovalStatus, AuditQuery, Caller, Config, Decided,
    Error, Explanation, Health, HttpConfig, Hub, IssuedToken, LearnedRule, Listener, Outcome,
    Proposal, Record, Remote, RoleChange, ServiceStatus, Shift, StoredState, Time, Token, ToolInfo,
    TunnelConfig, TunnelEvent, TunnelLimits, WebhookFormat, WebhookInfo,
};
use mcp_catalog::{Dispatch, Progress, ToolCatalog, ToolResult};
use mcp_client::Program;
use mcp_core::Server;
use mcp_transport_http::{OriginGuard, Transport};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Each of the types has the traits, and those that all of the hub's types have.
macro_rules! implement {
    ($($name:ty),+ => $($traits:tt)+) => {
        const _: () = {
            const fn check<T: Debug + Send + Sync + Unpin + 'static + $($traits)+>() {}
            $(check::<$name>();)+
        };
    };
}

/// The struct has these public fields, of exactly these types.
macro_rules! fields {
    ($name:ident { $($field:ident: $kind:ty),+ $(,)? }) => {
        const _: fn($name) = |value| {
            let $name { $($field,)+ .. } = value;
            $(let _: Option<$kind> = [$field].into_iter().next();)+
        };
    };
}

/// The enum has these variants, with these names and in this order. Later ones may follow.
macro_rules! named {
    ($name:ident { $($variant:ident = $text:literal),+ $(,)? }) => {
        implement!($name => Copy + Eq + Hash + Display + FromStr<Err = Error>);
        implement!($name => Serialize + DeserializeOwned + JsonSchema + UnwindSafe + RefUnwindSafe);
        const _: &[$name] = $name::ALL;
        const _: fn($name) -> &'static str = $name::as_str;
        for (index, (value, text)) in [$(($name::$variant, $text)),+].into_iter().enumerate() {
            assert_eq!((value as usize, $name::ALL[index]), (index, value));
            assert_eq!((value.as_str(), value.to_string().as_str()), (text, text));
            assert_eq!(text.parse::<$name>().unwrap(), value);
            assert_eq!(serde_json::to_value(value).unwrap(), text);
        }
    };
}

#[test]
fn variants_keep_their_names_and_their_order() {
    named!(Shift { Gains = "gains", Loses = "loses", MustAsk = "must_ask", Unknown = "unknown" });
    named!(Health { Up = "up", Down = "down", Archived = "archived" });
    named!(WebhookFormat { Json = "json", Ntfy = "ntfy" });
    named!(ApprovalStatus {
        Pending = "pending", Approved = "approved", Rejected = "rejected", Used = "used",
        Expired = "expired",
    });
    named!(Outcome {
        Ok = "ok", Error = "error", Started = "started", Timeout = "timeout", Unknown = "unknown",
        Cancelled = "cancelled", InputRequired = "input_required", Denied = "denied",
        Invalid = "invalid", Unavailable = "unavailable", Pending = "pending",
        Approved = "approved", Rejected = "rejected",
    });
}

// Records

implement!(
    AccessChange, Applied, Approval, AuditQuery, Decided, Explanation, IssuedToken, LearnedRule,
    Proposal, Record, RoleChange, ServiceStatus, StoredState, Time, Token, ToolInfo, WebhookInfo
    => Clone + Serialize + DeserializeOwned + UnwindSafe + RefUnwindSafe
);
implement!(
    AccessChange, Approval, Decided, Explanation, Proposal, Record, RoleChange, ServiceStatus,
    StoredState, ToolInfo => PartialEq
);
implement!(Applied, LearnedRule, Token, WebhookInfo => Eq);
implement!(Applied => Copy);
implement!(AuditQuery => Default + JsonSchema);
implement!(StoredState => TryFrom<Value, Error = serde_json::Error>);
implement!(Value => From<StoredState>);

fields!(AccessChange {
    account: String, service: String, change: Shift, tool: Option<String>,
    capability: Option<String>, risk: Option<Risk>, mode: Option<Mode>, targets: Vec<String>,
    summary: String,
});
fields!(Applied { steps: usize, revision: i64 });
fields!(Approval {
    id: String, account: String, service: String, tool: String, arguments: Value,
    status: ApprovalStatus, suggest: Vec<String>, collapsed: Vec<String>, capability: String,
    risk: Risk, summary: Option<String>, reasons: Vec<String>, created_at: Time, expires_at: Time,
});
fields!(AuditQuery {
    account: Option<String>, service: Option<String>, tool: Option<String>,
    outcome: Option<Outcome>, since: Option<Time>, until: Option<Time>, after: Option<i64>,
    before: Option<i64>, limit: Option<u32>,
});
fields!(Decided { approval: Approval, rules: Vec<LearnedRule> });
fields!(Explanation {
    account: String, tool: String, decision: Verdict, reasons: Vec<String>,
    service: Option<String>, capability: Option<String>, risk: Option<Risk>,
    summary: Option<String>, suggest: Vec<String>,
});
fields!(IssuedToken { id: String, token: String, expires_at: Option<Time> });
fields!(LearnedRule {
    id: String, account: String, service: String, rule: String, created_at: Time,
    expires_at: Option<Time>,
});
fields!(Proposal {
    name: String,
    capability: String,
    service: String,
    account: String,
    reason: String,
    created_at: Time,
});
fields!(Record {
    id: i64, time: Time, account: Option<String>, service: Option<String>, tool: String,
    capability: Option<String>, outcome: Outcome, duration_ms: Option<u32>, arguments: Value,
    result: Value, approval: Option<String>, detail: Option<String>,
});
fields!(RoleChange {
    role: String, before: Option<DeclaredRole>, after: Option<DeclaredRole>,
    accounts: Vec<String>, summary: String,
});
fields!(ServiceStatus {
    service: String, kind: String, status: Health, reason: Option<String>, tools: Option<usize>,
    notes: Vec<String>,
});
fields!(StoredState { state: State, revision: i64 });
fields!(Token {
    id: String, account: Option<String>, service: Option<String>, owner: bool, created_at: Time,
    expires_at: Option<Time>,
});
fields!(ToolInfo {
    name: String, capability: String, risk: Risk, mode: Option<Mode>, asks_when: Option<String>,
    service: String, description: Option<String>, targets: Vec<String>,
});
fields!(WebhookInfo { origin: String, format: WebhookFormat, console: Option<String> });

const _: fn(&Record) -> &str = Record::actor;

// Time

implement!(Time => Copy + Ord + Hash + Display + FromStr<Err = Error>);
const _: fn() -> Time = Time::now;
const _: fn(Time) -> i64 = Time::unix_millis;
const _: [fn(Time, Duration) -> Time; 2] = [Time::plus, Time::minus];

// Errors

implement!(Error => std::error::Error + From<rusqlite::Error>);
const _: fn(hub::Result<u8>) -> Result<u8, Error> = |result| result;
const _: fn(hub::Result<u8, String>) -> Result<u8, String> = |result| result;
const _: fn(PathBuf, std::io::Error) -> Error = |path, cause| Error::File { path, cause };
const _: fn(u32, u32) -> Error = |found, known| Error::NewerStore { found, known };
const _: Error = Error::Stale;
const _: [fn(String) -> Error; 4] =
    [Error::Store, Error::Refused, Error::Unencrypted, Error::Network];

// Settings

implement!(Config, HttpConfig, TunnelConfig => Clone);
implement!(HttpConfig => Default);
implement!(TunnelLimits => Copy + Default);
implement!(TunnelEvent => Clone + Eq);
implement!(Config, TunnelConfig, TunnelEvent, TunnelLimits => UnwindSafe + RefUnwindSafe);

fields!(Config {
    data_dir: PathBuf, key_file: Option<PathBuf>, approval_wait: Duration,
    approval_lifetime: Duration, max_pending_approvals: u32, webhook_wait: Duration,
    max_proposals: u32, max_approval_bytes: usize, max_body_bytes: usize,
    max_audit_backlog_bytes: usize, max_calls_per_account: usize, max_queued_calls: usize,
    max_output_bytes: usize, max_glob_paths: usize, max_upstream_message_bytes: usize,
    max_watched_resources: usize, store_wait: Duration, discovery_wait: Duration,
    start_wait: Duration,
});
fields!(HttpConfig {
    tls: Option<(PathBuf, PathBuf)>, behind_proxy: bool, hosts: Vec<String>,
    max_connections: usize, header_timeout: Duration, transport: Transport, tunnel: TunnelLimits,
});
fields!(TunnelConfig {
    program: Program,
    roles: DeclaredRoles,
    max_message_bytes: usize,
    limits: TunnelLimits,
});
fields!(TunnelLimits {
    register_wait: Duration,
    max_register_bytes: usize,
    max_unregistered: usize,
    silence: Duration,
    longest_pause: Duration,
});

const _: fn(&str, &Path, PathBuf) -> [Config; 3] =
    |text, path, owned| [Config::new(text), Config::new(path), Config::new(owned)];
const _: fn(Program) -> TunnelConfig = TunnelConfig::new;
const _: TunnelEvent = TunnelEvent::Connected;
const _: fn(String) -> TunnelEvent = TunnelEvent::Interrupted;

// The hub, and the ways to it

implement!(Hub => Clone + ToolCatalog<Caller> + Dispatch<Caller>);
implement!(Admin, Remote => Clone);
implement!(Caller => Clone + Eq + Hash);
implement!(Caller, Remote => UnwindSafe + RefUnwindSafe);
implement!(Listener => Sized);

const _: fn(&Caller) -> &str = Caller::account;
const _: fn(Config) -> Result<Hub, Error> = Hub::open;
const _: fn(&Hub, &str) -> Result<Caller, Error> = Hub::caller;
const _: fn(&Hub, &str) -> Result<Option<Token>, Error> = Hub::authenticate;
const _: fn(&Hub) -> Admin = Hub::admin;
const _: fn(&Hub) = Hub::start;
const _: fn(&Hub) -> Server<Caller> = Hub::server;
const _: fn(&Listener) -> String = Listener::url;
const _: fn(&Listener) -> OriginGuard = Listener::origin_guard;
const _: fn(Listener, axum::Router) -> Listener = Listener::with_routes;
const _: fn(&str, &str) -> Result<Remote, Error> = Remote::new;

/// The future gives a `T`, and can be spawned on any thread.
fn gives<T>(_: impl Future<Output = T> + Send) {}

const _: fn(&State, &[Change]) = |state, steps| {
    gives::<Vec<AccessChange>>(hub::access_change(state, steps));
};

const _: fn(&Hub, &Caller, &str, Value) = |hub, caller, text, arguments| {
    let on_progress = |_: Progress| {};
    gives::<Result<ToolResult, mcp_catalog::Error>>(hub.call(caller, text, arguments, on_progress));
    gives::<Result<(), Error>>(hub.close());
    gives::<Result<Listener, Error>>(Listener::bind(hub, text, HttpConfig::default()));
};

const _: fn(&Admin, &str) = |admin, tool| {
    #[derive(serde::Deserialize)]
    struct TheCallersOwn {}

    gives::<Result<Value, Error>>(admin.call::<Value>(tool, Value::Null));
    gives::<Result<TheCallersOwn, Error>>(admin.call(tool, Value::Null));
};

const _: fn(Listener) = |listener| gives::<()>(listener.serve(async {}));

const _: fn(&Remote, &TunnelConfig) = |remote, config| {
    gives::<Result<Admin, Error>>(remote.admin());
    gives::<Result<Server, Error>>(remote.bridge());
    gives::<Result<(), Error>>(remote.tunnel(config, |_: TunnelEvent| {}, async {}));
};

// What these take need be neither `Send` nor `'static`.
const _: fn(Listener, &Remote, &TunnelConfig, &std::rc::Rc<()>) =
    |listener, remote, config, local| {
        drop(listener.serve(async { drop(local.clone()) }));
        drop(remote.tunnel(config, |_| drop(local.clone()), async { drop(local.clone()) }));
    };
