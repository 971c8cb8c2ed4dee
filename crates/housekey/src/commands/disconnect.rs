// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey disconnect`.

use client_config::Change;
use client_config::hook::HookFile;
use serde_json::json;

use super::connect::Place;
use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::style;

pub(super) fn run(place: &Place, app: &App) -> Result {
    let target = place.target(&std::env::current_dir().map_err(Failure::new)?)?;
    let hooks = HookFile::beside(&target).ok().filter(|_| place.config.is_none());
    let changes = client_config::disconnect(&target, hooks.as_ref(), app.limits.client_file_bytes)
        .map_err(Failure::new)?;
    app.show(&json!({"changes": changes}), |_| {
        let title = target.client.title();
        if changes.is_empty() {
            return format!("{title} is not connected.");
        }
        let line = |it: &Change| {
            let done = if it.deleted { "Deleted" } else { "Took Housekey out of" };
            format!("{done} {}.\n", style::plain(&it.file))
        };
        format!("{}Restart {title}.", String::from_iter(changes.iter().map(line)))
    })
}
