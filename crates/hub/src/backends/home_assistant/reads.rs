// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that only read the house.

use house_runner::{HouseService, Unanswered};
use house_tools::{House, HouseTool, Sight};
use mcp_catalog::ToolResult;
use mcp_registry::SearchWords;

use crate::backend::Run;

/// Whether `tool` is one of Housekey's own, and no action of Home Assistant's.
pub(crate) fn is_read(tool: &str) -> bool {
    matches!(tool, House::STATES | House::HISTORY)
}

/// What `find_tools` finds `tool` by.
pub(super) fn search_words(tool: &HouseTool) -> SearchWords {
    SearchWords::default().synonyms(&tool.words().synonyms).topics(&tool.words().topics)
}

pub(super) async fn run(
    connection: &HouseService,
    sight: &Sight,
    run: &Run<'_>,
) -> Result<ToolResult, Unanswered> {
    connection.read(sight, run.tool.spec.name(), &run.arguments).await
}
