// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Each test of `when`, with the spellings that programs disagree on.

use authority::{Call, Conditions, Paths, Unmet};
use serde_json::{Value, json};
use url::Url;

use crate::text_of;

fn conditions(when: &Value) -> Conditions {
    Conditions::new(when.as_object().unwrap().clone()).unwrap()
}

fn check(when: &Value, arguments: &Value) -> Result<(), Unmet> {
    conditions(when).check(&Call::new(arguments.as_object().unwrap(), Paths::remote()))
}

#[track_caller]
fn assert_calls(when: Value, passing: Value, failing: Value) {
    for arguments in passing.as_array().unwrap() {
        assert_eq!(check(&when, arguments), Ok(()), "{arguments}");
    }
    for arguments in failing.as_array().unwrap() {
        assert!(check(&when, arguments).is_err(), "{arguments}");
    }
}

#[track_caller]
fn assert_values(tests: Value, passing: Value, failing: Value) {
    let calls =
        |values: Value| values.as_array().unwrap().iter().map(|v| json!({"v": v})).collect();
    assert_calls(json!({"v": tests}), calls(passing), calls(failing));
}

#[test]
fn a_range_takes_numbers_alone() {
    assert_values(
        json!({"minimum": 17, "maximum": 23}),
        json!([17, 23, 17.0, 22.999, 2e1, [17, 23]]),
        json!([16, 35, 23.000_001, -20, 1e300, 0.2, "20", true, null, [], [20, 35], [null], {}]),
    );
    assert_values(
        json!({"minimum": -1.5, "maximum": 0}),
        json!([-1.5, -0.0, -1]),
        json!([-2, 1e-9]),
    );
    // As floats these two are equal.
    assert_values(
        json!({"maximum": 9_007_199_254_740_992_u64}),
        json!([9_007_199_254_740_992_u64]),
        json!([9_007_199_254_740_993_u64, u64::MAX]),
    );
}

#[test]
fn a_range_agrees_with_floats_where_they_are_exact() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut number = || f64::from(rng.i32(-4000..4000)) / [1.0, 8.0, 1024.0][rng.usize(..3)];
    for _ in 0..5000 {
        let (most, value) = (number(), number());
        let passes = check(&json!({"v": {"maximum": most}}), &json!({"v": value})).is_ok();
        assert_eq!(passes, value <= most, "{value} against {most}");
    }
}

#[test]
fn an_enum_compares_json_values() {
    assert_values(
        json!({"enum": ["eco", 20, {"a": [1]}, [1, 2], null]}),
        json!(["eco", 20.0, {"a": [1.0]}, [1, 2], null, ["eco", 20]]),
        json!(["Eco", "eco ", "20", {"a": [1], "b": 2}, [2, 1], 1, [], ["eco", "x"]]),
    );
    assert_values(json!({"enum": "alone"}), json!(["alone"]), json!(["a"]));
}

#[test]
fn in_matches_only_a_star_is_special_and_it_stays_on_its_line() {
    assert_values(
        json!({"matches": ["Re: *", "a.c", "[x]?", "Hi\n*"]}),
        json!(["Re: ", "Re: a/b c", "a.c", "[x]?", "Hi\nyou"]),
        json!([
            "re: x",
            " Re: x",
            "abc",
            "x",
            "Re: a\nBcc: b",
            "Re: a\r",
            "Re: a\u{2028}b",
            "Hi\ryou",
            7
        ]),
    );
}

#[test]
fn a_remote_path_is_judged_as_text_by_whole_components() {
    assert_values(
        json!({"under": ["/srv/inbox/"]}),
        json!([
            "/srv/inbox",
            "/srv/inbox/a b.txt",
            "/srv//inbox/./a",
            "/srv/inbox/a..b",
            "/srv/inbox/5%"
        ]),
        json!([
            "/srv/inbox2/a",
            "/srv/Inbox/a",
            "/srv",
            "srv/inbox/a",
            "a",
            "",
            "~/a",
            "//srv/inbox/a",
            "/srv/inbox/../a",
            "/srv/inbox/a/../b",
            "/srv/inbox/%2e%2e/a",
            "/srv/inbox/..\\a",
            "/srv/inbox/.. ",
            "/srv/inbox/..\"",
            "/srv/inbox/a\n/etc/passwd",
            "/srv/inbox/a\0",
            "file:///srv/inbox/a",
        ]),
    );
}

