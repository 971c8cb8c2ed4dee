// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey backup`

use std::path::PathBuf;

use serde_json::json;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::style;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to write the copy
    file: PathBuf,

    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Args {
    pub(super) fn run(self, app: &App) -> Result {
        if app.options.hub.is_some() {
            return Err(Failure::usage("`backup` copies a local store, and does not take `--hub`")
                .help("run it on the hub's machine; the hub can go on running"));
        }
        if self.file.as_os_str() == "-" {
            return Err(Failure::usage("`backup` cannot write to stdout").help("name a file"));
        }
        let config = app.config()?;
        let bytes = config.back_up(&self.file, self.force).map_err(|it| app.store_failure(it))?;
        let [file, key] = [self.file, config.key_path()].map(|path| path.display().to_string());
        app.show(&json!({"file": file, "bytes": bytes, "key_file": key}), |_| {
            format!(
                "Wrote {}. It holds the arguments and results of past calls, so keep it private.\n\
                 The key is not in it. Keep a copy of {} in another place: without the key, a \
                 restored store cannot open its secrets.",
                style::bold(&file),
                style::bold(&key)
            )
        })
    }
}
