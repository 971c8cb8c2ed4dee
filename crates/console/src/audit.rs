// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The audit trail, newest first and day by day.

use std::collections::BTreeMap;

use askama::Template;
use axum::http::{HeaderMap, Uri};
use hub_api::request::{CountRecords, ListAuditNames};
use hub_api::{AuditNames, AuditQuery, Day, Outcome, Record, RecordKind, Time};
use serde_json::Value;
use url::form_urlencoded;
use wording::activity::{counted, wait};
use wording::{Calendar, Shown, parse, time};

use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};
use crate::session::Owner;
use crate::{Result, State, zone};

/// The fields that have a control in the form.
const IN_FORM: [&str; 7] = ["q", "tool", "account", "service", "outcome", "from", "to"];
/// The fields that only a link sets.
const IN_LINKS: [&str; 5] = ["kind", "name", "approval", "since", "until"];
const GIST_CHARS: usize = 200;

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit {
    frame: Frame,
    fields: Fields,
    names: AuditNames,
    zone: String,
    now: Time,
    spans: Vec<Span>,
    narrowings: Vec<Narrowing>,
    total: u64,
    days: Vec<ShownDay>,
    /// Why nothing was found, if the filter is at fault.
    mistake: Option<String>,
    newest: Option<String>,
    older: Option<String>,
}

/// A link that sets both dates.
struct Span {
    label: &'static str,
    link: String,
    is_current: bool,
}

/// A filter that has no control, and the link that takes it away.
struct Narrowing {
    field: &'static str,
    value: String,
    label: String,
    without: String,
}

struct ShownDay {
    heading: String,
    /// All that match on that day, on this page or not.
    count: u64,
    link: String,
    records: Vec<Record>,
}

pub(crate) async fn records(console: State, owner: Owner, headers: HeaderMap, uri: Uri) -> Result {
    let (fields, calendar) = (Fields::of(&uri), zone::calendar(&headers));
    let (query, now) = (query(&fields, &calendar)?, console.hub.clock().now());
    let rows = console.limits.rows;
    let mut page = query.clone();
    (page.before, page.limit) = (fields.parsed("before", str::parse)?, Some(rows));
    let records = console.admin(page.clone()).await?;

    let newest = page.before.map(|_| link(&fields, &[]));
    let mut older = None;
    if let Some(oldest) = records.first() {
        (page.before, page.limit) = (Some(oldest.id), Some(1));
        let has_more = !console.admin(page).await?.is_empty();
        older = has_more.then(|| link(&fields, &[("before", &oldest.id.to_string())]));
    }

    // A record is written when its call ends, so near midnight the days can interleave.
    let mut by_day: BTreeMap<Time, (Day, Vec<Record>)> = BTreeMap::new();
    for record in records.into_iter().rev() {
        if let Some(day) = calendar.day_of(record.time) {
            by_day.entry(day.start).or_insert((day, Vec::new())).1.push(record);
        }
    }
    let days = by_day.values().map(|(day, _)| day.clone()).collect();
    let count = console.admin(CountRecords { query: query.clone(), days }).await?;
    let show = |((day, records), count): ((Day, _), u64)| ShownDay {
        heading: heading(&day, &calendar, now),
        link: link(&fields, &[("from", &day.date), ("to", &day.date)]),
        count,
        records,
    };
    let days = by_day.into_values().zip(count.by_day).rev().map(show).collect();

    let names = console.admin(ListAuditNames {}).await?;
    Ok(html(&Audit {
        frame: console.frame(&owner, "audit").await?,
        mistake: names.check(&query).err().map(|error| error.to_string()),
        zone: calendar.zone(now),
        spans: spans(&fields, &calendar, now),
        narrowings: narrowings(&fields, &query),
        total: count.total,
        fields,
        names,
        now,
        days,
        newest,
        older,
    }))
}

