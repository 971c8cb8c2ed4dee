// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading the audit trail.

use std::num::NonZeroU32;
use std::sync::Arc;

use hub_api::request::Retention;
use hub_api::{AuditQuery, Record, Result};

use super::catalog::{AdminState, AdminTool};

const PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Audit records, oldest first.", list).read_only(),
        AdminTool::new("Reads or sets how long records are kept.", retention),
    ]
}

async fn list(admin: Arc<AdminState>, query: AuditQuery) -> Result<Vec<Record>> {
    // What is in the store already can still be read if this fails.
    let _ = admin.core.shared.log.flush().await;
    let limit = query.limit.unwrap_or(PAGE).min(LARGEST_PAGE);
    admin.core.shared.store.records(query, limit).await
}

async fn retention(admin: Arc<AdminState>, request: Retention) -> Result<Retention> {
    let store = &admin.core.shared.store;
    if let Some(days) = request.days {
        store.set_audit_days(days.get()).await?;
    }
    Ok(Retention { days: NonZeroU32::new(store.audit_days()?) })
}
