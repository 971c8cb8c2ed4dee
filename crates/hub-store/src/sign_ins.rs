// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service's OAuth sign-in, kept sealed among its secrets.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use house_model::{Auth, Kind, ProxySettings, Service};
use hub_api::{Error, Result};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::transaction::Db;
use crate::{Store, files};

/// The purpose of the row that holds the sign-in. Its name is the issuer.
pub(crate) const SIGN_IN: &str = "oauth";
/// The purpose of a row that changes with each login and no refresh, and so restarts the service.
pub(crate) const LOGIN: &str = "login";

/// Longer than another process's refresh can take.
const LOCK_WAIT: Duration = Duration::from_mins(1);
const LOCK_POLL: Duration = Duration::from_millis(20);

/// Why a sign-in is saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveReason {
    /// The owner has logged in.
    Login,
    /// Its tokens were refreshed.
    Refresh,
}

/// The service's settings, if it signs in with OAuth.
pub fn oauth_settings(service: &Service) -> Option<&ProxySettings> {
    match &service.kind {
        Kind::Proxy(proxy) if proxy.auth == Auth::Oauth => Some(proxy),
        _ => None,
    }
}

impl Store {
    /// A service's sign-in. One that this key does not open counts as none, so that a login
    /// replaces it.
    pub fn sign_in(&self, slug: &str) -> Result<Option<String>> {
        let rows = self.read(|db| db.secrets())?;
        let row = rows.iter().find(|row| row.service == slug && row.purpose == SIGN_IN);
        Ok(row.and_then(|row| row.open(&self.keys)))
    }

    /// Replaces the sign-in of `service`. The epoch advances, so that every process learns to mask
    /// the new tokens.
    pub async fn save_sign_in(
        self: &Arc<Self>,
        service: Arc<Service>,
        issuer: String,
        sign_in: String,
        reason: SaveReason,
    ) -> Result<()> {
        let keys = self.keys.clone();
        self.change(move |db| {
            let slug = &service.slug;
            // An `apply` may have wiped the sign-in since it was read or begun, and that must stand.
            let current = db.service(slug)?.filter(|current| oauth_settings(current).is_some());
            let is_same = current.is_some_and(|current| !current.wipes_credentials_of(&service));
            let was_there = delete_all(db, slug, SIGN_IN)?;
            if !is_same || reason == SaveReason::Refresh && !was_there {
                return Err(Error::Refused(format!(
                    "`{slug}` has been changed or deleted meanwhile"
                )));
            }
            db.put_secret(&keys, [slug, SIGN_IN, &issuer], &sign_in)?;
            if reason == SaveReason::Login {
                db.put_secret(&keys, [slug, LOGIN, LOGIN], "")?;
                db.record_change("login", &json!({"service": slug, "issuer": issuer}))?;
            }
            Ok(())
        })
        .await
    }

    /// Deletes a service's sign-in, once no refresh is under way. Returns whether there was one.
    pub async fn delete_sign_in(self: &Arc<Self>, slug: String) -> Result<bool> {
        let locked = self.lock_sign_in(&slug).await;
        let _locked = locked.map_err(|error| Error::Store(error.to_string()))?;
        self.change(move |db| {
            delete_all(db, &slug, LOGIN)?;
            let was_there = delete_all(db, &slug, SIGN_IN)?;
            if was_there {
                db.record_change("logout", &json!({"service": slug}))?;
            }
            Ok(was_there)
        })
        .await
    }

    /// Keeps other processes from refreshing a service's sign-in until the file is dropped.
    ///
    /// The system releases a file's lock if its holder dies. The database's own lock would stop
    /// every other write for as long as the authorization server takes.
    pub async fn lock_sign_in(&self, slug: &str) -> io::Result<File> {
        let name = format!("{}.{slug:.64}", files::LOCK_PREFIX);
        let file = files::private().create(true).open(self.folder.join(name))?;
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    sleep(LOCK_POLL).await
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(io::Error::other("another process is holding it"));
                }
            }
        }
    }
}

/// Returns whether there was a row.
fn delete_all(db: &Db<'_>, slug: &str, purpose: &str) -> Result<bool> {
    let names = db.secret_names(slug, purpose)?;
    for name in &names {
        db.delete_secret(slug, purpose, name)?;
    }
    Ok(!names.is_empty())
}