#[test]
fn a_host_is_read_in_its_plain_spelling_alone() {
    let hosts =
        ["example.org", "*.wiki.test", "api.test:8443", "127.0.0.1", "[::1]", "bücher.test"];
    assert_values(
        json!({"host": hosts}),
        json!([
            "https://example.org",
            "HTTP://EXAMPLE.ORG/A",
            "https://example.org:443/",
            "http://example.org?q",
            "https://example.org/@me?to=a@b#c",
            "https://a.b.wiki.test/",
            "https://api.test:8443/x",
            "http://127.0.0.1/",
            "http://[::1]/",
            "https://bücher.test/",
            "https://xn--bcher-kva.test/",
        ]),
        json!([
            "https://example.org.evil.test/",
            "https://evilexample.org/",
            "https://www.example.org/",
            "https://wiki.test/",
            "https://.wiki.test/",
            "https://evilwiki.test/",
            "https://a%2f.wiki.test/",
            "https://example.org@evil.test/",
            "https://me@example.org/",
            "https://@example.org/",
            "https://example.org#@evil.test/",
            "https://example.org?@evil.test/",
            "https://evil.test#.wiki.test",
            "https://example.org\\@evil.test/",
            "https://evil.test\\.wiki.test/",
            "https://evil.test;.wiki.test",
            "https://example.org:8443/",
            "http://example.org:443/",
            "https://example.org:/",
            "https://example.org:0443/",
            "https://example.org:+443/",
            "https://example.org:65979/",
            "https://api.test/",
            "https://example.org./",
            "https://example%2Eorg/",
            "https://example。org/",
            "https://ｅxample.org/",
            "https://exam\tple.org/",
            " https://example.org/",
            "https://example.org/a b",
            "https://example.org/\r\nHost: x",
            "https:example.org",
            "https:/example.org",
            "https:///example.org",
            "//example.org/",
            "example.org",
            "ftp://example.org/",
            "file://example.org/",
            "view-source:https://example.org",
            "http://2130706433/",
            "http://0x7f.1/",
            "http://127.1/",
            "http://[0::1]/",
        ]),
    );
}

#[test]
fn whatever_passes_host_is_on_that_host_for_a_browser_too() {
    let when = conditions(&json!({"v": {"host": ["good.test", "*.good.test"]}}));
    let pieces = [
        "good.test",
        "good.test",
        "good.test",
        "evil.test",
        ".",
        "/",
        "@",
        ":",
        "443",
        "#",
        "?",
        "\\",
        "%2f",
        "%40",
        ";",
        "[",
        "]",
        "a",
        "。",
        "／",
        "\t",
    ];
    let (mut rng, mut passed) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..50_000 {
        let url = format!("https://{}", text_of(&mut rng, &pieces, 5));
        if when.check(&Call::new(json!({"v": url}).as_object().unwrap(), Paths::remote())).is_ok() {
            passed += 1;
            let parsed = Url::parse(&url).unwrap();
            let host = format!(".{}", parsed.host_str().unwrap());
            assert!(host.ends_with(".good.test") && parsed.port().is_none(), "{url}");
            assert_eq!((parsed.username(), parsed.password()), ("", None), "{url}");
        }
    }
    assert!(passed > 1000, "{passed}");
}

