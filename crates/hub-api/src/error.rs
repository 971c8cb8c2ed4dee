// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What can go wrong outside a call. A call's own failures are results, which the model reads.

use std::io;
use std::path::{Path, PathBuf};

/// The result of a hub operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the hub did not do what was asked. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be used.
    #[error("cannot use `{}`: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The store could not be read or written. Nothing was changed.
    #[error("the store failed: {0}")]
    Store(String),
    /// A later release wrote the store.
    #[error(
        "the store has version {found}, newer than the version {known} that this Housekey knows; \
         upgrade Housekey or restore a backup"
    )]
    NewerStore {
        /// The store's version.
        found: u32,
        /// The newest that this release opens.
        known: u32,
    },
    /// The request is invalid, or names something that does not exist. Nothing was changed.
    #[error("{0}")]
    Refused(String),
    /// Somebody else changed the state after the steps were planned. Nothing was changed.
    #[error("the state has changed since this plan was made; plan again")]
    Stale,
    /// Listening on this address would send tokens over a network without TLS.
    #[error("`{0}` is not a loopback address, so tokens would cross the network unencrypted")]
    Unencrypted(String),
    /// A listener could not be opened, or a remote hub could not be reached.
    #[error("{0}")]
    Network(String),
}

impl Error {
    /// Makes an I/O error the failure to use `path`.
    #[doc(hidden)]
    pub fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }

    /// The refusal of a plan for the step at `index` of `count`.
    #[doc(hidden)]
    pub fn in_step(index: usize, count: usize, problem: String) -> Self {
        Self::Refused(if count > 1 { format!("step {}: {problem}", index + 1) } else { problem })
    }

    /// The refusal "there is no WHAT `NAME`".
    #[doc(hidden)]
    pub fn missing(what: &str, name: &str) -> Self {
        Self::Refused(format!("there is no {what} `{}`", name.escape_debug()))
    }

    /// The same, followed by the nearest name that is `known`, or else by `advice`.
    #[doc(hidden)]
    pub fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
        advice: Option<&str>,
    ) -> Self {
        let missing = Self::missing(what, name);
        match (authority::nearest(name, known), advice) {
            (Some(nearest), _) => Self::Refused(format!("{missing}; did you mean `{nearest}`?")),
            (None, Some(advice)) => Self::Refused(format!("{missing}; {advice}")),
            (None, None) => missing,
        }
    }
}

#[cfg(feature = "rusqlite")]
#[doc(hidden)]
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.to_string())
    }
}
