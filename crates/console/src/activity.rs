// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the agents did. Each figure links to the records that it counts.

use askama::Template;
use axum::http::{HeaderMap, Uri};
use hub_api::request::Summarize;
use hub_api::{Activity, Day, DayActivity, ToolActivity};
use url::form_urlencoded;
use wording::activity::{counted, figure, rule_steps, rule_words, trail_reach, wait};
use wording::{Calendar, parse};

use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};
use crate::session::Owner;
use crate::{Result, State, zone};

const WEEK: usize = 7;
const MAX_DAYS: usize = 366;
const SPANS: [(usize, &str); 4] =
    [(1, "Today"), (WEEK, "7 days"), (30, "30 days"), (90, "90 days")];
/// How many tools are listed before the rest is folded away.
const TOOLS_IN_VIEW: usize = 8;

#[derive(Template)]
#[template(path = "activity.html")]
struct Summary {
    frame: Frame,
    activity: Activity,
    /// The first day's date.
    from: String,
    bars: Vec<Bar>,
    zone: String,
    reach: String,
}

/// One day of the chart.
struct Bar {
    day: DayActivity,
    weekday: String,
    date: String,
    /// In percent of the busiest day's calls.
    calls_height: u64,
    refusals_height: u64,
}

/// A number, and the address of its records.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if number == 0 %}<span class="figure">0</span>
        {%- else %}<a class="figure" href="{{ link }}">{{ self.text() }}</a>{% endif %}"#
)]
struct Figure {
    number: u64,
    link: String,
}

pub(crate) async fn summary(console: State, owner: Owner, headers: HeaderMap, uri: Uri) -> Result {
    let (calendar, now) = (zone::calendar(&headers), console.hub.clock().now());
    let count = Fields::of(&uri).parsed("days", parse::count::<usize>)?.unwrap_or(WEEK);
    let days = calendar.last_days(count.min(MAX_DAYS), now);
    let (from, since) = days.first().map(|day| (day.date.clone(), day.start)).unzip();
    let activity = console.admin(Summarize { since, days: days.clone(), wait: false }).await?;
    Ok(html(&Summary {
        frame: console.frame(&owner, "activity").await?,
        from: from.unwrap_or_default(),
        bars: bars(&days, &activity.days, &calendar),
        zone: calendar.zone(now),
        reach: trail_reach(&activity, &calendar),
        activity,
    }))
}

fn bars(days: &[Day], counts: &[DayActivity], calendar: &Calendar) -> Vec<Bar> {
    let most = counts.iter().map(|day| day.calls).max().unwrap_or(0).max(1);
    // Even one call must be seen.
    let height = |number: u64| if number == 0 { 0 } else { (number * 100 / most).max(2) };
    let bar = |(day, count): (&Day, &DayActivity)| Bar {
        day: count.clone(),
        weekday: calendar.format(day.start, "%a"),
        date: calendar.format(day.start, "%-d %b"),
        calls_height: height(count.calls),
        refusals_height: height(count.refusals),
    };
    days.iter().zip(counts).map(bar).collect()
}

impl Figure {
    fn text(&self) -> String {
        figure(self.number)
    }
}

impl Summary {
    /// The records of one kind in the whole span, under further filters.
    fn link(&self, kind: &str, filters: &[(&str, &str)]) -> String {
        audit_link(&[&[("kind", kind), ("from", &self.from)], filters].concat())
    }

    fn busiest_day(&self) -> u64 {
        self.activity.days.iter().map(|day| day.calls).max().unwrap_or(0)
    }

    fn answered_link(&self) -> String {
        self.link("answered", &[])
    }

    fn total(&self, number: &u64, kind: &str) -> Figure {
        Figure { number: *number, link: self.link(kind, &[]) }
    }

    fn of(&self, number: &u64, kind: &str, field: &str, value: &str) -> Figure {
        Figure { number: *number, link: self.link(kind, &[(field, value)]) }
    }

    fn of_tool(&self, number: &u64, kind: &str, it: &ToolActivity) -> Figure {
        let link = self.link(kind, &[("account", &it.account), ("name", &it.tool)]);
        Figure { number: *number, link }
    }
}

fn of_day(number: &u64, kind: &str, day: &DayActivity) -> Figure {
    let link = audit_link(&[("kind", kind), ("from", &day.date), ("to", &day.date)]);
    Figure { number: *number, link }
}

fn of_approvals(ids: &[String]) -> Figure {
    let link = audit_link(&[("kind", "questions"), ("approval", &ids.join(","))]);
    Figure { number: ids.len() as u64, link }
}

fn audit_link(filters: &[(&str, &str)]) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(filters).finish();
    format!("/audit?{query}")
}
