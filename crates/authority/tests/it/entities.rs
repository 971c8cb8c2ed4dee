// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Decisions under roles that pick a house's entities.

use std::collections::BTreeSet;

use authority::Verdict::{Allow, Ask, Deny};
use authority::{
    Call, DeclaredRoles, Facts, Grant, Paths, Roles, Selection, Terms, ToolRule,
    check_announced_roles, decide, decide_call,
};
use fastrand::Rng;
use serde_json::{Map, Value, json};

const ENTITIES: [&str; 4] = ["a.a", "a.b", "a.c", "a.d"];

fn declared(roles: Value) -> DeclaredRoles {
    serde_json::from_value(roles).unwrap()
}

fn grants(list: &str) -> Vec<Grant> {
    list.split_whitespace().map(|grant| grant.parse().unwrap()).collect()
}

fn some(rng: &mut Rng) -> Vec<String> {
    ENTITIES.into_iter().filter(|_| rng.bool()).map(str::to_owned).collect()
}

#[test]
fn the_best_grant_that_has_every_entity_decides_and_no_rule_reaches_further() {
    let mut rng = Rng::with_seed(19);
    let (arguments, mut seen) = (Map::new(), BTreeSet::new());
    let call = Call::new(&arguments, Paths::remote());
    let rule = ToolRule::learn("t", &call, &arguments).unwrap();
    for _ in 0..2000 {
        let (mut roles, mut selection, mut held) = (Map::new(), Selection::default(), Vec::new());
        let (named, mut expected, mut in_a_list) = (some(&mut rng), Deny, Deny);
        for name in ["x", "y", "z"] {
            let tool = if rng.u8(..4) == 0 { "other" } else { "t" };
            let picked = (rng.u8(..6) > 0).then(|| some(&mut rng));
            let mut role = json!({"tools": [tool]});
            if let Some(picked) = &picked {
                role["entities"] = json!(picked);
                selection.insert(name, picked.iter().cloned().collect());
            }
            roles.insert(name.to_owned(), role);
            let (suffix, verdict) = [("", Allow), (":approval", Ask)][rng.usize(..2)];
            held.extend(grants(&format!("{name}{suffix}")));
            let picks = |id| picked.as_ref().is_none_or(|picked| picked.contains(id));
            if tool == "t" && named.iter().all(picks) {
                expected = expected.max(verdict);
            }
            if tool == "t" && (picked.is_none() || named.iter().any(picks)) {
                in_a_list = in_a_list.max(verdict);
            }
        }
        rng.shuffle(&mut held);
        let roles = Roles::new(&declared(roles.into())).unwrap();
        let facts = Facts::tool(&roles, "t").on_entities(&selection, &named);
        assert_eq!(decide_call(&held, &facts, &call).verdict, expected, "{roles:?} {named:?}");
        assert_eq!(decide(&held, &facts.any_call()).verdict, in_a_list);
        let learned = decide_call(&held, &facts, &call.with_learned(&[&rule])).verdict;
        assert_eq!(learned, if expected == Deny { Deny } else { Allow });
        seen.insert(expected);
    }
    assert_eq!(seen.len(), 3);
}

#[test]
fn a_role_with_entities_covers_no_call_whose_entities_are_not_known() {
    let written = declared(json!({"r": {"tools": ["*"], "entities": ["*"]}}));
    let (roles, arguments, none) =
        (Roles::new(&written).unwrap(), Map::new(), Selection::default());
    let facts = Facts::tool(&roles, "t");
    for facts in [facts, facts.on_entities(&none, &[])] {
        let call = Call::new(&arguments, Paths::remote());
        assert_eq!(decide_call(&grants("r"), &facts, &call).verdict, Deny);
    }
    assert!(check_announced_roles(&written)[0].message.contains("only the roles of a house"));
    let null = json!({"r": {"tools": ["*"], "entities": null}});
    assert!(serde_json::from_value::<DeclaredRoles>(null).is_err());
}

#[test]
fn terms_name_only_the_entities_that_are_in_sight() {
    let roles = declared(json!({
        "free": {"tools": ["t"], "entities": ["a.a", "!a.secret"]},
        "few": {"tools": ["t"], "entities": ["a.b"], "limit": "2/day"},
    }));
    let (roles, mut selection) = (Roles::new(&roles).unwrap(), Selection::default());
    selection.insert("free", ["a.a".to_owned()].into());
    selection.insert("few", ["a.b".to_owned()].into());
    let targets = ["a.a".to_owned(), "a.b".to_owned()];
    let terms = |held| Terms::for_entities(&grants(held), &roles, "t", &selection, &targets);
    assert_eq!(terms("free all:approval"), None);
    assert_eq!(
        terms("free few").unwrap().to_string(),
        "allowed on a.a; allowed on a.b at most 2 times a day; any other call is refused"
    );
}
