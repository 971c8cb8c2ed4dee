// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `cargo xtask specs`: extracts facts about programs from Fig's completion specs.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::process::CommandExt;
use crate::{repo, tools};

const PACKAGE: &str = "@withfig/autocomplete@2.692.3";
const DATA: &str = "crates/command-prefix/data/fig.txt";

/// The options of these programs' subcommands are most of Fig's data, and decide no rule.
const CLOUDS: [&str; 3] = ["aws", "az", "gcloud"];

/// A spec may load itself again, so the chain of subcommands has to stop somewhere.
const MAX_DEPTH: usize = 7;

// REUSE-IgnoreStart
const HEADER: &str = "\
# SPDX-FileCopyrightText: 2021 Hercules Labs Inc. (Fig)
# SPDX-License-Identifier: MIT
#
# Written by `cargo xtask specs`. Corrections go in the other files of this folder.
";
// REUSE-IgnoreEnd

pub(crate) fn run(args: &[String]) -> Result<()> {
    let is_check = match args {
        [] => false,
        [flag] if flag == "--check" => true,
        _ => bail!("usage: cargo xtask specs [--check]"),
    };
    let modules = tools::npm("fig", &[PACKAGE])?;
    let json = tools::NODE
        .command()?
        .arg("xtask/specs/dump.mjs")
        .arg(modules.join("node_modules/@withfig/autocomplete/build"))
        .read()?;
    let specs = serde_json::from_str(&json).context("cannot read the dump of Fig's specs")?;
    let data = extract(&specs)?;
    let path = repo::root().join(DATA);
    if is_check {
        ensure!(repo::read(path)? == data, "{DATA} is out of date: run `cargo xtask specs`");
        return Ok(());
    }
    println!("{DATA}: {} programs, {} bytes", data.matches("\n\n").count(), data.len());
    repo::write(path, data)
}

/// Specs by the path of their file, which is what `loadSpec` names.
type Specs = BTreeMap<String, Value>;

fn extract(specs: &Specs) -> Result<String> {
    let mut data = format!("{HEADER}# Source: {PACKAGE}\n");
    for (name, spec) in specs.iter().filter(|(name, _)| is_name(name) && !name.contains('/')) {
        let name = name.to_ascii_lowercase();
        let mut paragraph = Paragraph::default();
        describe(specs, &name, spec, &mut paragraph)?;
        if paragraph.0.is_empty() {
            paragraph.add(&name, "known".to_owned());
        }
        data.push('\n');
        for (commands, fact) in paragraph.0 {
            writeln!(data, "{commands}: {fact}")?;
        }
    }
    Ok(data)
}

/// One program's facts, each with the commands that it is true of.
#[derive(Default)]
struct Paragraph(Vec<(String, String)>);

impl Paragraph {
    fn add(&mut self, command: &str, fact: String) {
        match self.0.iter_mut().find(|(_, known)| *known == fact) {
            Some((commands, _)) => commands.extend([", ", command]),
            None => self.0.push((command.to_owned(), fact)),
        }
    }
}

fn describe(specs: &Specs, command: &str, spec: &Value, out: &mut Paragraph) -> Result<()> {
    let loaded = match spec.get("loadSpec") {
        Some(Value::String(file)) => specs.get(file),
        inline => inline,
    };
    let field = |key| [Some(spec), loaded].into_iter().flatten().flat_map(move |s| list(s, key));

    let mut seen = HashSet::new();
    let subcommands: Vec<_> = field("subcommands")
        .filter(|_| command.split(' ').count() < MAX_DEPTH)
        .map(|sub| (names(sub).filter(|name| is_name(name) && seen.insert(*name)).collect(), sub))
        .filter(|(names, _): &(Vec<_>, _)| !names.is_empty())
        .collect();
    let is_last = subcommands.is_empty();
    let is_cloud = command.split_once(' ').is_some_and(|(program, _)| CLOUDS.contains(&program));

    let (mut options, mut runners) = (Vec::new(), Vec::new());
    for option in field("options") {
        let names: Vec<_> = names(option).filter(|name| is_option(name)).collect();
        if list(option, "args").any(runs_code) {
            runners.extend(names.iter().copied());
        }
        // After the last subcommand, only short options matter: they cluster, and have long names.
        let matters = !is_last || names.iter().any(|name| !name.starts_with("--"));
        if !names.is_empty() && matters && !is_cloud {
            options.push(format!("{}{}", names.join("|"), arity(option)));
        }
    }

    let groups: Vec<_> = subcommands.iter().map(|(names, _)| names.join("|")).collect();
    for (verb, words) in [("subcommands", groups), ("options", options)] {
        if !words.is_empty() {
            out.add(command, format!("{verb} {}", words.join(" ")));
        }
    }
    if !runners.is_empty() {
        out.add(command, format!("danger {} => runs other code", runners.join(" ")));
    }
    if is_last && field("args").any(runs_code) {
        out.add(command, "never => runs other code".to_owned());
    }
    for (names, sub) in &subcommands {
        let name = names.first().context("a subcommand has no name")?;
        describe(specs, &format!("{command} {name}"), sub, out)?;
    }
    Ok(())
}

/// Most of Fig's fields hold one value or a list of them.
fn list<'a>(spec: &'a Value, key: &str) -> std::slice::Iter<'a, Value> {
    match spec.get(key) {
        Some(Value::Array(values)) => values.iter(),
        Some(value) => std::slice::from_ref(value).iter(),
        None => [].iter(),
    }
}

fn names(spec: &Value) -> impl Iterator<Item = &str> {
    list(spec, "name").filter_map(Value::as_str).map(|name| name.trim_end_matches('='))
}

fn is_set(spec: &Value, key: &str) -> bool {
    spec.get(key).is_some_and(|value| !matches!(value, Value::Null | Value::Bool(false)))
}

fn runs_code(argument: &Value) -> bool {
    is_set(argument, "isCommand") || is_set(argument, "isScript")
}

fn arity(option: &Value) -> &'static str {
    let is_attached = is_set(option, "requiresSeparator") || is_set(option, "requiresEquals");
    match list(option, "args").as_slice() {
        [] => "",
        [value] if !is_attached && !is_set(value, "isOptional") => "=",
        _ => "=?",
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !name.ends_with(':')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:+/".contains(c))
}

fn is_option(name: &str) -> bool {
    name.starts_with('-') && is_name(name.trim_start_matches('-'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_arity_and_runners_are_kept_and_load_spec_is_followed() {
        let specs = json!({
            "box": {
                "options": [{"name": "--host", "args": {}}],
                "subcommands": [{"name": ["list", "ls"]}, {"name": "run", "loadSpec": "box/run"}],
            },
            "box/run": {
                "args": {"isCommand": true},
                "options": [{"name": ["-e", "--env"], "args": {"isOptional": true}}, {"name": "--rm"}],
            },
            "true": {},
        });
        let data = extract(&serde_json::from_value(specs).unwrap()).unwrap();
        let expected = "box: subcommands list|ls run\nbox: options --host=\n\
            box run: options -e|--env=?\nbox run: never => runs other code\n\ntrue: known\n";
        assert_eq!(data.split_once("\n\n").unwrap().1, expected);
    }
}
