// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use authority::{escape, escape_json, escape_lines};
use serde_json::{Value, json};

#[test]
fn control_and_direction_characters_are_spelled_out() {
    assert_eq!(escape("ls\r\x1b[2K\u{202e}\n日記"), r"ls\r\u001b[2K\u202e\n日記");
    assert_eq!(escape_lines("a\r\n\tb\rc\u{9b}"), "a\n\tb\\rc\\u009b");
}

#[test]
fn escaped_json_is_plain_and_means_the_same() {
    let pieces = ["a", "\\", "\"", "\n", "\x7f", "\u{85}", "\u{2066}", "\u{200b}", "\u{e0041}"];
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        let text = crate::text_of(&mut rng, &pieces, 8);
        let value = json!({&text: [&text]});
        let shown = escape_json(&value);
        assert!(shown.bytes().all(|b| b.is_ascii_graphic()), "{shown:?}");
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), value);
        assert_eq!(escape(&shown), shown);
    }
}
