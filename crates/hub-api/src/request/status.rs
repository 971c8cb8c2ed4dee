// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! How the services are doing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ServiceStatus;

/// Says whether each service is up, and why not.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct GetStatus {}
request!(GetStatus, "status", Vec<ServiceStatus>);
