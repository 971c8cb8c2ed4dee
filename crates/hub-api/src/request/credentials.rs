// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Tokens, which let callers in, and secrets, which let the hub into its services.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Done, Secret};
use crate::{IssuedToken, Token};

/// Makes a bearer token for one of an account, a tunnel, the owner and a monitor.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Issue")]
pub struct IssueToken {
    /// The account that it calls as.
    pub account: Option<String>,
    /// The tunnel that it connects as.
    pub service: Option<String>,
    /// Whether it is the owner's.
    #[serde(default)]
    pub owner: bool,
    /// Whether it is a monitor's, which may read `/metrics` and `status` and nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub monitor: bool,
    /// What to call it in lists and records, in up to 64 characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// How long it lasts; 0 is for ever. By default 90 for an account, and else for ever.
    pub days: Option<u32>,
}
request!(IssueToken, "token_issue", IssuedToken);

/// Lists the tokens, without their values.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct ListTokens {}
request!(ListTokens, "token_list", Vec<Token>);

/// Ends a token, in every process.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "ById")]
pub struct RevokeToken {
    /// The token's id, or the token itself.
    pub id: String,
}
request!(RevokeToken, "token_revoke", Done);

/// Stores a credential, which cannot be read back.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetSecret {
    /// The service.
    pub service: String,
    /// A header, a variable, or `token` for a house.
    pub name: String,
    /// The credential.
    pub value: Secret,
    /// Store it even if the service has not been created yet.
    #[serde(default)]
    pub early: bool,
    /// With `early`: wipe it if the service is then created with another origin than this URL's.
    pub origin: Option<String>,
}
request!(SetSecret, "secret_set", Done);

/// Lists the names of a service's credentials.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "OfService")]
pub struct ListSecrets {
    /// The service.
    pub service: String,
}
request!(ListSecrets, "secret_list", Vec<String>);

/// Removes a stored credential.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "NamedSecret")]
pub struct DeleteSecret {
    /// The service.
    pub service: String,
    /// The credential's name.
    pub name: String,
}
request!(DeleteSecret, "secret_delete", Done);
