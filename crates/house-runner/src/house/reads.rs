// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The calls that only read the house.

use house_tools::{House, Sight};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use mcp_catalog::{Object, ToolResult};
use tokio::time::timeout;

use super::{HouseService, Outage, Unanswered};

impl HouseService {
    /// [`Self::call`] for a read within `sight`. For Housekey's own crates only.
    #[doc(hidden)]
    pub async fn read(
        &self,
        sight: &Sight,
        tool: &str,
        arguments: &Object,
    ) -> Result<ToolResult, Unanswered> {
        self.catch_up().await?;
        let house = self.seen(sight);
        if tool != House::HISTORY {
            return Ok(house.states_at(arguments, &now_in(&house)));
        }
        let answer = timeout(self.timeout, self.history(&house, arguments)).await;
        let answer = answer.unwrap_or(Err(Outage::Silent(self.timeout)));
        answer.map_err(|outage| Unanswered { outage, sent: None })
    }

    async fn history(&self, house: &House, arguments: &Object) -> Result<ToolResult, Outage> {
        let mut history = match house.history(arguments, &now_in(house)) {
            Ok(history) => history,
            Err(error) => return Ok(ToolResult::error(error)),
        };
        while let Some(command) = history.command() {
            if let Err(error) = history.take_reply(&self.request(command).await?) {
                return Ok(ToolResult::error(error));
            }
        }
        Ok(history.finish())
    }
}

/// The time in the house's zone, or in UTC if this system does not know that zone.
fn now_in(house: &House) -> Zoned {
    let zone = house.time_zone().and_then(|name| TimeZone::get(name).ok());
    Timestamp::now().to_zoned(zone.unwrap_or(TimeZone::UTC))
}