#[test]
fn a_mail_address_is_one_bare_address() {
    assert_values(
        json!({"email_domain": ["home.example", "*.work.example"]}),
        json!([
            "mum@home.example",
            "o'hara+x@HOME.Example",
            "a@hr.work.example",
            ["a@home.example"]
        ]),
        json!([
            "a@evil.test",
            "a@home.example.evil.test",
            "a@evilhome.example",
            "a@x.home.example",
            "a@work.example",
            "a@evil.test,b@home.example",
            "a@evil.test;b@home.example",
            "a@evil.test b@home.example",
            "a@evil.test@home.example",
            "Mum <mum@home.example>",
            "<mum@home.example>",
            "\"a@evil.test\"@home.example",
            "a%evil.test@home.example",
            "evil.test!a@home.example",
            "=?utf-8?q?a=40evil.test=2C?=@home.example",
            "@home.example",
            "a@home.example\nBcc: b@evil.test",
            "a@home.example.",
            "a@home.example ",
            "a(x)@home.example",
            "-oQ@home.example",
            "|cmd@home.example",
            "a＠evil.test@home.example",
            "mailto:a@home.example",
            "a@hоme.example",
            "home.example",
            ["a@home.example", "b@evil.test"],
            [],
        ]),
    );
}

#[test]
fn an_absent_argument_fails_unless_it_is_optional() {
    let when =
        json!({"to": {"enum": ["a"]}, "cc": {"enum": ["a"], "optional": true}, "body": "any"});
    assert_calls(
        when,
        json!([{"to": "a"}, {"to": "a", "cc": null, "body": {"x": []}}, {"to": ["a"], "cc": []}]),
        json!([{}, {"to": null}, {"to": []}, {"to": "a", "cc": "b"}, {"to": "a", "cc": [null]}]),
    );
}

#[test]
fn a_key_that_is_not_named_fails_at_every_depth_that_is_entered() {
    let when = json!({"mail.to": {"enum": ["a"]}, "mail.body": "any"});
    assert_calls(
        when.clone(),
        json!([{"mail": {"to": "a", "body": {"any": 1}}}, {"mail": [{"to": "a"}, {"to": "a"}]}]),
        json!([
            {"mail": {"to": "a"}, "bcc": null}, {"mail": [{"to": "a"}, {"body": 1}]}, {"mail": "to=b"},
            {"mail": [{"to": "a"}, {"to": "a", "bcc": "b"}]}, {"mail": {"to": "a"}, "mail.to": "b"}, {"mail": []},
            {"mail.to": "a"},
        ]),
    );
    let unmet = check(&when, &json!({"mail": {"to": "a", "bcc": "b"}})).unwrap_err();
    assert_eq!(unmet.to_string(), "without the argument mail.bcc");
    assert_calls(json!({}), json!([{}]), json!([{"a": 1}]));
    assert_calls(json!({"a.b": "any"}), json!([{}, {"a": {}}]), json!([{"a": "text"}]));
}

#[test]
fn a_star_lets_other_keys_through_but_none_that_could_pass_for_a_named_one() {
    let with = |key: &str| json!({"task": "a", "opts": {"kind": "a"}, key: "b"});
    assert_calls(
        json!({"task": {"enum": ["a"]}, "opts.kind": {"enum": ["a"]}, "*": "any"}),
        json!([with("tasks"), with("*"), {"task": "a", "opts": {"kind": "a", "more": 1}}]),
        json!([
            with("Task"), with("ta\u{17f}k"), with("tas\u{212a}"), with("ｔask"), with("OPTS"),
            with("Opts.kind"), with("task.0"), {"task": "a", "opts": {"kind": "a", "kİnd": "b"}},
        ]),
    );
    assert_calls(
        json!({"opts.kind": {"enum": ["a"]}, "opts.*": "any"}),
        json!([{"opts": {"kind": "a", "more": 1}}]),
        json!([{"opts": {"kind": "a"}, "more": 1}]),
    );
}

#[test]
fn a_key_has_a_dot_only_if_the_schema_says_so() {
    let when = conditions(&json!({"opts.dry": {"enum": [true]}, "*": "any"}));
    let (flat, nested) = (json!({"opts.dry": true}), json!({"opts": {"dry": true}}));
    let both = json!({"opts.dry": true, "opts": {"dry": true}});
    for (parameter, expected) in
        [("opts", [false, true, false]), ("opts.dry", [true, false, false])]
    {
        let schema = json!({"properties": {parameter: {}}});
        let passes = |arguments: &Value| {
            let call = Call::new(arguments.as_object().unwrap(), Paths::remote());
            when.check(&call.with_schema(&schema)).is_ok()
        };
        assert_eq!([&flat, &nested, &both].map(passes), expected, "{parameter}");
    }
}

