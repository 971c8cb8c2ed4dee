// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

use house_tools::{ArgumentError, Invocation};
use serde_json::{Value, json};

use crate::tool;

/// Fills `argv`, whose one parameter `x` has this schema and value.
fn fill(argv: &[&str], schema: Value, value: Value) -> Result<Invocation, ArgumentError> {
    let arguments = [("x".to_owned(), value)].into_iter().collect();
    tool(json!({"argv": argv, "params": {"x": schema}})).invocation(&arguments)
}

fn words(argv: &[&str], value: Value) -> Vec<String> {
    fill(argv, json!({}), value).unwrap().argv().to_vec()
}

#[test]
fn a_value_fills_part_or_all_of_one_word() {
    assert_eq!(words(&["p", "{x}"], json!("a b; $(c) {x}")), ["p", "a b; $(c) {x}"]);
    assert_eq!(words(&["p", "--n={x}.{x}"], json!(7)), ["p", "--n=7.7"]);
    assert_eq!(words(&["p", "{x}"], json!(7.0)), ["p", "7"]);
    assert_eq!(words(&["p", "{x}"], json!("")), ["p", ""]);
    assert_eq!(words(&["p", "{x}"], json!(true)), ["p", "true"]);
}

#[test]
fn an_array_repeats_its_word_and_null_drops_it() {
    assert_eq!(words(&["p", "{x}", "z"], json!(["a", "b c"])), ["p", "a", "b c", "z"]);
    assert_eq!(words(&["p", "--tag={x}"], json!([1, 2])), ["p", "--tag=1", "--tag=2"]);
    assert_eq!(words(&["p", "--tag={x}"], json!([])), ["p"]);
    assert_eq!(words(&["p", "--tag={x}"], json!(null)), ["p"]);
}

