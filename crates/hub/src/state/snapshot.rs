// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Everything that a decision reads, as of one epoch of the store.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use authority::Grant;
use house_model::{Account, Kind};
use hub_api::{Error, LearnedRule, Result, Token};
use hub_store::{OpenedSecret, Store};
use mcp_catalog::ToolList;

use super::{KnownToken, Offer, Service};
use crate::backends::Builder;
use crate::backends::mcp::oauth;
use crate::base::{Caller, Clock, KnownSecret, KnownSecrets, Shared, names, network};

/// Variables that settings refer to for other reasons than secrecy.
const PLAIN_VARIABLES: [&str; 7] = ["HOME", "LANG", "PATH", "PWD", "TMPDIR", "TZ", "USER"];

/// It never changes. Take a new one from [`LiveState`](super::LiveState) for each request.
#[derive(Debug, Default)]
pub(crate) struct Snapshot {
    pub(crate) epoch: i64,
    pub(crate) services: BTreeMap<String, Arc<Service>>,
    /// A call looks here several times, and comparing a few short names costs less than hashing one.
    accounts: BTreeMap<String, Account>,
    /// The services with long slugs, by what their short names start with.
    by_short_prefix: HashMap<String, Arc<Service>>,
    /// By hash.
    tokens: BTreeMap<String, Arc<KnownToken>>,
    /// By account, then service.
    rules: HashMap<String, HashMap<String, Vec<LearnedRule>>>,
    /// Every credential that this process knows, to mask.
    pub(crate) secrets: Arc<KnownSecrets>,
    /// What tokens and rules expire by.
    pub(crate) clock: Clock,
    pub(crate) lists: Mutex<HashMap<ListKey, CachedList>>,
}

/// An account, and the service that it sees alone.
type ListKey = (Arc<str>, Option<Arc<str>>);

/// A list, and the offers that it was made from.
#[derive(Debug)]
pub(crate) struct CachedList {
    pub(crate) offers: Vec<Arc<Offer>>,
    pub(crate) list: ToolList,
}

impl Snapshot {
    pub(crate) fn load(
        shared: &Arc<Shared>,
        builder: &Arc<Builder>,
        previous: &Self,
    ) -> Result<Self> {
        let contents = shared.store.contents()?;
        let mut next = Self {
            epoch: contents.epoch,
            accounts: contents.accounts.into_iter().collect(),
            clock: shared.config.clock.clone(),
            ..Self::default()
        };
        for (hash, token) in contents.tokens {
            let known = Arc::new(KnownToken::new(&hash, token));
            next.tokens.insert(hash, known);
        }
        for rule in contents.rules {
            let of_account = next.rules.entry(rule.account.clone()).or_default();
            of_account.entry(rule.service.clone()).or_default().push(rule);
        }

        // No service has the hub's own slug, so none can reveal the key.
        let (key, slug) = (shared.store.keys().text().to_owned(), "housekey".to_owned());
        let mut known = vec![KnownSecret::new(key, "the hub's key".to_owned(), Some(slug))];
        known.extend(network::proxy_passwords());
        for OpenedSecret { service, name, is_sign_in, value } in contents.secrets {
            if KnownSecrets::is_guessable_code(&name, &value) {
                continue;
            }
            let (values, description) = if is_sign_in {
                (oauth::secrets_in(&value), format!("a token of the sign-in to `{service}`"))
            } else {
                (vec![value], format!("the secret `{name}` of `{service}`"))
            };
            known.extend(
                values.into_iter().map(|value| {
                    KnownSecret::new(value, description.clone(), Some(service.clone()))
                }),
            );
        }
        let mut variables = BTreeSet::new();
        for (stored, secrets) in contents.services {
            variables.extend(house_tools::env::names(&stored.definition).map(str::to_owned));
            let slug = stored.slug.clone();
            let service =
                Service::load(stored, secrets, previous.services.get(&slug), shared, builder)?;
            let prefix = names::short_prefix(&slug);
            if prefix != slug {
                next.by_short_prefix.insert(prefix.into_owned(), service.clone());
            }
            next.services.insert(slug, service);
        }
        for name in variables.iter().filter(|name| !PLAIN_VARIABLES.contains(&name.as_str())) {
            if let Ok(value) = std::env::var(name) {
                known.push(KnownSecret::new(
                    value,
                    format!("the value of the variable `{name}`"),
                    None,
                ));
            }
        }

        let token_ids =
            next.tokens.iter().map(|(hash, token)| (hash.clone(), token.id.to_string()));
        let revealing = next.services.iter().filter(|(_, service)| service.declared.reveal_secrets);
        next.secrets = Arc::new(KnownSecrets::new(
            known,
            token_ids.collect(),
            revealing.map(|(slug, _)| slug),
        ));
        shared.set_secrets(next.secrets.clone());
        let kinds = next.services.values().map(|service| &service.declared.kind);
        shared.changeable.set(kinds.flat_map(Kind::sandbox_writes).collect());
        Ok(next)
    }

