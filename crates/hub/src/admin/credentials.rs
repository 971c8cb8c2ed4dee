// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tokens, which let callers in, and secrets, which let the hub into its services.

use std::sync::Arc;
use std::time::Duration;

use hub_api::request::{
    DeleteSecret, Done, IssueToken, ListSecrets, ListTokens, RevokeToken, SetSecret,
};
use hub_api::{Error, IssuedToken, Result, Token};
use hub_store::{Holder, TOKEN_LENGTH, TOKEN_PREFIX};

use super::catalog::{AdminState, AdminTool};

const ACCOUNT_TOKEN_DAYS: u32 = 90;
const MAX_LABEL_CHARS: usize = 64;

pub(super) fn tools() -> Vec<AdminTool> {
    vec![
        AdminTool::new("Makes a bearer token and shows it, once.", issue),
        AdminTool::new("Every token's id, holder, label, last use and expiry.", list).read_only(),
        AdminTool::new("Ends a token, in every process.", revoke),
        AdminTool::new("Stores a credential, which cannot be read back.", set_secret),
        AdminTool::new("The names of a service's secrets.", secret_names).read_only(),
        AdminTool::new("Removes a stored credential.", delete_secret),
    ]
}

async fn issue(admin: Arc<AdminState>, request: IssueToken) -> Result<IssuedToken> {
    let IssueToken { account, service, owner, monitor, label, mut days } = request;
    let label = label.as_deref().map(read_label).transpose()?;
    let holder = match (account, service, owner, monitor) {
        (Some(account), None, false, false) => {
            admin.core.snapshot()?.require_account(&account)?;
            days = days.or(Some(ACCOUNT_TOKEN_DAYS));
            Holder::Account(account)
        }
        (None, Some(service), false, false) => Holder::Tunnel(service),
        (None, None, true, false) => Holder::Owner,
        (None, None, false, true) => Holder::Monitor,
        _ => {
            let problem = "a token is for one of `account`, `service`, `owner` and `monitor`";
            return Err(Error::Refused(problem.into()));
        }
    };
    let lifetime =
        days.filter(|days| *days > 0).map(|days| Duration::from_hours(24 * u64::from(days)));
    admin.core.shared.store.issue_token(holder, label, lifetime).await
}

/// A label is shown in lists and records, so it is one short line that holds no token.
fn read_label(label: &str) -> Result<String> {
    let label = label.trim();
    let holds_token = label.find(TOKEN_PREFIX).is_some_and(|at| label.len() - at >= TOKEN_LENGTH);
    let problem = if !(1..=MAX_LABEL_CHARS).contains(&label.chars().count()) {
        format!("a label has 1 to {MAX_LABEL_CHARS} characters")
    } else if label.contains(char::is_control) {
        "a label is one line, without control characters".to_owned()
    } else if holds_token {
        "a label must not hold a token".to_owned()
    } else {
        return Ok(label.to_owned());
    };
    Err(Error::Refused(problem))
}

async fn list(admin: Arc<AdminState>, _: ListTokens) -> Result<Vec<Token>> {
    admin.core.shared.store.tokens().await
}

async fn revoke(admin: Arc<AdminState>, RevokeToken { id }: RevokeToken) -> Result<Done> {
    admin.core.shared.store.revoke_token(id).await?;
    Ok(Done {})
}

async fn set_secret(admin: Arc<AdminState>, request: SetSecret) -> Result<Done> {
    admin.core.shared.store.set_credential(request).await?;
    Ok(Done {})
}

async fn secret_names(admin: Arc<AdminState>, request: ListSecrets) -> Result<Vec<String>> {
    admin.core.shared.store.credential_names(&request.service)
}

async fn delete_secret(admin: Arc<AdminState>, request: DeleteSecret) -> Result<Done> {
    admin.core.shared.store.delete_credential(request.service, request.name).await?;
    Ok(Done {})
}
