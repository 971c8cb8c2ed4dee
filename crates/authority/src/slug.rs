// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The names of services and accounts.

use crate::Problem;

/// Whether `slug` belongs to the hub's own admin service.
pub fn is_reserved(slug: &str) -> bool {
    matches!(slug, "housekey" | "pmcp")
}

/// Checks a service's slug, where it is declared or granted.
pub fn check_service_slug(slug: &str) -> Result<(), Problem> {
    if is_reserved(slug) {
        return Err(Problem::error(format!("the slug `{slug}` is reserved"))
            .help("it names the admin tools, which cannot be declared or granted"));
    }
    check_account_slug(slug)
}

/// Checks an account's slug.
pub fn check_account_slug(slug: &str) -> Result<(), Problem> {
    // No underscore, so the first one in `<slug>_<tool>` always ends the slug.
    if !slug.is_empty() && slug.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
        return Ok(());
    }
    Err(Problem::error(format!("`{slug}` is not a valid slug"))
        .help("use lowercase letters, digits and `-`; `name` can hold any text"))
}
