// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Why a process cannot be confined.

use std::io;
use std::path::PathBuf;

use crate::Origin;

/// Why a process cannot be confined.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system lacks something, or has refused.
    #[error("{0}")]
    Unavailable(String),
    /// A readable path is, or holds, one that must stay hidden.
    #[error("the sandbox could read `{}`, which is in {origin} `{}`", .hidden.display(), .path.display())]
    Exposes {
        /// The readable path, as the policy has it.
        path: PathBuf,
        /// Why it is readable.
        origin: Origin,
        /// The hidden path.
        hidden: PathBuf,
    },
    /// A path leads through a link that a confined process could point anywhere.
    #[error("`{}` leads through the link `{}`, which a sandbox could change", .path.display(), .link.display())]
    ChangeableLink {
        /// The path, as the policy has it.
        path: PathBuf,
        /// The link.
        link: PathBuf,
    },
    /// A path cannot be opened.
    #[error("the sandbox cannot use `{}`: {error}", .path.display())]
    Unusable {
        /// The path, as the policy has it.
        path: PathBuf,
        /// What the system said.
        error: io::Error,
    },
}

impl Error {
    /// The path that it is about, as the policy has it.
    pub fn path(&self) -> Option<&PathBuf> {
        match self {
            Self::Unavailable(_) => None,
            Self::Exposes { path, .. }
            | Self::ChangeableLink { path, .. }
            | Self::Unusable { path, .. } => Some(path),
        }
    }
}
