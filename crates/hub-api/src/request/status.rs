// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How the services are doing, and restarting one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Restarted, ServiceStatus};

/// Says whether each service is up, and why not.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct GetStatus {}
request!(GetStatus, "status", Vec<ServiceStatus>);

/// Restarts one service, in every process that serves from the store.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restart {
    /// Its slug.
    pub service: String,
}
request!(Restart, "restart", Restarted);
