// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! No identifier on the protocol side speaks of what belongs below the seam.

use anyhow::Result;
use proc_macro2::TokenTree;

use super::layout::{ROWS, Side};
use super::{files, tokens};
use crate::suite::{Suite, no_tools};

pub(super) const GATE: Suite = Suite {
    name: "vocabulary",
    about: "No protocol-side identifier speaks of risk, approval, receipts, redaction or grants",
    install: no_tools,
    run,
};

/// Each forbidden subject, with the stem of its words.
const SUBJECTS: &[(&str, &str)] = &[
    ("risk", "risk"),
    ("approval", "approv"),
    ("receipts", "receipt"),
    ("redaction", "redact"),
    ("grants", "grant"),
];

/// Words that hold one of those stems by accident.
const LOOKALIKES: &[&str] = &["asterisk", "brisk", "flagrant", "fragrant", "migrant", "vagrant"];

/// The one exception: OAuth's own terms (RFC 6749), in the crate that speaks OAuth.
const OAUTH_CRATE: &str = "mcp-client";
const OAUTH_TERMS: &[&str] = &[
    "authorization_grant",
    "client_credentials_grant",
    "code_grant",
    "grant_type",
    "granted_scope",
    "invalid_grant",
    "refresh_grant",
    "refresh_token_grant",
];

fn run() -> Result<()> {
    let files = files::list()?;
    let mut offences = Vec::new();
    for row in ROWS.iter().filter(|row| row.side == Side::Protocol) {
        let folder = format!("crates/{}/", row.name);
        for file in files.iter().filter(|file| file.starts_with(&folder) && file.ends_with(".rs")) {
            for token in tokens::flatten(tokens::read(file)?) {
                let TokenTree::Ident(identifier) = token else { continue };
                if let Some(subject) = subject_of(&identifier.to_string(), row.name == OAUTH_CRATE)
                {
                    let place = tokens::place(file, identifier.span());
                    offences.push(format!(
                        "{place}: `{identifier}` speaks of {subject}\n  help: move the idea \
                         below the seam, or name it for what it means to the protocol"
                    ));
                }
            }
        }
    }
    super::report(&offences)
}

fn subject_of(identifier: &str, speaks_oauth: bool) -> Option<&'static str> {
    let innocent = LOOKALIKES.iter().chain(if speaks_oauth { OAUTH_TERMS } else { &[] });
    let words = innocent.fold(snake_case(identifier), |words, word| words.replace(word, "_"));
    SUBJECTS.iter().find(|(_, stem)| words.contains(stem)).map(|(subject, _)| *subject)
}

/// Keeps words apart, so that `FilteredAction` does not read as "redact".
fn snake_case(identifier: &str) -> String {
    let mut words = String::new();
    let mut after_lower = false;
    for c in identifier.chars() {
        if c.is_uppercase() && after_lower {
            words.push('_');
        }
        after_lower = c.is_lowercase();
        words.extend(c.to_lowercase());
    }
    words
}
