// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that work an entity.

use std::time::Duration;

use authority::Risk;
use house_tools::{Action, ActionError, Sight};
use mcp_catalog::{Object, ToolResult};
use serde_json::Value;
use tokio::time::timeout;

use super::{HouseService, Outage, Unanswered};

/// How long a call waits for its entity to report, after Home Assistant has answered.
const STATE_REPORT_WAIT: Duration = Duration::from_secs(1);

impl HouseService {
    /// What a call to a tool other than `states` would do. Nothing is sent.
    ///
    /// # Errors
    ///
    /// As [`House::action`](house_tools::House::action).
    pub fn action(&self, tool: &str, arguments: &Object) -> Result<Action, ActionError> {
        self.shared.house().action(tool, arguments)
    }

    /// [`Self::call`] for an action within `sight`. For Housekey's own crates only.
    #[doc(hidden)]
    pub async fn act(
        &self,
        sight: &Sight,
        tool: &str,
        arguments: &Object,
        allowed: Risk,
    ) -> Result<ToolResult, Unanswered> {
        self.catch_up().await?;
        match self.seen(sight).action(tool, arguments) {
            Ok(action) if action.risk() <= allowed => self
                .send(sight, &action)
                .await
                .map_err(|outage| Unanswered { outage, sent: Some(action.summary()) }),
            Ok(_) => Ok(ToolResult::error(
                "the entity has just changed, so nothing was sent; call again",
            )),
            Err(error) => Ok(ToolResult::error(error.to_string())),
        }
    }

    async fn send(&self, sight: &Sight, action: &Action) -> Result<ToolResult, Outage> {
        let mut reply = self.request(action.command()).await?;
        if reply.get("success") != Some(&Value::Bool(true)) {
            let error = reply.get("error").unwrap_or(&Value::Null);
            return Ok(action.report_error(&self.seen(sight), error));
        }
        let mut states = self.shared.states.subscribe();
        let _ = timeout(
            STATE_REPORT_WAIT,
            states.wait_for(|()| action.has_shown(&self.shared.house())),
        )
        .await;
        let result = reply.get_mut("result").map(Value::take).unwrap_or_default();
        Ok(action.report(&self.seen(sight), result))
    }
}
