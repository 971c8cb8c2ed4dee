// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Checking the audit trail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Head, Verified};

/// Checks that no entry of the audit trail has been changed, added or removed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VerifyTrail {
    /// A head from an earlier check, which must still be in the trail.
    #[schemars(with = "Option<String>")]
    pub head: Option<Head>,
    /// Overlooks faults up to the entry with this id.
    pub after: Option<i64>,
}
request!(VerifyTrail, "audit_verify", Verified);
