// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use authority::{Pattern, PatternError};

use crate::text_of;

#[test]
fn patterns_match_whole_names() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("search", &["search"], &["Search", "search2", "research", "search\n"]),
        ("*", &["", "any\nthing"], &[]),
        ("get_*", &["get_", "get_page"], &["get", "forget_it"]),
        ("get_.*", &["get_page"], &["get"]),
        ("page.read", &["page.read"], &["page_read"]),
        ("a*a", &["aa", "aba"], &["a"]),
        ("wiki://*/x", &["wiki://a/b/x"], &["wiki://x"]),
        ("get_*|list_*", &["get_a", "list_"], &["get", "xlist_a"]),
        ("*_a|*_b", &["x_a", "y_b"], &["x_c"]),
        ("(*_a|b)c", &["x_ac", "bc"], &["bbc"]),
        ("(?:*_a)", &["x_a"], &["x"]),
        ("(?i)*_A", &["x_a"], &["x"]),
        ("get_[a-z]*", &["get_", "get_ab"], &["get_a1"]),
        ("a[*b]", &["a*", "ab"], &["a."]),
        ("[]*]x", &["]x", "*x"], &[".x"]),
        ("[[:alpha:]*]", &["a", "*"], &["."]),
        ("(ab)*", &["", "abab"], &["abx"]),
        (r"a\.*", &["a", "a.."], &["a.x"]),
        (r"a\*", &["a*"], &["a*x", "a"]),
        (r"\x41*", &["AAA"], &["Ab"]),
        (r"\pL*", &["é"], &["é1"]),
        ("(?!delete).*", &["get", "undelete"], &["delete_page"]),
        ("(?!*delete*).*", &["get"], &["undelete_it"]),
        ("a|ab", &["a", "ab"], &["abc"]),
        ("^a$", &["a"], &["a\n"]),
    ];
    for (source, matching, others) in cases {
        let pattern = Pattern::new(source).unwrap();
        for name in *matching {
            assert_eq!(pattern.try_match(name), Ok(true), "{source} on {name:?}");
        }
        for name in *others {
            assert_eq!(pattern.try_match(name), Ok(false), "{source} on {name:?}");
        }
    }
}

#[test]
fn a_broken_expression_is_refused_on_one_line() {
    for source in ["a)|(b", "get_(", "login[", "[z-a]", r"\p{Nope}", r"a\", r"(a)\2", "(?x)a#"] {
        let message = Pattern::new(source).unwrap_err().to_string();
        assert!(message.contains(source) && !message.contains('\n'), "{message}");
    }
    assert!(Pattern::new(r"((\w{100}){100}){100}").is_err());
}

#[test]
fn runaway_matching_stops_and_does_not_match() {
    let pattern = Pattern::new(r"(a|aa|(?=a)a)+\1(?=b)").unwrap();
    let name = "a".repeat(60);
    assert!(matches!(pattern.try_match(&name), Err(PatternError::StepLimit { .. })));
    assert!(!pattern.matches(&name));
}

#[test]
fn a_glob_agrees_with_the_same_pattern_as_an_expression() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let source = text_of(&mut rng, &["a", "b", "_", "é", "*"], 6);
        let glob = Pattern::new(&source).unwrap();
        let expression = Pattern::new(&format!("({source})")).unwrap();
        for _ in 0..30 {
            let name = text_of(&mut rng, &["a", "b", "_", "é"], 5);
            assert_eq!(glob.try_match(&name), expression.try_match(&name), "{source} on {name}");
        }
    }
}

#[test]
fn an_accepted_pattern_always_compiles() {
    let pieces: Vec<_> =
        r"a b * . | ( ) ) (?! (?= (?<= (?: (?i) [ ] - ^ $ + ? {2} {3,1} {0} \ \d \1 \b \z"
            .split(' ')
            .collect();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut accepted = 0;
    for _ in 0..4000 {
        let source = text_of(&mut rng, &pieces, 7);
        if let Ok(pattern) = Pattern::new(&source) {
            accepted += 1;
            assert!(pattern.try_match("ab").is_ok(), "{source}");
        }
    }
    assert!(accepted > 500, "{accepted}");
}

#[test]
fn a_call_of_a_group_with_a_huge_number_is_an_error() {
    for source in [r"a\g466666666666", r"(a|\g<99999999999999>)+", r"(?=\g<+99999999999999>)"] {
        assert!(Pattern::new(source).is_err(), "{source}");
    }
}

#[test]
fn a_condition_on_a_missing_group_is_accepted_but_permits_nothing() {
    for source in ["(?(9)1).", "(a)(?(2))", "(a)(?(2)b|c)"] {
        let pattern = Pattern::new(source).unwrap();
        assert!(pattern.try_match("ac").is_err() && !pattern.matches("ac"), "{source}");
    }
    assert!(Pattern::new("(a)?(?(1)b|c)").unwrap().matches("ab"));
}

#[test]
fn calls_that_multiply_are_accepted_but_permit_nothing() {
    for source in
        [r"a(?P>0)?(?P>0)?", r"(?<x>a\g<x>?\g<x>?\g<x>?)", r"(a\g<2>?\g<1>?)(b\g<1>?\g<2>?)"]
    {
        let pattern = Pattern::new(source).unwrap();
        assert!(pattern.try_match("a").is_err() && !pattern.matches("a"), "{source}");
    }
    assert!(Pattern::new(r"(\d+)-\g<1>-\g<1>").unwrap().matches("1-22-3"));
    assert!(Pattern::new(r"(<\w*\g<1>?>)").unwrap().matches("<a<b>>"));
}
