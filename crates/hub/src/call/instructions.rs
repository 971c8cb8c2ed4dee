// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Passes on what the servers that an account holds tell the model about themselves.

use futures_util::future::join_all;
use house_model::Kind;

use super::Core;
use crate::base::{Caller, names};

impl Core {
    /// Like a list of tools, it gives a moment to a server that has never been heard. For the others
    /// it goes by what they last said, and starts none.
    pub(crate) async fn instructions(&self, caller: &Caller) -> Option<String> {
        let before = self.snapshot().ok()?;
        let unheard = before.held_services(caller).filter(|(service, _)| {
            matches!(service.declared.kind, Kind::Stdio(_) | Kind::Proxy(_))
                && service.backend().tools().is_none()
        });
        join_all(unheard.map(|(service, _)| service.discover())).await;

        let mut sections = Vec::new();
        for (service, _) in self.snapshot().ok()?.held_services(caller) {
            let (slug, Some(text)) = (service.slug(), service.instructions()) else { continue };
            sections.push(match caller.service {
                Some(_) => text.to_string(),
                None => {
                    let prefix = names::short_prefix(slug);
                    // Longer than any in the text, which therefore cannot pose as another service's.
                    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
                    let fence = "`".repeat(longest.max(2) + 1);
                    format!(
                        "## {slug}\n\nIts tools are named `{prefix}_*` here. It says:\n\n\
                         {fence}\n{text}\n{fence}"
                    )
                }
            });
        }
        (!sections.is_empty()).then(|| sections.join("\n\n"))
    }
}
