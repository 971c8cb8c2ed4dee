// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Host versions, and the range of them that a command supports.

use std::fmt;
use std::str::FromStr;

/// A host's version, `major.minor[.patch]`, compared as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: Option<u32>,
}

/// Text that is not `major.minor[.patch]`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a version of the form major.minor[.patch]")]
pub struct VersionError(String);

impl Version {
    /// The version `major.minor.patch`.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch: Some(patch) }
    }

    fn first_patch(self) -> (u32, u32, u32) {
        (self.major, self.minor, self.patch.unwrap_or(0))
    }

    fn last_patch(self) -> (u32, u32, u32) {
        (self.major, self.minor, self.patch.unwrap_or(u32::MAX))
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        // `u32::from_str` alone would take a sign.
        let number =
            |part: &str| part.bytes().all(|b| b.is_ascii_digit()).then(|| part.parse().ok())?;
        match text.split('.').map(number).collect::<Option<Vec<u32>>>().as_deref() {
            Some(&[major, minor]) => Ok(Self { major, minor, patch: None }),
            Some(&[major, minor, patch]) => Ok(Self::new(major, minor, patch)),
            _ => Err(VersionError(text.to_owned())),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

/// Inclusive bounds. One without a patch covers every patch of its minor version.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct VersionRange {
    pub(crate) min: Option<Version>,
    pub(crate) max: Option<Version>,
}

impl VersionRange {
    /// The bounds, if no version can lie between them.
    pub(crate) fn inverted(self) -> Option<(Version, Version)> {
        self.min.zip(self.max).filter(|(min, max)| min.first_patch() > max.last_patch())
    }

    pub(crate) fn contains(self, host: Version) -> bool {
        let host = host.first_patch();
        self.min.is_none_or(|min| min.first_patch() <= host)
            && self.max.is_none_or(|max| host <= max.last_patch())
    }
}
