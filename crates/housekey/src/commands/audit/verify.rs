// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey audit verify`

use hub_api::request::VerifyTrail;
use hub_api::{GivenHead, Head};

use crate::app::App;
use crate::failure::{Exit, Result};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A head that an earlier check printed, which must still be in the trail
    #[arg(long)]
    head: Option<Head>,

    /// Overlook faults up to this entry, once you have dealt with them
    #[arg(long, value_name = "ID")]
    after: Option<i64>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let report = app.admin(VerifyTrail { head: self.head, after: self.after }).await?;
        app.show(&report, wording::terminal::verified)?;
        // Whoever has the key can make any head look pruned.
        if report.intact && report.given_head != Some(GivenHead::Pruned) {
            Ok(())
        } else {
            Err(Exit::Failed.into())
        }
    }
}
