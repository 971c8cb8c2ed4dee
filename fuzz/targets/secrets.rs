// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Hiding secrets in settings: text is only ever taken away, and a credential is hidden whatever
//! stands before it. The input is the words of a command, one on each line. Nothing is ever run.

#![no_main]

use serde_json::{Value, json};

const PLACEHOLDER: &str = "\u{2588}";
const SECRET: &str = "q7Zk2pXw9";

libfuzzer_sys::fuzz_target!(|input: &str| {
    if input.contains(PLACEHOLDER) || input.contains(SECRET) {
        return;
    }
    let mut words = Vec::from_iter(input.split('\n').map(String::from));
    words.push(format!("--token={SECRET}"));
    let settings = json!({"command": words, "url": input, "description": input});
    let shown = Value::from(house_model::hide_secrets(settings.as_object().unwrap(), PLACEHOLDER));

    assert!(!shown.to_string().contains(SECRET), "{shown}");
    assert_eq!(shown["command"][0], words[0]);
    assert_eq!(shown["command"].as_array().unwrap().len(), words.len());
    for (index, word) in words.iter().enumerate() {
        check_is_cut_from(&shown["command"][index], word);
    }
    check_is_cut_from(&shown["url"], input);
    check_is_cut_from(&shown["description"], input);
});

fn check_is_cut_from(shown: &Value, original: &str) {
    let shown = shown.as_str().unwrap();
    if !shown.contains(PLACEHOLDER) {
        assert_eq!(shown, original);
    }
    let mut rest = original;
    for piece in shown.split(PLACEHOLDER) {
        let Some((_, after)) = rest.split_once(piece) else { panic!("{shown:?} of {original:?}") };
        rest = after;
    }
}
