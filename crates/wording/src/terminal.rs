// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Styled lines and tables for the command line. Nothing here prints.

mod activity;
pub mod approval;
mod records;
pub mod style;
mod table;
mod tokens;
mod verified;

use std::fmt::Display;

use serde_json::Value;

pub use self::activity::activity;
pub use self::records::records;
pub use self::table::{headed_table, table};
pub use self::tokens::tokens;
pub use self::verified::verified;
use crate::Shown;

/// A labelled line under a heading. `text` is styled, or otherwise safe to print.
pub fn detail(label: &str, text: impl Display) -> String {
    format!("  {:<10} {text}", style::dim(label))
}

/// What Housekey has masked in a call's arguments, each on a line of its own.
fn hidden_details(hidden: &[String]) -> impl Iterator<Item = String> {
    hidden.iter().map(|sentence| detail("hidden", style::quoting(sentence).cautioning()))
}

/// A labelled value, whole. Some terminals reorder right-to-left words in spite of direction marks,
/// so where that could mislead, a second line spells them out.
fn value_details(label: &str, value: &Value) -> Vec<String> {
    let shown = Shown::json(value);
    let mut lines = vec![detail(label, style::exact(&shown))];
    lines.extend(shown.without_right_to_left().map(|text| detail("spelled", text)));
    lines
}
