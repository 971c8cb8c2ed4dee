// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which of a server's tools `pin` lets through.

use std::collections::HashMap;

use hub_store::INSTRUCTIONS;

use crate::backend::{Fingerprint, Instructions, Tool};

/// The fingerprints that are trusted for one service, by name.
#[derive(Debug)]
pub(crate) struct Trusted(pub(super) HashMap<String, String>);

impl Trusted {
    pub(crate) fn has_tool(&self, tool: &Tool) -> bool {
        match tool.spec.attachment() {
            Some(fingerprint) => self.has(tool.spec.name(), fingerprint),
            // It is only remembered, so it cannot be called before the server has listed it again.
            None => self.0.is_empty(),
        }
    }

    pub(crate) fn has_instructions(&self, instructions: &Instructions) -> bool {
        self.has(INSTRUCTIONS, &instructions.fingerprint)
    }

    fn has(&self, name: &str, Fingerprint(fingerprint): &Fingerprint) -> bool {
        self.0.get(name).is_some_and(|trusted| **trusted == **fingerprint)
    }
}
