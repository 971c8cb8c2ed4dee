// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that work an entity.

use authority::Risk;
use house_runner::{HouseService, Unanswered};
use house_tools::Sight;
use mcp_catalog::ToolResult;

use super::House;
use crate::backend::{Assessment, Call, Run};

impl House {
    /// `house` has only what the caller may see.
    pub(super) async fn assess_action(
        &self,
        house: &house_tools::House,
        call: Call<'_>,
    ) -> Result<Assessment, ToolResult> {
        let action = house.action(call.tool.spec.name(), call.arguments);
        let action = action.map_err(|error| ToolResult::error(error.to_string()))?;
        Ok(Assessment {
            risk: Some(action.risk()),
            summary: Some(action.summary()),
            critical: (action.risk() == Risk::Critical).then(|| self.unattended.clone()),
            ..Assessment::default()
        })
    }

    pub(super) async fn run_action(
        &self,
        connection: &HouseService,
        sight: &Sight,
        run: &Run<'_>,
    ) -> Result<ToolResult, Unanswered> {
        let allowed = run.assessment.risk.unwrap_or(Risk::Read);
        connection.act(sight, run.tool.spec.name(), &run.arguments, allowed).await
    }
}
