// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A service's OAuth sign-in, kept sealed among its secrets.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use house_model::{Auth, Kind, ProxySettings, Service};
use hub_api::{Error, Result};
use serde_json::json;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::transaction::Db;
use crate::{Keys, Store, files};

/// The purpose of the row that holds the sign-in. Its name is the issuer.
pub(crate) const SIGN_IN: &str = "oauth";
/// The purpose of a row that changes with each login and no refresh, and so restarts the service.
pub(crate) const LOGIN: &str = "login";

/// Starts the name of the file in which a refreshed sign-in waits for the database.
const WAITING_PREFIX: &str = "housekey.db-sign-in";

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
        let Some(stored) = self.stored_sign_in(slug)? else { return Ok(None) };
        Ok(Some(self.waiting_sign_in(slug, &stored).unwrap_or(stored)))
    }

    /// Replaces the sign-in of `service`, whose [lock](Self::lock_sign_in) the caller holds. The
    /// epoch advances, so that every process learns to mask the new tokens.
    ///
    /// A refresh has spent the stored token, so its result first goes to a sealed file beside the
    /// database. If the database is busy it waits there, and counts as saved.
    pub async fn save_sign_in(
        self: &Arc<Self>,
        service: Arc<Service>,
        issuer: String,
        sign_in: String,
        reason: SaveReason,
    ) -> Result<()> {
        let slug = service.slug.clone();
        let is_waiting = reason == SaveReason::Refresh && {
            let (store, slug, sign_in) = (self.clone(), slug.clone(), sign_in.clone());
            let writing = spawn_blocking(move || store.put_waiting_sign_in(&slug, &sign_in));
            matches!(writing.await, Ok(Ok(())))
        };
        let keys = self.keys.clone();
        match self.change(move |db| put(db, &keys, &service, &issuer, &sign_in, reason)).await {
            Err(error) if is_waiting && !matches!(error, Error::Refused(_)) => Ok(()),
            Err(error) if !is_waiting => Err(error),
            saved => {
                self.remove_waiting_sign_in(&slug);
                saved
            }
        }
    }

    /// Whether a refreshed sign-in may be waiting for [`settle_sign_in`](Self::settle_sign_in).
    pub fn has_waiting_sign_in(&self, slug: &str) -> bool {
        self.waiting_path(slug).exists()
    }

    /// Moves a sign-in that waits beside the database into it. After an error, try again later.
    pub async fn settle_sign_in(self: &Arc<Self>, service: Arc<Service>) -> Result<()> {
        let slug = service.slug.clone();
        let locked = self.lock_sign_in(&slug).await;
        let locked = Arc::new(locked.map_err(|error| Error::Store(error.to_string()))?);
        let stored = self.stored_sign_in(&slug)?;
        if let Some(sign_in) = stored.and_then(|stored| self.waiting_sign_in(&slug, &stored)) {
            // The write goes on if this future is dropped, so it holds the lock too.
            let (keys, locked) = (self.keys.clone(), locked.clone());
            let saving = self.change(move |db| {
                let issuer = db.secret_names(&service.slug, SIGN_IN)?.pop().unwrap_or_default();
                put(db, &keys, &service, &issuer, &sign_in, SaveReason::Refresh)?;
                Ok(locked)
            });
            match saving.await {
                Ok(_) => {}
                // The service has changed, and the sign-in is now its successor's to settle.
                Err(Error::Refused(_)) => return Ok(()),
                Err(error) => return Err(error),
            }
        }
        self.remove_waiting_sign_in(&slug);
        Ok(())
    }

    /// Deletes a service's sign-in, once no refresh is under way. Returns whether there was one.
    pub async fn delete_sign_in(self: &Arc<Self>, slug: String) -> Result<bool> {
        let locked = self.lock_sign_in(&slug).await;
        let _locked = locked.map_err(|error| Error::Store(error.to_string()))?;
        let name = slug.clone();
        let deleting = self.change(move |db| {
            delete_all(db, &slug, LOGIN)?;
            let was_there = delete_all(db, &slug, SIGN_IN)?;
            if was_there {
                db.record_change("logout", &json!({"service": slug}))?;
            }
            Ok(was_there)
        });
        deleting.await.inspect(|_| self.remove_waiting_sign_in(&name))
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

    fn stored_sign_in(&self, slug: &str) -> Result<Option<String>> {
        let rows = self.read(|db| db.secrets())?;
        let row = rows.iter().find(|row| row.service == slug && row.purpose == SIGN_IN);
        Ok(row.and_then(|row| row.open(&self.keys)))
    }

    fn waiting_path(&self, slug: &str) -> PathBuf {
        self.folder.join(format!("{WAITING_PREFIX}.{slug:.64}"))
    }

    /// It opens only beside the sign-in that it replaces, so a login or a wipe makes it void.
    fn waiting_sign_in(&self, slug: &str, stored: &str) -> Option<String> {
        let sealed = fs::read_to_string(self.waiting_path(slug)).ok()?;
        self.keys.unseal(&[slug, WAITING_PREFIX, stored], &sealed)
    }

    fn put_waiting_sign_in(&self, slug: &str, sign_in: &str) -> Result<()> {
        let stored = self.stored_sign_in(slug)?.ok_or_else(|| changed_meanwhile(slug))?;
        let sealed = self.keys.seal(&[slug, WAITING_PREFIX, &stored], sign_in)?;
        let draft = self.folder.join(format!("{WAITING_PREFIX}-draft.{slug:.64}"));
        let write = || {
            let mut file = files::private().create(true).truncate(true).open(&draft)?;
            file.write_all(sealed.as_bytes())?;
            file.sync_all()?;
            fs::rename(&draft, self.waiting_path(slug))
        };
        write().map_err(Error::file(&draft))
    }

    /// One that stays is void, since the database has moved on.
    fn remove_waiting_sign_in(&self, slug: &str) {
        let _ = fs::remove_file(self.waiting_path(slug));
    }
}

fn put(
    db: &Db<'_>,
    keys: &Keys,
    service: &Service,
    issuer: &str,
    sign_in: &str,
    reason: SaveReason,
) -> Result<()> {
    let slug = &service.slug;
    // An `apply` may have wiped the sign-in since it was read or begun, and that must stand.
    let current = db.service(slug)?.filter(|current| oauth_settings(current).is_some());
    let is_same = current.is_some_and(|current| !current.wipes_credentials_of(service));
    let was_there = delete_all(db, slug, SIGN_IN)?;
    if !is_same || reason == SaveReason::Refresh && !was_there {
        return Err(changed_meanwhile(slug));
    }
    db.put_secret(keys, [slug, SIGN_IN, issuer], sign_in)?;
    if reason == SaveReason::Login {
        db.put_secret(keys, [slug, LOGIN, LOGIN], "")?;
        db.record_change("login", &json!({"service": slug, "issuer": issuer}))?;
    }
    Ok(())
}

fn changed_meanwhile(slug: &str) -> Error {
    Error::Refused(format!("`{slug}` has been changed or deleted meanwhile"))
}

/// Returns whether there was a row.
fn delete_all(db: &Db<'_>, slug: &str, purpose: &str) -> Result<bool> {
    let names = db.secret_names(slug, purpose)?;
    for name in &names {
        db.delete_secret(slug, purpose, name)?;
    }
    Ok(!names.is_empty())
}
