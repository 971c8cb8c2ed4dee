// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Decisions under `except`, `when`, `limit` and learned rules.

use std::path::Path;

use authority::Verdict::{Allow, Ask, Deny};
use authority::{
    Call, Coverage, Decision, DeclaredRoles, Facts, Grant, Limit, MASKED, Paths, Patterns, Roles,
    Terms, ToolRule, Verdict, check_announced_roles, check_grants, check_roles,
    check_roles_against, decide, decide_call,
};
use fastrand::Rng;
use serde_json::{Value, json};

fn declared(roles: &Value) -> DeclaredRoles {
    serde_json::from_value(roles.clone()).unwrap()
}

fn grants(list: &str) -> Vec<Grant> {
    list.split_whitespace().map(|grant| grant.parse().unwrap()).collect()
}

/// A role whose name starts with `spent` has no turn left.
fn decision(
    roles: &Value,
    held: &str,
    tool: &str,
    arguments: &Value,
    rules: &[&ToolRule],
) -> Decision {
    let roles = Roles::new(&declared(roles)).unwrap();
    let next_turn = |role: &str, _: Limit| role.starts_with("spent").then(|| "at noon".to_owned());
    let call = Call::new(arguments.as_object().unwrap(), Paths::remote());
    let call = call.with_budgets(&next_turn).with_learned(rules);
    decide_call(&grants(held), &Facts::tool(&roles, tool), &call)
}

fn learn(arguments: &Value) -> ToolRule {
    let arguments = arguments.as_object().unwrap();
    let paths = Paths::remote().with_home(Path::new("/data/me"));
    ToolRule::learn("t", &Call::new(arguments, paths), arguments).unwrap()
}

fn covers(rule: &ToolRule, arguments: Value) -> bool {
    decision(&json!({}), "all:approval", "t", &arguments, &[rule]).verdict == Allow
}

#[test]
fn except_leaves_a_tool_to_the_other_roles() {
    let slow = "(?!x)(a*)*\\1b";
    let roles = json!({"most": {"tools": ["*"], "except": ["delete_*", slow]}, "d": ["delete_a"]});
    let verdict = |held, tool: &str| decision(&roles, held, tool, &json!({}), &[]).verdict;
    assert_eq!(["get", "delete_a"].map(|tool| verdict("most", tool)), [Allow, Deny]);
    assert_eq!(verdict("most d", "delete_a"), Allow);
    assert_eq!(verdict("most all:approval", "delete_b"), Ask);
    assert_eq!(verdict("most", &"a".repeat(60)), Deny, "a pattern that cannot answer excludes");
}

#[test]
fn a_turn_is_taken_only_where_no_unlimited_allow_grant_covers_the_call() {
    let limited = json!({"tools": ["t"], "limit": "10/hour"});
    let roles = json!({"a": limited, "b": limited, "spent": limited, "free": ["t"]});
    for (held, verdict, counted) in [
        ("a free", Allow, None),
        ("b a", Allow, Some("b")),
        ("spent a", Allow, Some("a")),
        ("all:approval a", Allow, Some("a")),
        ("spent all:approval", Ask, None),
        ("spent:approval a:approval", Ask, Some("a")),
        ("spent", Deny, None),
    ] {
        let decision = decision(&roles, held, "t", &json!({}), &[]);
        let role = decision.budget.as_ref().map(|budget| budget.role.as_str());
        assert_eq!((decision.verdict, role), (verdict, counted), "{held}");
    }
    let reason = decision(&roles, "spent", "t", &json!({}), &[]).reasons[0].to_string();
    assert!(reason.ends_with("at most 10 times an hour, and the next turn is at noon"), "{reason}");
}

#[test]
fn without_the_call_a_narrowed_role_covers_nothing_unless_any_call_is_meant() {
    for role in [json!({"tools": ["t"], "when": {}}), json!({"tools": ["t"], "limit": "1/day"})] {
        let roles = Roles::new(&declared(&json!({"r": role}))).unwrap();
        assert_eq!(decide(&grants("r"), &Facts::tool(&roles, "t")).verdict, Deny);
        assert_eq!(decide(&grants("r"), &Facts::tool(&roles, "t").any_call()).verdict, Allow);
    }
}

