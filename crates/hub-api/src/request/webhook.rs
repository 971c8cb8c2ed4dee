// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where new approvals are announced.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Done, Secret};
use crate::{WebhookFormat, WebhookInfo, WebhookTest};

/// Sets where new approvals are announced.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Set")]
pub struct SetWebhook {
    /// Where notices are posted. It cannot be read back.
    pub url: Secret,
    /// By default `ntfy` if the host has that in its name, and else `json`.
    pub format: Option<WebhookFormat>,
    /// The address of the console, for notices to link to.
    pub console: Option<String>,
}
request!(SetWebhook, "webhook_set", WebhookInfo);

/// Lists the webhook, if there is one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct ListWebhooks {}
request!(ListWebhooks, "webhook_list", Vec<WebhookInfo>);

/// Sends the webhook a test notice.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct TestWebhook {}
request!(TestWebhook, "webhook_test", WebhookTest);

/// Stops announcing approvals.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct DeleteWebhook {}
request!(DeleteWebhook, "webhook_delete", Done);
