// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `except`, `when` and `limit` in the file.

use authority::{Call, Paths, ToolRule};
use planner::{Limits, RuleFragment, export, parse_roles};
use serde_json::json;

use crate::{paths, plan, plan_fresh, refusal, state_of};

fn with_role(kind: &str, role: &str) -> String {
    let needs = match kind {
        "proxy" => "endpoint: https://a.test/mcp",
        "stdio" => "command: [server]",
        _ => {
            "shell: {}\n    tools: {put: {argv: [touch, \"{path}\"], params: {path: {type: string}}}}"
        }
    };
    format!("services:\n  s:\n    kind: {kind}\n    roles:\n      r: {role}\n    {needs}\n")
}

#[test]
fn a_folder_on_this_machine_starts_at_the_file_or_at_home() {
    let role = "{tools: [a], when: {p: {under: [inbox, ~/docs, /srv]}, q: {under: ..}}}";
    let state = state_of(&with_role("stdio", role));
    assert_eq!(
        json!(state.services["s"].roles["r"].when()),
        json!({"p": {"under": ["/etc/housekey/inbox", "/home/owner/docs", "/srv"]}, "q": {"under": "/etc"}})
    );
    let remote = plan_fresh(with_role("proxy", role));
    assert_eq!(
        paths(&remote.errors),
        ["services.s.roles.r.when.p.under", "services.s.roles.r.when.q.under"]
    );
}

#[test]
fn an_export_plans_nothing_and_a_changed_condition_plans_an_update() {
    let role = r#"{tools: ["*"], except: [b], limit: 10/hour, when: {"*": any, "on": {enum: [no, 1e3, "007", null]}}}"#;
    let state = state_of(&with_role("proxy", role));
    assert_eq!(plan(export(&state), &state).steps, []);
    for (old, new) in [("[b]", "[c]"), ("10/", "11/"), ("1e3", "1e4")] {
        assert_eq!(
            plan(with_role("proxy", &role.replace(old, new)), &state).steps.len(),
            1,
            "{new}"
        );
    }
}

#[test]
fn a_mistake_gets_its_line_and_a_suggestion() {
    for (role, advice) in [
        ("{tools: [a], wen: {p: any}}", "did you mean `when`?"),
        ("{tools: [a], when: }", "write a test for each argument"),
        ("{tools: [a], when: [p]}", "write a test for each argument"),
        ("{tools: [a], limit: 10}", "`10/hour`"),
        ("{tools: [a], limit: }", "`10/hour`"),
        ("{tools: [a], except: b}", "brackets"),
    ] {
        let error = refusal(with_role("proxy", role));
        assert_eq!(error.position().unwrap().0, 5, "{role}");
        assert!(error.help().unwrap().contains(advice), "{role}: {error}");
    }
    for (role, advice) in [
        ("{tools: [a], exept: [b]}", "did you mean `except`?"),
        ("{tools: [a], when: {p: {undr: [/a]}}}", "did you mean `under`?"),
        ("{tools: [a], limit: 10/hours}", "did you mean `hour`?"),
    ] {
        let plan = plan_fresh(with_role("proxy", role));
        assert_eq!((plan.errors[0].position().unwrap().0, plan.steps.len()), (5, 0), "{role}");
        assert_eq!(plan.errors[0].help(), Some(advice));
    }
}

#[test]
fn a_process_service_is_checked_against_its_own_tools() {
    for (role, warning) in [
        ("{tools: [put], when: {pth: any}}", "none of the role's tools has the argument `pth`"),
        (r#"{tools: ["*"], except: [pot]}"#, "`pot` matches no tool"),
        (r#"{tools: [run], when: {command: {matches: "git *"}}}"#, "sees only the text"),
        (r#"["*", "!put"]"#, "leaves nothing out"),
    ] {
        let plan = plan_fresh(with_role("process", role));
        assert_eq!((plan.errors.len(), plan.warnings.len()), (0, 1), "{role}");
        assert!(plan.warnings[0].message().contains(warning), "{}", plan.warnings[0]);
    }
}

#[test]
fn listing_the_values_of_a_masked_argument_draws_a_warning() {
    let file = with_role("proxy", "{tools: [a], when: {code: {enum: [4711]}}}");
    let plan = plan_fresh(file + "    redact: {a: [code]}\n");
    assert_eq!(paths(&plan.warnings), ["services.s.roles.r.when.code"]);
}

#[test]
fn a_tunnels_roles_stay_lists_of_patterns() {
    assert!(parse_roles(b"r: ['!a']", Limits::default()).is_ok());
    let error = parse_roles(b"r: {tools: [a], limit: 1/day}", Limits::default()).unwrap_err();
    assert!(error.to_string().contains("may not have"), "{error}");
}

#[test]
fn learned_rules_are_written_as_keys_that_plan() {
    let arguments = json!({"path": "/srv/in/a", "on": "yes"});
    let arguments = arguments.as_object().unwrap();
    let rule =
        ToolRule::learn("put (*)", &Call::new(arguments, Paths::remote()), arguments).unwrap();
    let mut fragment = RuleFragment::default();
    assert_eq!(fragment.to_yaml(), "");
    fragment.add_tool_rule("claude", "s", "abc", &rule, None);
    fragment.add_prefix("s", "git status", Some("For all.".to_owned()));

    let yaml = fragment.to_yaml();
    assert!(yaml.contains("# For all.\n      allow: [git status]"), "{yaml}");
    let state = state_of(&yaml.replacen("  s:\n", "  s:\n    kind: process\n", 1));
    assert_eq!(state.services["s"].roles["learned-abc"], rule.to_role());
    assert_eq!(state.accounts["claude"].grants_on("s")[0].role, "learned-abc");
}
