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
    let folder = std::env::current_dir().map_err(Failure::new)?;
    let (target, limit) = (place.target(&folder)?, app.limits.client_file_bytes);
    let hooks = HookFile::beside(&target).ok().filter(|_| place.config.is_none());
    let advice = client_config::disconnect_advice(&target, hooks.as_ref(), &folder, limit);
    let changes =
        client_config::disconnect(&target, hooks.as_ref(), limit).map_err(Failure::new)?;
    app.show(&json!({"changes": changes, "advice": advice}), |_| {
        let title = target.client.title();
        if changes.is_empty() && advice.is_empty() {
            return format!("{title} is not connected.");
        }
        let line = |it: &Change| {
            let done = if it.deleted { "Deleted" } else { "Took Housekey out of" };
            format!("{done} {}.", style::plain(&it.file))
        };
        let restart = (!changes.is_empty()).then(|| format!("Restart {title}."));
        Vec::from_iter(changes.iter().map(line).chain(restart).chain(advice.clone())).join("\n")
    })
}
