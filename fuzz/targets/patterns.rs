// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Patterns: one that was accepted compiles, and a simple one matches what a plain matcher does.
//! The input is a pattern, a line break and a name.

#![no_main]

use authority::{Pattern, PatternError, check_patterns};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (source, name) = input.split_once('\n').unwrap_or((input, ""));
    if !check_patterns(&[source.to_owned()]).is_empty() {
        return;
    }
    let outcome = Pattern::new(source).unwrap().try_match(name);
    // These two faults are accepted on purpose, and fail when the pattern is matched.
    if let Err(PatternError::Invalid { cause, .. }) = &outcome {
        let on_purpose = ["a group that does not exist", "too much memory"];
        assert!(on_purpose.iter().any(|fault| cause.contains(fault)), "accepted, yet {cause}");
    }
    if source.chars().all(|c| c.is_alphanumeric() || "._-:/*".contains(c)) {
        assert_eq!(outcome, Ok(matches_plainly(&source.replace(".*", "*"), name)));
    }
});

fn matches_plainly(pattern: &str, name: &str) -> bool {
    let name = Vec::from_iter(name.chars());
    // For each length, whether the pattern so far matches that much of the name.
    let mut reached = vec![false; name.len() + 1];
    reached[0] = true;
    for c in pattern.chars() {
        let mut next = vec![c == '*' && reached[0]];
        for (index, &letter) in name.iter().enumerate() {
            if c == '*' {
                next.push(next[index] || reached[index + 1]);
            } else {
                next.push(reached[index] && letter == c);
            }
        }
        reached = next;
    }
    reached[name.len()]
}
