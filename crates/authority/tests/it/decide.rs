// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use authority::Verdict::{Allow, Ask, Deny};
use authority::{Coverage, Facts, Family, Grant, Patterns, Reason, Roles, decide};
use serde_json::{Value, json};

fn roles(declared: Value) -> Roles {
    Roles::new(&serde_json::from_value(declared).unwrap()).unwrap()
}

fn grants(list: &str) -> Vec<Grant> {
    list.split_whitespace().map(|grant| grant.parse().unwrap()).collect()
}

#[test]
fn a_decision_names_its_grant_and_pattern() {
    let roles = roles(json!({"reader": ["search", "get_*"]}));
    let decision = decide(&grants("all:approval reader"), &Facts::tool(&roles, "get_page"));
    let reason =
        Reason::Granted { grant: "reader".parse().unwrap(), pattern: Some("get_*".into()) };
    assert_eq!((decision.verdict, decision.reasons), (Allow, vec![reason]));

    let decision = decide(&grants("reader unknown"), &Facts::tool(&roles, "delete"));
    assert_eq!((decision.verdict, decision.reasons), (Deny, vec![Reason::NotGranted]));
}

#[test]
fn prompts_and_resources_need_an_allow_grant_of_their_family() {
    let roles = roles(json!({"bare": ["*"], "docs": {"prompts": ["*"], "resources": ["*"]}}));
    for family in [Family::Prompts, Family::Resources] {
        let verdict = |held| decide(&grants(held), &Facts::new(&roles, family, "x")).verdict;
        assert_eq!(["docs", "all"].map(verdict), [Allow; 2]);
        assert_eq!(["bare", "docs:approval", "all:approval"].map(verdict), [Deny; 3]);
    }
    assert_eq!(decide(&grants("docs"), &Facts::tool(&roles, "x")).verdict, Deny);
}

#[test]
fn a_parent_segment_matches_nothing_however_it_is_spelled() {
    let roles = Roles::default();
    let verdict = |uri| decide(&grants("all"), &Facts::new(&roles, Family::Resources, uri)).verdict;
    let climbing = "w://a/../b w://a/.. w://a/%2e%2E/b w://a/.%2e%2fb w://a/%252e%252e/b \
        w://a\\..\\b w://a/..?x w://a/..;/b w:../b w://a/.%09./b w://a/..%00";
    for uri in climbing.split(' ') {
        assert_eq!(verdict(uri), Deny, "{uri}");
    }
    assert_eq!(["w://a/b..c", "w://a/.../b", "w://a/./b", "w://100%"].map(verdict), [Allow; 4]);
}

#[test]
fn a_critical_call_asks_unless_unattended() {
    let roles = Roles::default();
    let unattended = Patterns::new(["cover_*"]).unwrap();
    let verdict = |held, tool| {
        decide(&grants(held), &Facts::tool(&roles, tool).critical(&unattended)).verdict
    };
    assert_eq!(verdict("all", "lock_unlock"), Ask);
    assert_eq!(verdict("all", "cover_open"), Allow);
    assert_eq!(verdict("all:approval", "cover_open"), Ask);
    assert_eq!(verdict("", "cover_open"), Deny);
}

#[test]
fn declared_rules_count_under_allow_and_learned_rules_in_both_modes() {
    let roles = Roles::default();
    let rules = vec!["git status".to_owned()];
    for (coverage, expected) in [
        (Coverage::Learned { rules: rules.clone() }, [Allow, Allow, Deny]),
        (Coverage::Declared { rules }, [Allow, Ask, Deny]),
        (Coverage::Uncovered { reason: "it redirects".into() }, [Ask, Ask, Deny]),
    ] {
        let facts = Facts::tool(&roles, "run").shell_line(&coverage);
        let verdicts =
            ["all", "all:approval", ""].map(|held| decide(&grants(held), &facts).verdict);
        assert_eq!(verdicts, expected, "{coverage:?}");
    }
}

#[test]
fn a_pattern_that_cannot_answer_grants_nothing_and_says_so() {
    let roles = roles(json!({"slow": [r"(a|aa|(?=a)a)+\1(?=b)"]}));
    let decision = decide(&grants("slow"), &Facts::tool(&roles, &"a".repeat(60)));
    assert_eq!(decision.verdict, Deny);
    assert!(matches!(decision.reasons[0], Reason::PatternFailed(_)));
}

#[test]
fn grants_are_a_union_in_any_order() {
    let roles = roles(json!({"r": ["a*"], "s": ["*b", "c"], "t": ["(?!a).*"], "u": []}));
    let names = ["all", "r", "s", "t", "u", "missing"];
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..2000 {
        let held: Vec<Grant> = (0..rng.usize(..5))
            .map(|_| [rng.choice(names).unwrap(), rng.choice(["", ":approval"]).unwrap()].concat())
            .map(|grant| grant.parse().unwrap())
            .collect();
        let tool = crate::text_of(&mut rng, &["a", "b", "c"], 3);
        let facts = Facts::tool(&roles, &tool);
        let best_alone = held.chunks(1).map(|one| decide(one, &facts).verdict).max();
        let decision = decide(&held, &facts);
        assert_eq!(decision.verdict, best_alone.unwrap_or(Deny), "{held:?} on {tool}");
        assert!(!decision.reasons.is_empty());
    }
}
