// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who gains or loses what.

use authority::Risk;
use hub::{AccessChange, Shift};

use super::steps::Sign;
use crate::output::style;

pub(super) fn render(changes: &[AccessChange], every_entity: bool) -> Vec<String> {
    if changes.is_empty() {
        return vec![format!("{} no account gains or loses a tool.", style::bold("Access:"))];
    }
    let mut lines = vec![style::bold("Access:").to_string()];
    for entry in wording::access_lines(changes, every_entity) {
        let mark = match entry.shift {
            Some(Shift::Gains) => Sign::Add.mark(),
            Some(Shift::Loses) => Sign::Remove.mark(),
            Some(Shift::MustAsk) => Sign::Change.mark(),
            Some(_) => style::caution('?'),
            None => style::dim('*'),
        };
        lines.push(format!("  {mark} {}", style::plain(&entry.text)));
        lines.extend(entry.more.iter().map(|text| format!("      {}", style::plain(text))));
        if let Some(last) = lines.last_mut().filter(|_| entry.is_critical) {
            *last += &format!("  {}", style::risk(Risk::Critical));
        }
    }
    lines
}
