// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use std::collections::HashMap;

use serde_json::{Value, json};
use unicode_bidi::{BidiInfo, Level};
use unicode_width::UnicodeWidthChar;
use wording::{Line, Shown};

const PIECES: [&str; 28] = [
    "a", "e", "t", "n", "1", "u00a0", " ", "  ", "\u{a0}", "\t", "\n", "\r", "\\", "\"", ",", ":",
    "\u{200b}", "\u{200c}", "\u{200d}", "\u{200e}", "\u{fe0f}", "é", "\u{301}", "א", "ב", "١", ">",
    "🍎",
];

fn random_text(random: &mut fastrand::Rng, most: usize) -> String {
    (0..random.usize(..=most)).map(|_| random.choice(PIECES).unwrap()).collect()
}

fn random_value(random: &mut fastrand::Rng) -> Value {
    match random.u8(..8) {
        0 => json!(random.u8(..2)),
        1 => (0..random.u8(..3)).map(|_| random_value(random)).collect(),
        2 => json!({random_text(random, 2): random_value(random)}),
        3 => json!(random_value(random).to_string()),
        _ => json!(random_text(random, 4)),
    }
}

/// `text` from left to right, as Unicode's algorithm draws it, without what has no width.
fn drawn(text: &str) -> String {
    let order = BidiInfo::new(text, Some(Level::ltr()));
    let lines = order.paragraphs.iter().map(|line| order.reorder_line(line, line.range.clone()));
    String::from_iter(lines).replace(|c: char| c.width() == Some(0), "")
}

#[test]
fn two_values_never_look_alike() {
    let mut random = fastrand::Rng::with_seed(14);
    let mut seen = [HashMap::new(), HashMap::new()];
    for _ in 0..30_000 {
        let value = random_value(&mut random);
        let line = Shown::json(&value);
        assert_eq!(serde_json::from_str::<Value>(line.text()).unwrap(), value);
        for (shown, seen) in [line, Shown::block(&value)].iter().zip(&mut seen) {
            // A line break cannot be told from a wrap, and a mark on a letter can be seen.
            let look = shown.with_direction_marks().replace('\n', "");
            let look = drawn(&look.replace("e\u{301}", "é").replace('\u{301}', "\u{5b0}\u{5f3}"));
            let first = seen.entry(look).or_insert_with(|| value.clone());
            assert_eq!(*first, value, "{}", shown.text());
        }
    }
    assert!(seen[0].len() > 10_000);
}

#[test]
fn the_lines_of_two_values_never_look_alike() {
    let mut random = fastrand::Rng::with_seed(20);
    let mut seen = HashMap::new();
    for _ in 0..20_000 {
        let value = random_value(&mut random);
        let lines = Line::all_of(&value);
        assert!(lines.iter().all(|line| !line.shown.text().contains('\n')));
        // Only the mark of a break tells a new line from a wrap.
        let marked = |line: &Line| {
            line.shown.text().to_owned() + ["", "\n"][usize::from(line.ends_in_break)]
        };
        let first =
            seen.entry(String::from_iter(lines.iter().map(marked))).or_insert(value.clone());
        assert_eq!(*first, value);
    }
    assert!(seen.len() > 5000);
}

#[test]
fn every_character_that_is_blank_or_has_no_width_is_spelled_out() {
    for c in ('\0'..=char::MAX).filter(|&c| c != ' ') {
        let is_blank = c.is_whitespace() || "\u{2800}\u{3164}\u{115f}\u{fffc}".contains(c);
        // A few letters have no width of their own, and are drawn on the next.
        if is_blank || (c.width().unwrap_or(0) == 0 && !c.is_alphabetic() && c != '\u{a8fa}') {
            let shown = Shown::json(&json!(format!("a{c}b")));
            assert!(shown.text().bytes().all(|byte| byte.is_ascii_graphic()), "{c:?}");
        }
    }
}

#[test]
fn what_passes_for_something_else_is_spelled_out() {
    for (text, shown) in [
        ("echo hi\u{a0}#; touch x", r#""echo hi\u00a0#; touch x""#),
        ("a\tb\\t ", r#""a\tb\\t ""#),
        ("a\nb", "\"a\\n\nb\""),
        ("echo \u{2018}; rm x\u{2019}", r#""echo \u2018; rm x\u2019""#),
        ("p\u{430}y", r#""p\u0430y""#),
        ("e\u{301} \u{438}\u{306} \u{37e}", "\"e\\u0301 \u{438}\\u0306 \\u037e\""),
        ("🍎\u{200d}🍎\u{fe0f}", r#""🍎\u200d🍎\ufe0f""#),
        ("ر\u{200c}ه", "\"ر\\u200cه\""),
    ] {
        assert_eq!(Shown::block(&json!(text)).text(), shown);
    }
    assert_eq!(Shown::json(&json!("a     b")).text(), r#""a   \u0020 b""#);
    assert_eq!(Shown::name("shop_say").text(), "shop_say");
    assert_eq!(Shown::name("shop_say ").text(), r#""shop_say ""#);
}

#[test]
fn words_and_emoji_stay_whole() {
    for word in [
        "می\u{200c}خواهم",
        "کتاب\u{200c}ها",
        "👨\u{200d}👩\u{200d}👧\u{200d}👦",
        "👩🏽\u{200d}💻",
        "🏳\u{fe0f}\u{200d}🌈",
        "🤷\u{200d}♀\u{fe0f}",
        "क्\u{200d}ष",
        "हिन्दी",
        "שָׁלוֹם",
        "น้ำ",
        "it\u{2019}s café 日記 한글 привет",
    ] {
        let shown = Shown::json(&json!(word)).with_direction_marks();
        assert!(shown.contains(word), "{shown}");
    }
}

#[test]
fn words_are_drawn_in_the_order_in_which_they_are_read() {
    let mut random = fastrand::Rng::with_seed(15);
    let pieces = ["א ", "ב/", "ب>", "١ ", "2", " ", "<", "|", "a", "日", "\u{a0}", "("];
    let mut moved = 0;
    for _ in 0..5000 {
        let text: String = (0..6).map(|_| random.choice(pieces).unwrap()).collect();
        let shown = Shown::json(&json!(text));
        assert_eq!(drawn(&shown.with_direction_marks()), shown.text());

        let unmarked = shown.without_right_to_left().unwrap_or_else(|| shown.text().to_owned());
        assert_eq!(drawn(&unmarked), unmarked);
        assert_eq!(serde_json::from_str::<Value>(&unmarked).unwrap(), text);
        moved += usize::from(drawn(shown.text()) != shown.text());
    }
    assert!(moved > 1000);
}

#[test]
fn a_cut_keeps_the_words_in_their_places() {
    let cut = |most| Shown::sentence("אב > גד").cut(most).with_direction_marks();
    assert_eq!(cut(7), "\u{200e}אב\u{200e} > \u{200e}גד\u{200e}");
    assert_eq!(cut(6), "\u{200e}אב\u{200e} > …");
    assert_eq!(cut(2), "\u{200e}א\u{200e}…");
}
