// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and accepting the changed roles of a tunnel.

use std::sync::Arc;

use house_model::Kind;
use hub_api::request::{AcceptRoleChanges, ListRoleChanges};
use serde_json::json;

use super::catalog::AdminTool;
use super::change_record;
use crate::hub::Core;
use crate::store::Db;
use crate::tunnel::roles;
use crate::{Error, Result, RoleChange};

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("A tunnel's changed roles that wait.", list).read_only(),
        AdminTool::new("Puts a tunnel's changed roles in force.", accept),
    ]
}

async fn list(
    core: Arc<Core>,
    ListRoleChanges { service }: ListRoleChanges,
) -> Result<Vec<RoleChange>> {
    core.shared.store.scan(move |db| held(db, &service)).await
}

async fn accept(core: Arc<Core>, request: AcceptRoleChanges) -> Result<Vec<RoleChange>> {
    let AcceptRoleChanges { service, changes } = request;
    let masking = core.masking(&*core.snapshot()?);
    let work = move |db: &Db<'_>| {
        let held = held(db, &service)?;
        if changes.is_some_and(|seen| json!(seen) != json!(held)) {
            let problem = format!("the roles of `{service}` have changed again; look once more");
            return Err(Error::Refused(problem));
        }
        if !held.is_empty() {
            roles::accept(db, &service)?;
            let shown = masking.bounded(&json!({"service": service, "changes": held}));
            db.insert_record(&change_record("role_change_accept", shown))?;
        }
        Ok(held)
    };
    core.shared.store.change(work).await
}

fn held(db: &Db<'_>, slug: &str) -> Result<Vec<RoleChange>> {
    let service = db.service(slug)?.ok_or_else(|| Error::missing("service", slug))?;
    if service.kind != Kind::Tunnel {
        return Err(Error::Refused(format!("`{slug}` is not a tunnel: its roles are in the file")));
    }
    roles::held(db, slug)
}
