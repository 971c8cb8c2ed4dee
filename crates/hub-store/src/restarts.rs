// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Restarting a service. Every process sees its count of restarts change, and builds it anew.

use std::sync::Arc;

use hub_api::request::{Request, Restart};
use hub_api::{Error, Result};

use crate::Store;

/// The observation that counts a service's restarts.
pub(crate) const RESTARTS: &str = "restarts";

impl Store {
    /// Has every process restart a service, and records that.
    pub async fn restart(self: &Arc<Self>, request: Restart) -> Result<()> {
        self.change(move |db| {
            let slug = &request.service;
            if db.service(slug)?.ok_or_else(|| Error::missing("service", slug))?.archived {
                return Err(Error::Refused(format!("`{slug}` is archived, so nothing runs it")));
            }
            let count: u64 = db.observation(slug, RESTARTS)?.unwrap_or_default();
            db.put_observation(slug, RESTARTS, &count.wrapping_add(1))?;
            db.record_change(Restart::TOOL, &request)
        })
        .await
    }
}
