// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Adding to a file's text.

use planner::{Config, Limits};

const MORE: &str = "services: {new: {kind: stdio, command: [x], roles: {r: [a]}}}\n\
                    service_accounts: {bot: {grants: {new: [r, 'all:approval']}}}";

fn added(old: &str) -> Result<String, String> {
    let more = Config::parse(MORE.as_bytes()).unwrap();
    let comment = |path: &[&str]| (path == ["services", "new"]).then(|| "Imported.".to_owned());
    let old = Config::parse(old.as_bytes()).unwrap();
    old.text_with(more.declared(), comment, Limits::default()).map_err(|it| it.message)
}

#[test]
fn new_keys_follow_the_old_ones_at_their_indent() {
    let old = "services:\n    # Mine.\n    old: {} # Stays.\n\n# Who.\nservice_accounts:\n bot:\n  name: Bot";
    let new = "services:\n    # Mine.\n    old: {} # Stays.\n    # Imported.\n    new:\n      kind: stdio\n      \
               command: [x]\n      roles:\n        r: [a]\n\n# Who.\nservice_accounts:\n bot:\n  name: Bot\n  \
               grants:\n    new: [r, all:approval]\n";
    assert_eq!(added(old).unwrap(), new);
}

#[test]
fn every_layout_takes_the_same_additions_and_loses_no_text() {
    for old in [
        "services: {}",
        "services: {} # none yet\nservice_accounts:\n",
        "---\n# Küche\nservices:\n  old:\n    description: |\n      # text\n\n      more\n",
        "service_accounts:\n  bot:\n  other: {}\nservices:\n  old:",
        "services: {old: {}}\nservice_accounts:\n  bot: {grants: {old: [all]}}\n",
        "services: {old: {}}\nservice_accounts:\n  bot: {grants: {}}\n",
        "services:\n  old: &base {description: a}\n  two: {<<: *base}\n",
        "  services:\n    old: {}\n",
        "{\"services\": {\"old\": {}}}",
        "{\n  \"services\": {}\n}\n",
    ] {
        let new = added(old).unwrap_or_else(|why| panic!("{old}: {why}"));
        let mut rest = new.chars();
        assert!(old.replace(" {}", "").chars().all(|kept| rest.any(|c| c == kept)), "{new}");
        let state = Config::parse(new.as_bytes()).unwrap().declared().clone();
        assert_eq!(state.accounts["bot"].grants_on("new").len(), 2, "{new}");
    }
}

#[test]
fn nothing_else_may_change() {
    let shared = "services: {}\nservice_accounts:\n  bot:\n    grants: &g\n      a: [all]\n  b: {grants: *g}";
    assert!(added(shared).unwrap_err().contains("no safe place"));
    assert!(added("services: {new: {}}").unwrap_err().contains("`new` already"));
}
