// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey connect --undo`.

use client_config::hook::HookFile;
use client_config::{Backup, ClientFile, Replacement, TextFile};
use serde_json::json;

use super::{cannot_edit, not_understood};
use crate::app::App;
use crate::bypass::{self, Named};
use crate::failure::{Failure, Result};
use crate::output::style;

/// Undoes the last `--replace`. If there is none, it takes Housekey's entry out.
pub(super) fn run(app: &App, target: &ClientFile, old: &TextFile) -> Result {
    let unusable = |cause| Failure::new(cannot_edit(target, cause));
    let replaced = Replacement::latest(target);
    let edited = match &replaced {
        Some(replaced) => replaced.undone(target, &old.text, app.limits.client_file_bytes),
        None => client_config::entries(target, &old.text).and_then(|entries| {
            let ours = Vec::from_iter(entries.iter().filter(|it| it.is_own_entry_of(target)));
            Ok((client_config::without(target, &old.text, &ours)?, Vec::new()))
        }),
    };
    let (text, restored) = edited.map_err(|why| not_understood(target, why))?;
    let changed = text != old.text;
    let backup = changed.then(|| old.replace(&target.path, &text, false, Backup::Private));
    let backup = backup.transpose().map_err(unusable)?.flatten();
    let kept = replaced.as_ref().map(|replaced| replaced.forget(target));
    let kept = kept.transpose().map_err(unusable)?.flatten();

    let file = target.path.display().to_string();
    let restored = Vec::from_iter(restored.iter().map(Named::from));
    let [backup, kept] = [backup, kept].map(|path| Some(path?.display().to_string()));
    let report = json!({
        "file": file, "changed": changed, "backup": backup, "kept": kept, "restored": restored,
    });
    app.show(&report, |_| {
        let (file, title) = (style::plain(&file), target.client.title());
        let first = match (changed, &replaced) {
            (false, _) => format!("There is nothing to undo in {file}."),
            (true, None) => format!("Took Housekey out of {file}. Restart {title}."),
            (true, Some(_)) => format!("Undid the last `--replace` in {file}. Restart {title}."),
        };
        let mut lines = vec![first];
        if let Some(kept) = &kept {
            let kept = style::plain(kept);
            lines.push(format!("It has changed since, so the file from before stays, as {kept}."));
        }
        lines.extend(bypass::lines("These entries are back:", &restored));
        lines.extend(HookFile::reminder(target, app.limits.client_file_bytes));
        lines.join("\n")
    })
}
