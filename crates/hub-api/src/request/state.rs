// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reading and changing services, accounts and grants.
//!
//! The tools that make a single change, such as `grant_set`, have [`Change`] as their type. The
//! command line sends them as the steps of an [`Apply`].

use house_model::Change;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{AccessChange, Applied, RoleWarning, SandboxProblem, StoredState};

/// Reads the services, the accounts and their revision.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct GetState {}
request!(GetState, "state", StoredState);

/// Lists the services.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct ListServices {}
request!(ListServices, "service_list", Services);

/// The services of a [`StoredState`], as its JSON has them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Services {
    /// One object for each service.
    pub services: Vec<Value>,
}

/// Lists the accounts, with their grants.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Nothing")]
pub struct ListAccounts {}
request!(ListAccounts, "account_list", Accounts);

/// The accounts of a [`StoredState`], as its JSON has them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accounts {
    /// One object for each account.
    pub accounts: Vec<Value>,
}

/// Runs the steps of a plan: all of them, or none.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    /// The steps, in order.
    pub steps: Vec<Step>,
    /// The revision that the steps were planned against.
    pub revision: i64,
}
request!(Apply, "apply", Applied);

/// Says what the steps would let each account do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Preview")]
pub struct PreviewAccess {
    /// The steps, in order.
    pub steps: Vec<Step>,
}
request!(PreviewAccess, "access_preview", Vec<AccessChange>);

/// Says what in the roles would not fit the tools that their services are known to have.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckRoles {
    /// The steps to suppose applied, in order.
    pub steps: Vec<Step>,
}
request!(CheckRoles, "role_check", Vec<RoleWarning>);

/// Says what would be wrong with the services' sandboxes on the hub's machine.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckSandboxes {
    /// The steps to suppose applied, in order.
    pub steps: Vec<Step>,
    /// The absolute path of the config file, which no sandbox should be able to change.
    pub file: Option<String>,
}
request!(CheckSandboxes, "sandbox_check", Vec<SandboxProblem>);

/// Notes the tools of a server that has not been applied yet. Only previews of access read them.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetListing {
    /// The arguments of the `service_create` that will make the service.
    pub service: Map<String, Value>,
    /// The tools that its server listed.
    pub tools: Vec<ListedTool>,
}
request!(SetListing, "listing_set", super::Done);

/// Notes where an applied file is, so that a client's own tools ask before they touch it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProtectFile {
    /// Its absolute path.
    pub path: String,
}
request!(ProtectFile, "file_protect", super::Done);

/// What a preview of access needs to know of a server's tool.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListedTool {
    /// The server's own name for it.
    pub name: String,
    /// Whether the server says that it only reads.
    pub read_only: bool,
    /// Whether the server says that it destroys.
    pub destructive: bool,
}

/// A call of a tool that changes services, accounts or grants. Other keys are ignored.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Map<String, Value>,
}

impl From<&Change> for Step {
    fn from(change: &Change) -> Self {
        Self { tool: change.tool().to_owned(), args: change.args() }
    }
}
