// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey audit summary`

use hub::{AuditQuery, Time};
use hub_api::request::Summarize;
use wording::{Calendar, parse, terminal};

use crate::app::App;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub(super) struct Args {
    /// From this time on: 2h, 30d or 2026-01-31 [default: today and the six days before]
    #[arg(long, value_name = "TIME", value_parser = parse::point_in_time)]
    since: Option<Time>,
}

impl Args {
    /// `filters` are the flags that came before `summary`.
    pub(super) async fn run(&self, app: &App, mut filters: AuditQuery) -> Result {
        let since = self.since.or(filters.since.take());
        if filters != AuditQuery::default() {
            return Err(Failure::usage("`audit summary` takes no filter but `--since`"));
        }
        let (calendar, now) = (Calendar::system(), Time::now());
        let days =
            since.map_or_else(|| calendar.last_days(7, now), |it| calendar.days_since(it, now));
        let since = since.or(days.first().map(|day| day.start));
        let activity = app.admin(Summarize { since, days, wait: true }).await?;
        app.show(&activity, |activity| terminal::activity(activity, &calendar))
    }
}
