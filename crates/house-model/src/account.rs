// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An account: who an agent is, and what it holds.

use std::collections::BTreeMap;

use authority::Grant;
use serde::{Deserialize, Serialize};

/// The identity that an agent calls under. With serde it is one entry of `account_list`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Account {
    /// Its key.
    pub slug: String,
    /// What people call it.
    pub name: String,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// What it holds, by the service's slug.
    #[serde(default)]
    pub grants: BTreeMap<String, Vec<Grant>>,
}

impl Account {
    /// An account that holds nothing.
    pub fn new(slug: impl Into<String>) -> Self {
        let slug = slug.into();
        Self { name: slug.clone(), slug, description: String::new(), grants: BTreeMap::new() }
    }

    /// What it holds on one service.
    pub fn grants_on(&self, service: &str) -> &[Grant] {
        self.grants.get(service).map_or(&[], Vec::as_slice)
    }
}
