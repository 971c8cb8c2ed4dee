// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Everything that a decision reads, taken from the store in one transaction.

use std::collections::HashMap;

use house_model::Account;
use hub_api::{LearnedRule, Result, Token};

use crate::credentials::CREDENTIAL;
use crate::sign_ins::{LOGIN, SIGN_IN};
use crate::{ServiceSecrets, Store, StoredService, schema};

/// What the store holds at one epoch.
#[expect(missing_debug_implementations, reason = "it holds opened secrets")]
pub struct Contents {
    /// That epoch.
    pub epoch: i64,
    /// The services, each with the secrets that it is started with.
    pub services: Vec<(StoredService, ServiceSecrets)>,
    /// The accounts, by slug.
    pub accounts: HashMap<String, Account>,
    /// The tokens, by hash. Some may have expired.
    pub tokens: HashMap<String, Token>,
    /// The learned rules that have not expired.
    pub rules: Vec<LearnedRule>,
    /// Every secret that this key opens, so that it can be masked.
    pub secrets: Vec<OpenedSecret>,
}

/// A stored secret, opened.
#[expect(missing_debug_implementations, reason = "it is a secret")]
pub struct OpenedSecret {
    /// The service that it is stored for.
    pub service: String,
    /// Its name. A sign-in is named after its issuer.
    pub name: String,
    /// Whether the value is an OAuth sign-in, which holds several secrets.
    pub is_sign_in: bool,
    /// The secret.
    pub value: String,
}

impl Store {
    /// Reads the contents. It fails if a later release has upgraded the store meanwhile, or if its
    /// files have been replaced.
    pub fn contents(&self) -> Result<Contents> {
        self.check_files()?;
        self.read(|db| {
            schema::version(db.connection)?;
            let mut opened = Vec::new();
            let mut by_service = HashMap::<String, ServiceSecrets>::new();
            for secret in db.secrets()? {
                if let Some(value) = secret.open(&self.keys) {
                    let (service, name) = (secret.service.clone(), secret.name.clone());
                    opened.push(OpenedSecret {
                        service,
                        name,
                        is_sign_in: secret.purpose == SIGN_IN,
                        value,
                    });
                }
                if [CREDENTIAL, LOGIN].contains(&secret.purpose.as_str()) {
                    by_service.entry(secret.service.clone()).or_default().0.push(secret);
                }
            }
            let mut services = Vec::new();
            for service in db.services()? {
                let secrets = by_service.remove(&service.slug).unwrap_or_default();
                services.push((service, secrets));
            }
            Ok(Contents {
                epoch: db.epoch()?,
                services,
                accounts: db.accounts()?,
                tokens: db.tokens()?.into_iter().collect(),
                rules: db.rules()?,
                secrets: opened,
            })
        })
    }
}
