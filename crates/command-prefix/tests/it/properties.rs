// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What holds for any line, on seeded ones.

use command_prefix::{Command, Programs, Script, Shell};

const STARTS: [&str; 15] = [
    "npm run ",
    "pnpm ",
    "make ",
    "npx prisma ",
    "uv run git ",
    "git checkout ",
    "git ",
    "git stash ",
    "gh pr ",
    "kubectl ",
    "sed ",
    "tar ",
    "timeout 5 ",
    "gci ",
    "docker ",
];
const PIECES: [&str; 44] = [
    " ", " ", " ", " ", "list ", "view ", "push ", "get ", "compose ", "ps ", "ls ", "-n ", "-f",
    "-", "--", "=", "é", "a", "s/", "/", "[", "]", "*", "'", "\"", "\\", "`", "$", "(", ")", "{",
    "}", ",", "; git ", "| cat ", "&", "#", "\n", "2>&1", ">", "@'\n", "\n'@", "\u{201d}", ":",
];

#[test]
fn nothing_panics_and_a_suggestion_covers_its_line() {
    let programs = Programs::builtin();
    let mut random = fastrand::Rng::with_seed(6);
    let mut suggested = 0;
    for _ in 0..30_000 {
        let mut line = random.choice(STARTS).unwrap().to_owned();
        line.extend((0..random.usize(..7)).map(|_| random.choice(PIECES).unwrap()));
        Command::sketch(&line).iter().for_each(|command| _ = programs.loss(command));
        for shell in [Shell::Bash, Shell::PowerShell] {
            let Ok(script) = Script::parse(shell, &line) else { continue };
            assert!(programs.cover(&script, &[]).is_err(), "{line:?}");
            let Ok(suggestion) = programs.suggest(&script) else { continue };
            suggested += 1;
            for rules in [&suggestion.rules, &suggestion.collapsed] {
                assert_eq!(programs.cover(&script, rules).err(), None, "{line:?}");
                assert_eq!(rules.iter().find_map(|rule| programs.warning(rule)), None, "{line:?}");
            }
            let longer = Script::parse(shell, &format!("{line}\ntouch marker"));
            assert!(
                longer.and_then(|s| programs.cover(&s, &suggestion.rules)).is_err(),
                "{line:?}"
            );
        }
    }
    assert!(suggested > 2000, "only {suggested} lines had a suggestion");
}
