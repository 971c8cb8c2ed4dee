// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tests of the public interface.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod argv;
mod capabilities;
mod checks;
mod house;
mod house_plans;
mod house_risks;
mod reading;
mod risk;
mod selectors;

use house_tools::ProcessTool;
use serde_json::Value;

fn tool(settings: Value) -> ProcessTool {
    serde_json::from_value(settings).unwrap()
}
