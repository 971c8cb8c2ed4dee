// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether each service is up, as far as that is known now.

use std::sync::Arc;

use futures_util::future::join_all;
use hub_api::Health;

use super::{LiveState, Service, Snapshot};

/// How one service is doing. Its texts may hold a credential.
#[derive(Debug)]
pub(crate) struct ServiceHealth {
    pub(crate) service: Arc<Service>,
    pub(crate) status: Health,
    /// Why it is down.
    pub(crate) reason: Option<String>,
    /// It is down only because its first start has not ended yet.
    pub(crate) is_starting: bool,
}

impl LiveState {
    /// Every service's present health, by slug. It starts those that have not been started, and
    /// waits for none.
    pub(crate) async fn health(&self, snapshot: &Snapshot) -> Vec<ServiceHealth> {
        join_all(snapshot.services.values().map(|service| async { health_of(service) })).await
    }
}

fn health_of(service: &Arc<Service>) -> ServiceHealth {
    let is_starting = service.start_and_is_starting();
    let (backend, is_archived) = (service.backend(), service.declared.archived);
    let reason =
        (!is_archived && backend.elsewhere().is_none()).then(|| backend.outage()).flatten();
    let status = match reason {
        _ if is_archived => Health::Archived,
        Some(_) => Health::Down,
        None => Health::Up,
    };
    let is_starting = is_starting && status == Health::Down;
    ServiceHealth { service: service.clone(), status, reason, is_starting }
}
