// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Checking the audit trail.

use std::sync::Arc;

use hub_api::request::VerifyTrail;
use hub_api::{Result, Verified};

use super::catalog::{AdminState, AdminTool};

pub(super) fn tools() -> Vec<AdminTool> {
    let about = "Checks that no audit record has been changed, added or removed.";
    vec![AdminTool::new(about, verify).read_only()]
}

async fn verify(admin: Arc<AdminState>, request: VerifyTrail) -> Result<Verified> {
    // What is in the store already can still be checked if this fails.
    let _ = admin.core.shared.log.flush().await;
    admin.core.shared.store.verify_trail(request).await
}
