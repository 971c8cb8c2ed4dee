// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and accepting the changed roles of a tunnel.

use std::sync::Arc;

use house_model::Kind;
use hub_api::request::{AcceptRoleChanges, ListRoleChanges};
use hub_api::{Error, Result, RoleChange};
use hub_store::TunnelRoles;
use serde_json::json;

use super::catalog::{AdminState, AdminTool};
use crate::backends::tunnel::roles;
use crate::call::Core;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("A tunnel's changed roles that wait.", list).read_only(),
        AdminTool::new("Puts a tunnel's changed roles in force.", accept),
    ]
}

async fn list(admin: Arc<AdminState>, request: ListRoleChanges) -> Result<Vec<RoleChange>> {
    Ok(roles::waiting_changes(&roles_of(&admin.core, &request.service)?))
}

async fn accept(admin: Arc<AdminState>, request: AcceptRoleChanges) -> Result<Vec<RoleChange>> {
    let AcceptRoleChanges { service, changes: seen } = request;
    let changed_again =
        || Error::Refused(format!("the roles of `{service}` have changed again; look once more"));
    let current = roles_of(&admin.core, &service)?;
    let changes = roles::waiting_changes(&current);
    if seen.is_some_and(|seen| json!(seen) != json!(changes)) {
        return Err(changed_again());
    }
    if !changes.is_empty() {
        let masking = admin.core.masking(&*admin.core.snapshot()?);
        let shown = masking.bounded(&json!({"service": service, "changes": changes}));
        if !admin.core.shared.store.accept_tunnel_roles(service.clone(), current, shown).await? {
            return Err(changed_again());
        }
    }
    Ok(changes)
}

fn roles_of(core: &Core, slug: &str) -> Result<TunnelRoles> {
    let snapshot = core.snapshot()?;
    let service = snapshot.services.get(slug).ok_or_else(|| Error::missing("service", slug))?;
    if service.declared.kind != Kind::Tunnel {
        return Err(Error::Refused(format!("`{slug}` is not a tunnel: its roles are in the file")));
    }
    core.shared.store.tunnel_roles(slug)
}
