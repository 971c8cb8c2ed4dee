// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Aligned columns.

use std::fmt::Write;

use super::style::{self, Styled};

/// A table under its headings, or `None` if it has no rows.
pub fn headed_table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Styled; N]>,
) -> Option<String> {
    let lines = table([headings.map(style::dim)].into_iter().chain(rows));
    (lines.len() > 1).then(|| lines.join("\n"))
}

/// One line for each row, its cells aligned with those of the others. An empty column is left out.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [Styled; N]>) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().collect();
    let mut widths = [0; N];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    let line = |row: &[Styled; N]| {
        let mut line = String::new();
        // Padding is written only once a later cell has text, so no line ends in spaces.
        let mut padding = 0;
        for (cell, width) in row.iter().zip(widths).filter(|(_, width)| *width > 0) {
            if cell.width() > 0 {
                let _ = write!(line, "{}{cell}", " ".repeat(std::mem::take(&mut padding)));
            }
            padding += width - cell.width() + 2;
        }
        line
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_after_wide_and_combining_characters() {
        let rows = ["日記", "🔑", "u\u{308}b", "abcde"].map(|text| [text, "|"].map(style::plain));
        assert_eq!(table(rows), ["日記   |", "🔑     |", "u\u{308}b     |", "abcde  |"]);
        assert_eq!(format!("{:<6}|", style::plain("日記")), "日記  |");
    }
}
