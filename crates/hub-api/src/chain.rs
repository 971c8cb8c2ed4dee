// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a check of the audit trail's chain finds.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Time};

/// The tool that a fault is recorded under when the hub finds one by itself. The arguments are a [`Fault`].
pub const FAULT_FOUND: &str = "audit_fault";

/// The result of checking the whole trail.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verified {
    /// Whether no fault was found.
    pub intact: bool,
    /// How many entries were checked. A call that was recorded before it ran has two.
    pub checked: u64,
    /// How many entries are from before the store had a chain. They cannot be checked.
    pub unchained: u64,
    /// When the chain began.
    pub began_at: Option<Time>,
    /// Retention has deleted entries from before this time.
    pub pruned_before: Option<Time>,
    /// The id of the newest entry that it has deleted.
    pub last_pruned: Option<i64>,
    /// The newest entry, to keep elsewhere.
    pub head: Option<Head>,
    /// What became of the head that was given.
    pub given_head: Option<GivenHead>,
    /// The first faults.
    pub faults: Vec<Fault>,
    /// How many more there are.
    pub more_faults: u64,
}

/// A run of entries with the same fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// What is wrong.
    pub kind: FaultKind,
    /// The id of the first entry.
    pub first: i64,
    /// The id of the last.
    pub last: i64,
    /// When the hub found it, if that was before this check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found_at: Option<Time>,
}

named_enum! {
    /// What is wrong with some entries.
    FaultKind {
        /// They are not as they were written, or were written with another key.
        Changed = "changed",
        /// They are gone, and retention did not delete them.
        Missing = "missing",
        /// They stand where the hub has written none.
        Added = "added",
        /// The hub's note of where the chain begins and ends is gone, changed or from another key.
        Ends = "ends",
    }
}

named_enum! {
    /// What became of a head that was kept elsewhere.
    GivenHead {
        /// Its entry is in the trail, with the same link.
        Found = "found",
        /// Retention has deleted its entry, so it can no longer be compared.
        Pruned = "pruned",
        /// The trail lacks its entry, or has another in its place.
        Absent = "absent",
    }
}

/// An entry's id and its link, which depends on every entry before it. Its text is `ID:LINK`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Head {
    /// The entry's id.
    pub id: i64,
    /// The entry's link, in URL-safe Base64.
    pub link: String,
}

impl Head {
    /// The length of every link.
    const LINK_LENGTH: usize = 43;
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.id, self.link)
    }
}

impl FromStr for Head {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_link = |link: &str| {
            let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
            link.len() == Self::LINK_LENGTH && link.bytes().all(is_base64)
        };
        if let Some((id, link)) = text.trim().split_once(':')
            && let Ok(id) = id.parse()
            && is_link(link)
        {
            return Ok(Self { id, link: link.to_owned() });
        }
        Err(Error::Refused(format!(
            "a head is a number, a colon and {} characters, as `audit verify` prints it",
            Self::LINK_LENGTH
        )))
    }
}

impl TryFrom<String> for Head {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Head> for String {
    fn from(head: Head) -> Self {
        head.to_string()
    }
}
