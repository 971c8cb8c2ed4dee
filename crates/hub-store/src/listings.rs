// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The tools that servers listed before they were applied.

use std::sync::Arc;

use house_model::Service;
use hub_api::Result;
use hub_api::request::ListedTool;
use serde::{Deserialize, Serialize};

use crate::Store;
use crate::transaction::{json, to_json};

/// A server's tools, and the settings under which it listed them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    /// The service as it was started.
    pub service: Service,
    /// What it listed.
    pub tools: Vec<ListedTool>,
}

impl Store {
    /// Stores a listing, in place of any earlier one under that slug.
    pub async fn set_listing(self: &Arc<Self>, listing: Listing) -> Result<()> {
        self.write(move |db| {
            let sql = "INSERT INTO listings (service, listing) VALUES ($1, $2)
                       ON CONFLICT (service) DO UPDATE SET listing = excluded.listing";
            db.execute(sql, [&listing.service.slug, &to_json(&listing)?]).map(drop)
        })
        .await
    }

    /// Every listing.
    pub fn listings(&self) -> Result<Vec<Listing>> {
        self.read(|db| db.all("SELECT listing FROM listings", [], |row| json(row, 0)))
    }
}
