// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading the audit trail. [`AuditQuery`] is a request too.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AuditQuery, Record};

request!(AuditQuery, "audit_list", Vec<Record>);

/// Reads or sets how long records are kept. The reply has the days that are now in force.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    /// How many days records are kept from now on.
    pub days: Option<NonZeroU32>,
}
request!(Retention, "audit_retention", Retention);
