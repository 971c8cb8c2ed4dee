// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Who gains or loses what.

use authority::Risk;
use hub::{AccessChange, Shift};

use super::steps::Sign;
use crate::output::style;

pub(super) fn render(changes: &[AccessChange]) -> Vec<String> {
    if changes.is_empty() {
        return vec![format!("{} no account gains or loses a tool.", style::bold("Access:"))];
    }
    let mut lines = vec![style::bold("Access:").to_string()];
    for change in changes {
        let mark = match change.change {
            Shift::Gains => Sign::Add.mark(),
            Shift::Loses => Sign::Remove.mark(),
            Shift::MustAsk => Sign::Change.mark(),
            _ => style::caution('?'),
        };
        let mut line = format!("  {mark} {}", style::plain(&change.summary));
        if change.change == Shift::Gains && change.risk == Some(Risk::Critical) {
            line += &format!("  {}", style::risk(Risk::Critical));
        }
        lines.push(line);
    }
    lines
}