#[test]
fn a_role_with_a_mistake_covers_nothing_and_a_null_is_no_role() {
    for (key, wrong) in [("when", json!({"a": {"undr": "/"}})), ("limit", json!("10/week"))] {
        let roles = json!({"r": {"tools": ["t"], key: wrong}});
        assert!(check_roles(&declared(&roles))[0].is_error());
        assert_eq!(decision(&roles, "r", "t", &json!({}), &[]).verdict, Deny);
        let null = json!({"r": {"tools": ["t"], key: null}});
        assert!(serde_json::from_value::<DeclaredRoles>(null).is_err());
    }
}

#[test]
fn a_tunnel_announces_patterns_alone() {
    assert_eq!(check_announced_roles(&declared(&json!({"r": ["!a"]}))), []);
    for (key, value) in [("except", json!(["a"])), ("when", json!({})), ("limit", json!("1/day"))] {
        let problems =
            check_announced_roles(&declared(&json!({"r": {"tools": ["*"], key: value}})));
        assert!(problems[0].message.contains("may not have"), "{problems:?}");
    }
}

#[test]
fn what_does_not_fit_the_tools_draws_a_warning() {
    let schema =
        json!({"properties": {"path": {}, "content": {}}, "required": ["path", "content"]});
    let tools = [("write", Some(&schema)), ("list", Some(&json!({})))];
    let fine = json!({"path": {"under": "/a"}, "content": "any"});
    for (role, warning) in [
        (json!({"tools": ["*"], "except": ["wirte"]}), "r.except.0: `wirte` matches no tool"),
        (json!({"tools": ["s_write"], "limit": "1/day"}), "r.tools.0: `s_write` matches no tool"),
        (json!({"tools": ["write"], "when": {"pth": "any"}}), "r.when.pth: none of the role's"),
        (json!({"tools": ["write"], "when": {"path": "any"}}), "it needs `content`"),
        (json!({"tools": ["*"], "when": fine}), "no call of `list` is covered"),
        (
            json!({"tools": ["*"], "when": {"path": {"under": "/a", "optional": true}, "*": "any"}}),
            "no test narrows it",
        ),
    ] {
        let problems = check_roles_against(&declared(&json!({"r": role})), &tools);
        assert!(problems.len() == 1 && problems[0].to_string().contains(warning), "{problems:?}");
    }
    let role = json!({"r": {"tools": ["*"], "except": ["list"], "when": fine}});
    assert_eq!(check_roles_against(&declared(&role), &tools), []);
    let negated = check_roles(&declared(&json!({"r": ["*", "!delete"]})));
    assert!(!negated[0].is_error() && negated[0].help.clone().unwrap().contains("except"));
}

#[test]
fn a_grant_that_undoes_a_condition_draws_a_warning() {
    let roles = declared(&json!({
        "mild": {"tools": ["set_*"], "limit": "1/day"},
        "most": {"tools": ["*"], "except": ["delete"]},
        "rest": {"tools": ["*"], "except": ["set_*"]},
    }));
    let warnings = |held| check_grants("s", &grants(held), Some(&roles)).len();
    assert_eq!(
        ["mild most", "mild all", "mild rest", "mild most:approval"].map(warnings),
        [1, 1, 0, 0]
    );
}

#[test]
fn terms_say_what_happens_to_each_call() {
    let roles = json!({
        "few": {"tools": ["t"], "limit": "1/day"},
        "low": {"tools": ["t"], "when": {"n": {"maximum": 3}}},
    });
    let roles = Roles::new(&declared(&roles)).unwrap();
    let terms = |held| Terms::of(&grants(held), &roles, "t").map(|terms| terms.to_string());
    assert_eq!(
        terms("few all:approval").unwrap(),
        "allowed at most once a day; any other call asks"
    );
    assert_eq!(
        terms("low:approval").unwrap(),
        "asks where n is at most 3 (no other arguments); any other call is refused"
    );
    assert_eq!(["few all", "low:approval all:approval", ""].map(terms), [None, None, None]);
}

