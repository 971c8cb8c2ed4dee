// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that only read the house.

use house_tools::Sight;
use mcp_catalog::{Object, ToolResult};

use super::{HouseService, Unanswered};

impl HouseService {
    /// [`Self::call`] for a read within `sight`. For Housekey's own crates only.
    #[doc(hidden)]
    pub async fn read(
        &self,
        sight: &Sight,
        _tool: &str,
        arguments: &Object,
    ) -> Result<ToolResult, Unanswered> {
        self.catch_up().await?;
        Ok(self.seen(sight).states(arguments))
    }
}
