// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A hub's token in the text of a client's file.

use crate::edit::TOKEN;

/// `text`, which is JSON or TOML, with each value of `HOUSEKEY_TOKEN` made empty. A reference to a
/// variable stays.
pub(crate) fn blanked(text: &str) -> String {
    let parts = Vec::from_iter(text.split(TOKEN).enumerate().map(|(index, part)| {
        without_value(part).filter(|_| index > 0).unwrap_or_else(|| part.to_owned())
    }));
    parts.join(TOKEN)
}

fn without_value(after_key: &str) -> Option<String> {
    const QUOTES: [char; 2] = ['"', '\''];
    let assigned = after_key.trim_start_matches(QUOTES).trim_start().strip_prefix([':', '='])?;
    let value = assigned.trim_start().strip_prefix(QUOTES)?;
    let rest = value.trim_start_matches(|c: char| !QUOTES.contains(&c));
    let before = after_key.strip_suffix(value)?;
    (!value.starts_with(['$', '{'])).then(|| format!("{before}{rest}"))
}
