// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What people are told when the file is wrong.

use planner::Config;

use crate::{paths, plan, plan_fresh, refusal, state_of};

#[test]
fn a_parse_error_reads_like_rustc() {
    let file = "services:\n  wiki:\n    kind: proxy\n    endpoint: https://a\n    rols:\n";
    let error = refusal(file);
    assert_eq!(
        error.render("housekey.yaml"),
        "\
error: unknown key `rols`
 --> housekey.yaml:5:5
  |
5 |     rols:
  |     ^^^^ at services.wiki.rols
  = help: did you mean `roles`?"
    );
    assert_eq!(
        error.to_string(),
        "services.wiki.rols: unknown key `rols` (line 5, column 5); did you mean `roles`?"
    );
}

#[test]
fn a_plan_error_points_at_the_item() {
    let file = "\
services:
  notes: {kind: stdio, command: [notes], roles: {reader: [read]}}
service_accounts:
  claude:
    grants:
      notes: [all, raeder]
";
    assert_eq!(
        plan_fresh(file).errors[0].render("housekey.yaml"),
        "\
error: the service `notes` declares no role `raeder`
 --> housekey.yaml:6:20
  |
6 |       notes: […, raeder]
  |                  ^^^^^^ at service_accounts.claude.grants.notes
  = help: did you mean `reader`?"
    );
}

