// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What the parsers make of a line, and what they refuse.

use command_prefix::{Condition, Redirect, Refusal, Rule, Script, Shell, Stream};

fn words(shell: Shell, line: &str) -> Vec<String> {
    let script = Script::parse(shell, line).unwrap();
    script.commands().flat_map(|command| &command.words).map(|word| word.text.clone()).collect()
}

#[test]
fn quotes_and_escapes_are_resolved() {
    assert_eq!(
        words(
            Shell::Bash,
            r#"echo 'a\'"\b\"\$" c\ d "" "$(cat <<'E'
x

E
)y""#
        ),
        ["echo", r#"a\\b"$"#, "c d", "", "xy"]
    );
    assert_eq!(
        words(Shell::PowerShell, "echo 'it''s' \"a`n\"\"\" a, 'b c' @'\r\n$x\r\n'@"),
        ["echo", "it's", "a\n\"", "a,b c", "$x"]
    );
}

#[test]
fn the_parse_keeps_conditions_redirections_and_globs() {
    let script = Script::parse(Shell::Bash, "a 2>&1 >/dev/null | b && c '*'/* || d").unwrap();
    let conditions: Vec<_> = script.pipelines.iter().map(|pipeline| pipeline.condition).collect();
    assert_eq!(conditions, [Condition::Always, Condition::AfterSuccess, Condition::AfterFailure]);
    let commands: Vec<_> = script.commands().collect();
    let merge = Redirect::Merge { from: Stream::Error, into: Stream::Output };
    assert_eq!(commands[0].redirects, [merge, Redirect::Discard(Stream::Output)]);
    assert_eq!(commands[2].words[1].glob.as_deref(), Some(r"\*/*"));
}

#[test]
fn whatever_is_not_literal_is_refused() {
    let bash = [
        "",
        "# only",
        "a &",
        "a & b",
        "a &&",
        "| a",
        "a;;",
        "; a",
        "a\n| b",
        "(a)",
        "{ a; }",
        "! a",
        "a <(b)",
        "a $b",
        "a ${b}",
        "a $((1))",
        "a $[1]",
        "a $'b'",
        "a \"$\\\n(b)\"",
        "a ~",
        "a b=~",
        "a {b,c}",
        "a {1..3}",
        "a {b},c}",
        "a <b",
        "a <<<b",
        "a <<'E'\nE",
        "a >|b",
        "a 3>&1",
        "a >&-",
        "a 2>&1b",
        "a {b}>/dev/null",
        "a <>/dev/null",
        "A=1",
        "a[0]=1 b",
        "A+=1 b",
        "a\rb",
        "a\0",
        "a\\",
        "if a; then b; fi",
        "a() { b; }",
        "time ! a",
        "a*",
        "a $(cat <<'E'\nb\nE\n)",
        "a \"$(cat <<'E'\nE)\"; b; \"\nE\n)\"",
        "a \"$(cat <<'E' | b\nE\n)\"",
        "a \"$(cat <<'E'\nE\nb\n)\"",
    ];
    let powershell = [
        "a &",
        "& a",
        ". a",
        "a (b)",
        "a @(b)",
        "a @b",
        "a $b",
        "a \"$b\"",
        "a {b}",
        "a > b",
        "a>b",
        "a --% b",
        "a <# b #>",
        "a\rb",
        "a \u{2013}b",
        "a\u{a0}b",
        "a 'b\u{2019}; c; \u{2018}'",
        "a 'b'c",
        "a b`;c",
        "'a'",
        "1",
        "[a]::b()",
        "a @\"\n$b\n\"@",
        "a @'\n\u{2019}@; b\n'@",
        "#requires -Modules a\nb",
        "exit",
        "a b,",
        "a -b.c",
        "a -b:#c",
        "a -b:@c",
        "a -b: c",
        "a -- -b:c",
        "a\n| b",
    ];
    for (shell, lines) in [(Shell::Bash, &bash[..]), (Shell::PowerShell, &powershell)] {
        for line in lines {
            assert!(Script::parse(shell, line).is_err(), "{line:?}");
        }
    }
}

#[test]
fn a_refusal_names_the_cause_and_the_place() {
    let refusal = Script::parse(Shell::Bash, "ls\necho é $(id)").unwrap_err();
    assert_eq!(refusal.to_string(), "a command substitution at line 2, column 8");
}

#[test]
fn a_rule_is_one_plain_command() {
    for text in ["a; b", "a | b", "a *", "a 2>&1"] {
        assert_eq!(Rule::parse(Shell::Bash, text), Err(Refusal::NotARule), "{text}");
    }
    let rule = Rule::parse(Shell::Bash, r#"A="b c"  say  "it's" \*"#).unwrap();
    assert_eq!(rule.to_string(), r"A='b c' say 'it'\''s' '*'");
    assert_eq!(Rule::parse(Shell::Bash, &rule.to_string()), Ok(rule));
}

#[test]
fn a_powershell_rule_reads_back_as_itself() {
    for text in [
        "%\n#>",
        "? a",
        "a '-b.c' '-d:'",
        "a -b:c -- '-b:c'",
        "a \"it\u{2019}s `$1\"",
        "a 'b\u{201d}',\"\u{2019}\"",
        "a \"\u{2019}\",'\u{201d}'",
    ] {
        let rule = Rule::parse(Shell::PowerShell, text).unwrap();
        assert_eq!(Rule::parse(Shell::PowerShell, &rule.to_string()), Ok(rule), "{text}");
    }
}
