// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey audit`

mod verify;

use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::time::Duration;

use hub::{AuditQuery, Outcome, Record, Time};
use hub_api::request::Retention;
use wording::{Shown, count, parse, time};

use crate::app::App;
use crate::failure::Result;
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

    /// Only this tool's
    #[arg(long)]
    tool: Option<String>,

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
        if let Some(Command::Verify(args)) = self.command {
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
        let is_screen = io::stdout().is_terminal() && !app.options.json && self.since.is_none();
        let mut after = match self.last.or(is_screen.then_some(SCREENFUL)) {
            Some(last) => self.id_before_last(app, last).await?,
            None => 0,
        };
        if after > 0 && self.last.is_none() {
            output::note(style::dim("Earlier records are left out: see --last and --since."));
        }
        loop {
            let page = self.page(app, |query| query.after = Some(after)).await?;
            if app.options.json {
                page.iter().try_for_each(output::json_line)?;
            } else {
                output::print(&self.render(&page))?;
            }
            after = page.last().map_or(after, |record| record.id);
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
        let mut query = AuditQuery::default();
        query.account.clone_from(&self.account);
        query.service.clone_from(&self.service);
        query.tool.clone_from(&self.tool);
        (query.outcome, query.since, query.until) = (self.outcome, self.since, self.until);
        query.limit = Some(PAGE);
        place(&mut query);
        app.admin(query).await
    }

    fn render(&self, records: &[Record]) -> String {
        let rows = records.iter().map(|record| {
            let has_arguments = !self.verbose && !record.arguments.is_null();
            let arguments = has_arguments.then(|| Shown::json(&record.main_arguments()).cut(80));
            let duration = record.duration_ms.map(|ms| format!("{ms} ms"));
            [
                style::dim(time::local(record.time)),
                record.account.as_ref().map_or(style::dim(record.actor()), style::plain),
                style::exact(&Shown::name(&record.tool).cut(64)).bold(),
                outcome(record.outcome),
                style::dim(duration.unwrap_or_default()),
                style::exact(&arguments.unwrap_or_default()),
            ]
        });
        let mut lines = Vec::new();
        for (line, record) in output::table(rows).into_iter().zip(records) {
            lines.push(line);
            lines.extend(output::hidden_details(&record.hidden));
            if self.verbose {
                lines.extend(details(record));
            }
        }
        lines.join("\n")
    }
}

fn outcome(outcome: Outcome) -> style::Styled {
    match outcome {
        Outcome::Ok | Outcome::Approved | Outcome::Allowed => style::good(outcome),
        Outcome::Error | Outcome::Denied | Outcome::Invalid | Outcome::Rejected => {
            style::bad(outcome)
        }
        _ => style::caution(outcome),
    }
}

fn details(record: &Record) -> Vec<String> {
    let mut lines = Vec::new();
    let texts = [
        ("capability", &record.capability),
        ("approval", &record.approval),
        ("detail", &record.detail),
    ];
    for (label, text) in texts {
        lines.extend(text.as_ref().map(|text| output::detail(label, style::quoting(text))));
    }
    for (label, value) in [("arguments", &record.arguments), ("result", &record.result)] {
        if !value.is_null() {
            lines.extend(output::value_details(label, value));
        }
    }
    lines
}
