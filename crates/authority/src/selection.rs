// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which entities of a house each role stands for.

use std::collections::{BTreeMap, BTreeSet};

/// What the `entities` of each role come to in the house as it is now. The caller works that out.
///
/// A role that is in it covers those entities alone. One that has `entities` and is not in it covers none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection(BTreeMap<String, BTreeSet<String>>);

impl Selection {
    /// Says which entities `role` stands for.
    pub fn insert(&mut self, role: &str, entities: BTreeSet<String>) {
        self.0.insert(role.to_owned(), entities);
    }

    /// The entities that `role` stands for, if it was given any.
    pub fn get(&self, role: &str) -> Option<&BTreeSet<String>> {
        self.0.get(role)
    }
}