#[test]
fn a_call_with_too_many_values_fails() {
    let when = json!({"v": {"enum": [1]}});
    assert_eq!(check(&when, &json!({"v": vec![1; 9000]})), Ok(()));
    assert_eq!(check(&when, &json!({"v": vec![1; 10_001]})), Err(Unmet::TooManyValues));
}

#[test]
fn conditions_are_said_in_plain_words() {
    for (when, words) in [
        (
            json!({"path": {"under": "/srv/inbox"}, "content": "any"}),
            "where path is under /srv/inbox (any content; no other arguments)",
        ),
        (
            json!({"cc": {"email_domain": ["a.test", "b.test"], "optional": true}, "*": "any"}),
            "where cc, if given, is an address at a.test or b.test (any other arguments)",
        ),
        (
            json!({"heat": {"minimum": 17, "maximum": 23}, "mode": {"enum": ["eco", 1]}}),
            r#"where heat is from 17 to 23, and mode is "eco" or 1 (no other arguments)"#,
        ),
        (
            json!({"a is 1, and b": {"under": "/x or /y\n"}}),
            r#"where "a is 1, and b" is under "/x or /y\n" (no other arguments)"#,
        ),
        (json!({"a": "any", "b": "any"}), "with any a and b (no other arguments)"),
        (json!({}), "with no arguments"),
    ] {
        assert_eq!(conditions(&when).to_string(), words);
    }
    let long = "x".repeat(300);
    assert!(conditions(&json!({"v": {"enum": long}})).to_string().contains(&long));
}

#[test]
fn a_value_that_fails_for_its_spelling_gets_advice() {
    for (tests, value, advice) in [
        (json!({"under": "/a"}), "a/b", "(give an absolute path)"),
        (json!({"host": "a.test"}), "a.test/x", "(give the whole URL"),
        (json!({"email_domain": "a.test"}), "Mum <mum@a.test>", "(give one bare address"),
        (json!({"maximum": 3}), "2", "(give a number"),
    ] {
        let unmet = check(&json!({"v": tests}), &json!({"v": value})).unwrap_err().to_string();
        assert!(unmet.contains(advice), "{unmet}");
    }
}

#[test]
fn a_mistake_gets_its_place_and_advice() {
    for (tests, place, advice) in [
        (json!({"undr": ["/a"]}), "v.undr", "did you mean `under`?"),
        (json!({"max": 3}), "v.max", "did you mean `maximum`?"),
        (json!({"inner": {"enum": [1]}}), "v.inner", "write `v.inner`"),
        (json!("eco"), "v", "{enum: [...]}"),
        (json!("Any"), "v", "did you mean `any`?"),
        (json!(null), "v", "write `any`"),
        (json!({"maximum": "23"}), "v.maximum", "no quotes"),
        (json!({"under": ["/a", "/b/**"]}), "v.under.1", "the folder itself"),
        (json!({"under": "/etc/$HOME/a"}), "v.under", "`~/`"),
        (json!({"under": "docs"}), "v.under", "must start with `/`"),
        (json!({"host": ["https://example.org"]}), "v.host.0", "no scheme"),
        (json!({"host": ["*"]}), "v.host.0", "`*.example.org`"),
        (json!({"host": ["*.0.0.1"]}), "v.host.0", "`*.example.org`"),
        (json!({"email_domain": ["@home.example"]}), "v.email_domain.0", "follows the `@`"),
        (json!({"enum": []}), "v.enum", ""),
        (json!({"minimum": 2, "maximum": 1}), "v.minimum", ""),
    ] {
        let problems =
            Conditions::new(json!({"v": tests}).as_object().unwrap().clone()).unwrap_err();
        assert_eq!(problems[0].path.join("."), place);
        assert!(problems[0].help.clone().unwrap_or_default().contains(advice), "{problems:?}");
    }
    for when in [json!({"*": {"enum": [1]}}), json!({"a..b": "any"}), json!({"a.*.b": "any"})] {
        assert!(Conditions::new(when.as_object().unwrap().clone()).is_err(), "{when}");
    }
}
