// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The kinds of service. Each is a module that implements [`Backend`], and an arm in this file.

pub(crate) mod home_assistant;
pub(crate) mod mcp;
pub(crate) mod native;
pub(crate) mod process;
pub(crate) mod tunnel;

use std::sync::Arc;

use house_model::Kind;
use mcp_catalog::{BoxFuture, Error};

use self::home_assistant::House;
use self::mcp::Supervised;
use self::native::Native;
use self::process::{Process, Proposing, Queues};
use self::tunnel::Tunnel;
use crate::backend::{Backend, Finished, Run, Setup, Tool};

/// Builds the backends of one hub, and keeps what must outlive any one of them.
#[derive(Debug, Default)]
pub(crate) struct Builder {
    queues: Queues,
}

impl Builder {
    pub(crate) fn build(&self, setup: Setup) -> Arc<dyn Backend> {
        match setup.service.kind.clone() {
            Kind::House(settings) => Arc::new(House::new(settings, setup)),
            Kind::Process(settings) => {
                let commands =
                    Arc::new(Process::new(settings.clone(), setup.clone(), &self.queues));
                if settings.proposals {
                    Arc::new(Proposing::new(commands, settings, setup))
                } else {
                    commands
                }
            }
            Kind::Native(settings) => Arc::new(Native::new(settings, setup)),
            Kind::Stdio(_) | Kind::Proxy(_) => Arc::new(Supervised::new(setup)),
            Kind::Tunnel => Arc::new(Tunnel::new(setup)),
            other => {
                Arc::new(Broken(format!("this build cannot run a `{}` service", other.name())))
            }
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

    fn run<'a>(&'a self, _run: Run<'a>) -> BoxFuture<'a, Result<Finished, Error>> {
        Box::pin(async { Err(Error::internal(&self.0)) })
    }
}
