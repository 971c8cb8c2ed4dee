// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and checking the audit trail, and setting how long it is kept.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use hub_api::request::{CountRecords, ListAuditNames, Retention, Summarize, VerifyTrail};
use hub_api::{
    Activity, AuditCount, AuditNames, AuditQuery, Day, Error, OWNER_SERVICE, Record, Result,
    Verified,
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
        AdminTool::new("Checks that no audit record has been changed, added or removed.", verify)
            .read_only(),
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

async fn verify(admin: Arc<AdminState>, request: VerifyTrail) -> Result<Verified> {
    flushed(&admin).await.verify_trail(request).await
}
