// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that work entities.

use authority::Risk;
use house_runner::{Acted, HouseService, Unanswered};
use house_tools::Sight;
use hub_api::Outcome;
use hub_store::Throttled;
use mcp_catalog::ToolResult;

use super::{House, outcome_of};
use crate::backend::{Assessment, Call, Finished, Run};

impl House {
    /// `house` has only what the caller may see.
    pub(super) async fn assess_action(
        &self,
        house: &house_tools::House,
        call: Call<'_>,
    ) -> Result<Assessment, ToolResult> {
        let mut plan = house.plan(call.tool.spec.name(), call.arguments).map_err(refusal)?;
        plan.supply_codes(&self.setup.credentials.0).map_err(refusal)?;
        let guessed_at = plan.guessed_at();
        if !guessed_at.is_empty()
            && let Some(throttled) =
                self.setup.shared.store.throttled(&guessed_at).map_err(refusal)?
        {
            return Err(too_many_guesses(&throttled));
        }
        Ok(Assessment {
            risk: Some(plan.risk()),
            summary: Some(plan.summary()),
            parts: plan.parts(),
            part_key: "entity_id",
            circumstances: plan.circumstances(),
            always_asks: plan.always_asks(),
            critical: (plan.risk() == Risk::Critical).then(|| self.unattended.clone()),
            house_plan: Some(plan),
            ..Assessment::default()
        })
    }

    /// A caller's code counts as wrong from before it is sent until the entity has obeyed it. So
    /// parallel calls gain nothing, and neither does a device that ignores a wrong code in silence.
    pub(super) async fn run_action(
        &self,
        connection: &HouseService,
        sight: &Sight,
        run: &Run<'_>,
    ) -> Result<Finished, Unanswered> {
        let Some(plan) = &run.assessment.house_plan else {
            return Ok(refusal("the call was not assessed, so nothing was sent").into());
        };
        let store = &self.setup.shared.store;
        let mut guesses = match store.count_guesses(plan.guessed_at()).await {
            Ok(Ok(guesses)) => guesses,
            Ok(Err(throttled)) => return Ok(too_many_guesses(&throttled).into()),
            Err(error) => {
                return Ok(Finished { result: refusal(error), outcome: Outcome::Unavailable });
            }
        };
        let acted = connection.carry_out(sight, plan).await;
        if let Ok(acted) = &acted {
            guesses.retain(|guess| !acted.unconfirmed.contains(&guess.entity_id));
        }
        if let Err(error) = store.forget_guesses(guesses).await {
            tracing::warn!(%error, "a code that was not wrong stays counted as wrong");
        }
        let Acted { result, unanswered, .. } = acted?;
        Ok(match unanswered {
            Some(unanswered) => Finished { result, outcome: outcome_of(&unanswered) },
            None => result.into(),
        })
    }
}

fn refusal(why: impl ToString) -> ToolResult {
    ToolResult::error(why.to_string())
}

fn too_many_guesses(Throttled { entity_id, until }: &Throttled) -> ToolResult {
    refusal(format!(
        "too many codes for `{entity_id}` were wrong or had no effect, so nothing was sent; \
         another can be tried at {until}"
    ))
}
