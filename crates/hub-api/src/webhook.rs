// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where new approvals are announced.

use serde::{Deserialize, Serialize};

named_enum! {
    /// What a webhook is sent.
    WebhookFormat {
        /// A JSON object, as Home Assistant's webhook trigger takes.
        Json = "json",
        /// Plain text, with the headers of ntfy.
        Ntfy = "ntfy",
    }
}

record! {
    /// What can be read back of the webhook, which never includes its path or password.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct WebhookInfo from WebhookInfoFields {
        /// The scheme, host and port that notices go to.
        pub origin: String,
        /// What they look like.
        pub format: WebhookFormat,
        /// The address of the console that they link to.
        pub console: Option<String>,
    }
}

/// What is known after a test notice: that the receiver answered, not that anybody was told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WebhookTest {
    /// Where it went.
    #[serde(flatten)]
    pub webhook: WebhookInfo,
    /// The HTTP status of the answer. A hub of release 0.1 tells neither this nor the next.
    pub status: Option<u16>,
    /// What that answer leaves open, and where to look.
    pub note: Option<String>,
}
