// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tests of the public interface, with real child processes and sockets.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod children;
mod confined;
mod guards;
mod house;
mod options;

use std::path::PathBuf;
use std::time::Duration;

use house_runner::{ProcessBuilder, ProcessService};
use house_tools::ProcessSettings;
use mcp_catalog::{Cancellation, Context, Error, ToolResult, call_tool};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::JoinHandle;

/// A service whose root is the folder `root` inside a temporary one.
struct Lab {
    dir: TempDir,
    service: ProcessService,
}

impl Lab {
    fn new(tools: Value) -> Self {
        Self::with(json!({"tools": tools}), |builder, _| builder)
    }

    fn with(
        settings: Value,
        configure: impl for<'a> FnOnce(ProcessBuilder<'a>, PathBuf) -> ProcessBuilder<'a>,
    ) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().join("root");
        std::fs::create_dir(&root).unwrap();
        let mut settings: ProcessSettings = serde_json::from_value(settings).unwrap();
        settings.root = root.to_str().map(str::to_owned);
        let service = configure(ProcessService::builder(&settings), root).build().unwrap();
        Self { dir, service }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join("root").join(name)
    }

    async fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        self.start(tool, arguments).0.await.unwrap().unwrap()
    }

    fn start(
        &self,
        tool: &str,
        arguments: Value,
    ) -> (JoinHandle<Result<ToolResult, Error>>, Cancellation) {
        let (tools, tool) = (self.service.registry().clone(), tool.to_owned());
        let cancellation = Cancellation::new();
        let context = Context::detached(()).with_cancellation(cancellation.clone());
        let call = async move { call_tool(&tools, &tools, &tool, arguments, context).await };
        (tokio::spawn(call), cancellation)
    }

    /// Waits until a child has written `count` lines to the file.
    async fn lines(&self, name: &str, count: usize) -> Vec<String> {
        let read = || std::fs::read_to_string(self.path(name)).unwrap_or_default();
        until(|| read().matches('\n').count() >= count).await;
        read().lines().map(str::to_owned).collect()
    }
}

fn script(text: &str) -> Value {
    json!(["sh", "-c", text])
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}
