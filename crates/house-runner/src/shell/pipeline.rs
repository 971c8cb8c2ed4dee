// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A pipeline as arguments for bash.
//!
//! Bash provides the pipes, redirections and builtins. Its script is written here and holds only
//! operators and `"${N}"`; the words arrive as parameters, so it never parses anything of the line.

use std::path::Path;

use command_prefix::{Command, Redirect, Stream};

/// `bash -c SCRIPT`. `-p` keeps it from reading `BASH_ENV` and from importing functions.
pub(super) fn bash(script: &str) -> Vec<String> {
    // A service's own `PATH` is for its commands, and need not hold bash.
    let bash = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "bash" };
    [bash, "--noprofile", "--norc", "-p", "-c", "--", script, "bash"].map(String::from).into()
}

pub(super) fn argv(commands: &[Command]) -> Vec<String> {
    let mut parameters = Vec::new();
    let mut parameter = |text: &String| {
        parameters.push(text.clone());
        format!("\"${{{}}}\"", parameters.len())
    };
    let mut script = Vec::new();
    for command in commands {
        let mut words = command.words.iter().peekable();
        if !script.is_empty() {
            script.push("|".to_owned());
        } else if command.variables.is_empty() && words.next_if(|w| w.text == "time").is_some() {
            // The keyword, since many systems have no program of that name.
            script.push("time".to_owned());
            script.extend(words.next_if(|word| word.text == "-p").map(|_| "-p".to_owned()));
        }
        // The parser takes only letters, digits and `_` for a variable's name.
        script.extend(command.variables.iter().map(|(name, v)| format!("{name}={}", parameter(v))));
        script.extend(words.map(|word| parameter(&word.text)));
        script.extend(command.redirects.iter().map(|&redirect| operator(redirect)));
    }
    [bash(&script.join(" ")), parameters].concat()
}

fn operator(redirect: Redirect) -> String {
    let number = |stream| if stream == Stream::Output { 1 } else { 2 };
    match redirect {
        Redirect::EmptyInput => "</dev/null".to_owned(),
        Redirect::Discard(stream) => format!("{}>/dev/null", number(stream)),
        Redirect::Merge { from, into } => format!("{}>&{}", number(from), number(into)),
    }
}
