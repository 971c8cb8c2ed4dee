// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Passing the event of a client's hook to a hub elsewhere.

use std::path::Path;
use std::time::Duration;

use house_tools::native::Action;
use hub_api::{HookEvent, HookStage, Result};
use mcp_catalog::ToolResult;
use serde_json::json;

use super::{Remote, options};
use crate::admin::remote_failure;
use crate::base::HOOK;

impl Remote {
    /// Like [`Hub::hook`](crate::Hub::hook). The token must be an account's.
    #[doc(hidden)]
    pub async fn hook(&self, mut event: HookEvent) -> Result<ToolResult> {
        let cwd = Path::new(&event.tool_use.cwd);
        let actions = &mut event.tool_use.actions;
        actions.extend(Vec::from_iter(actions.iter().filter_map(|it| through_links(it, cwd))));

        let wait = match &event.stage {
            HookStage::Before(setting) => Duration::from_millis(setting.wait_ms),
            HookStage::After { .. } => Duration::ZERO,
        };
        let mut limits = mcp_client::Limits::default();
        limits.request_timeout = limits.request_timeout.saturating_add(wait);
        let hub = self.connect(&format!("/{HOOK}"), options().with_limits(limits)).await?;
        hub.call_tool(HOOK, json!(event)).await.map_err(remote_failure)
    }
}

/// The hub cannot follow this machine's links, so it is asked about where a path leads as well.
fn through_links(action: &Action, cwd: &Path) -> Option<Action> {
    let real = |path: &str| {
        let written = cwd.join(path);
        // A path that cannot be followed is judged as `/proc`, which always asks.
        let real = house_runner::real_path(&written).unwrap_or_else(|| "/proc".into());
        (real != written).then(|| real.display().to_string())
    };
    match action {
        Action::Read { path } => Some(Action::Read { path: real(path)? }),
        Action::Write { path } => Some(Action::Write { path: real(path)? }),
        Action::Run { .. } | Action::Fetch { .. } | Action::Other { .. } => None,
    }
}
