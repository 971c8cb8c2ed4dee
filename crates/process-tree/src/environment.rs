// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The variables that a child may inherit.

use std::ffi::OsString;

/// Kept together with every `LC_*`.
const KEPT: [&str; 4] = ["PATH", "HOME", "LANG", "LANGUAGE"];

/// This process's `PATH`, `HOME` and locale, and the variables that `also` names.
pub fn clean_environment(also: &[&str]) -> Vec<(OsString, OsString)> {
    let is_kept =
        |name: &str| KEPT.contains(&name) || name.starts_with("LC_") || also.contains(&name);
    std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)).collect()
}
