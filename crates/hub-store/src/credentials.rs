// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service's stored credentials: written by the owner, read only by the service's own kind.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use house_model::{Kind, Service};
use hub_api::request::{Secret, SetSecret};
use hub_api::{Error, Result};
use serde_json::json;
use url::Url;

use crate::Store;
use crate::secrets::SealedSecret;
use crate::transaction::Db;

/// The purpose of what `secret set` stores. Changing one restarts the service.
pub(crate) const CREDENTIAL: &str = "credential";
/// The purpose of a row whose name is the origin that early credentials were meant for.
const ORIGIN: &str = "origin";

const MAX_BYTES: usize = 64 << 10;

/// Headers for a `proxy`, variables for a `stdio` or `process` service, `token` and codes for a `house`.
#[derive(Clone, Default)]
pub struct Credentials(pub BTreeMap<String, String>);

/// The sealed secrets that a service is started with. When they differ, it must start again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServiceSecrets(pub(crate) Vec<SealedSecret>);

impl Store {
    /// Opens a service's credentials. The error is the name of one that this key does not open.
    pub fn open_credentials(&self, secrets: &ServiceSecrets) -> Result<Credentials, String> {
        let mut credentials = Credentials::default();
        for secret in secrets.0.iter().filter(|secret| secret.purpose == CREDENTIAL) {
            let value = secret.open(&self.keys).ok_or_else(|| secret.name.clone())?;
            credentials.0.insert(secret.name.clone(), value);
        }
        Ok(credentials)
    }

    /// The owner stores a credential. Its service must exist, unless the request says `early`.
    pub async fn set_credential(self: &Arc<Self>, request: SetSecret) -> Result<()> {
        let SetSecret { service: slug, name, value: Secret(value), early, origin } = request;
        let keys = self.keys.clone();
        self.change(move |db| {
            let service = db.service(&slug)?;
            if service.is_none() {
                if !early || authority::check_service_slug(&slug).is_err() {
                    return Err(Error::missing("service", &slug));
                }
                if let Some(url) = &origin {
                    let not_a_url = || Error::Refused("`origin` is not a URL".into());
                    db.put_secret(
                        &keys,
                        [&slug, ORIGIN, &origin_of(url).ok_or_else(not_a_url)?],
                        "",
                    )?;
                }
            }
            check(service.as_ref().map(|service| &service.kind), &name, &value)?;
            db.put_secret(&keys, [&slug, CREDENTIAL, &name], &value)?;
            db.record_change("secret_set", &json!({"service": slug, "name": name}))
        })
        .await
    }

    /// The names of a service's credentials.
    pub fn credential_names(&self, service: &str) -> Result<Vec<String>> {
        self.read(|db| db.secret_names(service, CREDENTIAL))
    }

    /// The owner removes a credential.
    pub async fn delete_credential(self: &Arc<Self>, service: String, name: String) -> Result<()> {
        self.change(move |db| {
            if !db.delete_secret(&service, CREDENTIAL, &name)? {
                return Err(Error::missing("secret", &name));
            }
            db.record_change("secret_delete", &json!({"service": service, "name": name}))
        })
        .await
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Checks that a service of this kind, if the kind is known, could be given this credential.
fn check(kind: Option<&Kind>, name: &str, value: &str) -> Result<()> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let problem = match kind {
        _ if name.is_empty() || name.len() > 128 || !name.chars().all(is_name) => {
            "a secret's name has up to 128 letters, digits, `_`, `-` and `.`"
        }
        _ if value.is_empty() => "the secret is empty",
        _ if value.len() > MAX_BYTES => "the secret is longer than 64 KiB",
        _ if value.contains('\0') => "a secret cannot hold NUL",
        Some(Kind::Tunnel) => "a tunnel takes no secrets: it signs in with a token of its own",
        Some(Kind::House(_)) if house_tools::House::can_have_code(name) => {
            if !value.contains(char::is_control) {
                return Ok(());
            }
            "a code must be one line"
        }
        Some(Kind::House(_)) if name != "token" => {
            "a house's secret is named `token`, or after a lock or an alarm, as in `lock.front_door`"
        }
        Some(Kind::Proxy(_) | Kind::House(_)) if value.contains(char::is_control) => {
            "the secret is sent as a header, so it must be one line"
        }
        _ => return Ok(()),
    };
    Err(Error::Refused(problem.to_owned()))
}

/// Wipes what was stored ahead of a new service if it was meant for another origin.
pub(crate) fn wipe_if_meant_for_another_origin(db: &Db<'_>, service: &Service) -> Result<()> {
    let origin = match &service.kind {
        Kind::Proxy(proxy) => origin_of(&proxy.endpoint),
        Kind::House(house) => origin_of(&house.url),
        _ => None,
    };
    for meant_for in db.secret_names(&service.slug, ORIGIN)? {
        if Some(&meant_for) != origin.as_ref() {
            return db.delete_secrets(&service.slug);
        }
    }
    Ok(())
}

fn origin_of(url: &str) -> Option<String> {
    Some(Url::parse(url).ok()?.origin().ascii_serialization())
}
