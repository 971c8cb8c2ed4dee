// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What each account may do now.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ToolInfo;

/// Who may do what, as of one moment. Escape its texts before showing them: a service chose some.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AccessOverview {
    /// Every known tool, by capability, whoever holds it. Empty if one account was asked for.
    pub tools: Vec<ToolInfo>,
    /// What the account that was asked for holds, or else each account, by slug.
    pub accounts: Vec<Holdings>,
    /// The services of which the lists may not show all, or which take no calls now.
    pub gaps: BTreeMap<String, Gap>,
    /// What each house calls its entities, by service and then by id.
    pub entity_names: BTreeMap<String, BTreeMap<String, String>>,
}

/// All that one account holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holdings {
    /// Its slug.
    pub account: String,
    /// Its grants, by service, also where the service's tools are not known.
    pub grants: Vec<GrantInfo>,
    /// Its tools, by capability.
    pub tools: Vec<ToolInfo>,
    /// The prompts that it is shown.
    pub prompts: Vec<ItemInfo>,
    /// The resources and resource templates that it is shown.
    pub resources: Vec<ItemInfo>,
}

/// One grant of an account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantInfo {
    /// The service that it is on.
    pub service: String,
    /// The grant as it is written, such as `reader` or `all:approval`.
    pub grant: String,
    /// What it covers, in words that need no list from the service.
    pub covers: String,
}

/// A prompt, a resource or a resource template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemInfo {
    /// Its service.
    pub service: String,
    /// The service's own name for a prompt, or else the URI or the template.
    pub name: String,
    /// What the service says of it.
    pub description: Option<String>,
}

named_enum! {
    /// Why what is listed of a service may not be what it can do.
    Gap {
        /// It is neither up nor down yet. Its last known tools are listed.
        Starting = "starting",
        /// It has never been up under its present settings, so its tools are not known.
        NeverUp = "never_up",
        /// It is down. Its last known tools are listed.
        Down = "down",
        /// It is connected to another process, which alone knows its prompts and resources.
        Elsewhere = "elsewhere",
        /// The owner has put it aside, so grants on it cover nothing.
        Archived = "archived",
    }
}
