// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What is kept between runs, and where.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use mcp_catalog::BoxFuture;
use serde::{Deserialize, Serialize};

use super::guard::Network;
use super::registration::Registration;
use super::token::Tokens;
use crate::lock;

/// Keeps the [`Record`] of one user at one server. It holds credentials, so keep it private.
pub trait Store: Send + Sync + 'static {
    /// The record that was saved last, by any process.
    fn load(&self) -> BoxFuture<'_, io::Result<Option<Record>>>;

    /// Replaces the record, durably: the refresh token in the old one may no longer work.
    fn save(&self, record: Record) -> BoxFuture<'_, io::Result<()>>;

    /// Keeps all other users of this record waiting here until the value is dropped.
    ///
    /// Each refresh, with its load and its save, happens under it. Without that, two processes could spend one
    /// refresh token, and an authorization server that sees it twice revokes the sign-in.
    fn lock(&self) -> BoxFuture<'_, io::Result<Box<dyn Send>>>;
}

/// A sign-in: its issuer, the client's registration there, and the tokens. Serialise it to store it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The only origin that the access token is sent to.
    pub(super) server: String,
    pub(super) network: Network,
    pub(super) resource: String,
    /// Whether requests for a token leave `resource` out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) omits_resource: bool,
    pub(super) issuer: String,
    /// The issuer that the metadata was fetched for, if that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) fetched_for: Option<String>,
    pub(super) token_endpoint: String,
    pub(super) client: Registration,
    /// Those asked for, and those that the server has since said are missing.
    pub(super) scopes: BTreeSet<String>,
    pub(super) tokens: Option<Tokens>,
}

/// A [`Store`] that lasts as long as the process. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    record: Arc<Mutex<Option<Record>>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl Record {
    /// The authorization server that everything here belongs to.
    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    /// The issuer that the metadata was fetched for.
    pub(super) fn source(&self) -> &str {
        self.fetched_for.as_deref().unwrap_or(&self.issuer)
    }

    /// The tokens and the client's secret, for a host that keeps them out of its logs.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let tokens =
            self.tokens.iter().flat_map(|tokens| [Some(&tokens.access), tokens.refresh.as_ref()]);
        tokens.chain([self.client.secret.as_ref()]).flatten().map(String::as_str)
    }
}

impl Store for MemoryStore {
    fn load(&self) -> BoxFuture<'_, io::Result<Option<Record>>> {
        Box::pin(async { Ok(lock(&self.record).clone()) })
    }

    fn save(&self, record: Record) -> BoxFuture<'_, io::Result<()>> {
        Box::pin(async {
            *lock(&self.record) = Some(record);
            Ok(())
        })
    }

    fn lock(&self) -> BoxFuture<'_, io::Result<Box<dyn Send>>> {
        Box::pin(async { Ok(Box::new(self.turn.clone().lock_owned().await) as Box<dyn Send>) })
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Record").field("issuer", &self.issuer).finish_non_exhaustive()
    }
}
