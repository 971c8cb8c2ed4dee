// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which token the owner is acting with, so that the record of each change can name it.
//!
//! It goes with the task rather than with each operation, so that a new operation cannot leave it out.

use std::sync::Arc;

tokio::task_local! {
    static TOKEN: Arc<str>;
}

/// Runs `work`, and names the token with this id in the records of the owner's changes that it makes.
pub async fn acting_with<T>(token: Arc<str>, work: impl Future<Output = T>) -> T {
    TOKEN.scope(token, work).await
}

/// The id that [`acting_with`] was given, if this task is within it.
pub fn acting_token() -> Option<Arc<str>> {
    TOKEN.try_with(Arc::clone).ok()
}