#[test]
fn usual_slips_are_named() {
    for (service, path, words) in [
        ("archived: yes", "archived", "write `true`"),
        ("archived: Off", "archived", "write `false`"),
        ("archived: 'true'", "archived", "no quotes"),
        ("name: 2024", "name", "in quotes"),
        ("logBodies: true", "logBodies", "did you mean `log_bodies`?"),
        ("kind: Proxy", "kind", "did you mean `proxy`?"),
        ("kind: http", "kind", "is a `proxy`"),
        ("endpoint: https://a", "endpoint", "no `kind` is a tunnel"),
        ("timeout_ms: 30s", "timeout_ms", "`30000`"),
        ("timeout_ms: -1", "timeout_ms", "whole number"),
        ("keywords:", "keywords", "`[]`"),
        ("keywords: git", "keywords", "brackets"),
        ("service_accounts:", "service_accounts", "top level"),
        ("name: !secret name", "name", "${env:NAME}"),
        ("name: a\n    name: b", "name", "also on line 3"),
        ("kind: stdio", "command", "missing key `command`"),
        ("kind: stdio\n    command: npx -y notes", "command", "each word apart"),
        ("kind: stdio\n    command: [a]\n    args: [b]", "args", "go in `command`"),
        ("kind: stdio\n    command: [a]\n    cwd: ~", "cwd", "`~/`"),
        ("kind: stdio\n    command: [a]\n    env: {A: }", "env.A", "`\"\"`"),
        ("kind: process\n    tools: {t: {argv: [ls, {path}]}}", "tools.t.argv", "in quotes"),
        ("kind: process\n    tools: {t: }", "tools.t.argv", "missing key `argv`"),
        ("kind: process\n    roles: {r: {tools: }}", "roles.r.tools", "`[]`"),
        ("kind: house\n    url: http://a", "entities", "missing key `entities`"),
    ] {
        let error = refusal(format!("services:\n  s:\n    {service}\n"));
        assert_eq!(error.path(), format!("services.s.{path}"), "{service}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn broken_yaml_names_its_cause_and_line() {
    for (file, line, words) in [
        ("services:\n\ta: {}\n", 2, "indented with a tab"),
        ("services:\n  a:\n  \tname: x\n", 3, "indented with a tab"),
        ("services: {}\n\u{a0}\u{a0}a: {}\n", 2, "non-breaking"),
        ("services:\n  a:\n    keywords: [*]\n", 3, "in quotes"),
        ("services:\n  a:\n    keywords: [*_list]\n", 3, "in quotes"),
        ("services:\n  a:\n    name: \"C:\\docs\"\n", 3, "single quotes"),
        ("services:\n  a:\n    name: notes: shared\n", 3, "in quotes"),
        ("services:\n  a: {env: {A: ${env:A}}}\n", 2, "`${env:NAME}` in quotes"),
        ("services:\n  a:\n    name:\u{a0}x\n    kind: y\n", 4, "non-breaking"),
        ("// mine\n{\"services\": {}}\n", 2, "write `#`"),
        ("```yaml\nservices: {}\n```\n", 1, "Markdown"),
        ("services: {}\n---\nservices: {}\n", 3, "more than one"),
        ("services: &all\n  a: *all\n", 2, "its own anchor"),
        ("services:\n  a:\n    <<: text\n", 3, "merges mappings"),
    ] {
        let error = refusal(file);
        assert!(error.to_string().contains(words), "{file:?}: {error}");
        assert_eq!(error.position().unwrap().0, line, "{error}");
    }
}

#[test]
fn bytes_that_are_not_text_are_placed() {
    let error = refusal(b"services:\n  a:\n    name: K\xfcche\n");
    assert!(error.message().contains("not UTF-8"), "{error}");
    assert_eq!(error.position(), Some((3, 12)));
    assert!(refusal(b"\xff\xfes\0e").message().contains("not UTF-16"));
}

#[test]
fn broken_utf16_and_utf32_are_placed() {
    let utf16: Vec<_> =
        "\u{feff}services:\n  é".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let utf32: Vec<_> = "services:\n  é".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    for (start, rest, encoding) in [
        (&utf16, &b"\xd8\0\0a"[..], "not UTF-16"),
        (&utf16, b"\0", "not UTF-16"),
        (&utf32, b"\0\xd8\0\0", "not UTF-32"),
        (&utf32, b"a\0", "not UTF-32"),
    ] {
        let error = refusal([start, rest].concat());
        assert!(error.message().contains(encoding), "{error}");
        assert_eq!(error.position(), Some((2, 4)));
    }
}

#[test]
fn carets_are_as_wide_as_what_they_mark() {
    for (key, carets) in [("日記", "^^^^"), ("cafe\u{301}s", "^^^^^")] {
        let text = refusal(format!("services:\n  a:\n    {key}: b")).render("test");
        assert!(text.contains(&format!("\n  |     {carets} at ")), "{text}");
    }
}

#[test]
fn columns_count_characters() {
    assert_eq!(refusal("services: {a: {name: 日記, nme: b}}").position(), Some((1, 26)));
}

#[test]
fn every_structural_error_is_reported_in_file_order() {
    let error = Config::parse(b"services:\n  z: {nme: a}\n  a: {archived: 1}\nextra:").unwrap_err();
    assert_eq!(paths(error.diagnostics()), ["services.z.nme", "services.a.archived", "extra"]);
}

#[test]
fn planning_reports_every_problem_and_plans_the_rest() {
    let state = state_of("services: {old: , moved: }\nservice_accounts: {a: {grants: {old: [x]}}}");
    let file = "\
services:
  moved: {kind: stdio, command: [x], roles: {all: [x]}}
  Bad: {}
  good: {}
service_accounts:
  a: {grants: {goood: [all], moved: [ghost], old: [x]}}
";
    let plan = plan(file, &state);
    assert_eq!(
        paths(&plan.errors),
        [
            "services.moved.kind",
            "services.moved.roles.all",
            "services.Bad",
            "service_accounts.a.grants.goood",
        ]
    );
    assert_eq!(plan.errors[3].help(), Some("did you mean `good`?"));
    assert!(plan.warnings.iter().any(|warning| warning.message().contains("deletes")));
    let summaries: Vec<_> = plan.steps.iter().map(|step| step.summary.as_str()).collect();
    assert_eq!(summaries, ["delete service old", "create tunnel service good"]);
}

#[test]
fn a_role_on_a_deleted_service_is_undeclared_unless_that_is_a_tunnel() {
    let state = state_of("services: {s: {kind: stdio, command: [x], roles: {r: [x]}}, t: }");
    let grant = |text| format!("services: {{}}\nservice_accounts: {{a: {{grants: {text}}}}}");
    assert_eq!(paths(&plan(grant("{s: [r]}"), &state).errors), ["service_accounts.a.grants.s"]);
    for text in ["{s: [all]}", "{t: [r]}"] {
        let plan = plan(grant(text), &state);
        assert_eq!(plan.errors, []);
        assert!(!plan.warnings.is_empty());
        assert!(plan.steps.iter().all(|step| step.change.tool() != "grant_set"));
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let parse_error = refusal("services: {}\n\"\\e[2J\u{202e}\": 1").render("f");
    let plan_error = plan_fresh("services: {\"\\e[2J\u{202e}\": {}}").errors[0].render("f");
    for text in [parse_error, plan_error] {
        assert!(!text.contains(['\u{1b}', '\u{202e}']), "{text:?}");
    }
}
