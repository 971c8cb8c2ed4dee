// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading the audit trail.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use hub_api::request::{CountRecords, ListAuditNames, Retention, Summarize};
use hub_api::{
    Activity, AuditCount, AuditNames, AuditQuery, Day, Error, OWNER_SERVICE, Record, Result,
};
use hub_store::{Store, Tally};

use super::catalog::{AdminState, AdminTool};
use super::unused_grants::unused_grants;

const PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;
const MAX_DAYS: usize = 4000;
const WEEK: Duration = Duration::from_hours(7 * 24);

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Audit records, oldest first.", list).read_only(),
        AdminTool::new("How many audit records match.", count).read_only(),
        AdminTool::new("The accounts and services that exist or have records.", names).read_only(),
        AdminTool::new("What the agents did, in figures.", summary).read_only(),
        AdminTool::new("Reads or sets how long records are kept.", retention),
    ]
}

async fn list(admin: Arc<AdminState>, query: AuditQuery) -> Result<Vec<Record>> {
    let limit = query.limit.unwrap_or(PAGE).min(LARGEST_PAGE);
    flushed(&admin).await.records(query, limit).await
}

async fn count(
    admin: Arc<AdminState>,
    CountRecords { query, days }: CountRecords,
) -> Result<AuditCount> {
    check_days(&days)?;
    flushed(&admin).await.count_records(query, days).await
}

async fn names(admin: Arc<AdminState>, _: ListAuditNames) -> Result<AuditNames> {
    let store = flushed(&admin).await;
    let [recorded_accounts, recorded_services] = store.recorded_names().await?;
    let state = store.state().await?.state;
    let accounts = state.accounts.into_keys().collect();
    let services = state.services.into_keys().chain([OWNER_SERVICE.to_owned()]).collect();
    Ok(AuditNames {
        deleted_accounts: &recorded_accounts - &accounts,
        deleted_services: &recorded_services - &services,
        accounts,
        services,
    })
}

async fn summary(admin: Arc<AdminState>, request: Summarize) -> Result<Activity> {
    let Summarize { since, days, wait } = request;
    check_days(&days)?;
    let since = since.unwrap_or_else(|| admin.core.shared.now().minus(WEEK));
    let Tally { activity, uses, questions } = flushed(&admin).await.tally(since, days).await?;
    let suggested_rule = admin.core.saving_rule(&questions, wait).await?;
    let unused_grants = unused_grants(&*admin.core.snapshot()?, &uses);
    Ok(Activity { unused_grants, suggested_rule, ..activity })
}

/// The store, once this process's own records have reached it.
async fn flushed(admin: &AdminState) -> &Arc<Store> {
    // What is in the store already can still be read if this fails.
    let _ = admin.core.shared.log.flush().await;
    &admin.core.shared.store
}

fn check_days(days: &[Day]) -> Result<()> {
    if days.len() > MAX_DAYS {
        return Err(Error::Refused(format!("`days` has more than {MAX_DAYS} entries")));
    }
    if !days.iter().flat_map(|day| [day.start, day.end]).is_sorted() {
        return Err(Error::Refused("`days` must be in order, and must not overlap".into()));
    }
    Ok(())
}

async fn retention(admin: Arc<AdminState>, request: Retention) -> Result<Retention> {
    let store = &admin.core.shared.store;
    if let Some(days) = request.days {
        store.set_audit_days(days.get()).await?;
    }
    Ok(Retention { days: NonZeroU32::new(store.audit_days()?) })
}

/// One of the hub's own messages, less all from its first quote to its last, and any cause after that.
pub(super) fn unquoted(message: &str) -> String {
    const QUOTES: [char; 2] = ['`', '"'];
    let text = match (message.split_once(QUOTES), message.rsplit_once(QUOTES)) {
        (Some((start, _)), Some((_, end))) => format!("{start}…{}", end.trim_end_matches('?')),
        _ => message.to_owned(),
    };
    // The number of a step comes before a colon of its own.
    let parts = if text.starts_with("step ") { 2 } else { 1 };
    format!("{:.200}", Vec::from_iter(text.split(':').take(parts)).join(":"))
}
