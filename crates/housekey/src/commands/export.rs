// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey export`

use crate::app::App;
use crate::failure::Result;
use crate::file;
use crate::output;

pub(super) async fn run(app: &App) -> Result {
    let state = file::stored_state(app).await?.state;
    if app.options.json { output::json(&state) } else { output::verbatim(&planner::export(&state)) }
}
