// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Prints seeded lines that the parser accepts, each with the commands that it saw, as JSON.
//! `cargo xtask interop shells` compares them with what other parsers see. Never run the lines.
//!
//! Usage: `prefix_lines bash|powershell SEED COUNT`

use std::collections::HashSet;
use std::error::Error;

use command_prefix::{Command, Script, Shell};
use serde_json::json;

/// Pieces of lines, separated by `¦`. Most are where parsers go wrong.
const COMMON: &str = "a¦b¦git¦ ¦ ¦ ¦ ¦ ¦\t¦\n¦;¦; b¦ | b¦|¦&&¦ && a¦||¦&¦'¦\"¦'¦\"¦'x; y'¦\"x | y\"¦''¦\"\"¦\
    \\¦`¦$¦$x¦$(¦(¦)¦{¦}¦[¦]¦,¦.¦..¦*¦?¦~¦!¦=¦-¦--¦-f¦--o=¦:¦/¦@¦%¦^¦+¦#¦ # c¦<¦>¦1¦2¦ 2>&1¦é¦\r¦\
    \u{a0}¦\u{2018}¦\u{2019}¦\u{201c}¦\u{201d}¦\u{2013}¦\u{2028}";
const BASH: &str = "\\\n¦ \\\n ¦\\'¦\\\"¦\\$¦\\\\¦\\;¦|&¦A=1 ¦time ¦ >/dev/null¦&>/dev/null¦>&2¦\
    </dev/null¦ \"$(cat <<'E'\n¦\nE\n)\"¦ \"$(cat <<'E'\nx $(b) `b`\nE\n)\"¦E¦E)¦<<E¦$'¦{a,b}¦@{1}¦if ";
const POWERSHELL: &str = "`\n¦ `\n¦\r\n¦`\"¦`$¦`n¦``¦ @'\n¦\n'@¦ @\"\n¦\n\"@¦ @'\nx; $(b)\n'@¦<#¦#>¦\
    --%¦ >$null¦ *>&1¦ 2> $null¦, ¦ -Name¦ -a:b¦ -a.b¦ 1kb¦ 0x1¦ 1.5¦.\\x¦Get-Item¦::¦exit¦ | ? ¦ | % ¦ -- ¦ -not ";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [shell, seed, count] = args.as_slice() else {
        return Err("usage: prefix_lines bash|powershell SEED COUNT".into());
    };
    let (shell, own) =
        if shell == "bash" { (Shell::Bash, BASH) } else { (Shell::PowerShell, POWERSHELL) };
    let pieces: Vec<_> = COMMON.split('¦').chain(own.split('¦')).collect();
    let (mut random, count) = (fastrand::Rng::with_seed(seed.parse()?), count.parse()?);
    let mut seen = HashSet::new();
    let mut line = String::new();
    while seen.len() < count {
        // A line that was accepted is changed further, which reaches deeper than starting afresh.
        if line.is_empty() || line.len() > 60 || random.u8(..12) == 0 {
            line = random.choice(["a", "a x ", "a 'x' \"y\" "]).unwrap_or_default().to_owned();
        }
        let mut changed = line.clone();
        for _ in 0..random.usize(1..4) {
            let at = changed.floor_char_boundary(random.usize(..=changed.len() * 3 / 2));
            changed.insert_str(at, random.choice(&pieces).unwrap_or(&""));
        }
        if let Ok(script) = Script::parse(shell, &changed)
            && seen.insert(changed.clone())
        {
            let commands: Vec<_> = script.commands().map(words).collect();
            println!("{}", json!({"line": changed, "commands": commands}));
            line = changed;
        }
    }
    Ok(())
}

fn words(command: &Command) -> Vec<String> {
    let variables = command.variables.iter().map(|(name, value)| format!("{name}={value}"));
    variables.chain(command.words.iter().map(|word| word.text.clone())).collect()
}
