// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Whether each service is up, as far as that is known now.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hub_api::Health;

use super::presence::Report;
use super::{LiveState, Service, Snapshot};
use crate::backend::{Faults, SearchPath};

/// How long an answer waits for a look at a service's files, before it goes by the last one.
const LOOK_WAIT: Duration = Duration::from_millis(250);

/// How one service is doing. Its texts may hold a credential.
#[derive(Debug)]
pub(crate) struct ServiceHealth {
    pub(crate) service: Arc<Service>,
    pub(crate) status: Health,
    /// Why it is down.
    pub(crate) reason: Option<String>,
    /// It is down only because its first start has not ended yet.
    pub(crate) is_starting: bool,
    /// The tools that cannot run, by the service's own names.
    pub(crate) broken_tools: Vec<String>,
    /// Why those cannot, and what else is wrong without bringing it down.
    pub(crate) notes: Vec<String>,
}

impl LiveState {
    /// Every service's health, by slug. It starts those that have not been started, and gives them
    /// `wait` to come up.
    pub(crate) async fn health(&self, snapshot: &Snapshot, wait: Duration) -> Vec<ServiceHealth> {
        let services = snapshot.services.values();
        join_all(services.map(|service| self.health_of(service, snapshot, wait))).await
    }

    async fn health_of(
        &self,
        service: &Arc<Service>,
        snapshot: &Snapshot,
        wait: Duration,
    ) -> ServiceHealth {
        let mut health = ServiceHealth {
            service: service.clone(),
            status: Health::Archived,
            reason: None,
            is_starting: false,
            broken_tools: Vec::new(),
            notes: Vec::new(),
        };
        if service.declared.archived {
            return health;
        }
        let (faults, ()) = tokio::join!(
            service.faults(self.search_paths(service), wait.max(LOOK_WAIT)),
            service.wait_until_started(wait),
        );
        let Faults { outage, broken_tools, mut notes } = faults;

        let backend = service.backend();
        let not_callable = backend.elsewhere().is_none().then(|| backend.outage()).flatten();
        let of_another = |report: Report| {
            let reason = report.services.get(service.slug())?.as_ref()?;
            let is_current = report.epoch >= snapshot.epoch;
            is_current.then(|| format!("in the Housekey process {}, {reason}", report.process))
        };
        health.is_starting = not_callable.is_some() && service.start_and_is_starting();
        // What was found is then the likely cause.
        let with_cause = |reason| [vec![reason], std::mem::take(&mut notes)].concat().join("\n");
        health.reason = not_callable
            .map(with_cause)
            .or_else(|| backend.frozen())
            .or(outage)
            .or_else(|| self.presence.others().into_iter().find_map(of_another));
        health.status = if health.reason.is_some() { Health::Down } else { Health::Up };
        ServiceHealth { broken_tools, notes, ..health }
    }

    /// The `PATH` of each process that serves it. A command such as `status` may have another, which
    /// counts only while no process does.
    fn search_paths(&self, service: &Service) -> Vec<SearchPath> {
        let others = self.presence.others().into_iter();
        let serving = others.filter(|report| report.services.contains_key(service.slug()));
        let mut paths = Vec::from_iter(serving.map(|report| report.path));
        if paths.is_empty() || self.presence.is_serving() {
            paths.push(std::env::var("PATH").ok());
        }
        paths
    }
}