fn query(fields: &Fields, calendar: &Calendar) -> Result<AuditQuery> {
    let mut query = AuditQuery::default();
    [query.account, query.service, query.tool, query.search] =
        ["account", "service", "tool", "q"].map(|name| fields.get(name).map(String::from));
    // An agent's name for a tool may be blank, or have spaces around it.
    query.exact_tool = fields.all("name").pop();
    query.approvals = fields.text("approval").split_terminator(',').map(String::from).collect();
    query.outcome = fields.parsed("outcome", str::parse)?;
    query.kind = fields.parsed("kind", str::parse)?;
    let first = fields.parsed("from", |date| calendar.day(date))?;
    let last = fields.parsed("to", |date| calendar.day(date))?;
    let (first, last) = match (first, last) {
        (Some(first), Some(last)) if last.start < first.start => (Some(last), Some(first)),
        in_order => in_order,
    };
    let since = fields.parsed("since", parse::point_in_time)?;
    let until = fields.parsed("until", parse::point_in_time)?;
    query.since = since.max(first.map(|day| day.start));
    query.until = until.into_iter().chain(last.map(|day| day.end)).min();
    Ok(query)
}

/// A link to the first page under the same filters, except for `changes`. A blank value removes one.
fn link(fields: &Fields, changes: &[(&str, &str)]) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for name in IN_FORM.into_iter().chain(IN_LINKS) {
        let value = fields.all(name).pop().filter(|value| name == "name" || !value.is_empty());
        if let Some(value) = value.filter(|_| changes.iter().all(|(changed, _)| *changed != name)) {
            query.append_pair(name, &value);
        }
    }
    query.extend_pairs(changes.iter().filter(|(_, value)| !value.is_empty()));
    format!("?{}", query.finish())
}

fn spans(fields: &Fields, calendar: &Calendar, now: Time) -> Vec<Span> {
    let week = calendar.last_days(7, now);
    let date = |ago| week.iter().rev().nth(ago).map_or("", |day| day.date.as_str());
    let span = |(label, from, to)| Span {
        label,
        link: link(fields, &[("from", from), ("to", to), ("since", ""), ("until", "")]),
        is_current: fields.has("from", from) && fields.has("to", to),
    };
    let spans = [
        ("All", "", ""),
        ("Today", date(0), date(0)),
        ("Yesterday", date(1), date(1)),
        ("7 days", date(6), ""),
    ];
    spans.map(span).into()
}

fn narrowings(fields: &Fields, query: &AuditQuery) -> Vec<Narrowing> {
    let narrowing = |field| {
        let value = fields.all(field).pop().filter(|value| field == "name" || !value.is_empty())?;
        let label = match (field, query.kind, query.approvals.len()) {
            ("kind", Some(RecordKind::Answered | RecordKind::Unanswered), _) => {
                format!("only {value} questions")
            }
            ("kind", ..) => format!("only {value}"),
            ("name", ..) => format!("tool {}", Shown::name(&value).cut(64).text()),
            ("approval", _, several @ 2..) => format!("{several} approvals"),
            _ => format!("{field} {value}"),
        };
        Some(Narrowing { field, value, label, without: link(fields, &[(field, "")]) })
    };
    IN_LINKS.into_iter().filter_map(narrowing).collect()
}

fn heading(day: &Day, calendar: &Calendar, now: Time) -> String {
    let is_this_year = calendar.format(day.start, "%Y") == calendar.format(now, "%Y");
    let date = calendar.format(day.start, if is_this_year { "%A %-d %B" } else { "%A %-d %B %Y" });
    match calendar.day_of(now) {
        Some(today) if today == *day => format!("Today, {date}"),
        Some(today) if today.start == day.end => format!("Yesterday, {date}"),
        _ => date,
    }
}

impl Audit {
    fn has_page(&self, record: &Record) -> bool {
        self.now
            < record.asked.as_ref().map_or(record.time, |it| it.time).plus(hub_api::APPROVAL_KEPT)
    }
}

/// The arguments in one line. A lone text, such as a shell line, needs no name.
fn gist(record: &Record) -> Option<Exact> {
    let arguments = record.main_arguments();
    let shown = match &*arguments {
        Value::Null => return None,
        Value::Object(fields) if fields.is_empty() => return None,
        Value::Object(fields) if fields.len() == 1 => {
            Shown::json(fields.values().find(|it| it.is_string()).unwrap_or(&arguments))
        }
        other => Shown::json(other),
    };
    Some(Exact::new(shown.cut(GIST_CHARS)))
}
