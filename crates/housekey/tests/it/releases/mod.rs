// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What earlier releases wrote and took still works. See `tests/data/releases/README.md`.

mod interface;
mod mocks;
mod record;
mod store;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::mocks::{HOUSE_TOKEN, Mocks};
use crate::harness::{Home, Process, Server, wait_for};

/// The roles that the tunnel announces last. They are wider than those in force, so they wait.
const WAITING_ROLES: &str = "reader: [read_note, write_note]";

/// The folder of one release's files.
struct Release(PathBuf);

impl Release {
    fn folder() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/releases")
    }

    fn all() -> Vec<Self> {
        let entries = fs::read_dir(Self::folder()).unwrap().map(|entry| entry.unwrap().path());
        let all: Vec<_> = entries.filter(|path| path.is_dir()).map(Self).collect();
        assert!(!all.is_empty());
        all
    }

    fn name(&self) -> &str {
        self.0.file_name().unwrap().to_str().unwrap()
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.0.join(file)).unwrap()
    }

    fn json(&self, file: &str) -> Value {
        self.text(file).parse().unwrap()
    }

    fn token(&self, holder: &str) -> String {
        self.json("tokens.json")[holder].as_str().unwrap().to_owned()
    }

    /// A home with the config file and no store. The store's ports must be those of `_mocks`.
    fn home(&self, _mocks: &Mocks) -> Home {
        let home = Home::empty().env("HOUSE_TOKEN", HOUSE_TOKEN).env("HOUSEKEY_APPROVAL_WAIT", "0");
        home.write("housekey.yaml", self.text("housekey.yaml"));
        home
    }

    /// A home with the config file and a copy of the store.
    fn restore(&self, mocks: &Mocks) -> Home {
        let home = self.home(mocks);
        for file in ["housekey.key", "housekey.epoch"] {
            home.write(&format!("data/{file}"), fs::read(self.0.join(file)).unwrap());
        }
        home.open_store().execute_batch(&self.text("store.sql")).unwrap();
        home
    }

    /// Lets the stdio service start. Until then, only its remembered tools are known.
    fn install_server(&self, home: &Home) {
        home.write("server.sh", self.text("server.sh"));
    }

    /// Connects the tunnel with these roles, and waits until the hub serves it.
    fn connect_tunnel(&self, hub: &Owner, token: &str, roles: &str) -> (Process, Home) {
        let laptop = Home::empty().env("HOUSEKEY_TOKEN", token);
        self.install_server(&laptop);
        laptop.write("roles.yaml", roles);
        let args =
            ["tunnel", "--hub", &hub.server.url, "--roles=roles.yaml", "--", "sh", "server.sh"];
        let tunnel = laptop.start(&args);
        tunnel.stderr_line("Connected");
        hub.wait_for_tunnel("up");
        (tunnel, laptop)
    }
}

/// A listening hub, and the owner's token for it.
struct Owner {
    server: Server,
    token: String,
}

impl Owner {
    #[track_caller]
    fn admin(&self, tool: &str, arguments: Value) -> Value {
        let reply = self.server.call("/mcp/housekey", &self.token, tool, arguments).json();
        assert!(!crate::harness::is_error(&reply), "{reply}");
        reply["result"]["structuredContent"].clone()
    }

    fn wait_for_tunnel(&self, status: &str) {
        wait_for("the tunnel", || {
            let services = self.admin("status", json!({}));
            let mut services = services["items"].as_array().unwrap().iter();
            services.any(|it| it["kind"] == "tunnel" && it["status"] == status).then_some(())
        });
    }
}

/// The JSON values that `housekey --json LINE` prints.
#[track_caller]
fn listing(home: &Home, line: &str) -> Value {
    let args: Vec<_> = ["--json"].into_iter().chain(line.split(' ')).collect();
    let output = home.run(&args).succeeds();
    output.stdout.lines().map(|line| line.parse::<Value>().unwrap()).collect()
}
