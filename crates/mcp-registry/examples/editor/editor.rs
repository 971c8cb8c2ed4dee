// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The editor itself. A scene is a file with one node on each line.
//!
//! No handler checks a path, a deadline or its turn: the registry has.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcp_catalog::{Progress, ToolResult};
use mcp_registry::{BoxError, Call, ConfinedPath, Json, WithHint};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default)]
pub struct Editor(Mutex<Scene>);

#[derive(Default)]
struct Scene {
    file: Option<ConfinedPath>,
    nodes: BTreeSet<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
pub struct File {
    /// A path inside the root, such as `res://main.scene` or `user://header.txt`
    path: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Node {
    #[schemars(pattern(r"^\w+$"))]
    name: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Nodes {
    names: BTreeSet<String>,
}

impl Editor {
    pub fn is_open(&self) -> bool {
        self.scene().file.is_some()
    }

    pub async fn open(self: Arc<Self>, args: File, call: Call) -> Result<String, BoxError> {
        let file = call.path("path").ok_or("`path` is empty")?.clone();
        let (read, file) = call.blocking(|| (file.read_to_string(), file)).await?;
        let text =
            read.or_else(
                |e| if e.kind() == ErrorKind::NotFound { Ok(String::new()) } else { Err(e) },
            )?;
        *self.scene() =
            Scene { file: Some(file), nodes: text.lines().map(str::to_owned).collect() };
        Ok(format!("opened {}", args.path))
    }

    pub async fn save(self: Arc<Self>, _: Nothing, call: Call) -> Result<&'static str, BoxError> {
        let file = self.scene().file.clone().ok_or("no scene is open")?;
        let text = self.text();
        call.blocking(move || file.write(text)).await??;
        Ok("saved")
    }

    pub async fn export(self: Arc<Self>, _: File, call: Call) -> Result<String, BoxError> {
        let header = call.path("path").ok_or("`path` is empty")?.clone();
        Ok(call.blocking(move || header.read_to_string()).await?? + &self.text())
    }

    pub async fn list(self: Arc<Self>, _: Nothing, _: Call) -> Json<Nodes> {
        Json(Nodes { names: self.scene().nodes.clone() })
    }

    pub async fn add(self: Arc<Self>, node: Node, _: Call) -> ToolResult {
        if self.scene().nodes.insert(node.name) {
            ToolResult::text("added")
        } else {
            ToolResult::text("it was there already").with_hint("There is nothing new to save.")
        }
    }

    pub async fn delete(self: Arc<Self>, node: Node, _: Call) -> &'static str {
        self.scene().nodes.remove(&node.name);
        "deleted"
    }

    /// Stops between nodes when it is told to, so that none is left half lit.
    pub async fn bake(self: Arc<Self>, _: Nothing, call: Call) -> String {
        let (mut lit, total) = (0, self.scene().nodes.len() as u32);
        while lit < total && !call.cancellation().is_cancelled() {
            tokio::time::sleep(Duration::from_millis(200)).await;
            lit += 1;
            call.progress(Progress::new(lit).with_total(total));
        }
        format!("lit {lit} of {total} nodes")
    }

    fn text(&self) -> String {
        self.scene().nodes.iter().flat_map(|node| [node, "\n"]).collect()
    }

    fn scene(&self) -> MutexGuard<'_, Scene> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
