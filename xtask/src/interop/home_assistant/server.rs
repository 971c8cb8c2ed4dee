// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A real Home Assistant, and a way to see and change it that does not go through Housekey.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::process::{CommandExt, command};
use crate::repo;
use crate::service::{Service, free_address};
use crate::tools::{self, Program};

const PYTHON: Program =
    Program { name: "python3.14", at_least: &[3, 14, 2], conda: "python=3.14.8" };
const OWN_CONSTRAINTS: &str = "lib/python3.14/site-packages/homeassistant/package_constraints.txt";

pub(crate) struct Server {
    folder: PathBuf,
    address: SocketAddr,
    pub(super) tokens: Tokens,
    process: Option<Service>,
}

#[derive(Default, Deserialize)]
pub(super) struct Tokens {
    pub(super) admin: String,
    pub(super) user: String,
    pub(super) reader: String,
}

pub(crate) fn file(name: &str) -> PathBuf {
    repo::root().join("xtask/home-assistant").join(name)
}

/// Returns the virtual environment.
pub(crate) fn install() -> Result<PathBuf> {
    let (requirements, constraints) = (file("requirements.txt"), file("constraints.txt"));
    let pins = repo::read(&requirements)? + &repo::read(&constraints)?;
    tools::install("home-assistant-venv", &pins, |venv| {
        PYTHON.command()?.args(["-m", "venv"]).arg(venv).read()?;
        let pip = || {
            let mut pip = command(venv.join("bin/python"));
            pip.args(["-m", "pip", "install", "--quiet", "--no-compile", "-r"]).arg(&requirements);
            pip
        };
        // The first pass brings the file that pins most of the second.
        pip().arg("--no-deps").read()?;
        pip().arg("-c").arg(&constraints).arg("-c").arg(venv.join(OWN_CONSTRAINTS)).read().map(drop)
    })
}

impl Server {
    pub(super) fn launch(folder: &Path) -> Result<Self> {
        Self::launch_with(folder, &repo::read(file("configuration.yaml"))?)
    }

    pub(crate) fn launch_with(folder: &Path, configuration: &str) -> Result<Self> {
        repo::write(folder.join("configuration.yaml"), configuration)?;
        repo::write(folder.join("actions.yaml"), repo::read(file("actions.yaml"))?)?;
        let (folder, address) = (folder.to_owned(), free_address()?);
        let mut server = Self { folder, address, tokens: Tokens::default(), process: None };
        server.start()?;
        Ok(server)
    }

    /// The house that is already running in `folder`. It cannot be stopped from here.
    pub(super) fn attach(folder: &Path) -> Result<Self> {
        let port = repo::read(folder.join("port"))?.parse()?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let tokens = serde_json::from_str(&repo::read(folder.join("tokens.json"))?)?;
        Ok(Self { folder: folder.to_owned(), address, tokens, process: None })
    }

    /// After a stop it comes back at the same address, with the same tokens.
    pub(super) fn start(&mut self) -> Result<()> {
        let mut launch = command(install()?.join("bin/python"));
        launch.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        launch
            .arg("-P")
            .arg(file("launch.py"))
            .arg(&self.folder)
            .arg(self.address.port().to_string());
        let process =
            self.process.insert(Service::start(&mut launch, &self.folder.join("output.log"))?);
        process.wait_for("the house was ready", |log| log.contains("READY").then_some(()))?;
        self.tokens = serde_json::from_str(&repo::read(self.folder.join("tokens.json"))?)?;
        Ok(())
    }

    pub(super) fn stop(&mut self) {
        self.process = None;
    }

    /// Sends it a signal, such as `STOP`.
    pub(super) fn signal(&self, name: &str) -> Result<()> {
        let process = self.process.as_ref().context("the house was not started from here")?;
        let mut kill = command("sh");
        kill.args(["-c", r#"kill -s "$0" "$1""#, name, &process.id().to_string()]).read().map(drop)
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) fn state(&self, entity_id: &str) -> Result<String> {
        let entity = self.rest("GET", &format!("states/{entity_id}"), &Value::Null)?;
        Ok(entity.get("state").and_then(Value::as_str).context("no state")?.to_owned())
    }

    /// Puts an entity in the area of that name, or with `None` back where it was.
    pub(super) fn move_entity(&self, entity_id: &str, area: Option<&str>) -> Result<()> {
        self.rest("POST", "services/test/move", &json!({"id": entity_id, "area": area})).map(drop)
    }

    /// Calls the REST API as the administrator.
    pub(super) fn rest(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        let (token, body) = (&self.tokens.admin, body.to_string());
        let length = body.len();
        let headers = format!("Authorization: Bearer {token}\r\nContent-Length: {length}");
        let mut stream = TcpStream::connect(self.address)?;
        stream.write_all(
            format!("{method} /api/{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes(),
        )?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        let (head, body) = response.split_once("\r\n\r\n").context("no HTTP response")?;
        ensure!(head.starts_with("HTTP/1.0 20"), "{method} {path}: {response}");
        Ok(body.parse()?)
    }
}
