// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tools that agents have asked for. A proposal has no command, and no catalog lists it.

use std::sync::Arc;

use house_model::{Kind, ProcessSettings, Service};
use hub_api::request::DismissProposal;
use hub_api::{Error, Result, Time};
use rusqlite::params;

use crate::Store;
use crate::transaction::{Db, time};

/// A [`Proposal`](hub_api::Proposal) as it is stored, without what is derived.
#[derive(Debug)]
pub struct StoredProposal {
    /// Who asked.
    pub account: String,
    /// The service that would offer the tool.
    pub service: String,
    /// The tool's name, as [`proposed_name`] gives it.
    pub name: String,
    /// Why, in the agent's words.
    pub reason: String,
    /// When it was first asked for.
    pub created_at: Time,
}

/// An agent's words as a name that a tool can have: "Restart Plex!" is `restart_plex`.
pub fn proposed_name(words: &str) -> String {
    let parts = words.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

impl Store {
    /// Every proposal.
    pub async fn proposals(self: &Arc<Self>) -> Result<Vec<StoredProposal>> {
        self.scan(|db| db.proposals(None)).await
    }

    /// Stores a proposal for the service with these `settings`. Returns false if the account has
    /// `limit` others already.
    ///
    /// If the tool exists, nothing is stored but the answer is the same, so that it reveals no tool
    /// that is not granted.
    pub async fn propose(
        self: &Arc<Self>,
        proposal: StoredProposal,
        settings: &ProcessSettings,
        limit: u32,
    ) -> Result<bool> {
        let exists = has_tool(settings, &proposal.name);
        self.write(move |db| {
            let has_room = db.count_other_proposals(&proposal)? < limit;
            if has_room && !exists {
                db.put_proposal(&proposal)?;
            }
            Ok(has_room)
        })
        .await
    }

    /// The owner drops one account's proposal, or every account's of that name.
    pub async fn dismiss_proposal(self: &Arc<Self>, request: DismissProposal) -> Result<()> {
        self.write(move |db| {
            let DismissProposal { service, name, account } = &request;
            if !db.delete_proposals(service, &proposed_name(name), account.as_deref())? {
                let whose = account.as_ref().map(|it| format!(" from `{it}`")).unwrap_or_default();
                return Err(Error::Refused(format!("{}{whose}", Error::missing("proposal", name))));
            }
            db.record_change("proposal_dismiss", &request)
        })
        .await
    }
}

/// Drops the proposals that `service` now has a tool for.
pub(crate) fn drop_fulfilled(db: &Db<'_>, service: &Service) -> Result<()> {
    let Kind::Process(settings) = &service.kind else { return Ok(()) };
    for proposal in db.proposals(Some(&service.slug))? {
        if has_tool(settings, &proposal.name) {
            db.delete_proposals(&service.slug, &proposal.name, None)?;
        }
    }
    Ok(())
}

fn has_tool(settings: &ProcessSettings, name: &str) -> bool {
    settings.rows().iter().any(|row| proposed_name(row.name()) == name)
}

impl Db<'_> {
    /// Stores a proposal, or gives the same account's earlier one the new reason.
    fn put_proposal(&self, proposal: &StoredProposal) -> Result<()> {
        let StoredProposal { account, service, name, reason, created_at } = proposal;
        self.execute(
            "INSERT INTO proposals (account, service, name, reason, created_at)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (service, name, account) DO UPDATE SET reason = excluded.reason",
            params![account, service, name, reason, created_at.unix_millis()],
        )
        .map(drop)
    }

    /// How many the account has besides this one.
    fn count_other_proposals(&self, proposal: &StoredProposal) -> Result<u32> {
        let sql = "SELECT COUNT(*) FROM proposals
                   WHERE account = $1 AND NOT (service = $2 AND name = $3)";
        self.one(sql, [&proposal.account, &proposal.service, &proposal.name], |row| row.get(0))
    }

    /// Those of one service, or all.
    fn proposals(&self, service: Option<&str>) -> Result<Vec<StoredProposal>> {
        let sql = "SELECT account, service, name, reason, created_at FROM proposals
                   WHERE service = COALESCE($1, service) ORDER BY service, name, account";
        self.all(sql, [service], |row| {
            Ok(StoredProposal {
                account: row.get(0)?,
                service: row.get(1)?,
                name: row.get(2)?,
                reason: row.get(3)?,
                created_at: time(row, 4)?,
            })
        })
    }

    /// Deletes one account's proposal of this name, or every account's. Returns whether there was one.
    fn delete_proposals(&self, service: &str, name: &str, account: Option<&str>) -> Result<bool> {
        let sql = "DELETE FROM proposals
                   WHERE service = $1 AND name = $2 AND account = COALESCE($3, account)";
        Ok(self.execute(sql, params![service, name, account])? > 0)
    }
}
