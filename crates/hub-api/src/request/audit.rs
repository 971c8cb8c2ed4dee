// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and checking the audit trail. [`AuditQuery`] is a request too.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Activity, AuditCount, AuditNames, AuditQuery, Day, Head, Record, Time, Verified};

request!(AuditQuery, "audit_list", Vec<Record>);

/// Counts the records that match.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CountRecords {
    /// Which records. Its `limit` has no effect.
    pub query: AuditQuery,
    /// The days to count them by, in order.
    pub days: Vec<Day>,
}
request!(CountRecords, "audit_count", AuditCount);

/// Lists the accounts and services that exist or have records.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListAuditNames {}
request!(ListAuditNames, "audit_names", AuditNames);

/// Sums up what the agents did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Summarize {
    /// From this time on. By default, for the last seven days.
    #[schemars(with = "Option<String>")]
    pub since: Option<Time>,
    /// The days to count calls by, in order.
    pub days: Vec<Day>,
    /// Give a service a moment to start, if a rule for it can be suggested only then.
    pub wait: bool,
}
request!(Summarize, "audit_summary", Activity);

/// Reads or sets how long records are kept. The reply has the days that are now in force.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    /// How many days records are kept from now on.
    pub days: Option<NonZeroU32>,
}
request!(Retention, "audit_retention", Retention);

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