    /// Whether anybody may be shown other tools, prompts or resources than under `previous`.
    pub(super) fn may_change_lists(&self, previous: &Self) -> bool {
        // The process that a tunnel is connected to stores its tools, and only advances the epoch.
        let may_differ = |(slug, service): (&String, &Arc<Service>)| {
            service.declared.kind == Kind::Tunnel
                || previous.services.get(slug).is_none_or(|old| !Arc::ptr_eq(old, service))
        };
        // The description of `run` lists an account's rules.
        self.accounts != previous.accounts
            || self.rules != previous.rules
            || self.services.len() != previous.services.len()
            || self.services.iter().any(may_differ)
    }

    /// Every account, sorted.
    pub(crate) fn account_slugs(&self) -> impl Iterator<Item = &str> {
        self.accounts.keys().map(String::as_str)
    }

    /// The error names the nearest account, so it is for the owner's eyes.
    pub(crate) fn require_account(&self, slug: &str) -> Result<()> {
        if self.accounts.contains_key(slug) {
            return Ok(());
        }
        let advice = "declare it under `service_accounts` and run `housekey apply`";
        Err(Error::unknown("account", slug, self.account_slugs(), Some(advice)))
    }

    /// The error names the nearest service, so it is for the owner's eyes.
    pub(crate) fn require_known_service(&self, slug: &str) -> Result<()> {
        if self.services.contains_key(slug) {
            return Ok(());
        }
        let known = self.services.keys().map(String::as_str);
        Err(Error::unknown("service", slug, known, Some("`housekey status` lists them")))
    }

    /// The token with this hash, unless it was revoked or has expired.
    pub(crate) fn token(&self, hash: &str) -> Option<&Token> {
        Some(&self.valid_token(hash)?.about)
    }

    /// The same, for a token that somebody presents. It notes the use in `store`.
    pub(crate) fn use_token(&self, hash: &str, store: &Arc<Store>) -> Option<&Arc<KnownToken>> {
        let (known, now) = (self.valid_token(hash)?, self.clock.now());
        if known.claim_note(now) {
            store.note_token_use(known.id.clone(), now);
        }
        Some(known)
    }

    /// The service that `caller` would reach under the tool or prompt name `name`.
    pub(crate) fn service_of(&self, caller: &Caller, name: &str) -> Option<&Arc<Service>> {
        let service = if let Some(only) = &caller.service {
            self.services.get(&**only)
        } else {
            let (prefix, _) = name.split_once('_')?;
            self.services.get(prefix).or_else(|| self.by_short_prefix.get(prefix))
        };
        service.filter(|service| !service.is_native() || caller.hook.is_some())
    }

    /// What `caller` holds on a service.
    pub(crate) fn grants(&self, caller: &Caller, service: &str) -> &[Grant] {
        self.account(caller).map_or(&[], |account| account.grants_on(service))
    }

    /// The unarchived services at the caller's endpoint on which it holds anything.
    pub(crate) fn held_services(
        &self,
        caller: &Caller,
    ) -> impl Iterator<Item = (&Arc<Service>, &[Grant])> {
        let grants = self.account(caller).into_iter().flat_map(|account| &account.grants);
        grants
            .filter(|(slug, _)| caller.service.as_deref().is_none_or(|only| only == *slug))
            .filter_map(|(slug, grants)| Some((self.services.get(slug)?, grants.as_slice())))
            .filter(|(service, _)| !service.declared.archived)
    }

    /// Each account that holds anything on a service, and what.
    pub(crate) fn holders<'a>(
        &'a self,
        service: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a [Grant])> {
        let all = self.accounts.iter().map(|(slug, account)| (&**slug, account.grants_on(service)));
        all.filter(|(_, grants)| !grants.is_empty())
    }

    /// Some may have expired since the snapshot was taken.
    pub(crate) fn rules(&self, account: &str, service: &str) -> &[LearnedRule] {
        self.rules.get(account).and_then(|rules| rules.get(service)).map_or(&[], Vec::as_slice)
    }

    fn valid_token(&self, hash: &str) -> Option<&Arc<KnownToken>> {
        self.tokens.get(hash).filter(|known| self.clock.is_before(known.about.expires_at))
    }

    fn account(&self, caller: &Caller) -> Option<&Account> {
        let is_signed_in = caller.token.as_deref().is_none_or(|hash| self.token(hash).is_some());
        self.accounts.get(&*caller.account).filter(|_| is_signed_in)
    }
}
