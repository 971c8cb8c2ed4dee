// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey bridge`

use super::serve::on_stdio;
use crate::app::App;
use crate::failure::Result;

pub(super) async fn run(app: &App) -> Result {
    on_stdio(app, app.remote()?.bridge().await?, ()).await
}
