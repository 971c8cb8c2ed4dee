// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey schema`

use crate::failure::Result;
use crate::output;

pub(super) fn run() -> Result {
    output::verbatim(&format!("{:#}", planner::json_schema()))
}
