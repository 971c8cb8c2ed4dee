// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Files that are too large, too deep, or small only until their aliases are expanded.

use std::fmt::Write as _;

use planner::{Config, Limits};

use crate::{plan_fresh, refusal};

#[test]
fn a_file_over_16_mib_is_refused() {
    let mut file = b"services: {}\n#".to_vec();
    file.resize(16 << 20, b'x');
    assert!(Config::parse(&file).is_ok());
    file.push(b'x');
    assert!(refusal(file).message().contains("16 MiB"));
}

#[test]
fn alias_bombs_are_refused() {
    for (seed, open, close) in [("[x]", "[", "]"), ("{x: y}", "{<<: [", "]}")] {
        let mut file = format!("a0: &a0 {seed}\n");
        for level in 1..=25 {
            let aliases = vec![format!("*a{}", level - 1); 9].join(", ");
            writeln!(file, "a{level}: &a{level} {open}{aliases}{close}").unwrap();
        }
        assert!(refusal(file).message().contains("aliases expand"));
    }
    let long_text = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(1000));
    assert!(refusal(long_text).message().contains("aliases expand"));
}

#[test]
fn one_anchor_may_serve_thousands_of_services() {
    let mut file = String::from("services:\n  s: &base {kind: stdio, command: [notes]}\n");
    for index in 0..2000 {
        writeln!(file, "  s{index}: {{<<: *base, name: n{index}}}").unwrap();
    }
    assert_eq!(plan_fresh(file).steps.len(), 2001);
}

#[test]
fn deep_nesting_is_refused_even_through_aliases() {
    let mut chained = String::from("a0: &a0 x\n");
    for level in 1..500 {
        writeln!(chained, "a{level}: &a{level} [*a{}]", level - 1).unwrap();
    }
    for file in ["[".repeat(100_000), "- ".repeat(100_000), "{a: ".repeat(100_000), chained] {
        assert!(refusal(file).message().contains("nested"));
    }
}

#[test]
fn limits_can_be_changed() {
    let mut limits = Limits::default();
    limits.alias_nodes = 2;
    let file = b"services: {a: &a {name: x}, b: *a}";
    assert!(Config::parse(file).is_ok());
    assert!(Config::parse_within(file, limits).is_err());
}

#[test]
fn errors_are_few_and_short_whatever_the_file() {
    let services: String = (0..5000).map(|i| format!("s{i}: {{nme: x}}, ")).collect();
    let error = Config::parse(format!("services: {{{services}}}").as_bytes()).unwrap_err();
    assert_eq!(error.diagnostics().len(), 50);
    assert!(error.render("f").lines().all(|line| line.len() < 400));
}