#[test]
fn a_learned_rule_keeps_a_folder_and_a_host_and_all_else_exactly() {
    let write = learn(&json!({"path": "/srv/inbox/a.txt", "content": "hello", "mode": 6}));
    assert_eq!(
        write.to_string(),
        "t where mode is 6, and path is under /srv/inbox (any content; no other arguments)"
    );
    assert!(covers(&write, json!({"path": "/srv/inbox/b/c", "content": "other", "mode": 6})));
    assert!(!covers(&write, json!({"path": "/srv/a.txt", "content": "hello", "mode": 6})));
    assert!(!covers(&write, json!({"path": "/srv/inbox/a", "mode": 6, "append": true})));

    assert!(!covers(&write, json!({"path": "/srv/inbox/a; rm -r ~", "content": "", "mode": 6})));
    for key in ["command", "content"] {
        assert!(!covers(&learn(&json!({key: "/opt"})), json!({key: "/opt/a"})));
    }
    assert!(!covers(&learn(&json!({"command": "/opt/a"})), json!({"command": "/opt/b"})));

    let fetch = learn(&json!({"url": "https://Docs.test:8443/a?b"}));
    assert!(covers(&fetch, json!({"url": "https://docs.test:8443/other"})));
    assert!(!covers(&fetch, json!({"url": "https://docs.test/a"})));

    let query = learn(&json!({"sql": "SELECT 1", "content": "x", "tags": [], "to": null}));
    assert!(covers(&query, json!({"sql": "SELECT 1", "content": "x", "tags": [], "to": null})));
    let dropping = json!({"sql": "DROP TABLE t", "content": "x", "tags": [], "to": null});
    assert!(!covers(&query, dropping.clone()));
    assert!(covers(&query.clone().freeing("sql").unwrap(), dropping));
    assert_eq!(query.clone().freeing("sqll").unwrap_err().help.unwrap(), "did you mean `sql`?");
    assert!(covers(&ToolRule::with_any_arguments("t"), json!({"anything": 1})));
}

#[test]
fn what_is_too_wide_or_odd_to_learn_a_folder_or_host_from_is_kept_exactly() {
    for value in [
        "/a.txt",
        "/",
        "/home/me/a.txt",
        "/home/me",
        "/Users/me/a",
        "/root/a",
        "/data/me/a",
        "/data/a",
        "/srv/a/../b",
        "/bin/rm -r x",
        "/usr/bin/uptime",
        "/bin/ls; /bin/id",
        "https://*.test/",
        "https://me@a.test/",
    ] {
        let rule = learn(&json!({"v": value}));
        assert_eq!(json!(rule)["when"], json!({"v": {"enum": [value]}}));
    }
}

/// What is learned if every `"hunter2"` is masked.
fn learned_when(arguments: Value) -> Option<Value> {
    let shown: Value = arguments.to_string().replace("hunter2", MASKED).parse().unwrap();
    let call = Call::new(arguments.as_object().unwrap(), Paths::remote());
    Some(json!(ToolRule::learn("t", &call, shown.as_object().unwrap())?)["when"].take())
}

#[test]
fn a_masked_value_is_free_and_nothing_beside_it() {
    let login = |user| json!({"user": user, "pin": "hunter2"});
    let when = json!({"auth.pin": "any", "auth.user": {"enum": ["me"]}, "code": "any"});
    for auth in [login("me"), json!([login("me"), login("me")])] {
        assert_eq!(learned_when(json!({"auth": auth, "code": "hunter2"})), Some(when.clone()));
    }
    assert_eq!(learned_when(json!({"auth": [login("me"), login("you")]})), None);
}

#[test]
fn no_rule_is_learned_that_could_not_be_written_or_read() {
    let many: Value = (0..65).map(|n| (n.to_string(), n)).collect();
    let long = "a".repeat(129);
    for arguments in
        [json!({"*": "hunter2"}), json!({"": 1}), json!({"a.b": 1}), json!({long: 1}), many]
    {
        assert_eq!(learned_when(arguments), None);
    }
}

#[test]
fn a_learned_rule_settles_only_a_call_that_would_ask_and_is_neither_critical_nor_a_line() {
    let (arguments, rule) = (json!({"n": 9}), ToolRule::with_any_arguments("t"));
    let roles = json!({"low": {"tools": ["t"], "when": {"n": {"maximum": 3}}}});
    let verdict = |held, tool| decision(&roles, held, tool, &arguments, &[&rule]).verdict;
    assert_eq!(["low", "low:approval", ""].map(|held| verdict(held, "t")), [Deny; 3]);
    assert_eq!(["t", "other"].map(|tool| verdict("all:approval", tool)), [Allow, Ask]);

    let (none, rules) = (Roles::default(), [&rule]);
    let call = Call::new(arguments.as_object().unwrap(), Paths::remote()).with_learned(&rules);
    let (unattended, line) =
        (Patterns::new(["t"]).unwrap(), Coverage::Uncovered { reason: String::new() });
    let facts = Facts::tool(&none, "t");
    for facts in [facts.critical(&unattended), facts.shell_line(&line)] {
        assert_eq!(decide_call(&grants("all:approval"), &facts, &call).verdict, Ask);
    }
}

