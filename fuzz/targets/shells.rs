// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Both shells: a rule reads back as itself, and a suggestion covers its line and no further
//! command. Nothing is ever run.

#![no_main]

use command_prefix::{Programs, Rule, Script, Shell};

libfuzzer_sys::fuzz_target!(|line: &str| {
    check(Shell::Bash, line);
    check(Shell::PowerShell, line);
});

fn check(shell: Shell, line: &str) {
    let programs = Programs::builtin();
    let Ok(script) = Script::parse(shell, line) else { return };
    assert!(script.commands().all(|command| !command.words.is_empty()));
    assert!(programs.cover(&script, &[]).is_err(), "{shell:?}: covered by no rule");
    if let Ok(rule) = Rule::parse(shell, line) {
        check_reads_back(shell, &rule);
    }

    let Ok(suggestion) = programs.suggest(&script) else { return };
    let longer = Script::parse(shell, &format!("{line}\nno-such-program"));
    for rules in [&suggestion.rules, &suggestion.collapsed] {
        assert_eq!(programs.cover(&script, rules).err(), None, "{shell:?}");
        for rule in rules {
            assert_eq!(programs.warning(rule), None, "{shell:?}");
            check_reads_back(shell, rule);
        }
        if let Ok(longer) = &longer {
            assert!(programs.cover(longer, rules).is_err(), "{shell:?}: a command went unseen");
        }
    }
}

/// Rules are stored as text.
fn check_reads_back(shell: Shell, rule: &Rule) {
    let text = rule.to_string();
    assert_eq!(Rule::parse(shell, &text).as_ref(), Ok(rule), "written as {text:?}");
}