#[test]
fn other_braces_are_text() {
    let argv = ["p", "{}", "{{.Names}}", "{{x}}", "@{u}", "${HOME}", "{", "é{é}"];
    assert_eq!(words(&argv, json!("v")), argv);
    assert_eq!(words(&["p", r"\{x}{x}", r#"{"a":{x}}"#], json!(1)), ["p", "{x}1", r#"{"a":1}"#]);
}

#[test]
fn a_value_cannot_be_an_option() {
    for (word, value) in [
        ("{x}", json!("--output=f")),
        ("{x}", json!("-")),
        ("{x}", json!(-1)),
        ("{x}", json!(["a", "-b"])),
        ("{x}", json!(["--", "-b"])),
        ("{x}.txt", json!("-a")),
        ("{x}-rf", json!("")),
        ("-{x}", json!("rf")),
        ("--{x}", json!("force")),
        ("--no-{x}", json!("verify")),
    ] {
        let refusal = fill(&["p", word, "--"], json!({}), value).unwrap_err();
        assert_eq!(refusal, ArgumentError::Option("x".to_owned()), "{word}");
    }
}

#[test]
fn a_dash_is_allowed_where_it_is_no_option_or_the_owner_chose_it() {
    assert_eq!(words(&["p", "--", "{x}"], json!("-a")), ["p", "--", "-a"]);
    assert_eq!(
        words(&["p", "--n={x}", "-n{x}", "a{x}"], json!("-a")),
        ["p", "--n=-a", "-n-a", "a-a"]
    );
    assert_eq!(words(&["head", "-{x}"], json!(5)), ["head", "-5"]);
    assert!(fill(&["p", "{x}"], json!({"enum": ["-l"]}), json!("-l")).is_ok());
    assert!(fill(&["p", "{x}"], json!({"items": {"enum": ["-l"]}}), json!(["-l"])).is_ok());
    assert!(fill(&["p", "{x}"], json!({"default": "-l"}), json!("-l")).is_ok());
    assert!(fill(&["p", "{x}"], json!({"default": "-l"}), json!("-r")).is_err());
}

#[test]
fn nul_is_refused() {
    assert_eq!(
        fill(&["p", "{x}"], json!({}), json!("a\0")),
        Err(ArgumentError::Nul("x".to_owned()))
    );
}

#[test]
fn a_guarded_path_is_the_one_that_the_program_sees() {
    for (word, value, path) in [
        ("{x}", "a:b=c d", "a:b=c d"),
        ("logs/{x}.txt", "a", "logs/a.txt"),
        ("{x}/etc", "", "/etc"),
        (".{x}", ".", ".."),
        ("--file=logs/{x}", "a", "logs/a"),
        ("-f{x}", "a", "a"),
        ("{x}:/data", "a", "a"),
    ] {
        let filled = fill(&["p", word], json!({"guard": "project"}), json!(value)).unwrap();
        let paths: Vec<_> = filled.paths().iter().map(|guarded| guarded.path.as_str()).collect();
        assert_eq!(paths, [path], "{word}");
    }
}

#[test]
fn no_text_adds_a_word_or_an_option() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..2000 {
        let length = random.usize(..6);
        let value: String = (0..length)
            .filter_map(|_| random.choice("-x{} '\"\\\né".chars().collect::<Vec<_>>()))
            .collect();
        match fill(&["p", "{x}", "z"], json!({}), json!(value)) {
            Ok(filled) => assert!(filled.argv() == ["p", &value, "z"] && !value.starts_with('-')),
            Err(_) => assert!(value.starts_with('-')),
        }
    }
}

#[test]
fn the_schema_requires_what_has_no_default_and_hides_guards() {
    let params = json!({"a": {"type": "string", "guard": "project"}, "b": {"default": 1}});
    assert_eq!(
        tool(json!({"argv": ["p"], "params": params})).input_schema(),
        json!({
            "type": "object",
            "properties": {"a": {"type": "string"}, "b": {"default": 1}},
            "required": ["a"],
            "additionalProperties": false,
        })
    );
}

fn guarded(word: &str, value: Value) -> Result<Invocation, ArgumentError> {
    fill(&["p", "--", word], json!({"guard": "project"}), value)
}

#[test]
fn a_guarded_value_is_read_as_a_path_whatever_stands_before_it() {
    let signs =
        ["-delete", "-", "--", "!", "(", ")", ",", "+cmd", "@file", "~/a", "|a", ":/", " -a"];
    for value in signs.into_iter().chain(["host:path", "file:///a", "of=/a"]) {
        for word in ["{x}", "{x}.txt", "--file={x}", "-f{x}", "@{x}", "{x}:/data", "a={x}:{x}"] {
            let filled = guarded(word, json!(value)).unwrap();
            assert_eq!(filled.argv()[2], word.replace("{x}", &format!("./{value}")));
        }
    }
    for (word, value, words) in [
        ("{x}", json!(["a", "-b", "!"]), &["a", "./-b", "./!"][..]),
        ("{x}-delete", json!(""), &["./-delete"]),
        ("-{x}", json!("delete"), &["./-delete"]),
        ("old-{x}", json!("host:a"), &["./old-host:a"]),
    ] {
        assert_eq!(guarded(word, value).unwrap().argv()[2..], *words);
    }
}

#[test]
fn a_guarded_value_that_would_still_be_an_option_is_refused() {
    for (word, value) in [
        ("--{x}", "force"),
        ("--no-{x}", "verify"),
        ("-f{x}", ""),
        ("-Wl,{x}", "a,-b"),
        ("src={x},dst=/a", "a,src=/etc"),
        ("find {x}", "a -delete"),
    ] {
        assert_eq!(guarded(word, json!(value)), Err(ArgumentError::Option("x".into())), "{word}");
    }
}

#[test]
fn an_ordinary_path_reaches_the_program_as_it_is() {
    for value in ["a", ".", "./-a", "../a", "/a:b", "_a", "a/-b", "a/b:c", "a - b, c", "日記"] {
        for word in ["{x}", "--file={x}", "-f{x}", "HEAD:{x}", "@{x}", "+{x}", "open {x}"] {
            assert_eq!(guarded(word, json!(value)).unwrap().argv()[2], word.replace("{x}", value));
        }
    }
    assert_eq!(guarded("logs/{x}", json!("-a:b")).unwrap().argv()[2], "logs/-a:b");
    let owners = fill(&["p", "{x}"], json!({"guard": "project", "default": "-"}), json!("-"));
    assert_eq!(owners.unwrap().argv(), ["p", "-"]);
}

#[test]
fn the_file_after_an_at_sign_is_guarded() {
    let filled = guarded("data=@{x}", json!("/outside")).unwrap();
    assert!(filled.paths().iter().any(|guarded| guarded.path == "/outside"));
}
