// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey diff`

use std::fs;
use std::path::{Path, PathBuf};

use client_config::without_bom;
use house_model::State;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::file::{self, File};
use crate::plan::Preview;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to plan
    #[arg(short, long, value_name = "FILE", default_value = file::DEFAULT)]
    file: PathBuf,

    /// Plan against this JSON state, as `export --json` prints it, and open no store
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,

    /// Show each of a house's tools with every entity, and group none
    #[arg(long)]
    entities: bool,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let file = File::read(app, &self.file)?;
        let state = match &self.state {
            Some(path) => read_state(path)?,
            None => {
                app.suppose_store()?;
                file::stored_state(app).await?.state
            }
        };
        let plan = match self.state {
            Some(_) => file.plan(&state),
            None => file.plan_for_store(app, &state).await?,
        };
        let preview = match self.state {
            Some(_) => Preview::offline(&state, &plan).await,
            None => Preview::of_store(app, &state, &plan).await?,
        };
        app.show(&preview, |preview| preview.render(self.entities))?;
        file.report_problems(&plan)
    }
}

fn read_state(path: &Path) -> Result<State> {
    let name = path.display();
    let text = fs::read_to_string(path)
        .map_err(|cause| Failure::usage(format!("cannot read `{name}`: {cause}")))?;
    serde_json::from_str(without_bom(&text)).map_err(|cause| {
        Failure::usage(format!("`{name}` is not a state: {cause}"))
            .help("`housekey export --json` prints one")
    })
}
