// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The audit trail, newest first.

use askama::Template;
use axum::http::Uri;
use hub_api::request::GetState;
use hub_api::{AuditQuery, Outcome, Record, StoredState};
use wording::{parse, time};

use crate::exact::Exact;
use crate::page::{Fields, Frame, filters, html};
use crate::session::Owner;
use crate::{Result, State};

const SPANS: [(&str, &str); 4] =
    [("1h", "Last hour"), ("1d", "Last day"), ("7d", "Last week"), ("30d", "Last 30 days")];

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit {
    frame: Frame,
    fields: Fields,
    accounts: Vec<String>,
    services: Vec<String>,
    records: Vec<Record>,
    older: Option<String>,
}

pub(crate) async fn records(console: State, owner: Owner, uri: Uri) -> Result {
    let fields = Fields::of(&uri);
    let mut query = AuditQuery::default();
    [query.account, query.service, query.tool] =
        ["account", "service", "tool"].map(|name| fields.get(name).map(String::from));
    query.outcome = fields.parsed("outcome", str::parse)?;
    query.since = fields.parsed("since", parse::point_in_time)?;
    query.until = fields.parsed("until", parse::point_in_time)?;
    query.before = fields.parsed("before", str::parse)?;
    query.limit = Some(console.limits.rows);
    let mut records = console.admin(query.clone()).await?;
    records.reverse();

    let mut older = None;
    if let Some(last) = records.last() {
        (query.before, query.limit) = (Some(last.id), Some(1));
        let earlier = console.admin(query).await?;
        older = (!earlier.is_empty()).then(|| fields.link_with("before", last.id));
    }
    let StoredState { state, .. } = console.admin(GetState {}).await?;
    Ok(html(&Audit {
        frame: console.frame(&owner, "audit").await?,
        accounts: state.accounts.into_keys().collect(),
        // The owner's own changes are recorded under the hub's name.
        services: state.services.into_keys().chain([hub_api::OWNER_SERVICE.to_owned()]).collect(),
        fields,
        records,
        older,
    }))
}
