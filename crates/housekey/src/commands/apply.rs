// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey apply`

use std::path::{Path, PathBuf};

use planner::Plan;
use serde::Serialize;
use wording::count;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::file::{self, File};
use crate::output::{self, style};
use crate::plan::Preview;
use crate::prompt;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to apply
    #[arg(short, long, value_name = "FILE", default_value = file::DEFAULT)]
    file: PathBuf,

    #[command(flatten)]
    consent: Consent,
}

/// What the owner has agreed to beforehand.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Consent {
    /// Apply without asking, unless a step is destructive
    #[arg(short, long)]
    pub(crate) yes: bool,

    /// With --yes, apply destructive steps without asking too
    #[arg(long)]
    pub(crate) allow_destructive: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    preview: Preview<'a>,
    applied: bool,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        apply_file(app, &self.file, self.consent).await
    }
}

/// Plans the file, shows the plan, asks, and applies it.
pub(crate) async fn apply_file(app: &App, path: &Path, consent: Consent) -> Result {
    let file = File::read(app, path)?;
    app.ensure_store()?;
    let stored = file::stored_state(app).await?;
    let plan = file.plan_for_store(app, &stored.state).await?;
    let preview = Preview::of_store(app, &stored.state, &plan).await?;
    if !app.options.json {
        output::print(&preview.render(false))?;
    } else if prompt::has_terminal() && !consent.covers(&plan) {
        output::note(preview.render(false));
    }

    let outcome = async {
        file.report_problems(&plan)?;
        if !plan.steps.is_empty() {
            consent.obtain(&plan).await?;
            file::apply(app, &plan, &stored).await?;
        }
        file.protect(app).await
    }
    .await;

    let applied = outcome.is_ok() && !plan.steps.is_empty();
    let done = style::good(format!("Applied {}.", count(plan.steps.len(), "step")));
    app.show(
        &Report { preview, applied },
        |_| if applied { done.to_string() } else { String::new() },
    )?;
    outcome
}

impl Consent {
    fn covers(self, plan: &Plan) -> bool {
        self.yes && (self.allow_destructive || !is_destructive(plan))
    }

    async fn obtain(self, plan: &Plan) -> Result {
        if self.covers(plan) {
            return Ok(());
        }
        let (question, flags) = if is_destructive(plan) {
            ("\nApply this plan, with its destructive steps?", "`--yes --allow-destructive`")
        } else {
            ("\nApply this plan?", "`--yes`")
        };
        if !prompt::has_terminal() {
            return Err(Failure::new("nothing was applied: there is no terminal to ask on")
                .help(format!("pass {flags} to accept this plan")));
        }
        if prompt::confirm(question).await? {
            Ok(())
        } else {
            Err(Failure::new("nothing was applied"))
        }
    }
}

fn is_destructive(plan: &Plan) -> bool {
    plan.steps.iter().any(|step| step.destructive)
}
