// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use authority::{
    DeclaredRole, DeclaredRoles, Grant, Problem, check_account_slug, check_grants,
    check_redactions, check_roles, check_service_slug,
};
use serde_json::{Value, from_value, json};

/// Each problem as its path, with `?` after a warning.
fn places(problems: Vec<Problem>) -> Vec<String> {
    problems.iter().map(|p| p.path.join(".") + if p.is_error() { "" } else { "?" }).collect()
}

#[test]
fn slugs() {
    assert!(check_service_slug("mail-2").is_ok());
    for slug in ["", "Mail", "a_b", "a.b", "é", "pmcp", "housekey"] {
        assert!(check_service_slug(slug).is_err(), "{slug}");
    }
    assert!(check_account_slug("housekey").is_ok());
    let message = check_account_slug("a\x1b[2J").unwrap_err().message;
    assert_eq!(message, r"`a\u001b[2J` is not a valid slug");
}

#[test]
fn every_fault_in_roles_is_reported_at_its_place() {
    let roles = json!({
        "Bad": [],
        "all": [],
        "broken": {"tools": ["ok", "a)|(b"]},
        "family": {"tool": []},
        "fits": {"tools": vec!["x"; 64], "prompts": ["é".repeat(128)]},
        "long": ["x".repeat(129)],
        "many": {"prompts": vec!["x"; 65]},
    });
    assert_eq!(
        places(check_roles(&from_value(roles).unwrap())),
        ["Bad", "all", "broken.tools.1", "family.tool", "long.0", "many.prompts"]
    );
}

#[test]
fn roles_compare_by_meaning_and_serialise_as_written() {
    let role = |written: Value| from_value::<DeclaredRole>(written).unwrap();
    let written = json!({"tools": ["a"], "prompts": []});
    assert_eq!(role(written.clone()), role(json!(["a"])));
    assert_eq!(json!(role(written.clone())), written);
    assert_ne!(role(json!(["a", "b"])), role(json!(["b", "a"])));
    assert_ne!(role(json!(["a"])), role(json!({"prompts": ["a"]})));
}

#[test]
fn grant_lists() {
    let declared: DeclaredRoles =
        from_value(json!({"reader": [], "docs": {"prompts": ["*"]}})).unwrap();
    let check =
        |held: Value, roles| check_grants("s", &from_value::<Vec<Grant>>(held).unwrap(), roles);
    let known = Some(&declared);

    assert_eq!(check(json!(["reader", "reader", "all:approval"]), known), []);
    assert_eq!(places(check(json!(["reader", "reader:approval"]), known)), ["1"]);
    assert_eq!(places(check(json!(["all", "reader:approval"]), known)), ["1?"]);
    assert_eq!(places(check(json!(["docs:approval"]), known)), ["0?"]);
    assert_eq!(places(check(json!(["writer", "Bad"]), None)), ["0?", "1"]);

    let typo = &check(json!(["raeder"]), known)[0];
    assert!(typo.is_error());
    assert_eq!(typo.help.as_deref(), Some("did you mean `reader`?"));
    assert!("reader:ask".parse::<Grant>().is_err());
}

#[test]
fn redactions() {
    let declared = json!({"login[": ["a"], "x": ["", "a..b", "a.b", "items[0].key"]});
    assert_eq!(
        places(check_redactions(&from_value(declared).unwrap())),
        ["login[", "x.0", "x.1", "x.3?"]
    );
}
