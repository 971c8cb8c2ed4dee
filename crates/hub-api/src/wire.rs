// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! An [`Error`] as JSON, so that its kind reaches a caller on the other side of an MCP connection.

use std::io;

use serde_json::{Value, json};

use crate::Error;

/// The key, in the `_meta` of a failed admin call, of what [`describe`] returns.
pub const ERROR: &str = "housekey/error";

/// The error's `kind`, and whatever else is needed beside its message to rebuild it.
pub fn describe(error: &Error) -> Value {
    match error {
        Error::File { path, cause } => {
            json!({"kind": "file", "path": path.to_string_lossy(), "cause": cause.to_string()})
        }
        Error::Store(cause) => json!({"kind": "store", "cause": cause}),
        Error::NewerStore { found, known } => {
            json!({"kind": "newer_store", "found": found, "known": known})
        }
        Error::Refused(_) => json!({"kind": "refused"}),
        Error::Stale => json!({"kind": "stale"}),
        Error::Unencrypted(address) => json!({"kind": "unencrypted", "address": address}),
        Error::Network(_) => json!({"kind": "network"}),
    }
}

/// The error that had this description and message. `None` if a later release has added its kind.
pub fn rebuild(description: &Value, message: &str) -> Option<Error> {
    let text = |key| description.get(key).and_then(Value::as_str);
    let number = |key| description.get(key)?.as_u64()?.try_into().ok();
    Some(match text("kind")? {
        "file" => {
            Error::File { path: text("path")?.into(), cause: io::Error::other(text("cause")?) }
        }
        "store" => Error::Store(text("cause")?.to_owned()),
        "newer_store" => Error::NewerStore { found: number("found")?, known: number("known")? },
        "refused" => Error::Refused(message.to_owned()),
        "stale" => Error::Stale,
        "unencrypted" => Error::Unencrypted(text("address")?.to_owned()),
        "network" => Error::Network(message.to_owned()),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::mem::discriminant;

    use super::*;

    #[test]
    fn every_kind_comes_back_with_its_message() {
        for error in [
            Error::File { path: "data/housekey.key".into(), cause: io::ErrorKind::NotFound.into() },
            Error::Store("database is locked".into()),
            Error::NewerStore { found: 9, known: 1 },
            Error::missing("rule", "abc"),
            Error::Stale,
            Error::Unencrypted("0.0.0.0:80".into()),
            Error::Network("the webhook did not answer".into()),
        ] {
            let rebuilt = rebuild(&describe(&error), &error.to_string()).unwrap();
            assert_eq!(discriminant(&rebuilt), discriminant(&error));
            assert_eq!(rebuilt.to_string(), error.to_string());
        }
    }

    #[test]
    fn an_unknown_or_broken_description_gives_no_kind() {
        for description in [json!({"kind": "later"}), json!({"kind": "store"}), json!(7)] {
            assert!(rebuild(&description, "it failed").is_none());
        }
    }
}
