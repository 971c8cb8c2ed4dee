// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `auth: oauth`: lets mcp-client keep a service's sign-in in the hub's store.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use house_model::{Auth, Kind, OauthSettings, Service};
use hub_store::{SaveReason, Store, lock, oauth_settings};
use mcp_catalog::BoxFuture;
use mcp_client::internal::{Remedy, can_use, with_advice, with_scope_filter};
use mcp_client::oauth;
use mcp_client::oauth::{OAuth, Record};
use serde_json::json;
use tokio::task::JoinSet;

use crate::backend::Setup;

/// The pause before a store that was busy is tried again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// A scope with a word that starts so is asked for only if the owner has chosen it, or the server
/// offers no other.
const DANGEROUS_STEMS: [&str; 4] = ["admin", "delete", "destroy", "sudo"];

struct StoredSignIn {
    store: Arc<Store>,
    service: Arc<Service>,
    reason: SaveReason,
    /// At most one task, which ends with this value.
    settling: Mutex<JoinSet<()>>,
}

/// The OAuth client of a service. `reason` says why it will save a sign-in.
pub(crate) fn client(setup: &Setup, reason: SaveReason) -> OAuth {
    let stored = StoredSignIn {
        store: setup.shared.store.clone(),
        service: setup.service.clone(),
        reason,
        settling: Mutex::default(),
    };
    let client = OAuth::new("Housekey", stored).with_hint(&hint(&setup.service.slug));
    let client = with_advice(client, advice);
    let client = with_scope_filter(client, |scope| !is_dangerous(scope));
    match oauth_settings(&setup.service) {
        Some(proxy) => with_settings(client, &proxy.oauth),
        None => client,
    }
}

fn with_settings(mut client: OAuth, settings: &OauthSettings) -> OAuth {
    if let Some(scopes) = &settings.scopes {
        client = client.with_scopes(scopes);
    }
    if let Some(issuer) = &settings.issuer {
        client = client.with_issuer(issuer);
    }
    if settings.assume_pkce {
        client = client.with_pkce_assumed();
    }
    if settings.omit_resource {
        client = client.without_resource();
    }
    for (name, value) in &settings.authorize_params {
        client = client.with_parameter(name, value);
    }
    client
}

/// Of a scope that is a URL, only the last part says what it allows.
pub(crate) fn is_dangerous(scope: &str) -> bool {
    let name = if scope.contains("://") { scope.rsplit('/').next() } else { None };
    let mut words = house_model::credentials::words(name.unwrap_or(scope));
    words.any(|word| DANGEROUS_STEMS.iter().any(|stem| word.starts_with(stem)))
}

fn hint(slug: &str) -> String {
    format!("the owner must log in with `housekey login {slug}`")
}

/// Names the key of the file that mends a failure.
fn advice(remedy: Remedy<'_>) -> Option<String> {
    let advice = match remedy {
        Remedy::Scopes => "list the scopes to ask for in the service's `oauth.scopes`",
        Remedy::Client => {
            "a client's id goes in `oauth.client_id`, and its secret in `HOUSEKEY_CLIENT_SECRET`"
        }
        Remedy::SignOut => "if you trust the move, run `housekey logout` first",
        Remedy::Redirect => {
            "if the issuer refuses the redirect, set `oauth.redirect_uri` to one that it takes"
        }
        Remedy::Issuer(issuer) => {
            return Some(format!("if you trust that, set `oauth.issuer: '{issuer}'`"));
        }
        Remedy::AssumePkce => "if it does, as Entra and Cognito do, set `oauth.assume_pkce: true`",
        Remedy::OmitResource => "to send no `resource`, set `oauth.omit_resource: true`",
        _ => return None,
    };
    Some(advice.to_owned())
}

/// A service's sign-in, if it has one.
pub(crate) fn stored(store: &Store, slug: &str) -> hub_api::Result<Option<Record>> {
    Ok(store.sign_in(slug)?.and_then(|text| serde_json::from_str(&text).ok()))
}

/// For `status`: some servers list their tools to anyone, and want a token only for a call.
pub(super) fn missing_login(setup: &Setup) -> Option<String> {
    oauth_settings(&setup.service)?;
    let slug = &setup.service.slug;
    let problem = match stored(&setup.shared.store, slug).ok()? {
        None => "not signed in",
        Some(record) if can_use(&client(setup, SaveReason::Refresh), &record) => return None,
        Some(_) => "the sign-in has expired or has more scopes than are now chosen",
    };
    Some(format!("{problem}, so calls may fail; {}", hint(slug)))
}

/// How to log in, if `error` shows that a proxy with no `auth: oauth` needs it.
pub(super) fn missing_auth(service: &Service, error: &mcp_client::Error) -> Option<String> {
    let Kind::Proxy(proxy) = &service.kind else { return None };
    let offers_oauth = error.challenge().is_some_and(|said| said.resource_metadata.is_some());
    (proxy.auth != Auth::Oauth && offers_oauth && error.status() == Some(401))
        .then(|| format!("it offers OAuth: with `auth: oauth` set, {}", hint(&service.slug)))
}

/// The values to mask, of a stored sign-in.
pub(crate) fn secrets_in(sign_in: &str) -> Vec<String> {
    let record = serde_json::from_str::<Record>(sign_in).ok();
    record.iter().flat_map(Record::secrets).map(str::to_owned).collect()
}

impl StoredSignIn {
    /// Moves tokens that wait beside the store into it, from where every process masks them.
    fn settle_in_background(&self) {
        let mut settling = lock(&self.settling);
        settling.try_join_next();
        if settling.is_empty() && self.store.has_waiting_sign_in(&self.service.slug) {
            let (store, service) = (self.store.clone(), self.service.clone());
            settling.spawn(async move {
                while store.settle_sign_in(service.clone()).await.is_err() {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            });
        }
    }
}

impl oauth::Store for StoredSignIn {
    fn load(&self) -> BoxFuture<'_, io::Result<Option<Record>>> {
        Box::pin(async {
            self.settle_in_background();
            stored(&self.store, &self.service.slug).map_err(io::Error::other)
        })
    }

    fn save(&self, record: Record) -> BoxFuture<'_, io::Result<()>> {
        let (issuer, text) = (record.issuer().to_owned(), json!(record).to_string());
        let saving = self.store.save_sign_in(self.service.clone(), issuer, text, self.reason);
        Box::pin(async {
            saving.await.map_err(io::Error::other)?;
            self.settle_in_background();
            Ok(())
        })
    }

    fn lock(&self) -> BoxFuture<'_, io::Result<Box<dyn Send>>> {
        Box::pin(async {
            let file = self.store.lock_sign_in(&self.service.slug).await?;
            Ok(Box::new(file) as Box<dyn Send>)
        })
    }
}