const KEYS: [&str; 4] = ["a", "b", "c.d", "c.e"];

fn pick(rng: &mut Rng, values: &Value) -> Value {
    rng.choice(values.as_array().unwrap()).unwrap().clone()
}

fn random_arguments(rng: &mut Rng) -> Value {
    let values = json!([
        1,
        5,
        "x",
        "/s/in/f",
        "/s/f",
        "https://a.test/",
        "m@a.test",
        null,
        [],
        [1, 5],
        ["x"]
    ]);
    let mut arguments = json!({});
    for key in ["a", "b", "A"].into_iter().take(rng.usize(..=3)) {
        arguments[key] = pick(rng, &values);
    }
    if rng.bool() {
        let inner = json!({"d": pick(rng, &values)});
        arguments["c"] = pick(rng, &json!([inner, [inner, {"e": 1}], "x"]));
    }
    arguments
}

fn random_test(rng: &mut Rng) -> (String, Value) {
    let tests = json!([
        ["enum", [1, "x", null]],
        ["minimum", 1],
        ["maximum", 3],
        ["matches", "*"],
        ["under", "/s"],
        ["host", "a.test"],
        ["email_domain", "a.test"],
    ]);
    let test = pick(rng, &tests);
    (test[0].as_str().unwrap().to_owned(), test[1].clone())
}

/// Adds one exception, limit, `when` or test to `role`, or takes a freedom from it.
fn narrow(rng: &mut Rng, role: &mut Value) {
    let key = KEYS[rng.usize(..KEYS.len())];
    match rng.u8(..8) {
        0 if role["except"].is_null() => role["except"] = json!([rng.choice(["t", "u"])]),
        1 => role["limit"] = "1/day".into(),
        _ if role["when"].is_null() => {
            role["when"] = json!({"*": "any", "a": "any", "b": "any", "c.d": "any", "c.e": "any"});
        }
        2 => drop(role["when"].as_object_mut().unwrap().remove("*")),
        _ => {
            let ((name, value), tests) = (random_test(rng), &mut role["when"][key]);
            if *tests == "any" {
                *tests = json!({"optional": rng.bool()});
            }
            tests.as_object_mut().unwrap().entry(name).or_insert(value);
        }
    }
}

#[test]
fn adding_a_condition_never_allows_more() {
    let mut changes = 0;
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let mut roles = json!({"r": {"tools": ["*"]}, "spent": {"tools": ["*"]}});
        let held =
            rng.choice(["r", "spent", "r spent:approval", "spent r", "r all:approval"]).unwrap();
        let calls: Vec<_> = (0..20).map(|_| random_arguments(&mut rng)).collect();
        let verdicts = |roles: &Value| -> Vec<Verdict> {
            calls.iter().map(|call| decision(roles, held, "t", call, &[]).verdict).collect()
        };
        let mut before = verdicts(&roles);
        for _ in 0..8 {
            let name = rng.choice(["r", "spent"]).unwrap();
            narrow(&mut rng, &mut roles[name]);
            assert!(!check_roles(&declared(&roles)).iter().any(|it| it.is_error()), "{roles}");
            let after = verdicts(&roles);
            assert!(after.iter().zip(&before).all(|(new, old)| new <= old), "seed {seed}: {roles}");
            changes += usize::from(after != before);
            before = after;
        }
    }
    assert!(changes > 150, "{changes}");
}

#[test]
fn a_learned_rule_covers_its_call_and_no_more_as_a_role_or_read_back() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..500 {
        let arguments = random_arguments(&mut rng);
        let rule = learn(&arguments);
        assert!(covers(&rule, arguments));
        assert_eq!(serde_json::from_value::<ToolRule>(json!(rule)).unwrap(), rule);

        let other = random_arguments(&mut rng);
        let as_role = decision(&json!({"r": rule.to_role()}), "r", "t", &other, &[]);
        assert_eq!(as_role.verdict == Allow, covers(&rule, other));
    }
}
