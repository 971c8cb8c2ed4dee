// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The kinds of service. Each is a module that implements [`Backend`], and an arm in this file.

mod backend;
mod house;
mod process;
mod tunnel;
mod upstream;

use std::sync::Arc;

use house_model::{Kind, Service};
use hub_store::Credentials;
use mcp_catalog::{BoxFuture, Error};

pub(crate) use self::backend::{Asks, Assessment, Backend, Call, Outline, ROUND, Ran, Run, Tool};
pub(crate) use self::process::{Queues, proposed_capability};
pub(crate) use self::tunnel::Tunnel;
pub use self::upstream::transport_to;
pub(crate) use self::upstream::{Inventory, Link, Sender, endpoint};
use crate::hub::Shared;

/// What a backend is built from.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    /// Rely on its `slug`, `kind` and `timeout_ms` alone: a backend outlives changes to the rest.
    pub(crate) service: Arc<Service>,
    pub(crate) credentials: Credentials,
    pub(crate) shared: Arc<Shared>,
}

pub(crate) fn build(setup: Setup) -> Arc<dyn Backend> {
    match setup.service.kind.clone() {
        Kind::House(settings) => Arc::new(house::House::new(settings, setup)),
        Kind::Process(settings) if settings.proposals => {
            let commands = Arc::new(process::Process::new(settings.clone(), setup.clone()));
            Arc::new(process::Proposing::new(commands, settings, setup))
        }
        Kind::Process(settings) => Arc::new(process::Process::new(settings, setup)),
        Kind::Stdio(_) | Kind::Proxy(_) => Arc::new(upstream::Upstream::new(setup)),
        Kind::Tunnel => Arc::new(Tunnel::new(setup)),
        other => Arc::new(Broken(format!("this build cannot run a `{}` service", other.name()))),
    }
}

/// The tools that `service` would have, for `diff`, or `None` if there is no telling.
///
/// `stored` is the service of that slug as it is now. Nothing is started: a plan that has not been
/// applied must not run a command.
pub(crate) async fn preview(
    service: &Service,
    stored: Option<&crate::service::Service>,
) -> Option<Vec<Outline>> {
    match &service.kind {
        Kind::House(settings) => house::preview(service, settings, stored).await,
        Kind::Process(settings) => Some(process::outlines(settings)),
        kind => {
            let same = stored.filter(|stored| stored.declared.kind == *kind)?;
            Some(same.backend().tools()?.iter().map(|tool| tool.outline.clone()).collect())
        }
    }
}

/// A service that cannot work until its settings change, and why.
pub(crate) struct Broken(pub(crate) String);

impl Backend for Broken {
    fn tools(&self) -> Option<Arc<[Tool]>> {
        None
    }

    fn outage(&self) -> Option<String> {
        Some(self.0.clone())
    }

    fn run<'a>(&'a self, _run: Run<'a>) -> BoxFuture<'a, Result<Ran, Error>> {
        Box::pin(async { Err(Error::internal(&self.0)) })
    }
}
