// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey audit`

mod summary;
mod verify;

use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::time::Duration;

use hub::{AuditQuery, Outcome, Record, Time};
use hub_api::RecordKind;
use hub_api::request::{ListAuditNames, Retention};
use wording::{count, parse, terminal};

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::output::{self, style};

/// The most that the hub returns at once.
const PAGE: u32 = 1000;

/// How many records a terminal shows unless told otherwise.
const SCREENFUL: u32 = 50;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this account's
    #[arg(long, visible_alias = "as")]
    account: Option<String>,

    /// Only this service's; `housekey` has the owner's changes
    #[arg(long, value_name = "SLUG")]
    service: Option<String>,

    /// Only this tool's, or those that a pattern such as 'get_*' matches
    #[arg(long)]
    tool: Option<String>,

    /// Only those that hold each of these words, in any case
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,

    /// Only calls, refusals, questions, answered or unanswered
    #[arg(long)]
    kind: Option<RecordKind>,

    /// Only those about this approval
    #[arg(long, value_name = "ID")]
    approval: Vec<String>,

    /// Only those that ended so, such as ok, error, denied or pending
    #[arg(long)]
    outcome: Option<Outcome>,

    /// Only those from this time on: 2h, 7d, 2026-01-31 or 2026-01-31T08:00
    #[arg(long, value_name = "TIME", value_parser = parse::point_in_time)]
    since: Option<Time>,

    /// Only those before this time
    #[arg(long, value_name = "TIME", value_parser = parse::point_in_time)]
    until: Option<Time>,

    /// Only the last so many [default: 50 on a terminal, else all]
    #[arg(short = 'n', long, value_name = "COUNT")]
    last: Option<u32>,

    /// Keep printing records as they come
    #[arg(long)]
    follow: bool,

    /// Show whole arguments and results
    #[arg(short, long)]
    verbose: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show what the agents did: calls, refusals, questions and unused grants
    Summary(summary::Args),
    /// Show or set how long records are kept
    Retention {
        /// The new number of days
        #[arg(value_parser = parse::count::<u32>)]
        days: Option<u32>,
    },
    /// Check that no record has been changed or removed; exits 1 if one has
    Verify(verify::Args),
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let is_filtered = self.query() != AuditQuery::default();
        if let Some(Command::Verify(args)) = self.command {
            if is_filtered {
                return Err(Failure::usage(
                    "`audit verify` checks the whole trail, and takes no filter",
                ));
            }
            return args.run(app).await;
        }
        if let Some(Command::Retention { days }) = self.command {
            if days.is_some() {
                app.ensure_store()?;
            }
            let kept = app.admin(Retention { days: days.and_then(NonZeroU32::new) }).await?;
            let days = kept.days.map_or(0, NonZeroU32::get);
            return app
                .show(&kept, |_| format!("Records are kept for {}.", count(days as usize, "day")));
        }
        if let Some(Command::Summary(summary)) = &self.command {
            return summary.run(app, self.query()).await;
        }
        let is_screen = io::stdout().is_terminal() && !app.options.json && self.since.is_none();
        let mut after = match self.last.or(is_screen.then_some(SCREENFUL)) {
            Some(last) => self.id_before_last(app, last).await?,
            None => 0,
        };
        if after > 0 && self.last.is_none() {
            output::note(style::dim("Earlier records are left out: see --last and --since."));
        }
        let mut is_first_page = true;
        loop {
            let newest = if self.follow { newest_id(app).await? } else { 0 };
            let page = self.page(app, |query| query.after = Some(after)).await?;
            let has_names = self.account.is_some() || self.service.is_some() || self.tool.is_some();
            // A hub of an earlier release cannot list its names.
            if std::mem::take(&mut is_first_page)
                && page.is_empty()
                && has_names
                && let Ok(names) = app.admin(ListAuditNames {}).await
            {
                names.check(&self.query())?;
            }
            if app.options.json {
                page.iter().try_for_each(output::json_line)?;
            } else {
                output::print(&terminal::records(&page, self.verbose))?;
            }
            // What did not match is not searched again at every turn.
            after = page.last().map_or(after.max(newest), |record| record.id);
            if page.is_empty() {
                if !self.follow {
                    return Ok(());
                }
                tokio::time::sleep(FOLLOW_INTERVAL).await;
            }
        }
    }

    /// The id of the record just before the `last` ones, or 0 if there is none.
    async fn id_before_last(&self, app: &App, last: u32) -> Result<i64> {
        let mut wanted = last.saturating_add(1);
        let mut before = None;
        while wanted > 0 {
            let limit = Some(wanted.min(PAGE));
            let page =
                self.page(app, |query| (query.before, query.limit) = (before, limit)).await?;
            let Some(first) = page.first() else { return Ok(0) };
            before = Some(first.id);
            wanted = wanted.saturating_sub(page.len() as u32);
        }
        Ok(before.unwrap_or_default())
    }

    async fn page(&self, app: &App, place: impl FnOnce(&mut AuditQuery)) -> Result<Vec<Record>> {
        let mut query = self.query();
        query.limit = Some(PAGE);
        place(&mut query);
        app.admin(query).await
    }

    fn query(&self) -> AuditQuery {
        let mut query = AuditQuery::default();
        query.account.clone_from(&self.account);
        query.service.clone_from(&self.service);
        query.tool.clone_from(&self.tool);
        (query.outcome, query.since, query.until) = (self.outcome, self.since, self.until);
        query.search.clone_from(&self.search);
        query.approvals.clone_from(&self.approval);
        query.kind = self.kind;
        query
    }
}

/// The id of the last record of all, or 0 if there is none.
async fn newest_id(app: &App) -> Result<i64> {
    let mut query = AuditQuery::default();
    query.limit = Some(1);
    Ok(app.admin(query).await?.last().map_or(0, |record| record.id))
}
