// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Writing a word so that its shell reads it back.

use super::Cursor;
use super::powershell_word::argument;

pub(crate) fn bash_word(text: &str) -> String {
    if is_made_of(text, "_-./:=+%@,") {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// No one way of quoting holds every text, since curly quotes close PowerShell's strings too. This
/// takes the plainest that reads back.
pub(crate) fn powershell_word(text: &str, follows_dashes: bool) -> String {
    let reads_back = |spelling: &String| {
        let mut cursor = Cursor::new(spelling);
        argument(&mut cursor, follows_dashes).is_ok_and(|word| word.is(text))
            && cursor.peek().is_none()
    };
    let bare = is_made_of(text, "_-./:=+\\").then(|| text.to_owned());
    let single = format!("'{}'", text.replace('\'', "''"));
    let double = format!("\"{}\"", text.replace('`', "``").replace('"', "`\"").replace('$', "`$"));
    let quoted = [single.clone(), double, format!("@'\n{text}\n'@"), format!("@\"\n{text}\n\"@")];
    bare.into_iter().chain(quoted).find(reads_back).unwrap_or(single)
}

fn is_made_of(text: &str, signs: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || signs.contains(c))
}
