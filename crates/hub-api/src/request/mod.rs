// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The admin requests: one type for each of the owner's tools, with the type of its reply.
//!
//! A request's JSON is its tool's arguments, and the comments on its fields are the descriptions
//! in the tool's schema. A schema's title is the one that was released, since a generated client may
//! have named its types after it.

mod approvals;
mod audit;
mod credentials;
mod holdings;
mod inspect;
mod login;
mod state;
mod status;
mod tool_changes;
mod tunnel_roles;
mod webhook;

use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::approvals::*;
pub use self::audit::*;
pub use self::credentials::*;
pub use self::holdings::*;
pub use self::inspect::*;
pub use self::login::*;
pub use self::state::*;
pub use self::status::*;
pub use self::tool_changes::*;
pub use self::tunnel_roles::*;
pub use self::webhook::*;

/// A call of one admin tool.
pub trait Request: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    /// The tool's name.
    const TOOL: &'static str;
    /// What the tool returns.
    type Reply: Serialize + DeserializeOwned;
}

/// The reply of a tool that has nothing to tell. In JSON it is `{}`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Done {}

/// Text in a request that must not reach a log. In JSON it is a string.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, extend("writeOnly" = true))]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
