// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! One step of a plan.

use house_model::Change;
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// One call of an admin tool. It serialises as `{tool, args, summary, destructive}`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The call.
    pub change: Change,
    /// What it does, in one line that is safe to print.
    pub summary: String,
    /// Whether it loses something that the file cannot bring back, such as tokens or credentials.
    pub destructive: bool,
}

impl Step {
    pub(crate) fn new(change: Change) -> Self {
        Self {
            summary: authority::escape(&summary(&change)).into_owned(),
            destructive: matches!(
                change,
                Change::ServiceDelete { .. } | Change::AccountDelete { .. }
            ),
            change,
        }
    }

    pub(crate) fn wiping_credentials(self) -> Self {
        let summary = format!("{} (wipes its stored credentials)", self.summary);
        Self { summary, destructive: true, ..self }
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut step = serializer.serialize_struct("Step", 4)?;
        step.serialize_field("tool", self.change.tool())?;
        step.serialize_field("args", &self.change.args())?;
        step.serialize_field("summary", &self.summary)?;
        step.serialize_field("destructive", &self.destructive)?;
        step.end()
    }
}

fn summary(change: &Change) -> String {
    match change {
        Change::ServiceCreate(service) => {
            format!("create {} service {}", service.kind.name(), service.slug)
        }
        Change::ServiceUpdate { slug, fields } => {
            format!("update service {slug}: {}", listed(fields.keys()))
        }
        Change::ServiceArchive { slug } => format!("archive service {slug}"),
        Change::ServiceUnarchive { slug } => format!("unarchive service {slug}"),
        Change::ServiceDelete { slug } => format!("delete service {slug}"),
        Change::AccountCreate { slug, .. } => format!("create account {slug}"),
        Change::AccountUpdate { slug, name, description } => {
            let changed =
                [name.as_ref().and(Some("name")), description.as_ref().and(Some("description"))];
            format!("update account {slug}: {}", listed(changed.into_iter().flatten()))
        }
        Change::AccountDelete { slug } => format!("delete account {slug}"),
        Change::GrantSet { account, service, roles } if roles.is_empty() => {
            format!("revoke the grants of {account} on {service}")
        }
        Change::GrantSet { account, service, roles } => {
            format!("grant {account} on {service}: {}", listed(roles))
        }
        other => other.tool().to_owned(),
    }
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
