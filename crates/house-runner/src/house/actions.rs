// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that work entities.

use std::time::Duration;

use authority::Risk;
use futures_util::future::join_all;
use house_tools::{Action, ActionError, Plan, Sight};
use mcp_catalog::{Object, ToolResult};
use serde_json::Value;
use tokio::time::timeout;

use super::{HouseService, Unanswered};

/// How long a call waits for its entities to report, after Home Assistant has answered.
const STATE_REPORT_WAIT: Duration = Duration::from_secs(1);

/// What came of a [`Plan`]. For Housekey's own crates only.
#[doc(hidden)]
#[derive(Debug)]
pub struct Acted {
    /// For the model.
    pub result: ToolResult,
    /// Set if Home Assistant did not answer for some entity.
    pub unanswered: Option<Unanswered>,
    /// The entities that were sent their action, and did not show that they had taken it.
    pub unconfirmed: Vec<String>,
}

impl HouseService {
    /// What a call to a tool that acts on one entity would do. Nothing is sent.
    ///
    /// # Errors
    ///
    /// As [`House::action`](house_tools::House::action).
    pub fn action(&self, tool: &str, arguments: &Object) -> Result<Action, ActionError> {
        self.shared.house().action(tool, arguments)
    }

    /// Sends every action of `judged`, or none if the house has changed so that any is riskier.
    /// For Housekey's own crates only.
    ///
    /// # Errors
    ///
    /// If the house is away. Nothing was sent then.
    #[doc(hidden)]
    pub async fn carry_out(&self, sight: &Sight, judged: &Plan) -> Result<Acted, Unanswered> {
        self.catch_up().await?;
        Ok(match judged.renewed(&self.seen(sight)) {
            Ok(plan) => self.send(sight, &plan).await,
            Err(result) => Acted { result, unanswered: None, unconfirmed: Vec::new() },
        })
    }

    /// [`Self::call`] for an action.
    pub(super) async fn act(
        &self,
        sight: &Sight,
        tool: &str,
        arguments: &Object,
        allowed: Risk,
    ) -> Result<ToolResult, Unanswered> {
        self.catch_up().await?;
        match self.seen(sight).plan(tool, arguments) {
            Ok(plan) if plan.risk() <= allowed => {
                let acted = self.send(sight, &plan).await;
                acted.unanswered.map_or(Ok(acted.result), Err)
            }
            Ok(_) => Ok(Plan::overtaken()),
            Err(error) => Ok(ToolResult::error(error.to_string())),
        }
    }

    /// Each entity has a request of its own, so that one's failure is not taken for another's.
    async fn send(&self, sight: &Sight, plan: &Plan) -> Acted {
        let replies = join_all(plan.actions().iter().map(|action| self.exchange(action))).await;
        let house = self.seen(sight);
        let (mut results, mut unanswered, mut unconfirmed) = (Vec::new(), None, Vec::new());
        for (action, reply) in plan.actions().iter().zip(replies) {
            if !(reply.as_ref().is_ok_and(is_success) && action.is_confirmed(&house)) {
                unconfirmed.push(action.entity().id().to_owned());
            }
            results.push(match reply {
                Ok(mut reply) if is_success(&reply) => action
                    .report(&house, reply.get_mut("result").map(Value::take).unwrap_or_default()),
                Ok(reply) => {
                    action.report_error(&house, reply.get("error").unwrap_or(&Value::Null))
                }
                Err(silence) => unanswered.insert(silence).clone().into(),
            });
        }
        Acted { result: plan.report(results), unanswered, unconfirmed }
    }

    /// Home Assistant's reply, once the entity has had time to report.
    async fn exchange(&self, action: &Action) -> Result<Value, Unanswered> {
        let reply = self.request(action.command()).await;
        let reply = reply.map_err(|outage| Unanswered { outage, sent: Some(action.summary()) })?;
        if is_success(&reply) {
            let mut states = self.shared.states.subscribe();
            let shown = states.wait_for(|()| action.has_shown(&self.shared.house()));
            let _ = timeout(STATE_REPORT_WAIT, shown).await;
        }
        Ok(reply)
    }
}

fn is_success(reply: &Value) -> bool {
    reply.get("success") == Some(&Value::Bool(true))
}
