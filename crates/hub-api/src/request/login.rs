// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! OAuth sign-in, in two steps, so that the browser can be on another machine than the hub.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Done, Secret};

/// Starts a sign-in.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Begin")]
pub struct BeginLogin {
    /// The service.
    pub service: String,
    /// Where the browser is sent afterwards: on loopback, or with HTTPS.
    pub redirect_uri: String,
    /// A client that was registered by hand. Later logins remember it.
    pub client_id: Option<String>,
    /// That client's secret, if it has one.
    pub client_secret: Option<Secret>,
}
request!(BeginLogin, "login_begin", LoginBegun);

/// A sign-in that waits for the owner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoginBegun {
    /// The authorization server.
    pub issuer: String,
    /// The page for the owner to open.
    pub url: String,
    /// The scopes that the page asks for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// What the owner should know before agreeing.
    #[serde(default)]
    pub notes: Vec<String>,
}

/// Completes a sign-in, and stores its tokens.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Finish")]
pub struct FinishLogin {
    /// The service.
    pub service: String,
    /// The whole URL that the browser was sent to.
    pub redirected_to: Secret,
}
request!(FinishLogin, "login_finish", LoginFinished);

/// A completed sign-in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoginFinished {
    /// The authorization server.
    pub issuer: String,
    /// The service.
    pub service: String,
    /// What the owner should know of the sign-in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// Deletes a service's OAuth tokens and registration.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logout {
    /// The service.
    pub service: String,
}
request!(Logout, "logout", Done);
