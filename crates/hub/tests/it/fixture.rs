// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A hub on a temporary store, with a `process` service `box` and an account `claude`.

use std::path::PathBuf;
use std::time::Duration;

use hub::{Approval, Config, HttpConfig, Hub, Listener, Outcome, Record, StoredState};
use mcp_catalog::{ToolCatalog, ToolResult};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const WAITING_SERVER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/waiting-server.sh");

pub struct Fixture {
    pub hub: Hub,
    pub config: Config,
    folder: TempDir,
}

impl Fixture {
    /// Nothing is declared, and a gated call does not wait.
    pub fn empty(configure: impl FnOnce(&mut Config)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut config = Config::new(folder.path().join("data"));
        config.approval_wait = Duration::ZERO;
        configure(&mut config);
        std::fs::create_dir(folder.path().join("root")).unwrap();
        Self { hub: Hub::open(config.clone()).unwrap(), config, folder }
    }

    /// `claude` holds `roles` on `box`, where `say` prints its `text` and is the role `reader`,
    /// and `mark` adds its `text` to [`Self::marks`].
    pub async fn new(roles: &[&str]) -> Self {
        Self::with(roles, |_| {}).await
    }

    pub async fn with(roles: &[&str], configure: impl FnOnce(&mut Config)) -> Self {
        let fixture = Self::empty(configure);
        let text = json!({"text": {"type": "string"}});
        let tools = json!({
            "say": {"argv": ["echo", "{text}"], "params": text, "read_only": true},
            "mark": {"argv": ["sh", "-c", "echo \"$0\" >> marks", "{text}"], "params": text},
        });
        fixture.admin::<Value>("account_create", json!({"slug": "claude"})).await;
        let service = json!({"slug": "box", "tools": tools, "roles": {"reader": ["say"]}});
        fixture.add_process(service, roles).await;
        fixture
    }

    /// Adds a `process` service in [`Self::root`], and grants `claude` these roles on it.
    pub async fn add_process(&self, mut service: Value, roles: &[&str]) {
        service["kind"] = "process".into();
        service["root"] = json!(self.root());
        self.add_service(service, roles).await;
    }

    /// Adds [`WAITING_SERVER`] as the service `slug`, with more `settings`, and grants
    /// `claude` all of it. Its files are in [`Self::root`].
    pub async fn add_waiting_server(&self, slug: &str, mut settings: Value) {
        settings["slug"] = slug.into();
        settings["kind"] = "stdio".into();
        settings["command"] = json!(["sh", WAITING_SERVER, slug]);
        settings["cwd"] = json!(self.root());
        self.add_service(settings, &["all"]).await;
    }

    pub async fn add_service(&self, service: Value, roles: &[&str]) {
        let grant = json!({"account": "claude", "service": service["slug"], "roles": roles});
        self.apply(json!([step("service_create", service), step("grant_set", grant)])).await;
    }

    /// What a second process on the same store has.
    pub fn other_hub(&self) -> Hub {
        Hub::open(self.config.clone()).unwrap()
    }

    /// Serves the hub on loopback until the test ends, and returns its URL.
    pub async fn listen(&self) -> String {
        let listener =
            Listener::bind(&self.hub, "127.0.0.1:0", HttpConfig::default()).await.unwrap();
        let url = listener.url();
        tokio::spawn(listener.serve(std::future::pending()));
        url
    }

    pub fn root(&self) -> PathBuf {
        self.folder.path().join("root")
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.config.data_dir.join("housekey.db")).unwrap()
    }

    /// What `mark` has been run with.
    pub fn marks(&self) -> Vec<String> {
        let marks = std::fs::read_to_string(self.root().join("marks")).unwrap_or_default();
        marks.lines().map(str::to_owned).collect()
    }

    pub async fn admin<T: DeserializeOwned>(&self, tool: &str, arguments: Value) -> T {
        self.hub.admin().call(tool, arguments).await.unwrap()
    }

    /// The message that an admin tool refuses with.
    pub async fn refusal(&self, tool: &str, arguments: Value) -> String {
        self.hub.admin().call::<Value>(tool, arguments).await.unwrap_err().to_string()
    }

    pub async fn apply(&self, steps: Value) {
        let revision = self.admin::<StoredState>("state", json!({})).await.revision;
        self.admin::<Value>("apply", json!({"steps": steps, "revision": revision})).await;
    }

    pub async fn grant(&self, roles: &[&str]) {
        let grant = json!({"account": "claude", "service": "box", "roles": roles});
        self.admin::<Value>("grant_set", grant).await;
    }

    pub async fn update(&self, mut fields: Value) {
        fields["slug"] = "box".into();
        self.admin::<Value>("service_update", fields).await;
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        call(&self.hub, tool, arguments).await
    }

    pub async fn mark(&self, text: &str) -> ToolResult {
        self.call("box_mark", json!({"text": text})).await.unwrap()
    }

    /// What `claude` is shown.
    pub async fn listed(&self) -> Vec<String> {
        let list = self.hub.tools(&self.hub.caller("claude").unwrap()).await.unwrap();
        list.iter().map(|tool| tool.name().to_owned()).collect()
    }

    pub async fn pending(&self) -> Vec<Approval> {
        self.admin("approval_list", json!({})).await
    }

    /// `claude`'s audit records.
    pub async fn records(&self) -> Vec<Record> {
        self.admin("audit_list", json!({"account": "claude", "limit": 1000})).await
    }

    pub async fn outcomes(&self) -> Vec<Outcome> {
        self.records().await.iter().map(|record| record.outcome).collect()
    }
}

pub type Answer = Result<ToolResult, mcp_catalog::Error>;

pub async fn call(hub: &Hub, tool: &str, arguments: Value) -> Answer {
    hub.call(&hub.caller("claude").unwrap(), tool, arguments, |_| {}).await
}

pub fn step(tool: &str, args: Value) -> Value {
    json!({"tool": tool, "args": args})
}

/// The approval that a result says is pending.
pub fn approval_id(result: &ToolResult) -> String {
    assert!(result.is_error(), "{result:?}");
    result.meta("housekey/approval").unwrap()["id"].as_str().unwrap().to_owned()
}

/// Polls until `probe` finds something.
pub async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(60), poll).await.unwrap()
}

/// The command of a server whose one tool, `find`, always fails with `error`.
pub fn failing_server(schema: &Value, error: &Value) -> Value {
    const SCRIPT: &str = r#"
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","serverInfo":{"name":"s","version":"0"},"capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"find","inputSchema":'$0'}]}' ;;
    *) reply='"error":'$1 ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
"#;
    json!(["sh", "-c", SCRIPT, schema.to_string(), error.to_string()])
}
