// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tokens, which let callers in, and secrets, which let the hub into its services.

use std::sync::Arc;
use std::time::Duration;

use house_model::Kind;
use hub_api::request::{
    DeleteSecret, Done, IssueToken, ListSecrets, ListTokens, RevokeToken, Secret, SetSecret,
};
use hub_api::{IssuedTokenFields, TokenFields};
use serde_json::json;

use super::catalog::AdminTool;
use super::change_record;
use crate::hub::Core;
use crate::secrets::{self, CREDENTIAL};
use crate::store::{Db, SealedSecret};
use crate::{Error, IssuedToken, Result, Time, Token, keys, tokens};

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
    let IssueToken { account, service, owner, days } = request;
    if [account.is_some(), service.is_some(), owner].into_iter().filter(|is| *is).count() != 1 {
        return Err(Error::Refused(
            "a token is for one of `account`, `service` and `owner`".into(),
        ));
    }
    if let Some(account) = &account {
        core.snapshot()?.require_account(account)?;
    }
    let days = days.or(account.as_ref().map(|_| ACCOUNT_TOKEN_DAYS)).filter(|days| *days > 0);
    let created_at = Time::now();
    let expires_at = days.map(|days| created_at.plus(Duration::from_hours(24 * u64::from(days))));
    let token = Token::from(TokenFields {
        id: keys::random_id()?,
        account,
        service,
        owner,
        created_at,
        expires_at,
    });
    let issued = IssuedToken::from(IssuedTokenFields {
        id: token.id.clone(),
        token: tokens::generate()?,
        expires_at,
    });
    let hash = tokens::hash(&issued.token);
    let insert = move |db: &Db<'_>| {
        if let Some(slug) = &token.service {
            let service = db.service(slug)?.ok_or_else(|| Error::missing("service", slug))?;
            if service.kind != Kind::Tunnel {
                return Err(Error::Refused(format!(
                    "`{slug}` is not a tunnel, so it needs no token"
                )));
            }
        }
        db.insert_token(&token, &hash)?;
        db.insert_record(&change_record("token_issue", json!(token).to_string()))
    };
    core.shared.store.change(insert).await?;
    Ok(issued)
}

async fn list(core: Arc<Core>, _: ListTokens) -> Result<Vec<Token>> {
    Ok(core
        .shared
        .store
        .scan(|db| db.tokens())
        .await?
        .into_iter()
        .map(|(_, token)| token)
        .collect())
}

async fn revoke(core: Arc<Core>, RevokeToken { id }: RevokeToken) -> Result<Done> {
    let delete = move |db: &Db<'_>| {
        // Somebody who has found a leaked token has the token, not its id.
        let hash = tokens::hash(&id);
        let found =
            db.tokens()?.into_iter().find(|(known, token)| token.id == id || *known == hash);
        let shown = if id.starts_with(tokens::PREFIX) { authority::MASKED } else { &id };
        let (_, token) = found.ok_or_else(|| Error::missing("token", shown))?;
        db.delete_token(&token.id)?;
        db.insert_record(&change_record("token_revoke", json!(token).to_string())).map(drop)
    };
    core.shared.store.change(delete).await?;
    Ok(Done {})
}

async fn set_secret(core: Arc<Core>, request: SetSecret) -> Result<Done> {
    let SetSecret { service: slug, name, value: Secret(value), early, origin } = request;
    let shared = core.shared.clone();
    let set = move |db: &Db<'_>| {
        let service = db.service(&slug)?;
        if service.is_none() {
            if !early || authority::check_service_slug(&slug).is_err() {
                return Err(Error::missing("service", &slug));
            }
            origin
                .iter()
                .try_for_each(|url| secrets::bind_to_origin(db, &shared.keys, &slug, url))?;
        }
        secrets::check(service.as_ref().map(|service| &service.kind), &name, &value)?;
        db.put_secret(&SealedSecret::new(&shared.keys, [&slug, CREDENTIAL, &name], &value)?)?;
        let shown = json!({"service": slug, "name": name});
        db.insert_record(&change_record("secret_set", shown.to_string())).map(drop)
    };
    core.shared.store.change(set).await?;
    Ok(Done {})
}

async fn secret_names(
    core: Arc<Core>,
    ListSecrets { service }: ListSecrets,
) -> Result<Vec<String>> {
    core.shared.store.read(|db| db.secret_names(&service, CREDENTIAL))
}

async fn delete_secret(
    core: Arc<Core>,
    DeleteSecret { service, name }: DeleteSecret,
) -> Result<Done> {
    let delete = move |db: &Db<'_>| {
        if !db.delete_secret(&service, CREDENTIAL, &name)? {
            return Err(Error::missing("secret", &name));
        }
        let shown = json!({"service": service, "name": name});
        db.insert_record(&change_record("secret_delete", shown.to_string())).map(drop)
    };
    core.shared.store.change(delete).await?;
    Ok(Done {})
}
