// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Where this planner differs from `pmcp` on purpose.

use serde_json::json;

use crate::{paths, plan, plan_fresh, refusal, state_of, steps};

const WIKI: &str = "services: {wiki: {kind: proxy, endpoint: 'https://wiki.example/mcp'}}\n";

fn wiki_with(keys: &str) -> String {
    WIKI.replace("}}", &format!(", {keys}}}}}"))
}

#[test]
fn only_an_explicit_empty_mapping_deletes_everything() {
    for file in
        ["", "\n", "# nothing\n", "---\n", "{}", "services:\n", "service_accounts: {}", "[]"]
    {
        let error = refusal(file);
        assert_eq!(error.path(), "services", "{file:?}");
        assert!(error.help().unwrap().contains("services: {}"), "{file:?}");
    }
    assert_eq!(
        steps(&plan("services: {}", &state_of(WIKI))),
        json!([{"tool": "service_delete", "args": {"slug": "wiki"}, "destructive": true}])
    );
}

#[test]
fn wildcards_compile_anywhere_and_a_pattern_cannot_break_its_anchors() {
    assert_eq!(plan_fresh(wiki_with("roles: {r: ['*_list', '*_a|get_*']}")).errors, []);
    let plan = plan_fresh(wiki_with("roles: {r: ['a)|(b']}"));
    assert_eq!(paths(&plan.errors), ["services.wiki.roles.r"]);
    assert_eq!(plan.steps, []);
}

#[test]
fn housekey_is_reserved_too() {
    let plan =
        plan_fresh("services: {housekey: {}}\nservice_accounts: {a: {grants: {pmcp: [all]}}}");
    assert_eq!(paths(&plan.errors), ["services.housekey", "service_accounts.a.grants.pmcp"]);
    let plan = plan_fresh("services: {}\nservice_accounts: {a: {grants: {housekey: [all]}}}");
    assert!(plan.errors[0].message().contains("reserved"));
}

#[test]
fn what_would_fail_while_applying_is_an_error() {
    let account = |text: &str| format!("services: {{box: {{}}}}\nservice_accounts: {text}");
    for (file, path) in [
        (account("{Bad_Slug: {grants: {box: [all]}}}"), "service_accounts.Bad_Slug"),
        (account("{a: {grants: {box: [Reader]}}}"), "service_accounts.a.grants.box"),
        (account("{a: {grants: {box: [':approval']}}}"), "service_accounts.a.grants.box"),
        (wiki_with("capabilities: [tool]"), "services.wiki.capabilities"),
        (wiki_with("redact: {login: ['']}"), "services.wiki.redact.login"),
        (WIKI.replace("https://wiki.example/mcp", ""), "services.wiki.endpoint"),
    ] {
        let plan = plan_fresh(&file);
        assert_eq!(paths(&plan.errors), [path], "{file}");
        let planned = steps(&plan).to_string();
        assert!(!["grant_set", "wiki", "Bad"].iter().any(|w| planned.contains(w)), "{planned}");
    }
}

#[test]
fn a_repeated_grant_counts_once() {
    let file = format!("{WIKI}service_accounts: {{a: {{grants: {{wiki: [all, all]}}}}}}");
    assert_eq!(steps(&plan_fresh(&file))[2]["args"]["roles"], json!(["all"]));
    assert_eq!(plan(&file, &state_of(&file.replace("all, all", "all"))).steps, []);
}

#[test]
fn a_renamed_account_is_updated_after_services_and_before_grants() {
    let state = state_of("services: {box: }\nservice_accounts: {a: {description: kept}}");
    let file = "services: {box: {archived: true}}
service_accounts: {a: {name: Anna, description: kept, grants: {box: [all]}}}";
    assert_eq!(
        steps(&plan(file, &state)),
        json!([
            {"tool": "service_archive", "args": {"slug": "box"}, "destructive": false},
            {"tool": "account_update", "args": {"slug": "a", "name": "Anna"}, "destructive": false},
            {
                "tool": "grant_set",
                "args": {"account": "a", "service": "box", "roles": ["all"]},
                "destructive": false,
            },
        ])
    );
}

#[test]
fn a_new_origin_is_destructive_and_a_new_path_is_not() {
    let house = "services: {h: {kind: house, url: 'https://wiki.example/mcp', entities: [a.b]}}";
    for file in [WIKI, house] {
        for (url, destructive) in [
            ("https://wiki.example/v2", false),
            ("https://WIKI.example:443/mcp", false),
            ("https://other.example/mcp", true),
            ("https://wiki.example:8443/mcp", true),
            ("http://wiki.example/mcp", true),
        ] {
            let plan = plan(file.replace("https://wiki.example/mcp", url), &state_of(file));
            let [step] = plan.steps.as_slice() else { panic!("{url}: {plan:?}") };
            assert_eq!(step.destructive, destructive, "{url}");
            assert_eq!(step.summary.contains("credentials"), destructive, "{url}");
        }
    }
}

#[test]
fn an_approval_that_gates_nothing_draws_a_warning() {
    let file = wiki_with("roles: {writer: [edit]}")
        + "service_accounts: {a: {grants: {wiki: [all, 'writer:approval']}}}";
    let plan = plan_fresh(file);
    assert_eq!(paths(&plan.warnings), ["service_accounts.a.grants.wiki"]);
    assert_eq!((plan.errors.len(), plan.steps.len()), (0, 3));
}
