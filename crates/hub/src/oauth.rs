// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `auth: oauth`: a service's sign-in, kept encrypted among its secrets.

use std::fs::TryLockError;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use house_model::{Auth, Kind, ProxySettings, Service};
use mcp_catalog::BoxFuture;
use mcp_client::oauth::{OAuth, Record, Store};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::admin::change_record;
use crate::hub::Shared;
use crate::kinds::Setup;
use crate::store::{Db, SealedSecret, files};
use crate::{Error, Result};

/// The purpose of the row that holds the [`Record`]. Its name is the issuer.
pub(crate) const RECORD: &str = "oauth";
/// The purpose of a row that changes with each login and no refresh, and so restarts the service.
pub(crate) const LOGIN: &str = "login";

/// Longer than another process's refresh can take.
const LOCK_WAIT: Duration = Duration::from_mins(1);
const LOCK_POLL: Duration = Duration::from_millis(20);

/// Why a record is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Login,
    Refresh,
}

#[derive(Clone)]
struct Stored {
    shared: Arc<Shared>,
    service: Arc<Service>,
    occasion: Occasion,
}

/// The service's settings, if it signs in with OAuth.
pub(crate) fn settings(service: &Service) -> Option<&ProxySettings> {
    match &service.kind {
        Kind::Proxy(proxy) if proxy.auth == Auth::Oauth => Some(proxy),
        _ => None,
    }
}

pub(crate) fn client(setup: &Setup, occasion: Occasion) -> OAuth {
    let hint = format!("the owner must log in with `housekey login {}`", setup.service.slug);
    OAuth::new("Housekey", Stored::new(setup, occasion)).with_hint(&hint)
}

/// The values to mask, of a row of [`RECORD`].
pub(crate) fn secrets_in(record: &str) -> Vec<String> {
    let record = serde_json::from_str::<Record>(record).ok();
    record.iter().flat_map(Record::secrets).map(str::to_owned).collect()
}

/// Deletes the sign-in, once no refresh is under way. Returns whether there was one.
pub(crate) async fn forget(setup: &Setup) -> Result<bool> {
    let stored = Stored::new(setup, Occasion::Login);
    let _turn = stored.lock().await.map_err(|error| Error::Store(error.to_string()))?;
    let delete = move |db: &Db<'_>| {
        let slug = &stored.service.slug;
        stored.delete(db, LOGIN)?;
        let was_there = stored.delete(db, RECORD)?;
        if was_there {
            db.insert_record(&change_record("logout", json!({"service": slug}).to_string()))?;
        }
        Ok(was_there)
    };
    setup.shared.store.change(delete).await
}

impl Stored {
    fn new(setup: &Setup, occasion: Occasion) -> Self {
        Self { shared: setup.shared.clone(), service: setup.service.clone(), occasion }
    }

    fn put(&self, db: &Db<'_>, record: &Record) -> Result<()> {
        let (slug, issuer, keys) = (&self.service.slug, record.issuer(), &self.shared.keys);
        // An `apply` may have wiped the sign-in since it was read or begun, and that must stand.
        let current = db.service(slug)?.filter(|current| settings(current).is_some());
        let is_same = current.is_some_and(|current| !current.wipes_credentials_of(&self.service));
        let was_there = self.delete(db, RECORD)?;
        if !is_same || self.occasion == Occasion::Refresh && !was_there {
            return Err(Error::Refused(format!("`{slug}` has been changed or deleted meanwhile")));
        }
        db.put_secret(&SealedSecret::new(
            keys,
            [slug, RECORD, issuer],
            &json!(record).to_string(),
        )?)?;
        if self.occasion == Occasion::Login {
            db.put_secret(&SealedSecret::new(keys, [slug, LOGIN, LOGIN], "")?)?;
            let shown = json!({"service": slug, "issuer": issuer});
            db.insert_record(&change_record("login", shown.to_string()))?;
        }
        Ok(())
    }

    /// Returns whether there was a row.
    fn delete(&self, db: &Db<'_>, purpose: &str) -> Result<bool> {
        let names = db.secret_names(&self.service.slug, purpose)?;
        for name in &names {
            db.delete_secret(&self.service.slug, purpose, name)?;
        }
        Ok(!names.is_empty())
    }
}

impl Store for Stored {
    /// One that this key does not open counts as none, so that a login replaces it.
    fn load(&self) -> BoxFuture<'_, io::Result<Option<Record>>> {
        Box::pin(async {
            let rows = self.shared.store.read(|db| db.secrets()).map_err(io::Error::other)?;
            let row =
                rows.iter().find(|row| row.service == self.service.slug && row.purpose == RECORD);
            let text = row.and_then(|row| row.open(&self.shared.keys));
            Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
        })
    }

    /// As a change, so that every process learns to mask the new tokens.
    fn save(&self, record: Record) -> BoxFuture<'_, io::Result<()>> {
        let stored = self.clone();
        let saving = self.shared.store.change(move |db| stored.put(db, &record));
        Box::pin(async { saving.await.map_err(io::Error::other) })
    }

    /// A lock on a file, which the system releases if its holder dies. The store's own would stop
    /// every other write for as long as the authorization server takes.
    fn lock(&self) -> BoxFuture<'_, io::Result<Box<dyn Send>>> {
        Box::pin(async {
            let name = format!("{}.{:.64}", files::LOCK_PREFIX, self.service.slug);
            let file =
                files::private().create(true).open(self.shared.config.data_dir.join(name))?;
            let deadline = Instant::now() + LOCK_WAIT;
            loop {
                match file.try_lock() {
                    Ok(()) => return Ok(Box::new(file) as Box<dyn Send>),
                    Err(TryLockError::Error(error)) => return Err(error),
                    Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                        sleep(LOCK_POLL).await
                    }
                    Err(TryLockError::WouldBlock) => {
                        return Err(io::Error::other("another process is holding it"));
                    }
                }
            }
        })
    }
}
