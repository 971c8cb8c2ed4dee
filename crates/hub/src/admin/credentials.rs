// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tokens, which let callers in, and secrets, which let the hub into its services.

use std::sync::Arc;
use std::time::Duration;

use hub_api::request::{
    DeleteSecret, Done, IssueToken, ListSecrets, ListTokens, RevokeToken, SetSecret,
};
use hub_api::{Error, IssuedToken, Result, Token};
use hub_store::Holder;

use super::catalog::AdminTool;
use crate::hub::Core;

const ACCOUNT_TOKEN_DAYS: u32 = 90;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Makes a bearer token and shows it, once.", issue),
        AdminTool::new("Every token's id, holder and expiry.", list).read_only(),
        AdminTool::new("Ends a token, in every process.", revoke),
        AdminTool::new("Stores a credential, which cannot be read back.", set_secret),
        AdminTool::new("The names of a service's secrets.", secret_names).read_only(),
        AdminTool::new("Removes a stored credential.", delete_secret),
    ]
}

async fn issue(core: Arc<Core>, request: IssueToken) -> Result<IssuedToken> {
    let IssueToken { account, service, owner, mut days } = request;
    let holder = match (account, service, owner) {
        (Some(account), None, false) => {
            core.snapshot()?.require_account(&account)?;
            days = days.or(Some(ACCOUNT_TOKEN_DAYS));
            Holder::Account(account)
        }
        (None, Some(service), false) => Holder::Tunnel(service),
        (None, None, true) => Holder::Owner,
        _ => {
            let problem = "a token is for one of `account`, `service` and `owner`";
            return Err(Error::Refused(problem.into()));
        }
    };
    let lifetime =
        days.filter(|days| *days > 0).map(|days| Duration::from_hours(24 * u64::from(days)));
    core.shared.store.issue_token(holder, lifetime).await
}

async fn list(core: Arc<Core>, _: ListTokens) -> Result<Vec<Token>> {
    core.shared.store.tokens().await
}

async fn revoke(core: Arc<Core>, RevokeToken { id }: RevokeToken) -> Result<Done> {
    core.shared.store.revoke_token(id).await?;
    Ok(Done {})
}

async fn set_secret(core: Arc<Core>, request: SetSecret) -> Result<Done> {
    core.shared.store.set_credential(request).await?;
    Ok(Done {})
}

async fn secret_names(core: Arc<Core>, request: ListSecrets) -> Result<Vec<String>> {
    core.shared.store.credential_names(&request.service)
}

async fn delete_secret(core: Arc<Core>, request: DeleteSecret) -> Result<Done> {
    core.shared.store.delete_credential(request.service, request.name).await?;
    Ok(Done {})
}
